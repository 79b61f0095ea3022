"""A folder for the temporary files of one job. What a killed job leaves, the next one removes."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .atomic import real_target

_PREFIX = ".graphsparse-scratch-"


@contextmanager
def scratch_beside(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary folder beside the file `path`. A failure to write in it names `path`."""
    parent = real_target(path).parent
    if os.path.isdir(path):
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    for lock in parent.glob(f"{_PREFIX}*.lock"):
        # Taking a dead job's lock removes its folder. A living job's, or another user's, stays.
        with suppress(Timeout, OSError), _owned(lock):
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
    """Holds the lock, yields its folder and removes both. A dead process holds no lock."""
    held = FileLock(lock, timeout=0)
    held.acquire()
    try:
        yield lock.with_suffix("")
    finally:
        shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
        held.release()
        lock.unlink(missing_ok=True)
