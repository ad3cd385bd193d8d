"""The user's floor plan: reading its picture, saving it from the page, and drawing on it."""

import base64
import io
import json
import re
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from rgbdgpu import UserError
from rgbdgpu.geometry.floor_plan import laid_on_floor
from rgbdgpu.geometry.site import FloorPlan, read_site, save_site

# 20 pixels to the metre, with the picture's right to the world's top.
POINTS = {"points_px": [(0, 0), (120, 0)], "points_m": [(-2, 1), (-2, 7)]}


def sheet():
    """White, with a black square whose middle is at x = -1, y = 5.5."""
    image = Image.new("L", (120, 80), 255)
    image.paste(0, (80, 10, 100, 30))
    return image


def encoded(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def turned(kind):
    (exif := Image.Exif())[0x0112] = 6
    return encoded(sheet().rotate(90, expand=True), kind, exif=exif)


def dark_middle_m(plan):
    laid = laid_on_floor(plan, np.array([-4, 8]), 50, (400, 400))
    return (np.argwhere(laid[..., 1] < 128).mean(axis=0)[::-1] + 0.5) / (50, -50) + (-4, 8)


@pytest.mark.parametrize(
    "data",
    [
        encoded(sheet()),
        encoded(sheet().convert("1")),
        encoded(sheet().convert("CMYK"), "JPEG"),
        encoded(Image.fromarray(np.asarray(sheet(), np.uint16) * 200 + 5000)),
        encoded(Image.merge("LA", [Image.new("L", (120, 80)), sheet().point(lambda grey: 255 - grey)])),
        turned("JPEG"),
        turned("PNG"),
    ],
    ids=["grey", "one bit", "print", "16 bits", "transparent", "turned photo", "turned PNG"],
)
def test_every_kind_of_picture_lies_in_the_same_place(data, tmp_path):
    (file := tmp_path / "plan.png").write_bytes(data)
    assert dark_middle_m(FloorPlan(image=file, size_px=(120, 80), **POINTS)) == pytest.approx([-1, 5.5], abs=0.005)


def test_a_large_picture_is_shrunk_and_keeps_its_place(tmp_path):
    sheet().convert("1").resize((4200, 2800)).save(file := tmp_path / "plan.png")
    plan = FloorPlan(image=file, **POINTS | {"points_px": [(0, 0), (4200, 0)]})
    assert dark_middle_m(plan) == pytest.approx([-1, 5.5], abs=0.005)
    with pytest.raises(UserError, match="has 4200x2800 pixels, but its points were matched on a picture of 120x80"):
        dark_middle_m(plan.replace(size_px=(120, 80)))


def load(served, name, data):
    try:
        with urlopen(Request(f"{served.url}api/floor-plan?name={quote(name)}", data, method="PUT")) as response:
            return json.load(response)
    except HTTPError as error:
        with error:
            return json.load(error)["error"]


def test_what_is_no_usable_picture_is_refused(serve, monkeypatch):
    served, whole = serve(), encoded(sheet())
    assert "plan.png: is not a PNG or JPEG" in load(served, "plan.png", b"%PDF-1.7")
    assert "is not a PNG or JPEG" in load(served, "plan.gif", encoded(sheet(), "GIF"))
    assert "damaged or cut off" in load(served, "plan.png", whole[: len(whole) // 2])
    monkeypatch.setattr("rgbdgpu.geometry.floor_plan.MAX_PICTURE_PIXELS", 9000)
    assert "export the plan smaller" in load(served, "plan.png", whole)
    assert not any(served.file.parent.iterdir())


def test_a_picture_is_written_with_the_drawing_and_over_no_file(serve, tmp_path):
    served, data = serve(), encoded(sheet())
    (tmp_path / "plan.png").write_text("mine")
    for name, stored in [("plan.png", "plan-2.png"), ("plan.png", "plan-2.png"), ("../up/site.yaml", "site.png")]:
        before = set(tmp_path.iterdir())
        plan = load(served, name, data)
        assert set(tmp_path.iterdir()) == before
        assert served.request("/api/site", served.get("site") | {"floor_plan": plan}).status == 200
        assert f"floor_plan: {stored}\n" in served.file.read_text() and (tmp_path / stored).read_bytes() == data
    assert (tmp_path / "plan.png").read_text() == "mine"


def test_a_plan_whose_file_is_missing_keeps_its_place_in_the_site(serve):
    typed = "floor_plan: {image: away/plan.png, points_px: [[0, 0], [9, 0]], points_m: [[0, 0], [1, 0]]}\n"
    served = serve(typed)
    drawing = served.get("site")
    assert "no such file" in drawing["floor_plan"]["problem"] and not drawing["floor_plan"]["points"]
    assert served.request("/api/site", drawing | {"store": "Porto"}).status == 200
    assert served.save([])[0] == 200
    assert served.file.read_text().startswith(typed) and read_site(served.file).store == "Porto"


def test_a_run_is_drawn_on_a_plan_that_was_added_later(cli, shop_copy, tmp_path):
    file, run, video, report = shop_copy / "site.yaml", tmp_path / "out/shop", tmp_path / "a.mp4", tmp_path / "a.html"
    for name in sorted((shop_copy / "depth").iterdir())[4:]:
        name.unlink()
    file.write_text((shop_copy / "true-site.yaml").read_text() + "area: [[-4, 0], [4, 0], [4, 8], [-4, 8]]\n")
    track = ("track", shop_copy, "-o", run.parent, "backend=cpu")
    assert cli(*track).code == 0
    tracked_ns = (run / "tracks.parquet").stat().st_mtime_ns
    sheet().save(picture := tmp_path / "plan.png")

    def drawn(plan):
        save_site(file, read_site(file).replace(floor_plan=plan))
        said = cli("render", run, "-o", video, "--overwrite", "render.height_px=240").err
        assert cli("report", run, "-o", report, "--overwrite").code == 0
        with av.open(video) as frames:
            return next(frames.decode(video=0)).to_ndarray(format="gray").astype(int), said, report.read_text()

    bare, said, page = drawn(picture)
    assert "no scale and place yet" in said and "plan.png: it has no scale" in page and "<image" not in page
    assert str(tmp_path) not in page

    shown, said, page = drawn(FloorPlan(image=picture, **POINTS))
    assert not said and cli(*track).code == 0 and (run / "tracks.parquet").stat().st_mtime_ns == tracked_ns
    # The video shows 10 m a side round the area, and the report 9.2 m.
    square_px = np.argwhere(shown - bare > 50)
    assert np.ptp(square_px, axis=0) == pytest.approx([24, 24], abs=3)
    assert (bare.shape - square_px.mean(axis=0)) / 24 == pytest.approx([6.5, 6], abs=0.5)
    jpeg = base64.b64decode(re.search(r"data:image/jpeg;base64,([^\"]+)", page)[1])
    dark_px = np.argwhere(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE) < 128)
    assert dark_px.mean(axis=0) * 9.2 / 1000 == pytest.approx([3.1, 3.6], abs=0.02)
