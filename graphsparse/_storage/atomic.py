"""Writes a file so that a crash at any moment leaves the old one or the new one."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def real_target(path: str | os.PathLike[str]) -> Path:
    """The file that writing to `path` replaces, past any symbolic link. Its folder must exist."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    return target


@contextmanager
def atomic_write(path: str | os.PathLike[str], folder: Path | None = None) -> Iterator[BinaryIO]:
    """A draft that replaces `path`, and keeps its permissions. A failure to write names `path`.

    A symbolic link stays, and the file that it points to is replaced. The draft lies beside that,
    or in a `folder` on the same disk.
    """
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device is not replaced
        with open(path, "wb") as stream:
            yield stream
        return
    target = real_target(path)
    # Not named after the target, whose name may be as long as the system allows.
    draft = (folder or target.parent) / f".graphsparse-{uuid.uuid4().hex[:12]}.tmp"
    try:
        with draft.open("xb") as file:
            if target.exists():  # before the content, which may be private
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
