"""Where shards are encoded: in this process, in local processes or on a Dask cluster."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from functools import lru_cache, partial

import loky

from pers.code.encoders import open_encoder
from pers.code.shards import ProgramSelection, Shard
from pers.code.store import Hashes, Vectors
from pers.settings.embedding import SYNTAX, EmbeddingSettings

Encoded = tuple[Hashes, Vectors]

# A process takes about as long to start as this many programs take to parse.
PROGRAMS_PER_PROCESS = 4000

# A worker keeps its encoder between shards, and its threads load it only once.
_worker_encoder = lru_cache(maxsize=1)(open_encoder)
_worker_loading = threading.Lock()


def encode_programs(
    programs: ProgramSelection,
    name: str,
    revision: str,
    settings: EmbeddingSettings,
    scheduler: str | None,
) -> Generator[Encoded, None, None]:
    """Each shard's hashes and vectors. The shards and their order are the same everywhere."""
    shards = programs.shards(settings.shard_size)
    in_worker = partial(_encode_in_worker, name, revision, settings)
    processes = min(settings.processes or loky.cpu_count(), len(programs) // PROGRAMS_PER_PROCESS)
    if scheduler:
        from pers.cluster import connected

        with connected(scheduler) as client, client.get_executor(pure=False) as cluster:
            yield from _in_order(cluster, in_worker, shards, sum(client.nthreads().values()))
    elif name == SYNTAX and processes > 1:  # a transformer uses every core by itself
        # Unlike multiprocessing, loky neither forks our threads nor runs the user's script again.
        pool = loky.ProcessPoolExecutor(processes, initializer=_die_with, initargs=(os.getpid(),))
        with pool:
            yield from _in_order(pool, in_worker, shards, processes)
    else:
        encoder = open_encoder(name, settings, revision)
        for shard in shards:
            yield shard.hashes, encoder.encode(shard.programs, shard.languages)


def _in_order(
    executor: Executor, encode: Callable[[Shard], Encoded], shards: Iterable[Shard], workers: int
) -> Iterator[Encoded]:
    """Like `executor.map`, which would read all shards into memory first."""
    running: deque[Future[Encoded]] = deque()
    try:
        for shard in shards:
            running.append(executor.submit(encode, shard))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


def _encode_in_worker(
    name: str, revision: str, settings: EmbeddingSettings, shard: Shard
) -> Encoded:
    with _worker_loading:
        encoder = _worker_encoder(name, settings, revision)
    return shard.hashes, encoder.encode(shard.programs, shard.languages)


def _die_with(parent: int) -> None:
    """Otherwise the processes of a killed run would wait for it for ever."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
