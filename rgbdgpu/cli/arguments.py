"""What may be typed. Paths are ordinary arguments; settings are Hydra overrides."""

import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

_SETTING = re.compile(r"[+~]*(hydra/[\w/]*)?[\w.@]+=")
_OWN_SITE = "camera pose and area (default: site.yaml in the folder; for a file, STEM.site.yaml or site.yaml beside it)"
_SITE_HELP = {
    "live": "read at the start, and saved to by the page (default: OUT/site.yaml)",
    **dict.fromkeys(
        ("report", "audit", "render", "export"),
        "count with this site file, in place of the one that the runs were tracked with",
    ),
}
_SETTINGS_HELP = (
    "Settings follow as key=value, such as backend=cpu, tracker=paper or +experiment=NAME;"
    " 'rgbdgpu settings' lists them."
)


def parse(argv: Sequence[str]) -> Namespace:
    """The options, with `command`, its `paths` and its `overrides`."""
    parser = ArgumentParser(prog="rgbdgpu", description="Track people with fixed cameras.")
    parser.add_argument("--version", action="version", version=f"rgbdgpu {version('rgbdgpu')}")
    parser.set_defaults(config_dir=None, cfg=None, resolve=False, model=None, multirun=False)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str, usage: str, paths: range, what: str = "") -> ArgumentParser:
        added = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            usage=f"rgbdgpu {name} {usage}",
            epilog=_SETTINGS_HELP if "key=value" in usage else None,
            allow_abbrev=False,
        )
        if "--site" in usage:
            added.add_argument("--site", type=Path, metavar="FILE", help=_SITE_HELP.get(name, _OWN_SITE))
        if "--overwrite" in usage:
            added.add_argument("--overwrite", action="store_true", help="replace what an earlier command wrote there")
        if "key=value" in usage:
            _hydra_options(added)
        added.set_defaults(path_count=paths, what=what, parser=added)
        return added

    def output(to: ArgumentParser, metavar: str, meaning: str, default: str | None = None) -> None:
        to.add_argument("-o", "--output", type=Path, metavar=metavar, help=meaning, default=default)

    none, one, many = range(1), range(1, 2), range(1, 1 << 30)
    demo = command("demo", "simulate a shop, track it, and make a report and a video", "[-o DIR] [key=value ...]", none)
    output(demo, "DIR", "where all of it goes (default: %(default)s)", "rgbdgpu-demo")

    usage = "RECORDING... -o OUT [--site FILE] [--model FILE] [--truth FILE] [--overwrite] [-m [--tally FILE]]"
    usage += " [--watch [--report FILE]] [key=value ...]"
    track = command(
        "track",
        "find and follow the people in recordings, from RGB-D cameras or a rig of colour cameras",
        usage,
        many,
        "RECORDING",
    )
    output(track, "OUT", "each recording's run goes to OUT/NAME")
    track.add_argument("--model", type=Path, metavar="FILE", help="a model from 'rgbdgpu train'")
    track.add_argument(
        "--truth", type=Path, action="append", metavar="FILE", help="once a recording: score it, and rank a sweep"
    )
    track.add_argument(
        "--tally", type=Path, action="append", metavar="FILE", help="once a recording: rank a sweep by its count error"
    )
    track.add_argument(
        "--watch", action="store_true", help="keep running, and track each recording that is finished in these folders"
    )
    track.add_argument("--report", type=Path, metavar="FILE", help="with --watch: keep this report of OUT up to date")
    track.add_argument("-m", "--multirun", action="store_true", help="sweep key=a,b,c into OUT/JOB/NAME")

    usage = "-o OUT [--rig FILE] [--replay RECORDING] [--site FILE] [--model FILE] [--jsonl] [key=value ...]"
    live = command("live", "track with cameras as they film, and show it on a local page", usage, none)
    output(live, "OUT", "the runs go into this folder")
    live.add_argument("--rig", type=Path, metavar="FILE", help="a rig file, which lists several cameras by serial")
    live.add_argument("--replay", type=Path, metavar="RECORDING", help="play this or a rig in real time, as cameras")
    live.add_argument("--model", type=Path, metavar="FILE", help="a model from 'rgbdgpu train'")
    live.add_argument("--jsonl", action="store_true", help="print each frame's people as a line of JSON")

    usage = "RECORDING -o site.yaml [key=value ...]"
    site = command(
        "site", "check the floor, and draw the area, zones and lines on a local page", usage, one, "RECORDING"
    )
    output(site, "site.yaml", "the site file, new or to change")

    usage = "OUT/NAME... -o report.html [--site FILE] [--sales FILE] [--tables DIR] [--overwrite] [key=value ...]"
    report = command(
        "report", "make one page of visitors, conversion, queues and dwell", usage, many, "run folder OUT/NAME"
    )
    report.description = f"{report.description} OUT alone stands for all the runs in it."
    output(report, "report.html", "the page")
    sales = "a till's CSV file of times and amounts, for conversion; give it again for each further file"
    report.add_argument("--sales", type=Path, action="append", metavar="FILE", help=sales)
    report.add_argument("--tables", type=Path, metavar="DIR", help="also write its tables there, as CSV")

    usage = "RECORDING -o FILE [--picture FILE] [--overwrite] [key=value ...]"
    summary = "find the floor and save the camera's pose; or place the cameras of an RGB-D rig"
    calibrate = command("calibrate", summary, usage, one, "RECORDING")
    output(calibrate, "FILE", "the site file, which keeps all else that it holds; for a rig, its file or a new one")
    calibrate.add_argument("--picture", type=Path, metavar="FILE", help="draw the floor on a frame (.png or .jpg)")

    usage = "INPUT -o DIR [--camera-height METRES] [--cameras RIG] [--site FILE] [--overwrite] [...] [key=value ...]"
    summary = "build a 3D model of a place, with its walkable floor, from a scan, an RGB-D recording or a mesh"
    scene = command("scene", summary, usage, one, "INPUT")
    output(scene, "DIR", "the folder for mesh.ply, site.yaml and the rest")
    _scene_options(scene)

    usage = "OUT/NAME --truth truth.csv [--json] [--curve FILE [--overwrite]]"
    evaluate = command("evaluate", "score a run against the truth", usage, one, "run folder OUT/NAME")
    evaluate.add_argument("--truth", type=Path, required=True, metavar="truth.csv", help="frame, track_id, x_m, y_m")
    evaluate.add_argument("--json", action="store_true", help="print the figures as JSON")
    evaluate.add_argument("--curve", type=Path, metavar="FILE", help="save the precision-recall curve (.png or .csv)")

    usage = (
        "OUT/NAME... --tally FILE -o audit.html [--json] [--site FILE] [--recording PATH] [--overwrite] [key=value ...]"
    )
    audit = command("audit", "compare the counts with a tally of crossings", usage, many, "run folder OUT/NAME")
    output(audit, "audit.html", "the page; with --json it may be left out")
    audit.add_argument("--tally", type=Path, metavar="FILE", help="time, line, direction; or totals")
    audit.add_argument("--json", action="store_true", help="print the figures as JSON")
    audit.add_argument("--recording", type=Path, metavar="PATH", help="for the clips, if the recording has moved")

    usage = "OUT/NAME -o video.mp4 [--site FILE] [--recording PATH] [--overwrite] [key=value ...]"
    render = command("render", "make a video of a run: camera view and floor plan", usage, one, "run folder OUT/NAME")
    output(render, "video.mp4", "the video")
    render.add_argument("--recording", type=Path, metavar="PATH", help="where the recording is, if it has moved")

    usage = "OUT/NAME... -o FILE [--format csv|mot|pedpy|parquet] [--site FILE] [--moving-only] [--overwrite]"
    export = command(
        "export", "write tracks for other tools; as Parquet, of many runs", usage, many, "run folder OUT/NAME"
    )
    output(export, "FILE", "the table")
    export.add_argument(
        "--format", choices=["csv", "mot", "pedpy", "parquet"], help="mot is MOTChallenge's (default: by FILE's ending)"
    )
    export.add_argument("--moving-only", action="store_true", help="leave out static tracks, such as mannequins")

    usage = "[RECORDING] [--site FILE] [--json] [key=value ...]"
    bench = command("bench", "time each stage, beside HOG and beside decoding alone", usage, range(2))
    bench.add_argument("--json", action="store_true", help="print the figures as JSON")

    simulate = command(
        "simulate", "film a simulated shop with one camera or a rig, with truth", "-o DIR [key=value ...]", none
    )
    output(simulate, "DIR", "a new or empty folder for the recording, or NAME.mkv for an Azure Kinect file")

    usage = "[RECORDING...] -o model.json [--truth FILE] [--site FILE] [--overwrite] [key=value ...]"
    train = command("train", "train a model on simulated shops, and on your recordings", usage, range(many.stop))
    output(train, "model.json", "the model")
    train.add_argument(
        "--truth", type=Path, action="append", metavar="FILE", help="once a recording; else it labels them itself"
    )

    command("settings", "print every setting and its value", "[key=value ...]", none)

    arguments, words = parser.parse_known_args(argv)
    return _sort_words(arguments, words)


