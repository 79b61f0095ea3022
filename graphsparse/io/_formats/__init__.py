"""The registry of file formats. A new format is one file here, and one entry in `FORMATS`."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from .._errors import Complaint
from .._files import ZIP, check_unzipped_size, load, unzip
from .._options import Options
from .._table import Table
from . import arrays, delimited, excel, gml, graph_xml, lists, matrix_market, pajek, parquet


class Format(NamedTuple):
    read: Callable[[bytes, Options], Table]
    #: A pattern for the first bytes. Plain tables are often called .net, .mat or .xml, so these
    #: count before the extension does.
    start: bytes = b""
    extensions: tuple[str, ...] = ()
    #: Whether its files are zip archives, which must then not be unpacked.
    is_zipped: bool = False


FORMATS = {
    "table": Format(delimited.read),
    "parquet": Format(parquet.read, rb"PAR1"),
    "excel": Format(excel.read, extensions=("xlsx", "xlsm"), is_zipped=True),
    "adjlist": Format(lists.read_adjlist, extensions=("adjlist",)),
    "sif": Format(lists.read_sif, extensions=("sif",)),
    "mtx": Format(matrix_market.read, rb"(?i)\s*%%?matrixmarket", ("mtx",)),
    "npz": Format(arrays.read_npz, extensions=("npz",), is_zipped=True),
    "mat": Format(arrays.read_mat, rb"MATLAB \d\.\d MAT-file"),
    "pajek": Format(pajek.read, rb"(?i)(\s*%[^\r\n]*+)*\s*\*(vertices|network)\b"),
    "graphml": Format(graph_xml.read_graphml, rb"(?s)\s*<(.*<)?graphml\b", ("graphml",)),
    "gexf": Format(graph_xml.read_gexf, rb"(?s)\s*<(.*<)?gexf\b", ("gexf",)),
    "gml": Format(gml.read, rb"(?s)(Creator \".*?)?\s*graph\s*\[\s", ("gml",)),
}
# These are not read, and their lines could pass for rows of a table.
_FOREIGN = {
    "JSON": rb'\s*\[?\s*\{\s*"[^"]*"\s*:',
    "DOT": rb'\s*(strict\s+)?(di)?graph\b\s*(\w*|"[^"]*")\s*\{\s',
    "GDF": rb"(?i)\s*nodedef>",
    "UCINET DL": rb"(?i)\s*dl[\s,]+n\w?\s*=",
    "DIMACS": rb"(c\b.*\n)*p [a-z]+ \d+ \d+\s+(c\b.*\n)*[aen] \d",
    "Markdown": rb"\s*+[^|\n]*\|.*\n\|? *:?---+:? *\|",
}


def read_file(path: Path, options: Options) -> Table:
    if options.format not in (None, *FORMATS):
        known = ", ".join([*FORMATS, "matrix"])
        raise ValueError(f"format must be one of {known}, got {options.format!r}")
    if path.is_dir():
        return parquet.read_folder(path)
    content, extension = load(path)
    form = options.format or format_of(content, extension)
    if content.startswith(ZIP) and not FORMATS[form].is_zipped:
        (content, extension), options = unzip(content, options.part), replace(options, part=None)
        form = options.format or format_of(content, extension)
    if content.startswith(ZIP):
        check_unzipped_size(content)
    return FORMATS[form].read(content, options)


def format_of(content: bytes, extension: str) -> str:
    # Without its zero bytes and its mark, the ASCII in UTF-16 looks as it does in UTF-8.
    head = content[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")
    for name, form in FORMATS.items():
        if form.start and re.match(form.start, head):
            return name
    foreign = [name for name, start in _FOREIGN.items() if re.match(start, head)]
    if foreign or extension == "tgf":
        cause = f"the file seems to be {foreign[0] if foreign else 'TGF'}, which is not read"
        raise Complaint(cause, "save it as CSV or GraphML or, if it is a table, set {format}")
    for name, form in FORMATS.items():
        if extension in form.extensions and form.is_zipped == content.startswith(ZIP):
            return name
    return "table"
