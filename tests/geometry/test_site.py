import pytest

from rgbdgpu import UserError
from rgbdgpu.geometry.site import read_site, save_site

SHAPES = """lines: {front: [[0, 1], [1, 1]], 7: [[0, 2], [1, 2]]}
zones: {till: [[0, 1], [1, 1], [1, 2]], 2: [[0, 3], [1, 3], [1, 4]]}
"""


@pytest.mark.parametrize(
    ("typed", "remedy"),
    [
        ("Zone: {a: [[0, 1], [1, 1], [1, 2]]}", "did you mean zones?"),
        ("timezone: Europe/Lisbon", "did you mean time_zone?"),
        ("till: [[0, 1], [1, 1]]", "a site has name, store, camera, area"),
        (SHAPES + "doors: [Frnt]", "doors: no line is named Frnt; did you mean front?"),
        (SHAPES + "doors: [till]", "that is a zone"),
        (SHAPES + "doors: front, 7", "write a list as [front, 7]"),
        (SHAPES + "doors: [007]", "put it in quotes"),
        (SHAPES + "doors: {front: [[0, 1], [1, 1]]}", "doors.0: give one name"),
        (SHAPES + "staff_zones: [office]", "the site's zones are till, 2"),
        ("staff_zones: [office]", "draw it under zones"),
        (SHAPES + "queues: {a: {wait: 2, service: tills}}", "queues.a.service: no zone is named tills; did you mean"),
        (SHAPES + "queues: {a: {wait: till, service: till}}", "draw a zone for each"),
        (SHAPES + "queues: {a: {wait: till}}", "queues.a.service is missing"),
        (SHAPES + "queues: {wait: 2, service: till}", "queues: each needs a name"),
        (SHAPES + "queues: {a: {wait: 2, service: till}}\nstaff_zones: till", "would be taken for staff"),
        ("floor_plan: {image: a.png, points_m: [[0, 0], [1, 1]]}", "give both points_px and points_m"),
        ("floor_plan: {image: a.png, points_m: [[0, 0], [1, 1]], points_px: [[5, 5], [5, 5]]}", "are the same"),
        ("zones: [[0, 1], [1, 1], [1, 2]]", "zones: each needs a name"),
        ("lines: {a: [[0, 1], [1, 1], [1, 2]]}", "lines.a: a line has two ends"),
        ("lines: {a: [0, 1, 1, 1]}", "lines.a: a line has two ends"),
        *((f"time_zone: {name}", "such as Europe/Lisbon") for name in ("Lisbon", "Europe", "+1", "UTC+1", "''")),
    ],
)
def test_a_slip_is_told_with_its_remedy(typed, remedy, tmp_path):
    (tmp_path / "site.yaml").write_text(typed)
    with pytest.raises(UserError, match=r"site\.yaml: ") as caught:
        read_site(tmp_path / "site.yaml")
    assert remedy in str(caught.value)


@pytest.mark.parametrize(
    ("typed", "doors"),
    [("front", ("front",)), ("7", ("7",)), ("[front, 7, '7', front]", ("front", "7")), ("", ()), ("[]", ())],
)
def test_doors_are_read_as_people_type_them(typed, doors, tmp_path):
    (tmp_path / "site.yaml").write_text(f"{SHAPES}Doors: {typed}\nstaff_zones:\nqueues:\nfloor_plan:\nstore:")
    assert read_site(tmp_path / "site.yaml").doors == doors


@pytest.mark.parametrize("plan", ["a.png", "{image: a.png, points_px: [[0, 9], [9, 9]], points_m: [[0, 0], [1, 1]]}"])
def test_a_stores_keys_are_saved_as_they_were_read(plan, tmp_path):
    typed = f"{SHAPES}store: 12\ndoors: 7\nqueues: {{1: {{Wait: 2, service: till}}}}\nfloor_plan: {plan}"
    (tmp_path / "site.yaml").write_text(typed)
    site = read_site(tmp_path / "site.yaml")
    save_site(tmp_path / "copy.yaml", site)
    assert read_site(tmp_path / "copy.yaml") == site
    assert (site.store, site.queues[1].wait, site.floor_plan.image) == ("12", "2", tmp_path / "a.png")
    assert str(tmp_path) not in (tmp_path / "copy.yaml").read_text()
