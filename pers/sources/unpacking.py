"""From a file, folder or archive to plain files that DuckDB can read.

Tables inside archives are copied to the scratch folder under numbers, never under their own
names. Source files are never written out one by one: they stream into a single Parquet file.
"""

import errno
import os
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from pers.errors import PersError
from pers.progress import Advance, progress
from pers.sources import limits
from pers.sources.code_files import CodeFiles
from pers.sources.compression import DAMAGE, decompressor, is_tar
from pers.sources.judge import Judge
from pers.sources.judges import known_judges

TABLE_NAME = re.compile(
    r"(^[^.]+|\.(csv|tsv|txt|parquet|pq|json|jsonl|ndjson|xlsx|xls|ods|zip|tar|tgz|gz|bz2|xz|zst))$",
    re.IGNORECASE,
)
HIDDEN = re.compile(r"(^|/)(\.[^./]|__MACOSX|~\$)")
SIMULATED_MARK = "SIMULATED"


@dataclass(frozen=True)
class DumpFile:
    name: str
    path: Path


@dataclass
class Contents:
    files: list[DumpFile] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    """Files whose names are not those of tables."""
    code_files: Path | None = None
    layout_of: Judge | None = None
    """The judge whose folders the dump has."""
    simulated: bool = False


def unpack(path: Path, scratch: Path, max_expansion: int, *, with_code: bool) -> Contents:
    if not path.exists():
        raise PersError(f"{path} does not exist. Check the path.")
    with (
        closing(CodeFiles(scratch / "code-files.parquet")) as code,
        progress(f"Opening {path.name}") as advance,
    ):
        unpacker = _Unpacker(scratch, max_expansion, code if with_code else None, advance)
        if path.is_dir():
            unpacker.add_folder(path)
        else:
            unpacker.add_file(DumpFile(path.name, path))
    contents = unpacker.contents
    contents.files.sort(key=lambda file: file.name)
    contents.code_files = code.path if code.path.exists() else None
    return contents


@lru_cache(maxsize=1024)
def _owner(folder: str) -> tuple[Judge | None, bool]:
    """The judge whose layout has this folder, and whether the folder holds source files."""
    for judge in known_judges():
        for pattern, is_code in (judge.code_folders, True), (judge.unread_folders, False):
            if pattern and re.search(f"(^|/)({pattern})(/|$)", folder):
                return judge, is_code
    return None, False


