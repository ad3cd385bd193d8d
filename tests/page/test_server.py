import json
import signal
import socket
import subprocess
import sys
import threading
import time
from types import SimpleNamespace
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import cv2
import numpy as np
import pytest
import shapely

from rgbdgpu.core.frames import Person
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.pose import Mount, Pose
from rgbdgpu.geometry.site import Site, read_site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.visibility import VisibilityMap
from rgbdgpu.page.health import Health

SHOP = "lines: {door: [[-1, 3], [1, 3]]}\nzones: {tills: [[-1, 4], [1, 4], [1, 6], [-1, 6]]}\n"


def tallies(served):
    return {line["name"]: (line["in"], line["out"]) for line in served.get("state")["counts"]["lines"]}


def sight_at(plan, place):
    def holds(outlines):
        return sum(shapely.contains_xy(shapely.Polygon(edge), *place) for edge in outlines if len(edge) > 2) % 2

    return next((name for name, outlines in plan["sight"].items() if holds(outlines)), None)


def test_it_counts_while_nobody_looks(serve):
    served = serve(SHOP)
    for start, end in [(2, 5), (5, 2), (2, 2.9), (2.9, 3.1), (3.1, 2.9), (2.9, 5)]:
        served.walk((0, start), (0, end))
    served.show((0, 5), (0.5, 5), (0, 1), static=[2])
    state = served.get("state")
    assert tallies(served) == {"door": (2, 1)}
    assert (state["counts"]["people"], state["counts"]["zones"]) == (2, [{"name": "tills", "people": 1}])
    assert state["health"] == {"fps": 30, "latency_ms": 12.4, "dropped": 3, "state": "running", "trouble": None}
    assert state["people"][0]["trail_m"][-1] == [0, 5]
    assert len(state["people"][0]["trail_m"]) > 20


def test_lines_count_final_frames_and_carry_on_into_a_new_run(serve):
    served = serve(SHOP)
    for _ in range(2):  # The same id, from the same side again: only in one run would that be a way back.
        for step, y_m in enumerate(np.linspace(2, 4, 20)):
            final = SimpleNamespace(time_s=step / 10, people=[Person(1, 0, y_m, 1.7, True, False)])
            served.show((0, 6 - y_m), final=[final])
        served.page.end_run()
    assert tallies(served) == {"door": (2, 0)}


def test_an_outage_is_unknown_and_not_zero(serve):
    served = serve(SHOP)
    served.walk((0, 2), (0, 5))
    served.page.show(None, [], Health(0, float("nan"), 3, "reconnecting"))
    state = served.get("state")
    assert state["counts"]["people"] is state["counts"]["zones"][0]["people"] is state["health"]["latency_ms"] is None
    assert tallies(served) == {"door": (1, 0)}
    assert served.request("/api/depth.jpg").status == 204


def test_a_line_keeps_its_count_until_it_is_moved(serve):
    served = serve(SHOP)
    served.walk((0, 2), (0, 5))
    line = {"kind": "lines", "name": "front", "points": [[-1, 3], [1, 3]]}
    served.save([line, line | {"name": "flipped", "points": line["points"][::-1]}])
    served.walk((0, 5), (0, 2))
    assert tallies(served) == {"front": (1, 1), "flipped": (1, 0)}


def test_heads_are_seen_in_view_in_range_and_out_of_shadow(serve):
    served = serve()
    served.show()
    plan = served.get("plan?height_m=1.7")
    expected = {(0, 3): "good", (1, 3.6): "good", (-1, 5): "good", (-1, 7): "weak", (1.2, 5): "hidden"}
    expected |= {(-1, 7.9): "hidden", (0, 0.4): None, (3, 3): None, (0, -2): None, (0, 9.5): None}
    assert {place: sight_at(plan, place) for place in expected} == expected
    # The board's top is 0.5 m below the camera, so a tall neck shows over it from 6.4 m on.
    assert sight_at(served.get("plan?height_m=1.95"), (1.6, 6.9)) == "weak"
    assert sight_at(plan, (1.6, 6.9)) == "hidden"
    assert served.request("/api/plan?height_m=nan").status == 422


