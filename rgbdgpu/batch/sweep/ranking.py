"""The end of a sweep: its jobs from the best down, and the best one's overrides."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from rgbdgpu.batch import table
from rgbdgpu.batch.pool import say
from rgbdgpu.batch.settings import Metric
from rgbdgpu.batch.sweep.jobs import Result
from rgbdgpu.batch.sweep.space import is_number

_MOST_ROWS_SHOWN = 30


def report(results: Sequence[Result], metric: Metric, out: Path) -> None:
    """Among equal scores the earlier job comes first. Failed jobs come last."""
    ranked = sorted(results, key=lambda result: (bool(result.error), -result.scores.get(metric, 0)))
    values = [_values(result) for result in ranked]
    keys = dict.fromkeys(key for own in values for key in own)
    varied = [key for key in keys if len({own.get(key) for own in values}) > 1]
    rows = [
        {"rank": rank if result.scores else None, "job": result.job, "status": "failed" if result.error else "done"}
        | {str(name): score for name, score in result.scores.items()}
        | {key: own.get(key, "") for key in varied}
        for rank, (result, own) in enumerate(zip(ranked, values, strict=True), 1)
    ]
    columns = ["rank", "job", "status", metric, *(name for name in get_args(Metric) if name != metric), *varied]
    say("\n" + table.aligned(columns, rows[:_MOST_ROWS_SHOWN]) + "\n..." * (len(rows) > _MOST_ROWS_SHOWN) + "\n")

    for row, result in zip(rows, ranked, strict=True):
        row |= {key: table.as_text(text) for key in varied if not is_number(text := str(row[key]))}
        row["error"] = table.as_text(result.error)
    ranking, best = table.as_csv([*columns, "error"], rows), shlex.join(ranked[0].overrides)
    ranking_path, best_path = _free_paths({out / "ranking.csv": ranking, out / "best.txt": best + "\n"})
    table.write(ranking_path, ranking)
    say(f"ranking: {ranking_path}")
    if ranked[0].scores:
        table.write(best_path, best + "\n")
        say(f"best: job {ranked[0].job}, {metric} {ranked[0].scores[metric]:.3f}, saved in {best_path}\n  {best}")


def _values(result: Result) -> dict[str, str]:
    return {key.lstrip("+~"): value for key, _, value in (override.partition("=") for override in result.overrides)}


def _free_paths(texts: dict[Path, str]) -> tuple[Path, ...]:
    """With the first number at which no file would change, be it an earlier sweep's or the user's own."""

    def is_free(path: Path, text: str) -> bool:
        return not path.exists() or (path.is_file() and path.read_bytes() == table.encoded(path, text))

    choices = zip(*map(table.numbered, texts), strict=True)
    return next(paths for paths in choices if all(map(is_free, paths, texts.values())))
