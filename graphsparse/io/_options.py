"""What the reader of a format is told."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import IO, Any

from ._errors import Complaint
from ._table import Table

#: A block of text goes on for at most this many lines to close a quote.
_LONGEST_CELL = 10_000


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
    """The fields from `format` on are the options of `read_edges`, which describes them."""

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

    @classmethod
    def of(cls, rules: HeaderRules, given: dict[str, Any], has_ends: bool = False) -> "Options":
        """From a user's keywords, which may be misspelt."""
        known = [field.name for field in fields(cls)][2:]
        if unknown := [name for name in given if name not in known]:
            raise TypeError(
                f"there is no option {unknown[0]!r}; those of a file are {', '.join(known)}"
            )
        return cls(rules, has_ends, **given)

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
        return next(self.decode_in_blocks(io.BytesIO(content), -1))

    def decode_in_blocks(self, stream: IO[bytes], size: int) -> Iterator[str]:
        """Each has about `size` characters, and ends with a row. Only the first may be empty."""
        with self._decoding():
            lines = io.TextIOWrapper(stream, self.encoding)
            block = lines.read(size) + lines.readline()
            while True:
                for _ in range(_LONGEST_CELL if block.count('"') % 2 else 0):
                    block += (line := lines.readline())
                    if line.count('"') % 2:
                        break
                if "\0" in block:
                    raise UnicodeError
                yield block.replace("\ufeff", "")  # Files joined end to end have several marks.
                if not (block := lines.read(size) + lines.readline()):
                    lines.detach()
                    return

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except LookupError:
            raise ValueError(f"encoding must name a text encoding, got {self.encoding!r}") from None
        except UnicodeError:
            advice = (
                "set {encoding} (Windows often writes cp1252 or utf-16) or, if it is a workbook or "
                "an archive, save the table as CSV"
            )
            raise Complaint(f"the file is not {self.encoding} text", advice) from None
