"""`rgbdgpu audit`."""

import json
import sys
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from tqdm import tqdm

from rgbdgpu.analytics.analysis import analyze
from rgbdgpu.analytics.audit.page import audit_page, percent, signed, when
from rgbdgpu.analytics.audit.result import Audit
from rgbdgpu.analytics.audit.tally import check_tally
from rgbdgpu.batch.table import aligned
from rgbdgpu.cli.outputs import check_output
from rgbdgpu.cli.render import footage_of, with_drawing
from rgbdgpu.config import Settings, load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import replacing
from rgbdgpu.results.render.excerpts import Excerpts
from rgbdgpu.results.render.video import render_video
from rgbdgpu.results.run import Run

_CLIP = {"height_px": 360, "crf": 33}
_MOST_PRINTED = 10


def audit(arguments: Namespace) -> None:
    chosen, path = load_settings(*arguments.overrides), arguments.output
    if path:
        check_output(path, arguments.overwrite, (".html", ".htm"))
    check_tally(arguments.tally)
    analysis = analyze(arguments.paths, chosen.analytics, chosen.watch, arguments.site)
    if arguments.recording and sum(len(place.summaries) for place in analysis.places) > 1:
        raise UserError("--recording is the recording of one run; give one run")
    result = Audit(analysis, arguments.tally, chosen.audit)
    clips, notes = _clips(result, chosen, arguments.recording) if path else ({}, [])
    if path:
        with replacing(path) as draft:
            draft.write_bytes(audit_page(result, clips, notes).encode())
    for warning in result.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    print(json.dumps(result.as_dict(), indent=1) if arguments.json else "\n".join([_summary(result), *notes]))
    if path and not arguments.json:
        print(f"audit: {path}")


def _clips(result: Audit, chosen: Settings, recording: Path | None) -> tuple[dict[int, bytes], list[str]]:
    """By the row of `result.disputed`; and why others have none. The page names no path."""
    settings, disputed = chosen.audit, result.disputed
    if settings.clips == "none":
        return {}, []
    rows = np.unique(np.linspace(0, len(disputed) - 1, min(len(disputed), settings.max_clips)).round().astype(int))
    clips, notes = dict[int, bytes](), []
    if len(rows) < len(disputed):
        notes.append(f"Only {len(rows)} of the {len(disputed)} disputes have a clip; raise audit.max_clips for more.")
    runs = {run.name: (own, run) for own in result.comparisons for run in own.place.summaries}
    style = chosen.render.replace(view=settings.clips, **_CLIP)
    with TemporaryDirectory() as work, tqdm(desc="clips", total=len(rows), leave=False, disable=None) as bar:
        for name, own in disputed.loc[rows].groupby("run"):
            comparison, counted = runs[str(name)]
            run, file = Run(counted.run.path), Path(work, "clip.mp4")
            if "multiview" in run.info.config and settings.clips == "depth":
                notes.append(f"{name} has no clips, as its cameras film only in colour; audit.clips=color shows it.")
                continue
            try:
                excerpts = Excerpts(footage_of(run, recording), run.info)
                run = with_drawing(run, counted)
                for row, time_s in zip(own.index, own["run_time_s"], strict=True):
                    start_s, end_s = max(time_s - settings.clip_s / 2, 0), time_s + settings.clip_s / 2
                    near = comparison.counted_in(counted.name, start_s, end_s)
                    crossings = {line: near[near["line"] == line] for line in comparison.lines}
                    render_video(run, excerpts, file, style.replace(start_s=start_s, end_s=end_s), crossings=crossings)
                    clips[row] = file.read_bytes()
                    bar.update()
            except UserError as error:
                if recording:
                    raise
                print(f"warning: no clips of {name}: {error}", file=sys.stderr)
                notes.append(f"{name} has no clips, as its recording is not at hand.")
    return clips, notes


def _summary(result: Audit) -> str:
    rows: list[dict[str, Any]] = [*result.lines.to_dict("records"), result.totals | {"line": "all"}]
    for row in rows:
        low, high = percent(row["accuracy_low"]), percent(row["accuracy_high"])
        row |= {"accuracy": percent(row["accuracy"]), "95% interval": f"{low} to {high}" if low != high else None}
        row["net error"] = signed(row["net_error"])
    columns = ["line", "direction", "tallied", "counted", "matched", "missed", "extra", "accuracy", "95% interval"]
    table = aligned([*(["place"] if result.comparisons[1:] else []), *columns, "net error"], rows)
    disputed = [
        f"{row['outcome']:8}{when(row)}  {row['line']} {row['direction']}"
        for row in result.disputed[:_MOST_PRINTED].to_dict("records")
    ]
    more = [f"and {more} more"] if (more := len(result.disputed) - _MOST_PRINTED) > 0 else []
    return "\n\n".join(filter(None, [table, "\n".join([*disputed, *more]), "\n".join(result.notes)]))
