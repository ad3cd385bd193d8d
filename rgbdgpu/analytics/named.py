"""The runs that somebody means by `OUT/NAME`, `OUT` or `OUT/*`."""

from collections.abc import Iterable
from pathlib import Path

from rgbdgpu.results.run import INFO_FILE, SCHEMAS, Run
from rgbdgpu.results.store import WORK_FOLDER


def runs_among(named: Iterable[Run | str | Path]) -> tuple[list[Run], list[Path]]:
    """Each run once; and the other folders that were named beside them. Files there, such as site.yaml, pass."""
    given = [each if isinstance(each, Run) else Path(each) for each in named]
    outs = {path.parent for path in given if isinstance(path, Path) and _is_run(path)}
    runs, others = [], []
    for each in given:
        if isinstance(each, Run):
            runs.append(each)
        elif _is_run(each):
            runs.append(Run(each))
        elif each.is_dir() and (within := sorted(filter(_is_run, each.iterdir()))):
            runs += map(Run, within)
        elif each.exists() and each.parent in outs:
            if each.is_dir():
                others.append(each)
        else:
            runs.append(Run(each))  # It says what is wrong.
    return list({run.path.resolve(): run for run in runs}.values()), others


def _is_run(folder: Path) -> bool:
    """A damaged one too, which must not be passed over."""
    return any((folder / name).exists() for name in (INFO_FILE, WORK_FOLDER, *SCHEMAS))
