import warnings

import pytest

from graphsparse.io._errors import ReadWarning


@pytest.fixture(autouse=True)
def no_unexpected_warnings():
    """A clean file is read in silence."""
    with warnings.catch_warnings(action="error", category=ReadWarning):
        yield


@pytest.fixture
def write(tmp_path):
    """Save text, as UTF-8 and with its line ends untouched, or bytes; return the path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
