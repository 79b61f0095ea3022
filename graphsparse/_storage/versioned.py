"""Files that state their format and version, so that a reader knows what it holds."""

import os
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from .atomic import atomic_write

_Path = str | os.PathLike[str]
#: What `torch.load` raises on bytes that are not one of its files, or that name code to run.
_UNREADABLE = pickle.UnpicklingError, EOFError, LookupError, OSError, RuntimeError, ValueError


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

    def load(self, path: _Path, mmap: bool = False) -> dict[str, Any]:
        """Reads onto the CPU and runs no code. With `mmap`, tensors stay in the file until used."""
        with open(path, "rb") as file:  # a missing file is the system's error, and not damage
            source = os.fspath(path) if mmap else file
            try:
                saved = torch.load(source, map_location="cpu", weights_only=True, mmap=mmap)
            except _UNREADABLE as error:
                raise self.refusal(path) from error
        return self.check(saved, path)

    def refusal(self, path: _Path) -> ValueError:
        return ValueError(f"{path} is not {self.description}, or it is damaged")
