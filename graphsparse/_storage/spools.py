"""Arrays that grow on disk, and a `torch.save` for them that holds none in memory."""

import io
import pickle
import shutil
import struct
import sys
import uuid
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch

_STORAGES = {
    "uint8": "ByteStorage",
    "int32": "IntStorage",
    "int64": "LongStorage",
    "float32": "FloatStorage",
    "float64": "DoubleStorage",
}
#: A mapped array starts at a multiple of this many bytes.
_ALIGNMENT = 64
#: A record's header without its name: the fixed part, the sizes of zip64, and the padding's own.
_HEADER = 30 + 20 + 4


class Spool:
    """A vector in a file. In an archive it becomes a tensor, with rows of `width` if given."""

    def __init__(self, folder: Path, dtype: Any, width: int | None = None) -> None:
        self.width = width
        self.path, self.dtype, self.size = folder / uuid.uuid4().hex, np.dtype(dtype), 0
        self.path.touch()

    def append(self, values: Any) -> None:
        with self.path.open("ab") as file:
            file.write(np.ascontiguousarray(values, self.dtype).ravel().data)
        self.size += np.size(values)


def spooled(array: Any, folder: Path) -> Spool:
    """A copy of a vector or a matrix."""
    spool = Spool(folder, array.dtype, array.shape[1] if array.ndim == 2 else None)
    spool.append(array)
    return spool


def write_archive(file: BinaryIO, content: dict[str, Any]) -> tuple[int, ...]:
    """Writes what `torch.load` reads, deletes the spools, and returns the records' checksums."""
    pickler = _Pickler(skeleton := io.BytesIO())
    pickler.dump(content)
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in {
            "data.pkl": skeleton.getvalue(),
            "byteorder": sys.byteorder,
            "version": "3\n",
        }.items():
            archive.writestr(zipfile.ZipInfo(f"archive/{name}"), data)
        for key, spool in enumerate(pickler.spools):
            record = zipfile.ZipInfo(f"archive/data/{key}")
            padding = -(file.tell() + _HEADER + len(record.filename)) % _ALIGNMENT
            record.extra = b"FB" + struct.pack("<H", padding) + bytes(padding)
            with spool.path.open("rb") as source, archive.open(record, "w", force_zip64=True) as to:
                shutil.copyfileobj(source, to, 1 << 22)
            spool.path.unlink()
        return tuple(record.CRC for record in archive.infolist())


class _Pickler(pickle.Pickler):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, protocol=2)
        self.spools: list[Spool] = []

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, Spool):
            return NotImplemented
        kind = getattr(torch, _STORAGES[value.dtype.name])
        storage = _Storage(("storage", kind, str(len(self.spools)), "cpu", value.size))
        self.spools.append(value)
        width = value.width
        layout = ((value.size // width, width), (width, 1)) if width else ((value.size,), (1,))
        return torch._utils._rebuild_tensor_v2, (storage, 0, *layout, False, OrderedDict())

    def persistent_id(self, value: Any) -> Any:
        return tuple(value) if isinstance(value, _Storage) else None


class _Storage(tuple):
    """How torch's pickle points to a record."""
