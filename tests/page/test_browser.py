"""The page as an installer uses it, in Chromium."""

import re
import signal
import subprocess
import sys
from datetime import datetime
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import shapely
from PIL import Image
from playwright.sync_api import expect

from rgbdgpu.core.frames import Frame
from rgbdgpu.core.placement import Placement
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Mount, Pose, transform
from rgbdgpu.geometry.site import read_site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.visibility import VisibilityMap
from rgbdgpu.page.health import Health
from rgbdgpu.page.rig_file import RigFile
from rgbdgpu.sources.rig.document import read_rig
from tests.page.conftest import CAMERA, POSE, never_color, room_depth
from tests.page.test_server import has_furniture, sight_at

ZONE = "zones: {tills: [[-1, 4], [1, 4], [1, 6], [-1, 6]]}\n"
expect.set_options(timeout=30_000)


class Tab:
    def __init__(self, page, served):
        self.page, self.served = page, served
        served.show()
        page.goto(served.url)
        expect(page.locator("#sight .good").first).to_have_attribute("d", re.compile("M"))

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def pixel(self, x_m, y_m):
        """Read off the grid's labels, as a person would."""
        marks = self["#grid text"].evaluate_all(
            "all => all.map(t => [parseInt(t.textContent), +t.getAttribute('x'), +t.getAttribute('y')])"
        )
        marks, box = np.array(marks), self["#plan"].bounding_box()
        across, up = marks[marks[:, 2] == marks[0, 2]], marks[marks[:, 2] != marks[0, 2]]
        x, y = np.polyval(np.polyfit(*across.T[:2], 1), x_m), np.polyval(np.polyfit(*up.T[::2], 1), y_m)
        return box["x"] + x, box["y"] + y

    def click(self, *places):
        for pixel in zip(*self.pixel(*np.transpose(places)), strict=True):
            self.page.mouse.click(*pixel)

    def drag(self, start, end):
        start, end = zip(*self.pixel(*np.transpose([start, end])), strict=True)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()

    def press(self, name):
        self[f'button:text-is("{name}"):visible'].first.dispatch_event("click")

    def save(self):
        self["#save"].click()
        expect(self["#saved"]).to_have_text("All saved")
        return read_site(self.served.file)

    def sees(self, selector, text, *places):
        """Frames keep coming, however slow the machine is."""
        for _ in range(300):
            self.served.show(*places)
            if re.search(text, self[selector].inner_text()):
                return
            self.page.wait_for_timeout(100)
        pytest.fail(f"{selector} shows {self[selector].inner_text()!r}")


@pytest.fixture
def tab(browser):
    context, faults = browser.new_context(viewport={"width": 1000, "height": 640}, has_touch=True), []
    context.on("weberror", lambda event: faults.append(event.error))
    context.on("console", lambda note: "Content Security Policy" in note.text and faults.append(note.text))
    context.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    yield lambda served: Tab(context.new_page(), served)
    context.close()
    assert not faults


def near(points, expected):
    return np.shape(points) == np.shape(expected) and np.allclose(points, expected, atol=0.03)


def test_drawing_by_mouse(serve, tab):
    served, name = serve(), '<img src=x onerror="boom()"> & 007'
    plan = tab(served)
    for tool, corners in [("Area", [(-3, 1), (3, 7)]), ("Exclusion", [(2, 5), (2.8, 6)]), ("Zone", [(-2, 4), (0, 6)])]:
        plan.press(tool)
        plan.drag(*corners)
    plan["#name"].fill(name)
    plan.press("Entrance")
    plan.click((1, 1.5), (2.5, 1.5), (2, 2.5), (1, 1.5))
    plan.press("Counting line")
    plan.click((-2, 3), (0, 3))
    assert plan["#shapes .lines text"].first.bounding_box()["y"] < plan.pixel(0, 3.3)[1]  # "in" is up
    site = plan.save()
    assert near(site.area, [(-3, 1), (3, 1), (3, 7), (-3, 7)])
    assert near(site.exclusions, [[(2, 5), (2.8, 5), (2.8, 6), (2, 6)]])
    assert near(site.entrances, [[(1, 1.5), (2.5, 1.5), (2, 2.5)]])
    assert near(site.lines["Line 1"], [(-2, 3), (0, 3)])
    served.walk((-1, 2), (-1, 5))
    plan.sees("#counts", rf"(?s)1 person now.*Line 1.*\t1\t0.*{re.escape(name)}\s+1", (-1, 5))
    expect(plan["#image"]).to_have_js_property("naturalHeight", 480)

    plan.press("Flip “in”")
    assert plan["#shapes .lines text"].first.bounding_box()["y"] > plan.pixel(0, 3)[1]
    plan.drag((-1, 5.5), (-0.5, 5.5))  # the zone,
    plan.drag((0.5, 6), (1, 6.5))  # a corner,
    plan.drag((-0.5, 4), (-0.5, 3.6))  # and the middle of an edge
    plan.click((-1.5, 6))
    plan.press("Remove corner")
    for place in [(2.4, 5.5), (1.9, 1.9)]:
        plan.click(place)
        plan.page.keyboard.press("Delete")
    plan.press("Undo")
    site = plan.save()
    assert near(site.lines["Line 1"], [(0, 3), (-2, 3)])
    assert near(site.zones[name], [(-1.5, 4), (-0.5, 3.6), (0.5, 4), (1, 6.5)])
    assert (len(site.exclusions), len(site.entrances)) == (0, 1)

    plan.drag((1.9, 1.9), (1.9, 1.4))
    plan.press("Zone")
    plan.click((-2, 2), (-1, 2.6), (-1, 2), (-2, 2.6))
    plan["#save"].click()
    expect(plan["#refusal"]).to_contain_text("Zone “Zone 1”: the polygon crosses itself")
    assert read_site(served.file) == site
    for _ in range(2):
        plan.press("Undo")
    expect(plan["#saved"]).to_have_text("All saved")
    expect(plan["#refusal"]).to_be_hidden()


