"""A rig's zones and lines while one of its cameras is out."""

import numpy as np
import pytest

from rgbdgpu import analyze
from rgbdgpu.analytics.report.quality import notes
from rgbdgpu.core.gaps import Gap
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.pose import Mount, Pose
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint

LENS = Lens(width=640, height=480, fx=500, fy=500, cx=320, cy=240)
MOUNTS = {name: Mount(pose=Pose(height_m=2.6, down_deg=25), shift_m=(x_m, 0)) for name, x_m in (("a", -2), ("b", 2))}
VIEWS = [Viewpoint.at(name, LENS, np.linalg.inv(mount.world_from_camera)) for name, mount in MOUNTS.items()]
SITE = Site(
    lines={"a": ((-3, 3), (-2, 3)), "both": ((-0.3, 5), (0.3, 5)), "b": ((2, 3), (3, 3)), "long": ((-3, 4), (3, 4))},
    zones={"a": ((-3, 3), (-2, 3), (-2, 4), (-3, 4)), "b": ((2, 3), (3, 3), (3, 4), (2, 4))},
)


def out(view, from_s, until_s, share=1):
    span = {"frame": 10 * from_s, "time_s": from_s, "end_s": until_s, "duration_s": share * (until_s - from_s)}
    return Gap(**span, stream="view", view=view, kind="outage", reason="unplugged")


@pytest.fixture
def place(run, settings):
    def make(gaps, *tracks):
        folder = run(*tracks, site=SITE, views=VIEWS, gaps=gaps, duration_s=120)
        return analyze(folder, settings.replace(analytics=settings.analytics.replace(period_s=60))).places[0]

    return make


def test_what_only_the_missing_camera_sees_is_unknown(place, walk):
    rig = place(
        [out(1, 60, 120)],
        walk(1, (70, -2.5, 2), (72, -2.5, 3.5), (76, -2.5, 3.6)),
        walk(2, (50, 2.5, 3.5), (59.9, 2.5, 3.6)),
    )
    later = rig.line_counts[rig.line_counts["start_s"] == 60].set_index("line")
    assert later["observed_s"].to_dict() == {"a": 60, "both": 60, "b": 0, "long": 0}
    assert later["in"].fillna(-1).to_dict() == {"a": 1, "both": 0, "b": -1, "long": -1}
    assert rig.occupancy["most_present"].fillna(-1).tolist() == [0, 1, 1, -1]
    assert rig.visits.set_index("zone")["cut_off"]["b"]
    assert rig.gaps["camera"].tolist() == ["b"]
    said = " ".join(note.text for note in notes(rig, {}))
    assert "camera “b” was missing for 1 min" in said and "line “b” was not" in said and "line “a” was" not in said


def test_a_shared_line_is_lost_only_while_both_cameras_are_out(place):
    rig = place([out(0, 0, 30), out(1, 20, 60), out(0, 60, 120, share=0.1)])
    observed_s = rig.line_counts.groupby("line")["observed_s"].sum().to_dict()
    assert observed_s == pytest.approx({"a": 84, "both": 110, "b": 80, "long": 54})
