"""Programs from files, folders and archives. One that cannot be read does not stop the rest."""

import gzip
import json
import tarfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile

from pers.code.trees import blocks
from pers.code.trees.files import (
    PROJECT_FILE,
    PROJECT_SUFFIXES,
    malformed_as_unreadable,
    read_limited,
    tree_of_json,
    tree_of_project,
)
from pers.code.trees.languages import grammar_of
from pers.code.trees.text import tree_of_code
from pers.code.trees.tree import Tree, UnreadableProgramError
from pers.errors import PersError

MAX_CODE_CHARACTERS = 262_144
_CODE_SUFFIXES = frozenset({".py", ".c", ".cc", ".cpp", ".cxx", ".java", ".js"})
_TREE_LINES = (".jsonl", ".jsonl.gz")
_TARS = (".tar", ".tar.gz", ".tgz")

Opener = Callable[[], IO[bytes]]


@dataclass(frozen=True)
class Program:
    id: str
    tree: Tree
    # Patterns learnt in one notation mean nothing in another: "blocks", "python", "cpp", ...
    notation: str
    learner: str | None = None


@dataclass(frozen=True)
class Unreadable:
    id: str
    problem: str


def read_programs(path: Path) -> Iterator[Program | Unreadable]:
    """A program's id is its path inside the folder or archive, or its "id" in a .jsonl file."""
    if not path.exists():
        raise PersError(f"{path} does not exist.")
    found = False
    try:
        for name, opener in _files(path):
            for program in _read_file(name, opener):
                found = True
                yield program
    except (BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise PersError(f"Cannot unpack {path} ({error}). Copy or pack it again.") from None
    if not found:
        suffixes = ", ".join(sorted({*PROJECT_SUFFIXES, *_CODE_SUFFIXES, *_TREE_LINES}))
        raise PersError(
            f"{path} holds no programs ({suffixes}). If it is a judge's dump, "
            "load it with `pers ingest` and leave out PROGRAMS."
        )


def parse_code(
    name: str, code: str, language: str | None, learner: str | None = None
) -> Program | Unreadable:
    if len(code) > MAX_CODE_CHARACTERS:
        return Unreadable(name, f"it is longer than {MAX_CODE_CHARACTERS:,} characters")
    return Program(name, tree_of_code(code, language), grammar_of(language) or "tokens", learner)


def _files(path: Path) -> Iterator[tuple[PurePosixPath, Opener]]:
    if path.is_dir():
        for file in sorted(filter(Path.is_file, path.rglob("*"))):
            yield PurePosixPath(file.relative_to(path).as_posix()), partial(_open, file)
    elif path.suffix.lower() == ".zip":
        with ZipFile(path) as archive:
            for name in sorted(name for name in archive.namelist() if not name.endswith("/")):
                yield PurePosixPath(name), partial(archive.open, name)
    elif path.name.lower().endswith(_TARS):
        with tarfile.open(path) as tar:
            for member in filter(tarfile.TarInfo.isfile, tar):
                yield PurePosixPath(member.name), partial(tarfile.ExFileObject, tar, member)
    else:
        yield PurePosixPath(path.name), partial(_open, path)


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _read_file(name: PurePosixPath, opener: Opener) -> Iterator[Program | Unreadable]:
    if any(part.startswith(".") or part == "__MACOSX" for part in name.parts):
        return
    suffix = name.suffix.lower()
    if name.name.lower().endswith(_TREE_LINES):
        with opener() as file:
            lines = gzip.open(file) if suffix == ".gz" else file  # noqa: SIM115
            for number, line in enumerate(lines, start=1):
                if line.strip():
                    yield _read_line(f"{name}:{number}", line)
    elif suffix in PROJECT_SUFFIXES | _CODE_SUFFIXES:
        unpacked = name.name == PROJECT_FILE and len(name.parts) > 1
        yield _read_program(str(name.parent if unpacked else name), suffix, opener)


def _read_program(name: str, suffix: str, opener: Opener) -> Program | Unreadable:
    try:
        with malformed_as_unreadable(), opener() as file:
            content = read_limited(file)
        if suffix in PROJECT_SUFFIXES:
            return _of_tree(name, tree_of_project(content, suffix))
    except (UnreadableProgramError, OSError) as error:
        return Unreadable(name, str(error))
    if b"\0" in content:
        return Unreadable(name, "it is not UTF-8 text; save it as UTF-8")
    return parse_code(name, content.decode(errors="replace"), suffix[1:])


def _read_line(name: str, line: bytes) -> Program | Unreadable:
    try:
        with malformed_as_unreadable():
            document = json.loads(line)
            name = str(document.get("id", name))
            return _of_tree(name, tree_of_json(document))
    except UnreadableProgramError as error:
        return Unreadable(name, str(error))


def _of_tree(name: str, tree: Tree) -> Program:
    return Program(name, tree, "blocks" if tree.labels[0] == blocks.ROOT else "trees")
