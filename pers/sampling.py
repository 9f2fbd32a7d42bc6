"""The `len` and `time` samples, cut from a snapshot part by part with Dask.

A learner's rows lie in one part, so no part needs to hear from another.
"""

from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pers.files import building
from pers.names import Dataset
from pers.progress import progress
from pers.pull.dump import digest_of
from pers.settings.warehouse import SampleSettings, TimeSample
from pers.snapshot import Snapshot

if TYPE_CHECKING:
    from collections.abc import Callable

    import pyarrow as pa

    Selection = Callable[[pa.Table], pa.ChunkedArray]

# Each thread holds a part in memory.
MAX_THREADS = 4


def sample(
    snapshot: Snapshot, dataset: Dataset, settings: SampleSettings, scheduler: str | None = None
) -> Path:
    """A folder of Parquet parts, laid out like the snapshot's. Parts may be empty."""
    if dataset == Dataset.FULL:
        return snapshot.submissions
    if dataset == Dataset.LEN:
        select = partial(_of_length, settings.len.min, settings.len.max)
    else:
        select = partial(_in_window, *time_window(settings.time, snapshot.manifest.latest_at))
    folder = snapshot.samples / f"{dataset}-{digest_of(select.args)[:12]}"
    if not folder.exists():
        from dask.base import compute
        from dask.delayed import delayed

        with (
            progress(f"Cutting the {dataset} sample"),
            _executor(scheduler) as executor,
            building(folder) as target,
        ):
            parts = sorted(snapshot.submissions.glob("*.parquet"))
            cuts = [delayed(_cut)(part, target / part.name, select) for part in parts]
            compute(*cuts, scheduler=executor, num_workers=MAX_THREADS)
    return folder


def time_window(settings: TimeSample, latest_at: datetime | None) -> tuple[datetime, datetime]:
    """The first moment in the `time` sample, and the first after it."""
    if settings.last_days is None or latest_at is None:
        return settings.start.astimezone(UTC), settings.end.astimezone(UTC)
    end = datetime.combine(latest_at.astimezone(UTC), time(), UTC) + timedelta(days=1)
    return end - timedelta(days=settings.last_days), end


def _executor(scheduler: str | None) -> AbstractContextManager[object]:
    if scheduler is None:
        return nullcontext("threads")
    from pers.cluster import connected

    return connected(scheduler)


def _cut(part: Path, target: Path, select: "Selection") -> None:
    import pyarrow.parquet as pq

    with pq.ParquetFile(part) as file:
        rows = file.read(use_threads=False)
    pq.write_table(rows.filter(select(rows)), target)


def _of_length(fewest: int, most: int, rows: "pa.Table") -> "pa.ChunkedArray":
    import pyarrow.compute as pc

    learners, lengths = rows["learner_id"].value_counts().flatten()
    wanted = pc.and_(pc.greater_equal(lengths, fewest), pc.less_equal(lengths, most))
    return pc.is_in(rows["learner_id"], learners.filter(wanted))


def _in_window(start: datetime, end: datetime, rows: "pa.Table") -> "pa.ChunkedArray":
    import pyarrow.compute as pc

    times = rows["submitted_at"]
    return pc.and_(pc.greater_equal(times, start), pc.less(times, end))
