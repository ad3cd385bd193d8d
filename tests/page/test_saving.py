import time
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import Site, read_site, save_pose, save_site

SQUARE = [[0, 0], [1, 0], [1, 1], [0, 1]]
ZONE = {"kind": "zones", "name": "new", "points": SQUARE}
BY_HAND = """\
# Hill Street
Camera: {height_m: 2.5, down_deg: 25, roll_deg: 0.1234}   # by tape
time_zone: "Europe/Lisbon"
mesh: scans/room.ply

# the mirror
exclusions:
  - [[2, 4], [3, 4], [3, 6]]   # left half
zones:
  # who pays
  "Till #1": [[0, 1], [2, 1], [2, 2]]  # busy
  7:
    - [0, 3]  # by the pillar
    - [1, 3]
    - [1, 4]

# doors
lines: {door: [[-3, 4.8], [-2, 4.8]]}
# the end
"""
COMMENTS = [
    "Hill Street",
    "by tape",
    "the mirror",
    "left half",
    "who pays",
    "busy",
    "by the pillar",
    "doors",
    "the end",
]


def test_a_new_file_gets_the_pose_and_all_that_was_known(serve, tmp_path):
    served = serve(site=Site(time_zone="Asia/Tokyo", mesh=tmp_path / "scans" / "room.ply"))
    assert served.save([ZONE])[0] == 200
    assert served.file.read_text() == (
        "camera: {height_m: 2.5, down_deg: 25.0, roll_deg: 0.123}\n"
        "zones:\n  new: [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]]\n"
        "mesh: scans/room.ply\ntime_zone: Asia/Tokyo\n"
    )
    assert served.page.site.zones == read_site(served.file).zones


def test_what_was_not_changed_stays_as_typed(serve):
    served = serve(BY_HAND)
    shapes = served.get("site")["shapes"]
    served.save(shapes)
    assert served.file.read_text() == BY_HAND
    shapes[1] |= {"name": "Till #2"}
    shapes[0] |= {"points": [[2, 4], [3, 4], [3, 6.5]]}
    served.save(shapes)
    moved = "[[2.0, 4.0], [3.0, 4.0], [3.0, 6.5]]"
    assert served.file.read_text() == BY_HAND.replace("[[2, 4], [3, 4], [3, 6]]", moved).replace(
        '"Till #1": [[0, 1], [2, 1], [2, 2]]', "'Till #2': [[0.0, 1.0], [2.0, 1.0], [2.0, 2.0]]"
    )


def test_lines_alone_can_be_redrawn(serve):
    served = serve(BY_HAND)
    shapes = served.get("site")["shapes"]
    shapes[-1]["points"].reverse()
    served.save(shapes)
    assert served.file.read_text() == BY_HAND.replace(
        "lines: {door: [[-3, 4.8], [-2, 4.8]]}", "lines:\n  door: [[-2.0, 4.8], [-3.0, 4.8]]"
    )


names = st.sampled_from(["Till #1", 7, "007", "true", "a: b", "# x", "café ☕", "<<", "=1+1", "two\nlines"]) | st.text()
polygons = st.sampled_from([SQUARE, [[0, 3], [1, 3], [1, 4]], [[0, 1], [2, 1], [2, 2]]])


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.fixed_dictionaries(
        {},
        optional={
            "area": polygons,
            "exclusions": st.lists(polygons, max_size=2),
            "zones": st.dictionaries(names, polygons, max_size=3),
            "lines": st.dictionaries(names, st.just(SQUARE[:2]), max_size=2),
        },
    )
)
def test_any_drawing_reads_back_and_keeps_each_comment_once(tmp_path, changes):
    path = tmp_path / "site.yaml"
    path.write_text(BY_HAND)
    site = read_site(path).replace(**changes)
    save_site(path, site)
    assert read_site(path) == site
    assert [path.read_text().count(f"# {comment}\n") for comment in COMMENTS] == [1] * len(COMMENTS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["# café\r\n", "# café\r\n---\r\nzones:\r\n", "{time_zone: UTC} # café", "~ # café"])
