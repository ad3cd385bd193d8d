"""The audit's page. It has no script and loads nothing."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import pandas as pd
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from rgbdgpu.analytics.audit.result import Audit
from rgbdgpu.analytics.report import words

_MOST_ROWS = 2000


def audit_page(audit: Audit, clips: Mapping[int, bytes], notes: Sequence[str] = ()) -> str:
    """`clips` are MP4 files, by the row of `audit.disputed`. `notes` say why others have none."""
    loader = ChoiceLoader([PackageLoader(__package__), PackageLoader("rgbdgpu.analytics.report")])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {word.__name__: word for word in (words.number, words.duration, percent, signed, when)}
    environment.tests["known"] = pd.notna
    disputed = audit.disputed.assign(number=audit.disputed.index + 1).to_dict("records")
    return environment.get_template("audit.html").render(
        audit=audit,
        total=audit.totals,
        title=", ".join(own.place.name for own in audit.comparisons),
        span=words.span(audit.comparisons[0].place),
        lines=audit.lines.to_dict("records"),
        periods=audit.periods.to_dict("records"),
        disputed=disputed,
        clips=[(disputed[row], b64encode(clip).decode()) for row, clip in sorted(clips.items())],
        filmed={row + 1 for row in clips},
        clip_notes=notes,
        most_rows=_MOST_ROWS,
        several=len(audit.comparisons) > 1,
        version=version("rgbdgpu"),
    )


def percent(share: float | None) -> str:
    """Only all is 100%."""
    if share is None or pd.isna(share):
        return words.UNKNOWN
    return "100%" if share > 1 - 1e-9 else f"{min(share, 0.999):.1%}"


def signed(share: float | None) -> str:
    return words.UNKNOWN if share is None or pd.isna(share) else f"{share:+.1%}" if share else "0%"


def when(row: Mapping[str, Any]) -> str:
    """On the camera's wall clock, or else from the start of the run."""
    if pd.notna(time := row["time"]):
        return f"{words.day(time)}, {time:%H:%M:%S}"
    minutes, tenths = divmod(round(10 * max(row["run_time_s"], 0)), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
