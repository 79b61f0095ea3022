import gzip
import importlib.util
import io
import shutil
import sys
import urllib.error
import urllib.request
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from torch_geometric.data import Data

import graphsparse as gs
from graphsparse.runs._datasets import load_dataset

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ogb"), reason="needs ogb")


def test_ddi_has_its_official_split_and_the_published_baselines(data_dir, tmp_path):
    shutil.copytree(data_dir / "ogb", tmp_path / "ogb", copy_function=shutil.copyfile)
    (tmp_path / "ogb/ogbl_ddi").chmod(0o755)
    data = load_dataset("ogbl-ddi", tmp_path / "ogb")
    allowed = torch.serialization.get_safe_globals()
    assert Data in allowed  # PyG's own entry stays
    assert np.ndarray not in allowed
    split, graph = data.fixed_split, data.edges.graph()
    assert (data.metric, split.train.size(1)) == ("hits@20", 1_067_911)
    for method, published in {"common_neighbors": 0.1773, "adamic_adar": 0.1861}.items():
        scores = (gs.link_scores(graph, pairs, method) for pairs in (split.test, split.test_neg))
        assert gs.metrics.hits_at_k(*scores, 20) == pytest.approx(published, abs=5e-5)


def tiny_ddi():
    """The archive of a path of 30 nodes, laid out as OGB's."""
    path = np.stack([np.arange(29), np.arange(1, 30)], axis=1)
    tables = {"edge": path, "num-node-list": [[30]], "num-edge-list": [[29]]}
    held_out = {"edge": path[:25] + np.array([0, 1]), "edge_neg": path[:25] + np.array([0, 2])}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("ddi/RELEASE_v1.txt", "")
        for name, rows in tables.items():
            text = "".join(",".join(map(str, row)) + "\n" for row in rows)
            archive.writestr(f"ddi/raw/{name}.csv.gz", gzip.compress(text.encode()))
        for name, part in {"train": {"edge": path}, "valid": held_out, "test": held_out}.items():
            with archive.open(f"ddi/split/target/{name}.pt", "w") as file:
                torch.save(part, file)
    return content.getvalue()


@pytest.fixture
def serve(monkeypatch):
    """Puts bytes, or a failure, in the place of OGB's server. Nobody is at the keyboard."""
    monkeypatch.setattr(sys, "stdin", io.StringIO())

    def serve(content, first_length=None):
        lengths = iter([first_length] if first_length else [])

        def urlopen(url):
            if content is None:
                raise urllib.error.URLError("no route")
            response = io.BytesIO(content)
            response.info = lambda: {"Content-Length": next(lengths, len(content))}
            return response

        monkeypatch.setattr(urllib.request, "urlopen", urlopen)

    return serve


@pytest.mark.parametrize("content", [None, tiny_ddi()[:500]], ids=["unreachable", "cut short"])
def test_a_failed_download_leaves_nothing_and_the_next_one_works(cli, quick, serve, content):
    job = "train", "ddi.yaml", *quick, "--set", "batch_size=10"
    Path("ddi.yaml").write_text("data: {dataset: ogbl-ddi}")
    serve(content)
    assert "cannot download ogbl-ddi" in cli(*job, fails=True).error
    assert not list(Path("data").iterdir())
    Path("data/ogbl_ddi/raw").mkdir(parents=True)  # as a failure under ogb alone leaves it
    serve(tiny_ddi(), first_length=2**31)  # so large that ogb asks first
    assert "30 nodes, 29 training edges" in cli(*job).err
    serve(None)
    cli(*job, "--overwrite")
    Path("data/ogbl_ddi/RELEASE_v1.txt").unlink()
    assert "incomplete or out of date" in cli(*job, "--overwrite", fails=True).error
    assert Path("data/ogbl_ddi/raw/edge.csv.gz").exists()
