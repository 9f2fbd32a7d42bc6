"""What was pulled from one source, remembered so that nothing is fetched or hashed twice."""

import shutil
from pathlib import Path

from pydantic import BaseModel

from pers.files import require_format, sha256, write_text
from pers.progress import progress
from pers.pull.dump import Cursor, Dump, digest_of
from pers.pull.source import Source
from pers.workspace import Workspace

FORMAT = 1


class _Index(BaseModel):
    format: int = FORMAT
    digests: dict[str, str] = {}
    """Each file's SHA-256, by its stamp."""


def folder_for(workspace: Workspace, source: Source) -> Path:
    return workspace.downloads / digest_of(source.location)[:16]


def describe(
    folder: Path, label: str, stamps: dict[Path, str], cursor: Cursor | None = None
) -> list[Dump]:
    """Name the content of each path, and delete the source's downloads that are not among them."""
    index_file, index = folder / "index.json", _Index()
    if index_file.exists():
        index = _Index.model_validate_json(index_file.read_bytes())
        require_format(index.format, FORMAT, index_file)
    dumps = [
        Dump(
            source=label,
            name=path.name or label,
            path=path,
            digest=index.digests.get(stamp) or _digest(path, stamp),
            stamp=stamp,
            cursor=cursor,
            is_last=number == len(stamps),
        )
        for number, (path, stamp) in enumerate(stamps.items(), 1)
    ]
    index = _Index(digests={dump.stamp: dump.digest for dump in dumps})
    write_text(index_file, index.model_dump_json())
    for outdated in set(folder.glob("*/")) - {path.parent for path in stamps}:
        shutil.rmtree(outdated)
    return dumps


def _digest(path: Path, stamp: str) -> str:
    """Hashing a folder would cost as much as loading it, so its stamp stands in."""
    if path.is_dir():
        return stamp
    with progress(f"Hashing {path.name}"):
        return sha256(path)
