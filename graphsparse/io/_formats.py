"""Open a file, undo its compression, and tell its format."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from graphsparse.io._errors import Complaint, parsing

MAX_BYTES = 4 * 2**30

_STREAMS: dict[str, tuple[bytes, Callable[..., Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY&SY", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
}
_ZIP = b"PK\x03\x04"
_ZIPPED_FORMATS = {".xlsx": "excel", ".xlsm": "excel", ".npz": "npz"}
# Plain tables are often called .net, .mat or .xml, so there the first bytes decide.
_BY_START = {
    "parquet": rb"PAR1",
    "mat": rb"MATLAB \d\.\d MAT-file",
    "mtx": rb"(?i)\s*%%?matrixmarket",
    "pajek": rb"(?i)(\s*%[^\r\n]*+)*\s*\*(vertices|network)\b",
    "graphml": rb"(?s)\s*<(.*<)?graphml\b",
    "gexf": rb"(?s)\s*<(.*<)?gexf\b",
    "gml": rb"(?s)(Creator \".*?)?\s*graph\s*\[\s",
}
_BY_EXTENSION = ("mtx", "graphml", "gexf", "gml", "adjlist", "sif")
# These are not read, and their lines could pass for rows of a table.
_FOREIGN = {
    "JSON": rb'\s*\[?\s*\{\s*"[^"]*"\s*:',
    "DOT": rb'\s*(strict\s+)?(di)?graph\b\s*(\w*|"[^"]*")\s*\{\s',
    "GDF": rb"(?i)\s*nodedef>",
    "UCINET DL": rb"(?i)\s*dl[\s,]+n\w?\s*=",
    "DIMACS": rb"(c\b.*\n)*p [a-z]+ \d+ \d+\s+(c\b.*\n)*[aen] \d",
    "Markdown": rb"\s*+[^|\n]*\|.*\n\|? *:?---+:? *\|",
}


def load(path: Path, form: str | None, part: str | None) -> tuple[bytes, str, str | None]:
    """A file's uncompressed bytes, their format, and `part` unless it chose a zip file's member."""
    with path.open("rb") as file:
        check_size(path.stat().st_size)
        content, name = b"".join(_blocks(file)), PurePosixPath(path.name.lower())
    for compression, (start, opener) in _STREAMS.items():
        if re.match(start, content):
            with parsing(compression):
                # The first pass keeps nothing, so that data past the limit takes no memory.
                size = sum(map(len, _blocks(opener(io.BytesIO(content)))))
                content = opener(io.BytesIO(content)).read(size)
            name = PurePosixPath(name.stem) if name.suffix in (".gz", ".bz2", ".xz") else name
    if content.startswith(_ZIP) and (form or _ZIPPED_FORMATS.get(name.suffix)) not in (
        "excel",
        "npz",
    ):
        with parsing("zip"), zipfile.ZipFile(io.BytesIO(content)) as archive:
            clutter = r"(?i)/$|(^|/)(\.|__MACOSX|readme|license)"
            members = [member for member in archive.namelist() if not re.search(clutter, member)]
            member = choose_part(members, part, "file")
            check_size(archive.getinfo(member).file_size)
            content, name, part = archive.read(member), PurePosixPath(member.lower()), None
    if content.startswith(_ZIP):
        with parsing("zip"), zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()))
        form = form or _ZIPPED_FORMATS.get(name.suffix)
    head = content[:4096].removeprefix(b"\xef\xbb\xbf")
    return content, form or _format_of(head, name.suffix[1:]), part


def _format_of(head: bytes, extension: str) -> str:
    for form, start in _BY_START.items():
        if re.match(start, head):
            return form
    foreign = [form for form, start in _FOREIGN.items() if re.match(start, head)]
    if foreign or extension == "tgf":
        cause = f"the file seems to be {foreign[0] if foreign else 'TGF'}, which is not read"
        raise Complaint(cause, "save it as CSV or GraphML or, if it is a table, set {format}")
    return extension if extension in _BY_EXTENSION else "table"


def decode(content: bytes, encoding: str) -> str:
    """The text, with ``\\n`` for each line end."""
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except LookupError:
        raise ValueError(f"encoding must name a text encoding, got {encoding!r}") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        advice = (
            "set {encoding} (Windows often writes cp1252 or utf-16) or, if it is a workbook or an "
            "archive, save the table as CSV"
        )
        raise Complaint(f"the file is not {encoding} text", advice)
    return text.replace("\ufeff", "")  # Files joined end to end have several marks.


def choose_part(names: Collection[str], part: str | None, kind: str) -> str:
    """The sheet, matrix or file that was asked for, or else the only one."""
    found = [name for name in names if part in (None, name)]
    if len(found) == 1:
        return found[0]
    if not names:
        raise Complaint(f"there is no {kind} with data in it")
    cause = "there is more than one " if part is None else f"{part!r} is no "
    raise Complaint(f"{cause}{kind} in it: it has {list(names)[:20]}", "set {part} to one of them")


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Complaint(f"the data is larger than the limit of {MAX_BYTES / 2**30:g} GiB")


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    size = 0
    while block := stream.read(2**20):
        check_size(size := size + len(block))
        yield block