def test_the_chosen_shape_is_dragged_and_no_work_is_dropped(serve, tab):
    plan = tab(serve(ZONE + "exclusions: [[-0.8, 4.2], [0.8, 4.2], [0.8, 5.8], [-0.8, 5.8]]"))
    plan.click((0.2, 5.2), (0.2, 5.2))  # The second tap reaches the one below.
    plan.drag((0.2, 5.2), (2.2, 5.2))
    plan.press("Zone")
    plan.click((-2, 2), (-1, 2), (-1, 3), (-2, 3))
    plan.page.keyboard.press("Backspace")
    plan.press("Counting line")
    plan.drag((0, 3), (1, 3))
    plan.page.keyboard.press("Backspace")
    plan.page.keyboard.type("gate")
    for keys in ("Enter", "Backspace", "Control+z", "Control+z"):
        plan.page.keyboard.press(keys)
    expect(plan["#list"]).to_have_text("ExclusiontillsZone 1")
    plan.page.keyboard.press("Control+Shift+Z")
    plan.press("Redo")
    site = plan.save()
    assert near(site.exclusions, [[(1.2, 4.2), (2.8, 4.2), (2.8, 5.8), (1.2, 5.8)]]) and list(site.lines) == ["gate"]
    assert site.zones["tills"][0] == (-1, 4) and near(site.zones["Zone 1"], [(-2, 2), (-1, 2), (-1, 3)])


def test_doors_staff_and_queues_follow_their_shapes(serve, tab):
    others = "7: [[1, 2], [2, 2], [2, 3]], back: [[-2, 2], [-1, 2], [-1, 3]], tills:"
    plan = tab(serve(ZONE.replace("tills:", others) + "lines: {front: [[-1, 3.5], [1, 3.5]]}"))
    for name, role in [
        ("front", "A door of the store"),
        ("back", "Staff only"),
        ("7", "Waiting for “tills”"),
    ]:
        plan.press(name)
        plan["#role"].select_option(label=role)
    plan["#queue"].fill("checkout")
    plan["#store"].fill("007")
    assert plan.save().queues["checkout"].wait == "7"
    for name in ("front", "back", "tills"):
        plan.press(name)
        plan["#name"].fill(name.upper())
    site = plan.save()
    assert (site.store, site.doors, site.staff_zones) == ("007", ("FRONT",), ("BACK",))
    assert dict(site.queues["checkout"]) == {"wait": "7", "service": "TILLS"}
    for name in ("FRONT", "7"):
        plan.press(name)
        plan.press("Delete")
    site = plan.save()
    assert (site.doors, site.staff_zones, site.queues) == ((), ("BACK",), {})