def _hydra_options(command: ArgumentParser) -> None:
    hydra = command.add_argument_group("Hydra's options")
    hydra.add_argument("-cd", "--config-dir", type=Path, metavar="DIR", help="your own experiments and group options")
    hydra.add_argument("-c", "--cfg", choices=["job", "hydra", "all"], help="print the composed config, and do no work")
    hydra.add_argument("--resolve", action="store_true", help="with --cfg: fill in each ${...}")


def _scene_options(scene: ArgumentParser) -> None:
    scale = scene.add_mutually_exclusive_group()
    scale.add_argument("--camera-height", type=float, metavar="METRES", help="at which a colour scan was filmed")
    scale.add_argument(
        "--length",
        nargs=3,
        metavar=("MARK", "MARK", "METRES"),
        help="a known length in a colour scan; a mark is FRAME:X,Y for a pixel, or FRAME for where the camera was",
    )
    scene.add_argument("--intrinsics", type=Path, metavar="FILE", help="a colour scan's lens (default: its K.txt)")
    scene.add_argument("--poses", type=Path, metavar="FILE", help="a camera-to-world matrix for each frame of a scan")
    scene.add_argument("--cameras", type=Path, metavar="RIG", help="locate this rig's cameras, and write DIR/rig.yaml")
    scene.add_argument("--units", type=str.lower, choices=["m", "cm", "mm", "in", "ft"], help="of a mesh or of poses")
    scene.add_argument(
        "--up", type=str.lower, choices=["x", "y", "z", "-x", "-y", "-z"], help="a mesh's up axis; write --up=-y"
    )


