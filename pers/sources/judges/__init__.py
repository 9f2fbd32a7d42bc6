"""One module per judge, each with a `JUDGE`. A new module here is all that a new judge needs."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from pers.sources.judge import Judge


@cache
def known_judges() -> tuple[Judge, ...]:
    return tuple(import_module(f"{__name__}.{it.name}").JUDGE for it in iter_modules(__path__))