def test_a_floor_plan_is_loaded_and_matched(serve, tab, tmp_path):
    (picture := tmp_path / "from" / "store.png").parent.mkdir()
    plan = tab(served := serve(ZONE))
    Image.new("RGB", (800, 400), "red").save(picture)
    plan["#picture-file"].set_input_files(served.file)
    expect(plan["#refusal"]).to_contain_text("site.yaml: is not a PNG or JPEG")
    plan["#picture-file"].set_input_files(picture)
    expect(plan["#hint"]).to_contain_text("point A")
    box = plan["#sheet"].bounding_box()
    for across in (0.25, 0.75):
        plan.page.mouse.click(box["x"] + across * box["width"], box["y"] + 0.25 * box["height"])
    plan.click((1, 2), (1, 5))
    plan["#span"].fill("4")
    plan["#span"].press("Enter")
    plan.drag((2, 4), (1, 4))
    saved = plan.save().floor_plan
    assert saved.image == tmp_path / "store.png" and saved.image.read_bytes() == picture.read_bytes()
    assert np.allclose(saved.points_px, [(200, 100), (600, 100)], atol=3) and near(saved.points_m, [(0, 2), (0, 6)])
    box = plan["#sheet"].bounding_box()  # Its top edge now points left.
    assert (box["x"], box["y"]) == pytest.approx(plan.pixel(-1, 8), abs=5)

    saved.image.unlink()
    plan.page.reload()
    expect(plan["#unshown"]).to_contain_text("store.png: no such file")
    expect(plan["#sheet"]).to_be_hidden()


def test_cameras_are_dragged_and_turned_into_the_rigs_file(serve, tab, tmp_path):
    (rig := tmp_path / "rig.yaml").write_text(
        "cameras:\n- recording: a\n- recording: b  # by the stairs\n- recording: c\n"
    )
    parked = [Placement(mount=Mount(pose=POSE, shift_m=(x_m, 0)), basis="parked", group=1) for x_m in (8, 10)]
    placements, typed = [Placement(mount=Mount(pose=POSE)), *parked], rig.read_text()
    views = [
        Viewpoint.at(name, CAMERA.depth, np.linalg.inv(own.mount.world_from_camera))
        for name, own in zip("abc", placements, strict=True)
    ]
    given = {"cameras": [CAMERA] * 3, "rig_file": RigFile(rig, "abc", placements, False)}
    served = serve(camera=VisibilityMap(views=views), pose=None, rig=given)
    served.page.furnish([Frame(0, 0, room_depth(CAMERA, POSE), never_color)] * 3)
    own = served.get("plan?height_m=1.7")["cameras"][1]["plan"]
    assert (has_furniture(own, (9, 4)), has_furniture(own, (7, 4)), sight_at(own, (9.2, 5))) == (True, False, "hidden")

    plan = tab(served)
    expect(plan["#cameras text"]).to_have_text(["a", "b: not placed", "c: not placed"])
    plan.click((8, 0))
    plan.drag((7, 5), (6, 7))
    x, y = plan.pixel(7, 2)
    plan.page.mouse.move(x, y - 80)
    plan.page.mouse.down()
    plan.page.mouse.move(x + 80, y)
    plan.page.mouse.up()
    field = plan["#cameras .selected .field"].bounding_box()
    assert field["x"] > x and field["y"] + field["height"] / 2 == pytest.approx(y, abs=4)

    rig.write_text(typed + "# a note\n")
    plan["#save"].click()
    expect(plan["#refusal"]).to_contain_text("rig.yaml: was changed meanwhile")
    rig.write_text(typed)
    plan.save()
    expect(plan["#restart"]).to_be_visible()
    a, b, c = (camera.pose for camera in read_rig(rig)[1].cameras)
    assert a is None and near([(b.x_m, b.y_m), (c.x_m, c.y_m)], [(7, 2), (7, 0)])
    assert [b.heading_deg, c.heading_deg] == pytest.approx([-90, -90], abs=1)
    assert served.page.is_outdated and "# by the stairs" in rig.read_text()


def test_on_a_phone_the_counts_come_first_and_say_what_is_unseen(serve, tab):
    lines = "lines: {seen: [[-1, 3], [1, 3]], wide: [[-5, 3], [5, 3]], behind: [[-1, -1], [1, -1]]}\n"
    zones = "zones: {a: [[-1, 5], [0, 5], [0, 6]], b: [[-1, 2], [0, 2], [0, 3]]}\nqueues: {q: {wait: a, service: b}}\n"
    plan = tab(serve(lines + zones + "area: [[-6, -2], [6, -2], [6, 4], [-6, 4]]"))
    plan.page.set_viewport_size({"width": 390, "height": 844})
    dash = "\N{EN DASH}"
    plan.sees("#line-counts", rf"(?s)seen.*\t0\t0.*Partly out of view\s+0\t0.*behind\s+Out of view\s+{dash}\t{dash}")
    plan.sees("#zone-counts", rf"a\s+Outside the area\s+{dash}\s+b\s+0")
    assert plan["#counts"].bounding_box()["y"] < plan["#plan"].bounding_box()["y"]
    for name in ("a", "seen"):
        plan.press(name)
        parts = plan["header > *, #floor-plan :is(button, input, select, #hint)"].evaluate_all(
            "all => all.filter(e => e.offsetWidth).map(e => [e.getBoundingClientRect().toJSON(),"
            " e.scrollWidth - e.clientWidth, e.scrollHeight - e.clientHeight])"
        )
        boxes = [shapely.box(box["left"], box["top"], box["right"], box["bottom"]) for box, *_ in parts]
        assert shapely.union_all(boxes).area == pytest.approx(sum(box.area for box in boxes))
        assert all(box["left"] >= 0 and box["right"] <= 390 and max(cut_px) <= 1 for box, *cut_px in parts)
        assert plan["#plan"].bounding_box()["height"] > 450
    plan.served.file.write_text("area: [[0, -3], [1, -3], [1, -2]]")
    plan.sees("#now", rf"{dash} people now\s+The area lies out of view")


