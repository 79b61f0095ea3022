from pathlib import Path

import pytest
import torch

import graphsparse as gs
from tests.graphs import random_pairs


def as_lists(split):
    return {k: v.tolist() if torch.is_tensor(v) else v for k, v in vars(split).items()}


@pytest.mark.parametrize(("size", "undirected"), [(20, True), ((20, 30), False)])
def test_round_trip(tmp_path, size, undirected):
    split = gs.split_links(random_pairs(40, 20), size, undirected=undirected)
    split.save(tmp_path / "split.pt")
    assert torch.load(tmp_path / "split.pt", weights_only=True)["version"] == 2
    assert as_lists(gs.LinkSplit.load(str(tmp_path / "split.pt"))) == as_lists(split)


def test_a_version_1_file_opens():
    assert as_lists(gs.LinkSplit.load(Path(__file__).parent / "saved/split_v1.pt")) == {
        "train": [[0, 1], [1, 2]],
        "valid": [[2], [3]],
        "test": [[3], [4]],
        "valid_neg": [[0], [4]],
        "test_neg": [[1], [3]],
        "size": 5,
        "undirected": True,
    }


def test_a_version_2_file_opens():
    split = gs.LinkSplit.load(Path(__file__).parent / "saved/split_v2.pt")
    assert (split.train.tolist(), split.test_neg.tolist()) == ([[0], [1], [2]], [[2], [0], [1]])


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(_, file):
        file.write(b"half")
        raise OSError("disk full")

    split, path = gs.split_links(random_pairs(40, 20), 20), tmp_path / "split.pt"
    split.save(path)
    monkeypatch.setattr(torch, "save", fail)
    with pytest.raises(OSError, match="disk full"):
        split.save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert as_lists(gs.LinkSplit.load(path)) == as_lists(split)


def test_other_files_are_refused_by_name(tmp_path):
    path = tmp_path / "other.pt"
    torch.save({"format": "graphsparse.LinkSplit", "version": 99}, path)
    with pytest.raises(ValueError, match="format version 99"):
        gs.LinkSplit.load(path)
    for content in (path.read_bytes()[:200], b"", b"source,target\n"):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"other\.pt is not a saved LinkSplit"):
            gs.LinkSplit.load(path)
