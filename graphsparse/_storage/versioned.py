"""Files that state their format and version, so that a reader knows what it holds."""

import os
import pickle
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import torch

from .atomic import atomic_write
from .spools import write_archive

_Path = str | os.PathLike[str]
#: What reading raises on bytes that are not one of torch's files, or that name code to run.
_UNREADABLE = (
    *(pickle.UnpicklingError, zipfile.BadZipFile, zlib.error),
    *(EOFError, LookupError, OSError, RuntimeError, ValueError),
)
#: The attribute of a record in a zip archive that makes it a folder.
_FOLDER = 0x10


@dataclass(frozen=True)
class Format:
    """One kind of stored file: a dict whose keys "format" and "version" say how to read the rest.

    Attributes:
        name: the value of "format", such as "graphsparse.LinkSplit".
        version: what this release writes. It reads that and every earlier one.
        description: completes "PATH is not ...", as "a saved LinkSplit" does.
    """

    name: str
    version: int
    description: str

    def stamped(self, content: Mapping[str, Any]) -> dict[str, Any]:
        return {"format": self.name, "version": self.version, **content}

    def check(self, saved: object, path: _Path) -> dict[str, Any]:
        """`saved`, which was read from `path`, if this release can make sense of it."""
        if not isinstance(saved, dict) or saved.get("format") != self.name:
            raise self.refusal(path)
        version = saved.get("version")
        if type(version) is not int or version < 1:
            raise self.refusal(path)
        if version > self.version:
            raise ValueError(
                f"{path} has format version {version}, but this graphsparse reads up to "
                f"{self.version}; upgrade it"
            )
        return saved

    def save(self, path: _Path, content: Mapping[str, Any]) -> None:
        """Writes tensors and plain values, replacing `path` whole or not at all."""
        with atomic_write(path) as file:
            try:
                torch.save(self.stamped(content), file)
            except RuntimeError as error:
                # After a failed write, torch fails again in closing its archive.
                if isinstance(error.__context__, OSError):
                    raise error.__context__ from None
                raise

    def save_spools(self, path: _Path, content: Mapping[str, Any], folder: Path) -> tuple[int, ...]:
        """As `save`, for `Spool`s in place of tensors. The draft lies in their folder.

        Returns the file's `checksums`.
        """
        with atomic_write(path, folder) as file:
            return write_archive(file, self.stamped(content))

    def load(self, path: _Path, mmap: bool = False, verify: bool = True) -> dict[str, Any]:
        """Reads onto the CPU and runs no code. With `mmap`, tensors stay in the file until used."""
        with open(path, "rb") as file:  # a missing file is the system's error, and not damage
            source = os.fspath(path) if mmap else file
            try:
                if verify:
                    _verify(file)
                saved = torch.load(source, map_location="cpu", weights_only=True, mmap=mmap)
            except _UNREADABLE as error:
                raise self.refusal(path) from error
        return self.check(saved, path)

    def refusal(self, path: _Path) -> ValueError:
        return ValueError(f"{path} is not {self.description}, or it is damaged")


def is_archive(path: object) -> bool:
    """Whether it is the path of a file that torch has saved."""
    if isinstance(path, str | os.PathLike) and os.path.isfile(path):
        with suppress(*_UNREADABLE), zipfile.ZipFile(path) as archive:
            return any(name.endswith("/data.pkl") for name in archive.namelist())
    return False


def checksums(path: _Path) -> tuple[int, ...]:
    """What tells one stored file from another, without reading it all. Empty if there is none."""
    with suppress(*_UNREADABLE), zipfile.ZipFile(path) as archive:
        return tuple(record.CRC for record in archive.infolist())
    return ()


def _verify(file: BinaryIO) -> None:
    """Compares each record of torch's archive with its checksum, which `torch.load` ignores."""
    with zipfile.ZipFile(file) as archive:
        for record in archive.infolist():
            if record.external_attr & _FOLDER or record.file_size != record.compress_size:
                raise zipfile.BadZipFile(f"torch would misread {record.filename}")
            # Torch can be told to write no checksums.
            with archive.open(record) as content:
                while record.CRC and content.read(1 << 20):
                    pass
    file.seek(0)