def test_drawing_by_touch(serve, tab):
    plan = tab(serve(ZONE))
    device = plan.page.context.new_cdp_session(plan.page)

    def swipe(starts, ends):
        for kind, pixels in (("touchStart", starts), ("touchMove", ends), ("touchEnd", [])):
            points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(pixels)]
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    metre_px = plan.pixel(1, 0)[0] - plan.pixel(0, 0)[0]
    swipe([plan.pixel(-2, 3.5), plan.pixel(2, 3.5)], [plan.pixel(-3, 3.5), plan.pixel(3, 3.5)])
    assert plan.pixel(1, 0)[0] - plan.pixel(0, 0)[0] == pytest.approx(1.5 * metre_px, rel=0.02)
    grabbed = plan.pixel(0, 4.5)
    swipe([grabbed], [plan.pixel(-0.5, 4.5)])  # Until it is chosen, the zone stays and the plan moves.
    assert plan.pixel(0.5, 4.5) == pytest.approx(grabbed, abs=1)
    expect(plan["#saved"]).to_have_text("All saved")
    plan.page.touchscreen.tap(*plan.pixel(0, 4.5))
    swipe([plan.pixel(0, 4.5)], [plan.pixel(1, 4.5)])
    plan["[data-tool=lines]"].tap()
    for place in [(-1, 3), (1, 2.5)]:
        plan.page.touchscreen.tap(*plan.pixel(*place))
    expect(plan["#name"]).to_be_focused()
    site = plan.save()
    assert near(site.zones["tills"], [(0, 4), (2, 4), (2, 6), (0, 6)])
    assert near(site.lines["Line 1"], [(-1, 3), (1, 2.5)])


def test_nobody_loses_work_unasked(serve, tab):
    served = serve(ZONE)
    plan = tab(served)
    served.file.write_text(ZONE.replace("tills", "desk"))
    expect(plan["#list"]).to_have_text("desk")

    plan.press("desk")
    plan["#name"].fill("mine")
    served.file.write_text("# a note\n" + served.file.read_text())
    assert list(plan.save().zones) == ["mine"]
    assert "# a note" in served.file.read_text()

    plan["#name"].fill("mine again")
    served.save([{"kind": "zones", "name": "theirs", "points": [[0, 0], [1, 0], [1, 1]]}])
    expect(plan["#conflict"]).to_be_visible()
    expect(plan["#save"]).to_be_disabled()
    plan.press("Replace it with mine")
    expect(plan["#saved"]).to_have_text("All saved")
    assert list(read_site(served.file).zones) == ["mine again"]

    plan["#name"].fill("unsaved")
    served.file.write_text(ZONE)
    plan["#theirs"].click()
    expect(plan["#list"]).to_have_text("tills")
    plan.press("Undo")
    expect(plan["#list"]).to_have_text("unsaved")
    with plan.page.expect_event("dialog") as asked:
        plan.page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()


def test_it_says_when_the_camera_or_the_server_is_gone(serve, tab):
    served = serve(ZONE)
    plan = tab(served)
    plan.sees("header", r"Running\s+30\s+frames/s\s+12\s+ms latency\s+3\s+dropped")
    served.page.show(None, [], Health(0, 0, 3, "reconnecting"))
    expect(plan["#status"]).to_have_text("Reconnecting")
    expect(plan["#outage"]).to_be_visible()
    expect(plan["#people-now"]).to_have_text("\N{EN DASH}")

    plan.drag((0, 5), (1, 5))
    serve.stop()
    expect(plan["#gone"]).to_be_visible()
    plan["#save"].click()
    expect(plan["#refusal"]).to_contain_text("does not answer")
    serve(port=urlsplit(served.url).port, pose=Pose(height_m=3, down_deg=40))
    expect(plan["#foreign"]).to_be_visible()
    plan["#save"].click()
    expect(plan["#refusal"]).to_contain_text("reload")
    serve.stop()
    plan.served = serve(port=urlsplit(served.url).port)
    plan.sees("#status", "Running")
    expect(plan["#refusal"]).to_be_hidden()
    assert near(plan.save().zones["tills"], [(0, 4), (2, 4), (2, 6), (0, 6)])