class _Unpacker:
    def __init__(
        self, scratch: Path, max_expansion: int, code: CodeFiles | None, advance: Advance
    ) -> None:
        self.contents = Contents()
        self._scratch, self._max_expansion = scratch, max_expansion
        self._code, self._advance = code, advance
        self._copies = self._depth = self._allowance = 0

    def add_folder(self, root: Path) -> None:
        def refuse(error: OSError) -> None:
            raise error

        seen = set()
        for parent, folders, names in os.walk(root, onerror=refuse, followlinks=True):
            folder = Path(parent)
            if (real := folder.resolve()) in seen:
                folders.clear()
                continue
            seen.add(real)
            prefix = "".join(f"{part}/" for part in folder.relative_to(root).parts)
            folders[:] = sorted(name for name in folders if self._enters(prefix + name))
            for name in names:
                if self._is_code(prefix + name):
                    with (folder / name).open("rb") as source:
                        self._add_code(prefix + name, source)
                elif self._is_table(prefix + name):
                    self.add_file(DumpFile(prefix + name, folder / name))

    def add_file(self, file: DumpFile) -> None:
        with file.path.open("rb") as stream:
            head = stream.read(tarfile.BLOCKSIZE)
        decompress = decompressor(head)
        if decompress:
            with self._opening(file), decompress(file.path) as stream:
                holds_tar = is_tar(stream.read(tarfile.BLOCKSIZE))
            with self._opening(file), decompress(file.path) as stream:
                if holds_tar:
                    self._add_tar(stream)
                else:
                    self._add_stream(file.name, stream)
        elif is_tar(head):
            with self._opening(file), file.path.open("rb") as stream:
                self._add_tar(stream)
        elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            with self._opening(file), zipfile.ZipFile(file.path) as archive:
                self._add_zip(file, archive)
        else:
            self.contents.files.append(file)

    def _add_tar(self, stream: IO[bytes]) -> None:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=tarfile.BLOCKSIZE * 32) as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # or all stay in memory
                self._spend(member.size)
                if member.isfile():
                    self._add_member(member.name, lambda: archive.extractfile(member))
            # tarfile takes a cut or a bad header for the end. The true end is a run of zeros,
            # and reading it also makes the decompressor verify its checksum.
            ending = archive.fileobj.read(limits.RECORD_BYTES)
            if not ending or ending.strip(b"\0"):
                raise EOFError("it does not end as a tar archive should")

    def _add_zip(self, file: DumpFile, archive: zipfile.ZipFile) -> None:
        members = [member for member in archive.infolist() if not member.is_dir()]
        self._spend(sum(member.file_size for member in members))
        if {"xl/workbook.xml", "content.xml"} & set(archive.namelist()):
            self.contents.files.append(file)  # a spreadsheet
            return
        for member in members:
            if member.flag_bits & 1:
                raise PersError(f"{file.name} has a password. Unpack it and give the folder.")
            self._add_member(member.filename.replace("\\", "/"), lambda: archive.open(member))  # noqa: B023

    def _add_member(self, name: str, open_member: Callable[[], Any]) -> None:
        name = name.removeprefix("./")
        if self._is_code(name):
            self._add_code(name, open_member())
        elif self._is_table(name):
            self._add_stream(name, open_member(), counted=True)

    def _add_stream(self, name: str, stream: IO[bytes], *, counted: bool = False) -> None:
        self._copies += 1
        copy = self._scratch / f"member-{self._copies}"
        with copy.open("wb") as output:
            while block := stream.read(limits.MIB):
                self._spend(0 if counted else len(block))
                output.write(block)
        self.add_file(DumpFile(name, copy))

    def _add_code(self, name: str, source: IO[bytes]) -> None:
        if self._code:
            self._code.add(name, source)
            self._advance(1)

    def _enters(self, folder: str) -> bool:
        judge, is_code = _owner(folder)
        self.contents.layout_of = judge or self.contents.layout_of
        return not HIDDEN.search(folder) and (not judge or (is_code and self._code is not None))

    def _is_code(self, name: str) -> bool:
        folder = name.rpartition("/")[0]
        return self._enters(folder) and _owner(folder)[1] and not HIDDEN.search(name)

    def _is_table(self, name: str) -> bool:
        folder, _, base = name.rpartition("/")
        if base == SIMULATED_MARK:
            self.contents.simulated = True
            return False
        if _owner(folder)[0] or HIDDEN.search(name):
            return False
        if not (is_table := bool(TABLE_NAME.search(base))):
            self.contents.passed_over.append(name)
        return is_table

    def _spend(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise OverflowError

    @contextmanager
    def _opening(self, file: DumpFile) -> Iterator[None]:
        if self._depth == 0:
            size = file.path.stat().st_size
            self._allowance = limits.FREE_EXPANSION_BYTES + self._max_expansion * size
        if self._depth == limits.ARCHIVE_DEPTH:
            raise PersError(
                f"{file.name} lies in more than {limits.ARCHIVE_DEPTH} layers of archives. "
                "Unpack the outer ones first."
            )
        self._depth += 1
        try:
            yield
        except OverflowError:
            raise PersError(
                f"{file.name} unpacks to more than {self._max_expansion} times its size. "
                "If you trust it, raise `read.max_expansion`."
            ) from None
        except NotImplementedError as error:
            raise PersError(f"Cannot unpack {file.name}: {error}. Give it unpacked.") from None
        except (*DAMAGE, OSError, UnicodeError) as error:
            if getattr(error, "errno", None) not in (None, errno.EINVAL):  # such as a full disk
                raise
            raise PersError(
                f"{file.name} is truncated or damaged ({error}). Download or export it again."
            ) from None
        finally:
            self._depth -= 1
