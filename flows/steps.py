"""How a function of `pers` becomes a task."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE

P = ParamSpec("P")
R = TypeVar("R")


def step(work: Callable[P, R], name: str | None = None) -> Callable[P, R]:
    """Prefect caches nothing: each step finds its own earlier result in the workspace."""
    return task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)(work)
