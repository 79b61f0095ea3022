"""A file's bytes, without their compression and within the size limit."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ._errors import Complaint, parsing

MAX_BYTES = 4 * 2**30

_STREAMS: dict[str, tuple[bytes, Callable[..., Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY&SY", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
}
ZIP = b"PK\x03\x04"


def load(path: Path) -> tuple[bytes, str]:
    """The content, and the extension below that of the compression."""
    with path.open("rb") as file:
        check_size(path.stat().st_size)
        content = b"".join(_blocks(file))
    for compression, (start, opener) in _STREAMS.items():
        if re.match(start, content):
            with parsing(compression):
                # The first pass keeps nothing, so that data past the limit takes no memory.
                size = sum(map(len, _blocks(opener(io.BytesIO(content)))))
                content = opener(io.BytesIO(content)).read(size)
    return content, _extension(path.name)


@contextmanager
def opened(file: IO[bytes], name: str) -> Iterator[tuple[Any, str]]:
    """As `load`, but as a stream, and of any size."""
    head = file.read(16)
    file.seek(0)
    for compression, (start, opener) in _STREAMS.items():
        if re.match(start, head):
            # The caller's own errors pass through here too, and those are no damage.
            with parsing(compression, (OSError, EOFError, zlib.error, lzma.LZMAError)):
                yield opener(file), _extension(name)
            return
    yield file, _extension(name)


def unzip(content: bytes, part: str | None) -> tuple[bytes, str]:
    """The content and the extension of an archive's only file, or of the one asked for."""
    with parsing("zip"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        clutter = r"(?i)/$|(^|/)(\.|__MACOSX|readme|license)"
        members = [member for member in archive.namelist() if not re.search(clutter, member)]
        member = choose_part(members, part, "file")
        check_size(archive.getinfo(member).file_size)
        return archive.read(member), _extension(member)


def check_unzipped_size(content: bytes) -> None:
    with parsing("zip"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))


def choose_part(names: Collection[str], part: str | None, kind: str) -> str:
    """The sheet, matrix, graph or file that was asked for, or else the only one."""
    found = [name for name in names if part in (None, name)]
    if len(found) == 1:
        return found[0]
    if not names:
        raise Complaint(f"there is no {kind} with data in it")
    cause = "there is more than one " if part is None else f"{part!r} is no "
    raise Complaint(f"{cause}{kind} in it: it has {list(names)[:20]}", "set {part} to one of them")


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        cause = f"the data is larger than the limit of {MAX_BYTES / 2**30:g} GiB"
        raise Complaint(cause, "io.build_graph and `graphsparse build` take edges of any size")


def _extension(name: str) -> str:
    return PurePosixPath(re.sub(r"\.(gz|bz2|xz)$", "", name.lower())).suffix[1:]


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    size = 0
    while block := stream.read(2**20):
        check_size(size := size + len(block))
        yield block
