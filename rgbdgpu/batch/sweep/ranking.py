"""The end of a sweep: its jobs from the best down, and the best one's overrides."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from rgbdgpu.batch import table
from rgbdgpu.batch.pool import say
from rgbdgpu.batch.settings import LESS_IS_BETTER, Metric, TruthMetric
from rgbdgpu.batch.sweep.jobs import Result
from rgbdgpu.batch.sweep.space import is_number
from rgbdgpu.core.files import replacing
from rgbdgpu.core.spreadsheet import Verbatim, by_column, csv_pieces, write_csv

_MOST_ROWS_SHOWN = 30


def report(results: Sequence[Result], metric: Metric, out: Path, config_dirs: Sequence[Path]) -> None:
    """Among equal scores the earlier job comes first. Failed jobs come last."""
    sign = 1 if metric in LESS_IS_BETTER else -1
    ranked = sorted(
        results, key=lambda own: (bool(own.error), metric not in own.scores, sign * own.scores.get(metric, 0))
    )
    values = [_values(result) for result in ranked]
    keys = dict.fromkeys(key for own in values for key in own)
    varied = [key for key in keys if len({own.get(key) for own in values}) > 1]
    rows = [
        {
            "rank": rank if metric in result.scores else None,
            "job": result.job,
            "status": "failed" if result.error else "done",
        }
        | {str(name): score for name, score in result.scores.items()}
        | {key: own.get(key, "") for key in varied}
        for rank, (result, own) in enumerate(zip(ranked, values, strict=True), 1)
    ]
    scores = dict.fromkeys([metric, *get_args(TruthMetric), *(name for own in results for name in own.scores)])
    columns = ["rank", "job", "status", *scores, *varied]
    more = "\n..." if len(rows) > _MOST_ROWS_SHOWN else ""
    say(f"\n{table.aligned(columns, rows[:_MOST_ROWS_SHOWN])}{more}\n")

    for row, result in zip(rows, ranked, strict=True):
        row |= {key: Verbatim(text) for key in varied if is_number(text := str(row[key]))}
        row |= {"job": Verbatim(result.job), "error": result.error}
    options = [f"--config-dir={folder}" for folder in config_dirs]
    ranking, best = [by_column([*columns, "error"], rows)], shlex.join([*options, *ranked[0].overrides])
    line = f"{best}\n".encode(errors="backslashreplace")
    ranking_path, best_path = _free_paths({out / "ranking.csv": b"".join(csv_pieces(ranking)), out / "best.txt": line})
    write_csv(ranking_path, ranking)
    say(f"ranking: {ranking_path}")
    if metric in ranked[0].scores:
        with replacing(best_path) as draft:
            draft.write_bytes(line)
        say(f"best: job {ranked[0].job}, {metric} {ranked[0].scores[metric]:.3f}, saved in {best_path}\n  {best}")


def _values(result: Result) -> dict[str, str]:
    return {key.lstrip("+~"): value for key, _, value in (override.partition("=") for override in result.overrides)}


def _free_paths(contents: dict[Path, bytes]) -> tuple[Path, ...]:
    """With the first number at which no file would change, be it an earlier sweep's or the user's own."""

    def is_free(path: Path, data: bytes) -> bool:
        return not path.exists() or (path.is_file() and path.read_bytes() == data)

    choices = zip(*map(table.numbered, contents), strict=True)
    return next(paths for paths in choices if all(map(is_free, paths, contents.values())))
