"""`OUT/summary.csv`: a row for each recording that any batch into that folder has met."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from filelock import FileLock

from rgbdgpu.batch import table
from rgbdgpu.batch.settings import TruthMetric
from rgbdgpu.batch.table import Row
from rgbdgpu.batch.task import Outcome, Task
from rgbdgpu.core.errors import printable
from rgbdgpu.core.spreadsheet import ENCODING, Verbatim, by_column, csv_pieces, write_csv
from rgbdgpu.results.run import RunInfo

SUMMARY_FILE = "summary.csv"
SHOWN = (
    "run",
    "status",
    "backend",
    "frames",
    "duration_s",
    "unseen_s",
    "knocks",
    "moving_tracks",
    "static_tracks",
    *get_args(TruthMetric),
    "warning",
)
_COLUMNS = (*SHOWN, "recording", "error")


def summary_row(task: Task, outcome: Outcome) -> Row:
    row: dict[str, object] = {"run": printable(task.folder.name), "status": outcome.status}
    if info := outcome.info:
        unseen_s = sum((gap.duration_s for gap in info.gaps if gap.stream != "color"), 0.0)
        row |= {"backend": info.backend, "frames": info.frames_read, "knocks": len(info.moves)}
        row |= {"duration_s": round(info.duration_s, 3), "unseen_s": round(unseen_s, 3)}
        row |= {"moving_tracks": info.moving_tracks, "static_tracks": info.static_tracks}
        row |= {} if info.verdict and info.verdict.state == "verified" else {"warning": checked(info)}
    row |= {str(metric): score for metric, score in outcome.scores.items()}
    return row | {"recording": printable(str(task.input.real_path)), "error": outcome.error}


def checked(info: RunInfo) -> str | None:
    """What the footage said of the run's calibration."""
    if not (verdict := info.verdict):
        return info.pose_doubt
    if verdict.contradiction:
        return f"CONTRADICTED, so do not trust the tracks: {verdict.reason}"
    return f"unverified: {verdict.reason}" if verdict.state == "unverified" else "verified by the people in view"


def save_summary(out: Path, rows: Sequence[Row]) -> Path:
    """A recording's new row replaces its old ones, but a failure leaves the row of an earlier run alone."""
    new = b"".join(csv_pieces([by_column(_COLUMNS, rows)])).decode(ENCODING)
    statuses = {row["recording"]: row["status"] for row in csv.DictReader(io.StringIO(new, newline=""))}

    def stays(row: Row) -> bool:
        status = statuses.get(row["recording"])
        return status is None or status == "failed" != row["status"]

    with FileLock(out / ".summary.lock"):
        # A file of that name that is not such a table is the user's own.
        path = next(path for path in table.numbered(out / SUMMARY_FILE) if _rows(path) is not None)
        old = [{key: Verbatim(cell or "") for key, cell in row.items()} for row in _rows(path) or () if stays(row)]
        write_csv(path, [by_column(_COLUMNS, [*old, *rows])])
    return path


def has_summary(out: Path) -> bool:
    return any(_rows(path) for path in out.glob("summary*.csv"))


def _rows(path: Path) -> list[Row] | None:
    if not path.exists():
        return []
    try:
        with path.open(encoding=ENCODING, newline="") as file:
            reader = csv.DictReader(file)
            rows: list[Row] = list(reader)
            return rows if reader.fieldnames == list(_COLUMNS) and not any(None in row for row in rows) else None
    except (OSError, UnicodeDecodeError, csv.Error):
        return None
