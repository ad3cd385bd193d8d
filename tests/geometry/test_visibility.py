"""The visibility map, and that all who read it say the same."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely

from rgbdgpu import Run, analyze, load_settings
from rgbdgpu.analytics.report.plan import SIDE, Plan
from rgbdgpu.core.frames import Frame
from rgbdgpu.geometry.camera import Camera, Lens
from rgbdgpu.geometry.pose import Mount, Pose
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.visibility import ADULT_M, Kind, VisibilityMap
from rgbdgpu.page.health import Health
from rgbdgpu.page.state import PageState
from rgbdgpu.results.render.painter import Painter
from rgbdgpu.results.render.plan import FloorPlan
from rgbdgpu.track import link
from scripts.measure.analytics.made_up import write_run
from tests.track.walkers import Walker, film

PINHOLE = {"width": 320, "height": 240, "fx": 260, "fy": 260, "cx": 159.5, "cy": 119.5}
POSE = Pose(height_m=2.5, down_deg=20)


def view(turn_deg=0, shift_m=(0, 0), **lens):
    mount = Mount(pose=POSE, turn_deg=turn_deg, shift_m=shift_m)
    return Viewpoint.at(str(turn_deg), Lens(**PINHOLE, **lens), np.linalg.inv(mount.world_from_camera))


def test_the_view_ends_at_the_image_the_range_the_area_and_the_doors():
    site = Site(
        area=[[-9, 0], [9, 0], [9, 20], [-9, 20]],
        exclusions=[[[1, 4], [2, 4], [2, 5]]],
        entrances=[[[-1, 4], [-2, 4], [-2, 5]]],
    )
    layer = VisibilityMap(views=[view(distortion=(0.1, -0.3, 0, 0))], site=site, max_depth_m=8).layer(1.7)
    expected = dict.fromkeys([(3, 3), (3.9, 2.8), (0, 0.3), (0, -3), (0, 9), (1.8, 4.2), (500, 3)], Kind.OUTSIDE)
    expected |= {(0, 3): Kind.VISIBLE, (-1.8, 4.2): Kind.ENTRANCE}
    assert {place: layer.at(np.array(place))["kind"] for place in expected} == expected


def test_colour_cameras_must_be_two_unless_the_site_has_an_area():
    views, places_m = [view(), view(90, (5, 5))], np.array([(0, 5), (0, 12), (0, -3)])
    assert VisibilityMap(views=views, silhouettes=True).covered(places_m).tolist() == [True, False, False]
    site = Site(area=[(-9, -9), (9, -9), (9, 15), (-9, 15)])
    assert VisibilityMap(views=views, site=site, silhouettes=True).covered(places_m).tolist() == [True, True, False]


def test_a_map_is_its_fields_whatever_has_been_drawn():
    one, other = (VisibilityMap(views=[view()], max_depth_m=4).prepared() for _ in range(2))
    assert one == other == VisibilityMap.model_validate_json(one.model_dump_json())
    assert one.replace(max_depth_m=8).layer(1.7).at(np.array([0, 6]))["kind"] == Kind.VISIBLE
    assert one.layer(1.7).at(np.array([0, 6]))["kind"] == Kind.OUTSIDE


def by_the_tracker(visibility, settings, place_m):
    """Who stands in view and is missed for a while comes back. Who vanishes out of view has left."""
    frames = film([Walker([(0, *place_m), (5, *place_m)], hidden_s=(2, 3))], 5, color=False, noise_m=0)
    tracked = link((replace(found, visibility=visibility) for found in frames), settings.tracker)
    return len({person.track_id for frame in tracked for person in frame.people}) == 1


def by_the_page(info, settings, folder, places_m):
    page = PageState(info.camera or info.visibility, info.site, folder / "site.yaml", settings)
    page.post(Frame(0, 0, np.full((240, 320), 60_000, np.uint16)), [], Health(0, None, 0, ""), None)
    masks = page.floor.plan(ADULT_M)["sight"]
    return enclosed([*masks["good"], *masks["weak"]], places_m)


def by_the_video(info, places_m):
    plan = FloorPlan(info, places_m, 600, Painter(600))
    image = plan.draw([])[..., 0]
    columns, rows = ((places_m - plan.corner_m) * (1, -1) * 600 / plan.side_m).astype(int).T
    # The darkest pixel round a place is on no grid line and in no label.
    return [image[y - 5 : y + 6, x - 5 : x + 6].min() > image.min() for x, y in zip(columns, rows, strict=True)]


def by_the_report(folder, places_m):
    plan = Plan(analyze(folder).places[0], 0)
    outlines = [np.reshape(re.findall(r"-?\d+", path), (-1, 2)).astype(int) for path in plan.in_view.split("z")[:-1]]
    pixels = plan.origin + places_m * (1, -1) * plan.grid / plan.grid_m
    assert ((pixels > 0) & (pixels < (SIDE, plan.height))).all()
    return enclosed(outlines, pixels)


def enclosed(outlines, points):
    return (sum(shapely.contains_xy(shapely.Polygon(outline), *points.T) for outline in outlines) % 2 == 1).tolist()


@pytest.mark.parametrize("is_rig", [False, True])
def test_tracker_page_video_and_report_agree(is_rig, tmp_path):
    # In the middle, too near, behind, beside, within range, beyond it, and where only a second camera looks.
    places_m = np.array([(0, 3), (0.2, 0.3), (0, -1.5), (-3, 3), (2, 4.4), (0, 6), (-3, 13)], float)
    expected = [True, False, False, False, True, False, is_rig]
    settings = load_settings("detector.points.max_depth_m=5")
    facts = {"camera": Camera(fps=10, depth=PINHOLE | {"unit_m": 0.001}), "site": Site(camera=POSE)}
    if is_rig:
        facts = {"views": [view(), view(90, (1, 13))], "site": Site()}
    rows = pd.DataFrame({"track_id": 1, "time_s": np.arange(7) / 10, "x_m": places_m[:, 0], "y_m": places_m[:, 1]})
    folder = write_run(tmp_path / "run", rows, 1, 10, config=settings.model_dump(include={"detector"}), **facts)
    info = Run(folder).info
    assert info.visibility.covered(places_m).tolist() == expected
    assert [by_the_tracker(info.visibility, settings, place_m) for place_m in places_m] == expected
    assert by_the_page(info, settings, tmp_path, places_m) == expected
    assert by_the_video(info, places_m) == expected
    assert by_the_report(folder, places_m) == expected
