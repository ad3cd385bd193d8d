import pytest

from rgbdgpu import UserError
from rgbdgpu.geometry.site import read_site


@pytest.mark.parametrize(
    ("typed", "remedy"),
    [
        ("Zone: {a: [[0, 1], [1, 1], [1, 2]]}", "did you mean zones?"),
        ("timezone: Europe/Lisbon", "did you mean time_zone?"),
        ("door: [[0, 1], [1, 1]]", "a site has name, camera, area"),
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
