"""What the reader of a format is told."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

from ._errors import Complaint
from ._table import Table


class HeaderRules:
    """What a header looks like in one kind of table."""

    #: The advice when many rows differ in length.
    uneven = ""

    def recognises(self, cells: Sequence[str]) -> bool:
        """Whether these cells are a header whatever stands around them."""
        return False

    def is_header(self, table: Table) -> bool | None:
        """Whether the table's first row is a header; None if that cannot be told."""
        raise NotImplementedError


@dataclass(frozen=True)
class Options:
    """`read_edges` describes those from `format` on."""

    rules: HeaderRules
    #: Whether options name the ends, so that the file is a table whatever its extension.
    has_ends: bool = False
    format: str | None = None
    part: str | None = None
    separator: str | None = None
    header: bool | None = None
    encoding: str = "utf-8"
    comment: str | None = None
    skip: int = 0
    decimal: str | None = None
    directed: bool | None = None
    bipartite: bool | None = None

    def __post_init__(self) -> None:
        if isinstance(self.format, str):
            object.__setattr__(self, "format", self.format.lower())
        if not isinstance(self.skip, int) or self.skip < 0:
            raise ValueError(f"skip must be a number of lines, 0 or more, got {self.skip!r}")
        if not isinstance(self.header, bool | None):
            raise TypeError(f"header must be True, False or None, got {self.header!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', got {self.decimal!r}")

    @property
    def both_ways(self) -> bool:
        """Whether a symmetric matrix gives both of its halves."""
        return bool(self.directed or self.bipartite)

    def decode(self, content: bytes) -> str:
        """The text, with ``\\n`` for each line end."""
        try:
            text = io.TextIOWrapper(io.BytesIO(content), self.encoding).read()
        except LookupError:
            raise ValueError(f"encoding must name a text encoding, got {self.encoding!r}") from None
        except UnicodeError:
            text = "\0"
        if "\0" in text:
            advice = (
                "set {encoding} (Windows often writes cp1252 or utf-16) or, if it is a workbook or "
                "an archive, save the table as CSV"
            )
            raise Complaint(f"the file is not {self.encoding} text", advice)
        return text.replace("\ufeff", "")  # Files joined end to end have several marks.
