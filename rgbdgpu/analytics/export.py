"""Many runs as one Parquet table, for SQL and BI tools. It holds the runs, places and clocks of the report."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rgbdgpu.analytics.analysis import Analysis
from rgbdgpu.analytics.place import Place
from rgbdgpu.core.files import replacing
from rgbdgpu.results.export import write_gaps
from rgbdgpu.results.run import TRACKS_SCHEMA

SCHEMA = pa.schema(
    [
        *[(name, pa.string()) for name in ("store", "place", "run")],
        *[("time", pa.timestamp("ms", "UTC")), ("local_time", pa.timestamp("ms"))],
        *TRACKS_SCHEMA,
        ("run_track_id", pa.int64()),
    ]
)


def export_parquet(analysis: Analysis, path: Path, moving_only: bool = False) -> Path | None:
    """Gives the file that lists the time that was not observed, if there is any."""
    with replacing(path) as draft, pq.ParquetWriter(draft, SCHEMA, compression="zstd") as writer:
        for part in _parts(analysis, moving_only):
            writer.write_table(pa.Table.from_pandas(part, SCHEMA, preserve_index=False).replace_schema_metadata())
    return write_gaps(path, [gaps for place in analysis.places if len(gaps := _gaps(place))])


def _parts(analysis: Analysis, moving_only: bool) -> Iterator[pd.DataFrame]:
    first_id = 1
    for place in analysis.places:
        for chain in place.chains:
            for run, start_s in zip(chain.runs, chain.starts_s, strict=True):
                ids = run.census.index
                for part in run.parts():
                    if len(part := part[~part["static"]] if moving_only else part):
                        time = place.periods.times(start_s + part["time_s"])
                        yield part.assign(
                            store=place.site.store,
                            place=place.key,
                            run=run.name,
                            time=time,
                            local_time=time.tz_localize(None),
                            track_id=first_id + ids.get_indexer(pd.Index(part["track_id"])),
                            run_track_id=part["track_id"],
                        )
                first_id += len(ids)


def _gaps(place: Place) -> pd.DataFrame:
    """Within and between its runs."""
    from_s, until_s = place.observed.off().T
    times = {"start": place.periods.times(from_s), "end": place.periods.times(until_s)}
    return pd.DataFrame(
        {"place": np.full(len(from_s), place.key, object), **times, "start_s": from_s, "duration_s": until_s - from_s}
    )