def has_furniture(plan, place):
    with urlopen(plan["furniture"]) as data:
        opacity = cv2.imdecode(np.frombuffer(data.read(), np.uint8), cv2.IMREAD_UNCHANGED)[..., 3]
    column, row = ((np.array(place) - plan["corner_m"]) * (1, -1) * len(opacity) / plan["side_m"]).astype(int)
    return opacity[row - 2 : row + 3, column - 2 : column + 3].any()


def test_the_plan_stays_in_the_world_frame_when_the_camera_is_knocked(serve):
    served = serve()
    served.show()
    served.show(mount=Mount(pose=Pose(height_m=2.4, down_deg=30), turn_deg=90, shift_m=(1, 0)))
    plan = served.get("plan?height_m=1.7")
    assert [has_furniture(plan, place) for place in [(1, 4), (-3, 1)]] == [False, True]
    assert [sight_at(plan, place) for place in [(0, 3), (-2, 0), (-4, 1.2)]] == [None, "good", "hidden"]


@pytest.mark.parametrize(("static", "shadow", "shown"), [([], "good", False), ([1], "hidden", True)])
def test_only_what_never_moved_is_furniture(serve, static, shadow, shown):
    served = serve()
    served.show((1, 4), static=static)
    plan = served.get("plan?height_m=1.7")
    assert has_furniture(plan, (1, 4)) == shown
    assert sight_at(plan, (1.25, 5)) == shadow


def test_the_floor_check_shows_the_floor_green(serve):
    served = serve()
    served.show()
    image = cv2.imdecode(np.frombuffer(served.request("/api/floor.jpg").body, np.uint8), cv2.IMREAD_COLOR).astype(int)
    green = image[..., 1] - image[..., 2] > 40
    assert green[450:750].mean() > 0.8
    assert green[:150].mean() < 0.01


def test_a_rig_gets_a_plan_and_no_pose(serve, tmp_path):
    pytest.importorskip("open3d")
    wall = tmp_path / "wall.obj"
    wall.write_text("v -3 5 0\nv -1 5 0\nv -1 5 3\nv -3 5 3\nf 1 2 3\nf 1 3 4\n")
    lens, west = Lens(width=320, height=240, fx=260, fy=260, cx=160, cy=120), Pose(height_m=2.5, down_deg=20)
    opposite = np.array([[-1, 0, 0, 0], [0, -1, 0, 8], [0, 0, 1, 0], [0, 0, 0, 1]])
    views = [Viewpoint.at(name, lens, west.camera_from_world @ to) for name, to in (("a", np.eye(4)), ("b", opposite))]
    served = serve("mesh: wall.obj\n", VisibilityMap(views=views, site=Site(mesh=wall)), None)
    plan = served.get("plan?height_m=1.7")
    assert [sight_at(plan, place) for place in [(0, 4), (3, 7), (5, 4), (-3, 7)]] == ["good", "weak", None, "hidden"]
    assert [has_furniture(plan, place) for place in [(-2, 5), (2, 5)]] == [True, False]
    assert np.allclose([camera["place_m"] for camera in plan["cameras"]], [(0, 0), (0, 8)])
    served.save([{"kind": "entrances", "points": [[0, 0], [1, 0], [1, 1]]}])
    assert served.file.read_text() == "mesh: wall.obj\nentrances:\n  - [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0]]\n"


def test_a_taken_port_gives_way_and_the_port_is_freed(serve, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        served = serve(port=taken.getsockname()[1])
        assert served.request("/").status == 200
    assert "taking a free one" in capsys.readouterr().err
    serve.stop()
    assert "page" not in [thread.name for thread in threading.enumerate()]
    assert serve(port=urlsplit(served.url).port).url == served.url


def test_a_disabled_page_does_nothing(serve):
    served = serve(SHOP, enabled=False)
    served.show((0, 3))
    assert served.url is None
    assert served.page.site.lines == read_site(served.file).lines


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "shop.test"}, 400),
        ({"Host": "127.0.0.1.shop.test:8765"}, 400),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
    ],
)
def test_strangers_are_refused(serve, headers, status):
    served = serve()
    served.show()
    for path in ("/api/state", "/api/site", "/api/depth.jpg", "/static/main.js"):
        assert served.request(path, headers=headers).status == status
    assert served.request("/api/site", {"shapes": [], "version": "absent"}, headers).status == status
    assert not served.file.exists()


