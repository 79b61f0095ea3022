"""A folder for the temporary files of one job. What a killed job leaves, the next one removes."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_PREFIX = ".graphsparse-scratch-"


@contextmanager
def scratch_beside(path: str | os.PathLike[str]) -> Iterator[Path]:
    """On the disk of the file `path`, which a failure to write then names."""
    parent = Path(os.path.realpath(path)).parent
    if not parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {parent}")
    if os.path.isdir(path):
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    for lock in parent.glob(f"{_PREFIX}*.lock"):
        with suppress(Timeout, OSError), _owned(lock):  # a living job, or another user's
            pass
    with _owned(parent / f"{_PREFIX}{uuid.uuid4().hex[:12]}.lock") as folder:
        try:
            folder.mkdir(0o700)
            yield folder
        except OSError as error:
            if error.errno is None or not str(error.filename or folder).startswith(str(folder)):
                raise
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from None


@contextmanager
def _owned(lock: Path) -> Iterator[Path]:
    """The lock's folder. Both go at the end. The system frees the locks of a dead process."""
    held = FileLock(lock, timeout=0)
    held.acquire()
    try:
        yield lock.with_suffix("")
    finally:
        shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
        held.release()
        lock.unlink(missing_ok=True)
