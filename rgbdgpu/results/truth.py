"""Reading `truth.csv`: where people really were, frame by frame."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from rgbdgpu.core.csv_cells import BLANKS, SPREADSHEET_ERROR, CsvFault, csv_cells, numbers, opened_csv, refuse

MAX_TRUTH_BYTES = 200_000_000
REQUIRED = ("frame", "track_id", "x_m", "y_m")
_FARTHEST_M = 1000
_FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def read_truth(path: str | Path, frames: int | None = None) -> pd.DataFrame:
    """A row for each person in each frame. A frame with nobody is a row with no id, no place and `scored` 0.

    `frames` is the length of the recording that it must belong to.
    """
    with opened_csv(Path(path), MAX_TRUTH_BYTES) as content:
        truth = _parsed(content).copy()
        if frames is not None and (last := truth["frame"].max()) >= frames:
            raise CsvFault(
                f"lists frame {last}, but the recording has only frames 0 to {frames - 1}; "
                "give the truth of that recording, with frames counted from 0"
            )
        return truth


@lru_cache(maxsize=4)
def _parsed(content: bytes) -> pd.DataFrame:
    """A sweep scores every job against the same few files, and parsing takes longer than scoring."""
    cells = csv_cells(content, REQUIRED, {"scored": (), "head_z_m": ()})
    if cells.empty:
        raise CsvFault("no rows follow the header; add one for each person in each frame")
    return _typed(cells)


def _typed(cells: pd.DataFrame) -> pd.DataFrame:
    for name in cells.columns.intersection(["frame", "track_id", "head_z_m"]):
        errors = cells[name].str.fullmatch(f"(?:{SPREADSHEET_ERROR}|##+)").fillna(False)
        blanks = cells[name].str.lower().isin(BLANKS) & (name != "frame")
        refuse(cells[name], errors & ~blanks, "that is a spreadsheet's error; mend its formula or widen its column")
    cells = cells.apply(lambda column: column.mask(column.str.lower().isin(BLANKS)))
    table = cells.apply(_numbers_or_text)
    table["frame"] = _frames(cells["frame"])
    present = cells[["track_id", "x_m", "y_m"]].notna().any(axis=1)
    refuse(cells["track_id"], present & cells["track_id"].isna(), "give each person a number or a name")
    for name in ("x_m", "y_m"):
        table[name] = numbers(cells[name])
        plausible = table[name].abs() <= _FARTHEST_M
        refuse(cells[name], present & ~plausible, f"give a plain number of metres, up to {_FARTHEST_M}")
    twice = present & table.duplicated(["frame", "track_id"])
    refuse(cells["track_id"], twice, "it is in this frame already; remove the row, or give it another id")
    table["scored"] = _scored(cells["scored"], present) if "scored" in cells else present.astype(int)
    return table.reset_index(drop=True)


def _frames(cells: pd.Series) -> pd.Series:
    grouped = cells.str.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}").fillna(False)
    if not cells.str.fullmatch(r"\d+[.,]000").all():
        refuse(cells, grouped, "that may be thousands or decimals; write frame numbers with digits only")
    frames = numbers(cells)
    refuse(cells, ~(frames.between(0, 2**53) & (frames % 1 == 0)), "give every row a whole frame number, from 0")
    return frames.astype(np.int64)


def _scored(cells: pd.Series, present: pd.Series) -> pd.Series:
    flags = numbers(cells.str.lower().replace(_FLAGS))
    refuse(cells, cells.notna() & ~flags.isin([0, 1]), "write 1, or 0 for a person who may be missed")
    refuse(cells, ~present & (flags == 1), "the row holds nobody; give an id and a place, or empty the cell")
    return (present & (flags != 0)).astype(int)


def _numbers_or_text(cells: pd.Series) -> pd.Series:
    values = numbers(cells)
    return values if values.count() == cells.count() else cells