def _sort_words(arguments: Namespace, words: list[str]) -> Namespace:
    """A word that exists is a path, even if it holds '='."""
    arguments.paths, arguments.overrides = [], []
    for word in words:
        if word.startswith("-"):
            arguments.parser.error(f"unknown option {word}")
        elif word.startswith("=") and not os.path.lexists(word):
            arguments.parser.error("write a setting as key=value, with no spaces")
        elif _SETTING.match(word) and not os.path.lexists(word):
            arguments.overrides.append(word)
        else:
            arguments.paths.append(Path(word))
    if arguments.overrides and not arguments.parser.epilog:
        arguments.parser.error(f"this command takes no settings, and there is no path {arguments.overrides[0]}")
    if arguments.cfg:
        return arguments
    if arguments.resolve:
        arguments.parser.error("--resolve goes with --cfg job")
    if arguments.command == "audit" and not arguments.tally:
        arguments.parser.error("the following arguments are required: --tally")
    if "output" in arguments and arguments.output is None and not (arguments.command == "audit" and arguments.json):
        arguments.parser.error("the following arguments are required: -o/--output")
    if len(arguments.paths) not in arguments.path_count:
        extra = arguments.paths and f"unexpected argument {arguments.paths[-1]}"
        arguments.parser.error(extra or f"the {arguments.what} is missing")
    return arguments
