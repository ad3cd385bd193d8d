"""The manual's examples work. They are read from its pages, and each page's run in order, in a folder of their own.

| a fenced block of | is |
|---|---|
| `python` | run, with the names of the page's earlier blocks |
| `sh`, or no language | run, command by command. A synopsis, which has a PLACEHOLDER or an [option], is only parsed |
| any language, with `title="PATH"` | written to that path, for the examples that follow |
| `yaml` | read as a site, a camera or a rig |
| `json` | parsed |
| `text`, `csv`, `cpp` | left alone |
"""

import glob
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from functools import cache
from pathlib import Path

import pytest

from rgbdgpu import UserError, config
from rgbdgpu.cli import main
from rgbdgpu.cli.arguments import parse
from rgbdgpu.geometry.site import read_site
from rgbdgpu.sources.camera_file import read_camera
from rgbdgpu.sources.rig.document import read_rig

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# How a command or a Python block begins, and why it is not run. A command of rgbdgpu's is still parsed.
NOT_RUN = {
    r"scripts/|source ": "installs into the checkout, or needs a GPU",
    r"python -m scripts\.": "measures for minutes, and rewrites the page",
    r"dask |.*batch\.scheduler=": "needs terminals of its own; see batch/test_cluster.py",
    r"rgbdgpu site ": "serves until Ctrl-C; see page/",
    r"rgbdgpu track .*--watch": "runs until Ctrl-C; see batch/test_watch.py",
    r"rgbdgpu live (?!.*--replay)": "needs a Kinect",
    r"rgbdgpu scene |rgbdgpu track model ": "needs a scan, and minutes; see scene/",
    r"with MkvWriter": "a fragment that writes 100,000 frames",
}
# What examples expect the reader to have, and the command that makes it. It is supplied to the first that names it.
GIVEN = {
    "rgbdgpu-demo": "rgbdgpu demo",
    "shop": "cp -r rgbdgpu-demo/shop shop",
    "truth.csv": "cp rgbdgpu-demo/shop/truth.csv .",
    "out/shop": "rgbdgpu track rgbdgpu-demo/shop -o out",
    "shop.mkv": "rgbdgpu simulate -o shop.mkv",
    "terrace": "rgbdgpu simulate -o terrace simulate.rig=color simulate.cameras=4",
    "color.yaml": "echo '{image_width: 640, image_height: 480, "
    "camera_matrix: {rows: 3, cols: 3, data: [525, 0, 319.5, 0, 525, 239.5, 0, 0, 1]}, "
    "distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}}' > color.yaml",
}
AT_MOST = {"simulate": {"duration_s": 2, "fps": 4}, "train": {"shots": 40, "rounds": 1}, "page": {"port": 0}}


def examples(page):
    """The language, the title and the text of each block; of a shell block, of each command."""
    for language, more, text in re.findall(r"^```(\w*)(.*)\n((?:.*\n)*?)```$", page.read_text(), re.MULTILINE):
        title = re.search(r'title="(.+)"', more)
        if language in ("", "sh", "bash") and not title:
            yield from (("sh", None, line) for line in text.replace("\\\n", "").splitlines() if words_of(line))
        else:
            yield language, title and title[1], text


def words_of(command):
    return shlex.split(command, comments=True)


def is_synopsis(command):
    return command.startswith("rgbdgpu ") and any(re.match(r"\[|[A-Z]{3,}\b", word) for word in words_of(command))


def is_run(text):
    return not is_synopsis(text) and not any(re.match(start, text) for start in NOT_RUN)


def parse_only(command):
    """With every option, and the first of each one's alternatives."""
    words = [re.sub(r"^\[|\]+$|\.\.\.|\|.*", "", word).replace("METRES", "1") for word in words_of(command)[1:]]
    overrides = parse([word for word in words if word]).overrides
    config.load_settings(*(override for override in overrides if not re.search("key=|[A-Z]{3,}", override)))


def run_command(command):
    """In this process, which is quicker, unless it takes a shell."""
    words = words_of(command)
    if words[0] == "rgbdgpu" and not {"|", "<", ">", "&&"} & set(words):
        assert main([path for word in words[1:] for path in sorted(glob.glob(word)) or [word]]) == 0  # noqa: PTH207
    else:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        subprocess.run(["bash", "-eo", "pipefail", "-c", command], check=True, env=os.environ | {"PATH": path})


def read_document(text):
    path, faults = Path("example.rig.yaml"), []
    path.write_text(text)
    for read in (read_site, read_camera, read_rig):
        try:
            return read(path)
        except UserError as fault:
            faults.append(fault)
    raise ExceptionGroup("it is no site, camera or rig", faults)


@pytest.fixture(scope="module")
def supply(tmp_path_factory):
    """Copies into the working folder what an example names, unless that is there, or is the example's output."""

    @cache
    def made(name):
        with chdir(tmp_path_factory.mktemp("given")):
            supply(GIVEN[name])
            run_command(GIVEN[name])
            return Path(name).absolute()

    def supply(text):
        for name in GIVEN:
            named = re.search(rf"(?<!-o )(?<![\w/.-]){re.escape(name)}(?![\w.-])", text)
            if named and text != GIVEN[name] and not Path(name).exists():
                (shutil.copytree if made(name).is_dir() else shutil.copy)(made(name), name)

    return supply


@pytest.fixture
def small(monkeypatch):
    """Whatever an example asks for, its simulations and its training are short."""
    validated = config.validated

    def shrunk(composed):
        settings = validated(composed)
        for name, limits in AT_MOST.items():
            group = getattr(settings, name)
            capped = {key: min(getattr(group, key), most) for key, most in limits.items()}
            settings = settings.replace(**{name: group.replace(**capped)})
        return settings

    monkeypatch.setattr(config, "validated", shrunk)


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_the_examples_of_a_page_work(page, supply, small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names = {"__name__": "__main__"}
    for language, title, text in examples(page):
        print(f"--- {page.name}: {text}")
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(text)
        elif not is_run(text):
            if text.startswith("rgbdgpu "):
                parse_only(text)
        elif language not in ("text", "csv", "cpp"):
            supply(re.sub(r"(^|\s)# .*", "", text))
            if language == "python":
                exec(compile(text, page.name, "exec"), names)
            else:
                {"sh": run_command, "yaml": read_document, "json": json.loads}[language](text)


def test_every_fence_is_found():
    for page in PAGES:
        fences = re.findall(r"^( *)```", page.read_text(), re.MULTILINE)
        assert not any(fences) and len(fences) % 2 == 0, f"{page.name} has a fence that is indented or left open"
