import pytest


@pytest.fixture
def write(tmp_path):
    """Save text, as UTF-8 and with its line ends untouched, or bytes; return the path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
