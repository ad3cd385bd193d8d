"""Aliases let a small file stand for a huge one. Every reader refuses that, and none quotes a long input whole."""

import json
import subprocess
import sys

import pytest

from rgbdgpu import load_settings
from rgbdgpu.core.errors import MAX_MESSAGE_CHARACTERS, UserError
from rgbdgpu.geometry.site import read_site

SQUARE = "[[0, 0], [1, 0], [1, 1], [0, 1]]"


def nested(form, item):
    lines = (f"k{n}: &k{n} " + form % ", ".join(item.format(i, n - 1) for i in range(9)) for n in range(1, 12))
    return "\n".join(["k0: &k0 {a: 1}", *lines, "zones: *k11", "depth: *k11", "cameras: *k11"])


def zones(count):
    return f"zones:\n  first: &z {SQUARE}\n" + "".join(f"  z{n}: *z\n" for n in range(count))


BOMBS = {
    "mappings": nested("{%s}", "x{}: *k{}"),
    "lists": nested("[%s]", "*k{1}"),
    "merges": nested("{<<: [%s]}", "*k{1}"),
    "text": f"a: &a {'x' * 2000}\nzones: [{'*a, ' * 4000}]",
    "itself": "zones: &z {a: *z}",
    "brackets": "[" * 500_000,
    "zones": zones(30_000),
}
# In a process of its own, whose memory is capped, so that a reader without its limit harms nothing.
READ_ALL = """
import json, resource, sys
from pathlib import Path
from rgbdgpu import load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.site import read_site
from rgbdgpu.sources.camera_file import read_camera
from rgbdgpu.sources.lens_file import read_lens
from rgbdgpu.sources.rig.document import read_rig
import psutil
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (1 << 29),) * 2)
readers = {
    "site": read_site, "camera": read_camera, "rig": read_rig, "lens": lambda file: read_lens(file, None),
    "settings": lambda file: load_settings(f"+experiment={file.stem}", config_dir=file.parents[1]),
}
said = {}
for file in Path(sys.argv[1]).iterdir():
    for name, read in readers.items():
        try:
            if file.name != "zones.rig.yaml" or name in ("site", "settings"):
                said[f"{name} {file.name}"] = "accepted"
                read(file)
        except UserError as error:
            said[f"{name} {file.name}"] = str(error)
print(json.dumps(said))
"""


def test_every_reader_refuses_every_bomb(tmp_path):
    (folder := tmp_path / "experiment").mkdir()
    for name, text in BOMBS.items():
        (folder / f"{name}.rig.yaml").write_text(text)
    done = subprocess.run([sys.executable, "-c", READ_ALL, folder], capture_output=True, text=True, timeout=120)
    assert done.stderr == ""
    said = json.loads(done.stdout)
    assert len(said) == 32
    assert {case: text for case, text in said.items() if "over the limit of" not in text} == {}


def test_ordinary_anchors_work_up_to_the_limit_of_shapes(tmp_path):
    (site := tmp_path / "site.yaml").write_text(zones(999))
    assert len(read_site(site).zones) == 1000
    site.write_text(zones(1000))
    with pytest.raises(UserError, match="1,001 shapes, over the limit of 1,000"):
        read_site(site)
    site.write_text(f"lines: &l {{door: [[0, 0], [1, 0]]}}\narea: &a {SQUARE}\nzones: {{<<: {{all: *a}}, too: *a}}")
    assert read_site(site).zones == dict.fromkeys(("all", "too"), read_site(site).area)
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/own.yaml").write_text("# @package _global_\nthreads: &n 3\nblock_frames: *n")
    assert load_settings("+experiment=own", config_dir=tmp_path).block_frames == 3


@pytest.mark.parametrize("text", ["? {}\n: 1", "zones: {{? {}: 3}}", "area: *{}", "area: !!int {}", "area: !!bool {}"])
def test_a_message_never_quotes_a_long_input_whole(tmp_path, text):
    (site := tmp_path / "site.yaml").write_text(text.format("x" * 20_000))
    with pytest.raises(UserError, match=r"site\.yaml") as caught:
        read_site(site)
    assert len(str(caught.value)) <= MAX_MESSAGE_CHARACTERS