def test_a_tunnel_works_but_forms_and_huge_requests_do_not(serve):
    served, empty = serve(), {"shapes": [], "version": "absent"}
    assert served.request("/api/site", empty, {"Content-Type": "text/plain"}).status == 415
    assert served.request("/api/site", empty | {"version": "x" * 201_000}).status == 413
    assert not served.file.exists()
    assert served.request("/api/site", empty, {"Host": "localhost:9", "Origin": "http://localhost:9"}).status == 200


def test_the_site_command_plays_a_recording_and_writes_only_the_site(shop_copy):
    before = set(shop_copy.parent.rglob("*"))
    command = [sys.executable, "-m", "rgbdgpu", "site", shop_copy, "-o", shop_copy / "site.yaml", "page.port=0"]
    with subprocess.Popen([*command, "backend=cpu"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        try:
            url = next(line.split()[1] for line in run.stdout if line.startswith("page:"))
            zone = {"kind": "zones", "name": "all", "points": [[-9, 0], [9, 0], [9, 9], [-9, 9]]}
            body = json.dumps({"shapes": [zone], "version": "absent"}).encode()
            urlopen(Request(f"{url}api/site", body, {"Content-Type": "application/json"}, method="PUT")).close()
            for _ in range(600):
                with urlopen(f"{url}api/state") as response:
                    if in_zone := json.load(response)["counts"]["zones"][0]["people"]:
                        break
                time.sleep(0.1)
        finally:
            run.send_signal(signal.SIGINT)
        assert (run.communicate(timeout=60)[1], run.returncode) == ("", 0)
    assert in_zone
    assert set(shop_copy.parent.rglob("*")) - before == {shop_copy / "site.yaml"}
    found, true = (read_site(shop_copy / name).camera for name in ("site.yaml", "true-site.yaml"))
    assert found.height_m == pytest.approx(true.height_m, abs=0.05) and read_site(shop_copy / "site.yaml").outline


def test_a_rigs_area_that_no_cameras_see_is_mended_on_the_page(cli, tmp_path):
    rig, file = tmp_path / "rig", tmp_path / "rig/front.rig.site.yaml"
    assert cli("simulate", "-o", rig, "simulate.rig=color", "simulate.duration_s=1", "simulate.fps=3").code == 0
    (named := rig / "front.rig.yaml").write_text((rig / "rig.yaml").read_text())  # Its site lies in another's folder.
    file.write_text("area: [[90, 90], [95, 90], [95, 95]]")
    command = [sys.executable, "-m", "rgbdgpu", "site", named, "-o", file, "page.port=0", "backend=cpu"]

    def get(name):
        with urlopen(f"{url}api/{name}") as response:
            return json.load(response)

    def comes(state):
        return any(state in get("state")["health"]["state"] or time.sleep(0.1) for _ in range(600))

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        try:
            url = next(line.split()[1] for line in run.stdout if line.startswith("page:"))
            assert comes("no two cameras see") and get("plan?height_m=1.7")["sight"]["good"]
            (drawing := get("site"))["shapes"][0]["points"] = read_site(rig / "site.yaml").area
            body, kind = json.dumps(drawing).encode(), {"Content-Type": "application/json"}
            urlopen(Request(f"{url}api/site", body, kind, method="PUT")).close()
            assert comes("starting again")  # It has played to its end, which is no outage.
        finally:
            run.send_signal(signal.SIGINT)


def test_the_site_command_spares_other_files(cli, shop_copy, tmp_path):
    (tmp_path / "notes.yaml").write_text("fps: 30\n")
    for output, cause in [
        (shop_copy / "camera.yaml", "into the recording"),
        (shop_copy / "plan.yaml", "into the recording"),
        (shop_copy / "depth" / "site.yaml", "into the recording"),
        (tmp_path / "notes.yaml", "fps is not a known key"),
        (tmp_path / "site.txt", "end the name with .yaml"),
    ]:
        outcome = cli("site", shop_copy, "-o", output, "backend=cpu")
        assert outcome.code == 1
        assert cause in outcome.err
