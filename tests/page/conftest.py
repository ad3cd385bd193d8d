import json
import shutil
from contextlib import ExitStack
from functools import cache
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest

from rgbdgpu import load_settings
from rgbdgpu.core.frames import Frame, Person
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import Site, read_site
from rgbdgpu.page.health import Health
from rgbdgpu.page.server import Page

CAMERA = Camera(fps=10, depth=dict(width=320, height=240, fx=260, fy=260, cx=159.5, cy=119.5, unit_m=0.001))  # noqa: C408
POSE = Pose(height_m=2.5, down_deg=25, roll_deg=0.12345)


@cache
def room_depth(camera, pose):
    """A floor, a wall at y = 7.5, and a board 2 m high at y = 4 from x = 0.5 to 1.5."""
    x, y, z = np.moveaxis(camera.depth.rays() @ pose.world_from_camera[:3, :3].T, -1, 0)
    depth_m = np.minimum(np.where(z < 0, -pose.height_m / z, np.inf), 7.5 / y)
    on_board = (np.abs(4 * x / y - 1) < 0.5) & (pose.height_m + 4 * z / y < 2) & (4 / y < depth_m)
    return (1000 * np.where(on_board, 4 / y, depth_m)).astype(np.uint16)


def never_color(shrink=1):
    raise AssertionError("the page must not load colour")


class Served:
    """A page, with the tracker's side of it and a client's."""

    def __init__(self, page, file, depth):
        self.page, self.url, self.file, self._depth, self._index = page, page.url, file, depth, 0

    def show(self, *places, static=(), health=Health(30, 12.4, 3, "running"), mount=None, final=None):  # noqa: B008
        people = [Person(number, *place, 1.7, True, number in static) for number, place in enumerate(places, 1)]
        self._index, depth = self._index + 1, room_depth(CAMERA, mount.pose) if mount else self._depth
        self.page.show(Frame(self._index, self._index / 10, depth, never_color), people, health, mount, final)

    def walk(self, start, end):
        for place in np.linspace(start, end, 20):
            self.show(place)

    def request(self, path, body=None, headers=()):
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=30)
        headers = {"Content-Type": "application/json"} | dict(headers)
        connection.request("PUT" if body else "GET", path, body and json.dumps(body), headers)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def get(self, name):
        return json.loads(self.request(f"/api/{name}").body)

    def save(self, shapes, version=None):
        response = self.request("/api/site", {"shapes": shapes, "version": version or self.get("site")["version"]})
        return response.status, json.loads(response.body)


@pytest.fixture(scope="session")
def chosen():
    return load_settings("page.port=0", "page.view_fps=2")


@pytest.fixture
def serve(tmp_path, chosen):
    with ExitStack() as stack:

        def start(text=None, camera=CAMERA, pose=POSE, site=None, rig=(), **settings):
            file = tmp_path / "site.yaml"
            if text is not None:
                file.write_bytes(text if isinstance(text, bytes) else text.encode())
            site = (site or (read_site(file) if file.exists() else Site())).replace(camera=pose)
            own = chosen.replace(page=chosen.page.replace(**settings))
            page = stack.enter_context(Page(camera, site, file, own, **dict(rig)))
            return Served(page, file, room_depth(camera, pose) if pose else None)

        start.stop = stack.close
        yield start


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("the page is tested in Chromium, and none is installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Another site, and one that a stranger's name server points at this machine. No other name resolves.
        rules = "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(
            executable_path=chromium, args=[rules, "--disable-gpu", "--disable-software-rasterizer"]
        )
