"""The connection to a user's Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

import dask
from distributed import Client, KilledWorker
from distributed.comm.addressing import get_address_host_port

from pers.errors import PersError, TransientError

WAIT_SECONDS = 30


@contextmanager
def connected(address: str) -> Iterator[Client]:
    """Yield a client once the cluster has a worker. It does not become Dask's default."""
    remedy = "Check the cluster, or unset `dask_scheduler` to work in this process."
    try:
        get_address_host_port(address)  # a Client that fails on this hangs when it is collected
        client = Client(address, timeout=WAIT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise PersError(f"{address} is not a Dask scheduler's address. {remedy}") from error
    except OSError as error:
        raise TransientError(f"No Dask scheduler answers at {address}. {remedy}") from error
    # Shards of code travel inside their tasks on purpose.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        try:
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except TimeoutError as error:
            raise TransientError(f"The cluster at {address} has no workers. {remedy}") from error
        try:
            yield client
        except (CancelledError, KilledWorker) as error:
            raise TransientError(f"The cluster at {address} dropped a task. {remedy}") from error