def test_comments_survive_however_the_file_was_saved(tmp_path, encoding, text):
    path = tmp_path / "site.yaml"
    path.write_bytes(text.encode(encoding))
    save_pose(path, Pose(height_m=2, down_deg=30))
    assert read_site(path).camera.height_m == 2
    assert path.read_text("utf-8").count("# café") == 1


def test_a_link_and_the_permissions_stay(tmp_path):
    real, link = tmp_path / "shared.yaml", tmp_path / "site.yaml"
    real.touch(0o600)
    link.symlink_to(real)
    save_pose(link, Pose(height_m=2, down_deg=30))
    assert (link.is_symlink(), real.stat().st_mode & 0o777, read_site(real).camera.height_m) == (True, 0o600, 2)


@pytest.mark.parametrize("name", ["007", "1.10", "true", "2027-01-05", "null"])
def test_a_name_that_yaml_would_change_is_refused(tmp_path, name):
    (tmp_path / "site.yaml").write_text(f"zones:\n  {name}: {SQUARE}\n")
    with pytest.raises(UserError, match="put it in quotes"):
        read_site(tmp_path / "site.yaml")


def test_a_change_made_meanwhile_is_followed_and_never_overwritten(serve):
    served = serve(BY_HAND)
    version, edited = served.get("site")["version"], BY_HAND.replace("door:", "gate:")
    served.file.write_text(edited)
    for _ in range(300):
        if "gate" in served.page.site.lines:
            break
        time.sleep(0.05)
    assert list(served.page.site.lines) == ["gate"]
    assert served.save([ZONE], version)[0] == 409
    assert served.file.read_text() == edited


@pytest.mark.parametrize(
    ("text", "cause"),
    [("zones: [", "not valid YAML"), ("fps: 30", "not a known key"), ("camera: {height_m: 3, down_deg: 25}", "again")],
)
def test_a_file_that_no_longer_fits_is_left_alone(serve, text, cause):
    served = serve(BY_HAND)
    served.file.write_text(text)
    status, answer = served.save([ZONE])
    assert (status, served.file.read_text(), list(served.page.site.lines)) == (422, text, ["door"])
    assert cause in answer["error"]
    assert cause in served.get("state")["problem"]
    served.file.write_text(BY_HAND)
    assert served.save([ZONE])[0] == 200


def test_a_bad_shape_is_named_and_nothing_is_saved(serve):
    served, area = serve(BY_HAND), {"kind": "area", "points": SQUARE}
    for shape, cause in [
        (ZONE, "zone “new”: another has the same name"),
        (ZONE | {"name": " "}, "no name"),
        (area, "area: there is one already"),
        ({"kind": "entrances", "points": [[0, 0], [1, 1], [1, 0], [0, 1]]}, "entrance: the polygon crosses itself"),
        ({"kind": "lines", "name": "door", "points": [[1, 1], [1, 1]]}, "move them apart"),
        ({"kind": "lines", "name": "door", "points": [[1, 1], [1, 400]]}, "over 100 m"),
    ]:
        status, answer = served.save([ZONE, area, shape])
        assert (status, answer["shape"]) == (422, 2)
        assert cause in answer["error"]
    assert served.save([ZONE | {"points": [[float("nan"), 0], *SQUARE]}])[0] == 422
    assert served.file.read_text() == BY_HAND


def test_a_full_disk_loses_nothing(serve):
    served = serve(BY_HAND)
    with patch("os.fsync", side_effect=OSError(28, "No space left on device")):
        status, answer = served.save([ZONE])
    assert (status, answer["error"]) == (507, f"{served.file}: No space left on device")
    assert [file.read_text() for file in served.file.parent.iterdir()] == [BY_HAND]
    assert "new" not in served.page.site.zones
