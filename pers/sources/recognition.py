"""Which format a dump is in, and what each of its files is for."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection

from pers.errors import PersError
from pers.settings.reading import ReadSettings
from pers.sources import ordinary
from pers.sources.judge import Judge
from pers.sources.judges import known_judges
from pers.sources.layout import Layout, name_key
from pers.sources.opening import open_tables
from pers.sources.table import Table, by_shape
from pers.sources.unpacking import Contents

log = logging.getLogger(__name__)

# Such files lie beside the data in many dumps, and are tables only if they prove to be.
MAY_BE_PROSE = re.compile(r"(^|/)([^./]+|[^/]*\.txt)$", re.IGNORECASE)
LOOKALIKE_SHARE = 0.7


@dataclass(frozen=True)
class Reading:
    judge: Judge
    submissions: list[Table]
    companions: dict[str, list[Table]]
    """By the name of their view. `problem_list` is always among them."""

    @property
    def layouts(self) -> dict[str, Layout]:
        return _companion_layouts(self.judge)

    def columns(self) -> dict[str, str]:
        """The column that was found for each name in the judge's layout."""
        return {
            name: shape.columns[index]
            for shape, tables in by_shape(self.submissions).items()
            for name, index in self.judge.layout.locate(tables[0].name, shape.columns).items()
        }

    def sources_of_fields(self) -> dict[str, str]:
        """For people: the columns from which each field of the submission table is made."""
        columns, sources = self.columns(), {}
        for field, expression in self.judge.fields.items():
            words = re.findall(r"\w+", re.sub(r"'[^']*'", "", expression))
            used = [columns[word] for word in words if word in columns]
            if used and field not in ("code_key", "skip"):
                sources[field] = ", ".join(dict.fromkeys(used))
        return sources


def recognise(
    db: DuckDBPyConnection, path: Path, contents: Contents, settings: ReadSettings, scratch: Path
) -> Reading:
    judges = _candidates(settings)
    tables = _open_all(db, contents, judges, settings.encoding, scratch)
    # An empty JSON list has no columns, and is a well-formed dump in any format.
    filled = [table for table in tables if table.shape.columns]
    if tables and not filled:
        return Reading(judges[-1], [], {"problem_list": []})

    claims: dict[str, list[Table]] = {judge.name: [] for judge in judges}
    for shape, group in by_shape(filled).items():
        if owner := next((it for it in judges if not it.layout.missing(shape.columns)), None):
            claims[owner.name] += group
    claimants = [judge for judge in judges if claims[judge.name]]
    if not claimants:
        raise PersError(_why_unrecognised(path, contents, filled, judges))

    judge = claimants[0]
    claimed = set(claims[judge.name])
    others = [table for table in filled if table not in claimed]
    companions = {
        view: [table for table in others if layout.fits(table.name, table.shape.columns)]
        for view, layout in _companion_layouts(judge).items()
    }
    used = {table for group in companions.values() for table in group}
    unused = [table for table in others if table not in used]
    _refuse_lookalikes(unused, claims[judge.name][0], judge)
    for rival in claimants[1:]:
        if strays := [table for table in claims[rival.name] if table not in used]:
            raise PersError(
                f"{path} mixes formats: {claims[judge.name][0].name} is {judge.name} and "
                f"{strays[0].name} is {rival.name}. Give them as separate sources, or choose "
                "one with `--set read.format=NAME`."
            )
    if names := [table.name for table in unused if not MAY_BE_PROSE.search(table.name)]:
        log.info("Not read, as they hold no submissions: %s", _some(names))
    return Reading(judge, claims[judge.name], companions)


def _companion_layouts(judge: Judge) -> dict[str, Layout]:
    return {"problem_list": ordinary.PROBLEM_LIST, **judge.companions}


def _candidates(settings: ReadSettings) -> list[Judge]:
    """The formats to try, most particular first."""
    judges = [*known_judges(), ordinary.ordinary_table(settings.columns)]
    name = (settings.format or "").lower() or (ordinary.NAME if settings.columns else None)
    if name is None:
        return judges
    chosen = [judge for judge in judges if judge.name == name]
    if not chosen:
        names = ", ".join(judge.name for judge in judges)
        raise PersError(f"`read.format` is {name!r}. It must be one of: {names}.")
    if settings.columns and name != ordinary.NAME:
        raise PersError(f"`read.columns` describes an ordinary table, not {name}. Remove one.")
    return chosen


def _open_all(
    db: DuckDBPyConnection, contents: Contents, judges: list[Judge], encoding: str, scratch: Path
) -> list[Table]:
    layouts = [it for judge in judges for it in (judge.layout, *_companion_layouts(judge).values())]
    known = frozenset(key for layout in layouts for key in layout.keys)
    tables = []
    for file in contents.files:
        try:
            tables += open_tables(db, file, known, encoding, scratch)
        except PersError as error:
            if len(contents.files) == 1:
                raise
            is_empty = not file.path.stat().st_size
            if not (is_empty or re.search(r"(?i)(^|/)(readme|licen[cs]e)[^/]*$", file.name)):
                raise
            if not MAY_BE_PROSE.search(file.name):
                log.warning("%s", error)
    return tables


def _refuse_lookalikes(unused: Sequence[Table], example: Table, judge: Judge) -> None:
    """A file with most of the submissions' columns is a broken export, not something else."""
    expected = set(map(name_key, example.shape.columns))
    for table in unused:
        shared = expected & set(map(name_key, table.shape.columns))
        if len(shared) >= LOOKALIKE_SHARE * len(expected):
            raise PersError(_why_unfit(table, judge))


def _why_unrecognised(
    path: Path, contents: Contents, tables: Sequence[Table], judges: Sequence[Judge]
) -> str:
    def distance(pair: tuple[Table, Judge]) -> tuple[bool, int, bool]:
        table, judge = pair
        missing = len(judge.layout.missing(table.shape.columns))
        found = len(judge.layout.required.split()) - missing
        is_ordinary = judge.name == ordinary.NAME
        return not is_ordinary and (missing > 1 or found < 4), missing - found, not is_ordinary

    pairs = [(group[0], judge) for group in by_shape(tables).values() for judge in judges]
    nearest = min(pairs, key=distance, default=None)
    if contents.layout_of and not (nearest and distance(nearest)[1] < -1):
        judge = contents.layout_of
        return f"{path} is laid out as a {judge.name} dump but lacks {judge.needs}. Add it."
    if nearest:
        return _why_unfit(*nearest)
    return f"{path} holds no table. pers reads CSV, JSON, JSON Lines, Parquet and Excel files."


def _why_unfit(table: Table, judge: Judge) -> str:
    missing = list(dict.fromkeys(judge.layout.missing(table.shape.columns)))
    lacks = ", and no ".join(choice.replace("|", " or ") + " column" for choice in missing)
    has = _some([repr(column[:40]) for column in table.shape.columns], 20)
    if judge.name == ordinary.NAME:
        remedy = f"Name the right one with `--set read.columns.{missing[0].split('|')[0]}=COLUMN`."
        return f"{table.name} has no {lacks}. Its columns are {has}. {remedy}"
    return (
        f"{table.name} has no {lacks}, which the {judge.name} format needs. Its columns are "
        f"{has}. Restore the name, or describe the table with `read.columns`."
    )


def _some(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
