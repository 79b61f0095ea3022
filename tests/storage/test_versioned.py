import errno
import stat
from pathlib import Path

import pytest
import torch

from graphsparse._storage.versioned import Format

NOTES = Format("graphsparse.notes", 2, "a file of notes")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "notes.pt"


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("version", [1, 2])
def test_this_version_and_earlier_ones_open(path, version, mmap):
    Format(NOTES.name, version, "").save(path, {"ids": torch.arange(3)})
    saved = NOTES.load(path, mmap=mmap)
    assert saved.pop("ids").tolist() == [0, 1, 2]
    assert saved == {"format": "graphsparse.notes", "version": version}


@pytest.mark.parametrize(
    "saved",
    [
        [1],
        {"format": "other", "version": 1},
        {"format": NOTES.name},
        *({"format": NOTES.name, "version": odd} for odd in ("1", 1.0, True, 0, None)),
        {"format": NOTES.name, "version": 1, "code": Path()},
    ],
)
def test_anything_else_is_refused_by_name(path, saved):
    torch.save(saved, path)
    with pytest.raises(ValueError, match=r"notes\.pt is not a file of notes"):
        NOTES.load(path)


@pytest.mark.parametrize("mmap", [False, True])
def test_a_missing_a_newer_and_a_damaged_file_are_told_apart(path, mmap):
    with pytest.raises(FileNotFoundError):
        NOTES.load(path, mmap=mmap)
    Format(NOTES.name, 3, "").save(path, {})
    with pytest.raises(ValueError, match="version 3, but this graphsparse reads up to 2"):
        NOTES.load(path, mmap=mmap)
    for content in (path.read_bytes()[:200], b"", b"a,b\n"):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            NOTES.load(path, mmap=mmap)


@pytest.mark.parametrize("size", [10_000, 1_000_000])
def test_a_full_disk_names_the_file_and_keeps_the_old_one(path, full_disk, size):
    NOTES.save(path, {"text": "old"})
    with full_disk(size), pytest.raises(OSError, match=r"notes\.pt'") as raised:
        NOTES.save(path, {"ids": torch.arange(size // 8)})
    assert (raised.value.errno, raised.value.filename) == (errno.EFBIG, str(path))
    assert list(path.parent.iterdir()) == [path]
    assert NOTES.load(path)["text"] == "old"


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_permissions(path, mode):
    path.touch()
    path.chmod(mode)
    NOTES.save(path, {})
    assert stat.S_IMODE(path.stat().st_mode) == mode


def test_a_link_stays_and_its_file_is_written(path, tmp_path):
    (link := tmp_path / "latest.pt").symlink_to(path)
    for text in "first", "second":
        NOTES.save(link, {"text": text})
        assert link.is_symlink()
        assert NOTES.load(path)["text"] == text


def test_a_name_may_be_as_long_as_the_system_allows(tmp_path):
    NOTES.save(path := tmp_path / ("n" * 255), {"text": "long"})
    assert NOTES.load(path)["text"] == "long"


@pytest.mark.parametrize("mmap", [False, True])
def test_a_flipped_bit_is_refused_unless_it_changes_nothing(path, mmap):
    NOTES.save(path, {"ids": torch.arange(20)})
    content, refused = path.read_bytes(), 0
    for at in range(len(content)):
        path.write_bytes(content[:at] + bytes([content[at] ^ 16]) + content[at + 1 :])
        try:
            assert NOTES.load(path, mmap)["ids"].tolist() == list(range(20))
        except ValueError:
            refused += 1
    assert refused >= 8 * 20
