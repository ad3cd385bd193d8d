"""Track many recordings. One that fails does not stop the others."""

from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from rgbdgpu.batch.inputs import refuse_one_start_for_one_camera
from rgbdgpu.batch.pool import open_pool, say
from rgbdgpu.batch.summary import SHOWN, save_summary, summary_row
from rgbdgpu.batch.table import Row, aligned
from rgbdgpu.batch.task import Task
from rgbdgpu.core.errors import UserError


def track_batch(tasks: Sequence[Task], out: Path) -> None:
    refuse_one_start_for_one_camera([task.input for task in tasks], tasks[0].settings.source)
    ended: dict[Path, Row] = {}
    with open_pool(tasks[0].settings) as pool:
        out.mkdir(parents=True, exist_ok=True)
        try:
            for task, outcome in tqdm(pool.run(tasks), total=len(tasks), unit=" recordings", leave=False, disable=None):
                ended[task.folder] = summary_row(task, outcome)
                if outcome.info:
                    say(f"{task.folder.name}: {outcome.status}, backend {outcome.info.backend}")
                else:
                    say(f"{outcome.bug}error: {outcome.error}", error=True)
        finally:
            if rows := [ended[task.folder] for task in tasks if task.folder in ended]:
                path = save_summary(out, rows)
                say(f"\n{aligned(SHOWN, rows)}\n\nsummary: {path}")
    if failures := sum(row["status"] == "failed" for row in rows):
        raise UserError(f"{failures} of {len(rows)} recordings failed; {path} has the causes")
