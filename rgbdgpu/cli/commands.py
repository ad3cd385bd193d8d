"""One function a command. What only one of them needs is imported there, as it is slow to load."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict

import cv2

from rgbdgpu.batch.inputs import paired
from rgbdgpu.calibrate.floor.picture import draw_floor
from rgbdgpu.calibrate.siting import site_anew
from rgbdgpu.calibrate.survey import Survey
from rgbdgpu.cli.outputs import check_output, check_site_output
from rgbdgpu.cli.tracking import track_all
from rgbdgpu.config import load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import replacing
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.geometry.site import held_site, save_pose
from rgbdgpu.results.run import INFO_FILE, Run
from rgbdgpu.sources import open_recording, refuse_inside_recording
from rgbdgpu.sources.formats import rig_file


def track(arguments: Namespace) -> None:
    if arguments.watch:
        from rgbdgpu.cli.watch import watch

        watch(arguments)
        return
    if arguments.report:
        raise UserError("--report goes with --watch; otherwise run 'rgbdgpu report' afterwards")
    refuse_inside_recording(arguments.output, *arguments.paths)
    if arguments.tally and not arguments.multirun:
        raise UserError("--tally ranks a sweep, so add -m; 'rgbdgpu audit' compares one run with a tally")
    inputs = paired(arguments.paths, arguments.truth, arguments.tally)
    track_all(inputs, arguments.overrides, arguments.output, arguments.site, arguments.overwrite, arguments.multirun)


def calibrate(arguments: Namespace) -> None:
    if rig_file(arguments.paths[0]):
        from rgbdgpu.cli.calibrate_rig import calibrate_rig

        calibrate_rig(arguments)
        return
    chosen = load_settings(*arguments.overrides)
    site, picture = arguments.output, arguments.picture
    recording = open_recording(arguments.paths[0], chosen.source)
    check_site_output(site, recording.path)
    if picture:
        check_output(picture, arguments.overwrite, (".png", ".jpg", ".jpeg"), arguments.paths)
    held, survey = held_site(site), Survey(recording, chosen.calibrate, chosen.watch)
    found = site_anew(survey, recording, held, site)
    if chosen.calibrate.check:
        found.verdict.enforce(recording.path)
    pose, verdict = found.mount.pose, found.verdict
    save_pose(site, pose, found.outline)
    print(f"camera   {pose}")
    if found.floor_residual_m is None:
        print("floor    found from the people on it")
    else:
        print(f"floor    residual {100 * found.floor_residual_m:.1f} cm")
    print(f"check    {': '.join(filter(None, [verdict.state, verdict.reason]))}")
    print(f"site     {site}")
    if not found.is_located:
        print("WARNING  the drawing was made for another view; move it into place with 'rgbdgpu site'")
    elif found.mount != Mount(pose=pose):
        print(f"moved    the camera has turned by {found.mount.turn_deg:.1f}°, and the drawing keeps its place")
    if picture:
        (frame,) = recording.sample(1)
        image = draw_floor(frame.depth, frame.load_color(), recording.camera, pose)
        with replacing(picture) as draft:
            cv2.imencode(picture.suffix, image)[1].tofile(draft)
        print(f"picture  {picture}")


def evaluate(arguments: Namespace) -> None:
    from rgbdgpu.results import evaluation

    if curve := arguments.curve:
        if curve.resolve() == arguments.truth.resolve():
            raise UserError(f"{curve} is the truth file; give the curve another name")
        check_output(curve, arguments.overwrite)
    result = evaluation.evaluate(Run(arguments.paths[0]), arguments.truth)
    if curve:
        result.save_curve(curve)
    print(json.dumps(result.as_dict(), indent=1) if arguments.json else result.summary())


def export(arguments: Namespace) -> None:
    from rgbdgpu.results import export as exporting

    path = arguments.output
    arguments.format = arguments.format or ("parquet" if path.suffix.lower() == ".parquet" else "csv")
    if arguments.format == "parquet":
        _export_many(arguments)
        return
    if arguments.paths[1:] or arguments.site:
        raise UserError("only Parquet takes several runs or --site; end the output's name with .parquet")
    run = Run(arguments.paths[0])
    views = exporting.view_files(run.info, path.absolute()) if arguments.format == "mot" else []
    for file in (path, exporting.gaps_file(path.absolute()), *views):
        check_output(file, arguments.overwrite, (".csv", ".txt"))
    gaps = exporting.export(run, path, arguments.format, arguments.moving_only)
    print(f"tracks: {path}")
    if not run.info.finished:
        print(f"the run is not finished, so these are its first {run.info.duration_s:.0f} s")
    for view, file in zip(run.info.views, views, strict=False):
        print(f"boxes in camera {view.name}: {path.with_name(file.name)}")
    if gaps:
        print(f"time that was not observed, and so has no rows: {gaps}")


def _export_many(arguments: Namespace) -> None:
    from rgbdgpu.analytics.export import export_parquet
    from rgbdgpu.api import analyze
    from rgbdgpu.results.export import gaps_file

    check_output(path := arguments.output, arguments.overwrite, (".parquet",))
    check_output(gaps_file(path.absolute()), arguments.overwrite)
    if any((folder / INFO_FILE).exists() for folder in path.resolve().parents[:2]):
        raise UserError(f"{path} would be written into a run; choose a place outside it")
    analysis = analyze(arguments.paths, site=arguments.site)
    gaps = export_parquet(analysis, path, arguments.moving_only)
    for warning in analysis.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    print(f"tracks: {path}")
    if gaps:
        print(f"time that was not observed, and so has no rows: {gaps}")


def bench(arguments: Namespace) -> None:
    from rgbdgpu.bench import measure

    _refuse_rigs(arguments, "give one camera's recording, or none to time a simulated shop")
    timings = measure(next(iter(arguments.paths), None), arguments.site, load_settings(*arguments.overrides))
    print(json.dumps(asdict(timings), indent=1) if arguments.json else timings.summary())


def train(arguments: Namespace) -> None:
    from rgbdgpu.cli.training import train_model

    _refuse_rigs(arguments, "give the recordings of its RGB-D cameras; colour cameras need no model")
    train_model(arguments, load_settings(*arguments.overrides))


def _refuse_rigs(arguments: Namespace, remedy: str) -> None:
    for path in filter(rig_file, arguments.paths):
        raise UserError(f"{path}: this is a rig, and '{arguments.command}' takes one RGB-D camera; {remedy}")
