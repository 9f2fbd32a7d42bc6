"""Telling compressed files and tar archives by their first bytes."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

DAMAGE = (EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ")


def _open_zstd(path: Path) -> Any:
    import pyarrow

    return pyarrow.input_stream(path, compression="zstd")


DECOMPRESSORS: list[tuple[bytes, Callable[[Path], Any]]] = [
    (rb"\x1f\x8b", gzip.open),
    (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    (rb"\xfd7zXZ\x00", lzma.open),
    (rb"\x28\xb5\x2f\xfd", _open_zstd),
]


def decompressor(head: bytes) -> Callable[[Path], Any] | None:
    """What opens a file that begins with `head` as a stream of its content, if it is compressed."""
    return next((opener for magic, opener in DECOMPRESSORS if re.match(magic, head)), None)
