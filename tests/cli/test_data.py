import importlib.util
import shutil

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Data

from graphsparse._training.scoring import measure_heuristics
from graphsparse.cli._config import DataConfig
from graphsparse.cli._data import Graph, load_graph
from graphsparse.cli._terminal import Terminal


@pytest.mark.parametrize(("num_edges", "expected"), [(100, 20), (140, 22)])
def test_validation_gets_as_many_negatives_as_the_test_if_they_exist(num_edges, expected):
    graph = nx.gnm_random_graph(20, num_edges, seed=0)
    split = Graph(torch.tensor(list(graph.edges)).t(), 20).split(DataConfig(edges="a"), 0)
    negatives = torch.cat([split.valid_neg, split.test_neg], dim=1).t().tolist()
    assert split.valid_neg.size(1) == expected
    assert len(set(map(frozenset, negatives))) == len(negatives)
    assert not any(graph.has_edge(u, v) or u == v for u, v in negatives)


@pytest.mark.skipif(not importlib.util.find_spec("ogb"), reason="needs ogb")
def test_ddi_has_its_official_split_and_the_published_baselines(data_dir, tmp_path):
    shutil.copytree(data_dir / "ogb", tmp_path / "ogb", copy_function=shutil.copyfile)
    (tmp_path / "ogb/ogbl_ddi").chmod(0o755)
    config = DataConfig(dataset="ogbl-ddi", root=tmp_path / "ogb")
    graph = load_graph(config, Terminal(quiet=True))
    allowed = torch.serialization.get_safe_globals()
    assert Data in allowed  # PyG's own entry stays
    assert np.ndarray not in allowed
    split = graph.split(config, 0)
    assert (graph.metric, split.train.size(1)) == ("hits@20", 1_067_911)
    scores = measure_heuristics(
        graph.adjacency(split.train), split.test, split.test_neg, ["hits@20"]
    )
    assert scores["common_neighbors"]["hits@20"] == pytest.approx(0.1773, abs=5e-5)
    assert scores["adamic_adar"]["hits@20"] == pytest.approx(0.1861, abs=5e-5)