def test_the_drawing_lies_on_the_floor_of_the_depth_view(serve, tab):
    lens = {"width": 320, "height": 240, "fx": 250, "fy": 260, "cx": 150, "cy": 125, "unit_m": 0.001}
    camera = Camera(fps=10, depth=lens | {"distortion": (0.2, -0.05, 0.01, -0.02, 0.01, 0.05, 0.01, 0)})
    pose = Pose(height_m=2.5, down_deg=30, roll_deg=88)
    plan = tab(serve("lines: {door: [[-1, 2.5], [1, 5]]}", camera, pose))
    expect(plan["#image"]).to_have_js_property("naturalWidth", 360)
    on_screen = "path => DOMPoint.fromPoint(path.getPointAtLength(0)).matrixTransform(path.getScreenCTM()).toJSON()"
    expect(plan["#overlay path"]).to_have_count(1)
    # In one step, since a redraw replaces the path, and one that is replaced has no place on the screen.
    start = plan["#overlay"].evaluate(f"overlay => ({on_screen})(overlay.querySelector('path'))")
    u, v = camera.depth.project(transform(pose.camera_from_world, np.array([-1, 2.5, 0]))) - (159.5, 119.5)
    box = plan["#image"].bounding_box()
    middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
    assert [start["x"], start["y"]] == pytest.approx(middle + np.array([v, -u]) * box["height"] / 320, abs=1)
    assert v < 0 < -u  # upright: to the left, and below the middle


def test_a_blocked_view_is_a_notice_and_a_dash(serve, tab):
    served = serve("lines: {door: [[-1, 3], [1, 3]]}\ntime_zone: Asia/Kathmandu")
    plan = tab(served)
    since = datetime.fromtimestamp(served.get("state")["counts"]["lines"][0]["since_s"], ZoneInfo("Asia/Kathmandu"))
    expect(plan["#line-counts"]).to_contain_text(f"{since:%-I:%M}")
    served.page.show(None, [], Health(0, None, 0, "reconnecting", "no camera is connected; check its power"))
    expect(plan["#outage"]).to_contain_text("No camera is connected; check its power.")
    served.page.show(None, [], Health(0, None, 0, "starting again"))  # As a recording's loop does.
    expect(plan["#status"]).to_have_text("Starting again")
    expect(plan["#outage"]).to_be_hidden()
    served.page.show(None, [], Health(0, 0, 0, "blocked"))
    expect(plan["#outage"]).to_contain_text("view is blocked")
    expect(plan["#people-now"]).to_have_text("\N{EN DASH}")


def test_a_contradicted_pose_gives_no_counts_until_the_measured_one_is_taken(browser, shop, tmp_path):
    (file := tmp_path / "site.yaml").write_text(
        "camera: {height_m: 3.1, down_deg: 30}  # by eye\nlines: {door: [[-2, 3], [2, 3]]}\n"
    )
    command = [sys.executable, "-m", "rgbdgpu", "site", shop, "-o", file, "page.port=0", "page.view_fps=2"]
    with (
        subprocess.Popen([*command, "backend=cpu"], stdout=subprocess.PIPE, text=True) as run,
        browser.new_page() as page,
    ):
        try:
            page.goto(next(line.split()[1] for line in run.stdout if line.startswith("page:")))
            expect(page.locator("#stated")).to_contain_text("height 3.10 m")
            expect(page.locator("#measured")).to_contain_text(re.compile(r"height 2\.(5[5-9]|6[0-5]) m"))
            expect(page.locator("#status")).to_contain_text("Playing")
            assert not re.search(r"\d\s+people|\t\d", page.locator("#counts").inner_text())
            page.locator("#take").click()
            expect(page.locator("#people-now")).to_have_text(re.compile(r"\d"))
            expect(page.locator("#doubt")).to_be_hidden()
        finally:
            run.send_signal(signal.SIGINT)
    site = read_site(file)
    assert site.camera.height_m == pytest.approx(2.6, abs=0.05) and site.outline and "# by eye" in file.read_text()
