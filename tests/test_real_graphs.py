"""Published figures and independent implementations, on real graphs."""

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import torch

import graphsparse as gs

HEURISTICS = ["common_neighbors", "adamic_adar", "resource_allocation"]
# Zhang and Chen 2018, "Link Prediction Based on Graph Neural Networks": 10% of edges held out.
PUBLISHED_AUC = {
    "USAir": [93.80, 95.06, 95.77],
    "PB": [92.04, 92.36, 92.46],
    "Yeast": [89.37, 89.43, 89.45],
    "Power": [58.80, 58.79, 58.79],
}


def load(data_dir, name):
    if name == "amazon_photo":
        saved = np.load(data_dir / "graphs/amazon_photo.npz")
        arrays = tuple(saved[f"adj_{part}"] for part in ("data", "indices", "indptr"))
        matrix = scipy.sparse.csr_array(arrays, saved["adj_shape"])
    else:
        matrix = scipy.io.loadmat(data_dir / f"graphs/{name}.mat")["net"]
    return torch.tensor(np.stack(matrix.nonzero())).long(), matrix.shape[0]


@pytest.mark.parametrize("name", [*PUBLISHED_AUC, "BlogCatalog", "amazon_photo"])
def test_scores_equal_networkx(data_dir, name):
    edges, n = load(data_dir, name)
    graph = nx.empty_graph(n)
    graph.add_edges_from((u, v) for u, v in edges.t().tolist() if u != v)
    pairs = torch.cat(
        [edges[:, torch.randint(edges.size(1), (400,))], torch.randint(n, (2, 400))], 1
    )
    pairs = pairs[:, pairs[0] != pairs[1]]
    listed = pairs.t().tolist()
    expected = {"common_neighbors": [len({*nx.common_neighbors(graph, u, v)}) for u, v in listed]}
    for method, function in {
        "jaccard": nx.jaccard_coefficient,
        "adamic_adar": nx.adamic_adar_index,
        "resource_allocation": nx.resource_allocation_index,
        "preferential_attachment": nx.preferential_attachment,
    }.items():
        expected[method] = [score for *_, score in function(graph, listed)]
    scores = gs.link_scores(gs.from_edge_index(edges, n, undirected=True), pairs, list(expected))
    torch.testing.assert_close(scores, torch.tensor(list(expected.values())).t())


@pytest.mark.parametrize("name", PUBLISHED_AUC)
def test_published_auc(data_dir, name):
    (edges, n), aucs = load(data_dir, name), []
    for _ in range(10):
        split = gs.split_links(edges, n, valid=0, test=0.1)
        adj = gs.from_edge_index(split.train, n, undirected=True)
        pos, neg = (gs.link_scores(adj, x, HEURISTICS).t() for x in (split.test, split.test_neg))
        aucs.append(list(map(gs.metrics.roc_auc, pos, neg)))
    assert list(100 * np.mean(aucs, axis=0)) == pytest.approx(PUBLISHED_AUC[name], abs=1.5)


def test_published_hits_on_ogbl_ddi(data_dir):
    folder = data_dir / "ogb/ogbl_ddi/split/target"
    train, test = (torch.load(folder / f"{x}.pt", weights_only=False) for x in ("train", "test"))
    adj = gs.from_edge_index(torch.as_tensor(train["edge"]).t(), 4267, undirected=True)
    pos, neg = (
        gs.link_scores(adj, torch.as_tensor(test[x]).t(), HEURISTICS[:2]).t()
        for x in ("edge", "edge_neg")
    )
    assert [round(100 * gs.metrics.hits_at_k(*x, 20), 2) for x in zip(pos, neg, strict=True)] == [
        17.73,
        18.61,
    ]


def test_audit_of_a_published_split(data_dir):
    parts = (
        np.loadtxt(data_dir / f"leaky-split/PB_{x}.txt", dtype=int)
        for x in ("train", "val", "test")
    )
    audit = gs.audit_split(*(torch.from_numpy(part).t() for part in parts))
    assert [audit.counts[x] for x in ("train_valid", "train_test", "valid_test")] == [570, 567, 306]


def test_the_predictors_lists_beat_every_scorers_and_its_scores_are_chances(data_dir):
    links = load(data_dir, "USAir")[0]
    links = links[:, links[0] < links[1]].t()
    rows = [*map(tuple, links[torch.randperm(len(links))].tolist())]
    held_out, rest = rows[: len(rows) // 10], rows[len(rows) // 10 :]
    predictor = gs.LinkPredictor().fit(rest)
    found, wanted = predictor.predict(10), nx.Graph(held_out)
    hits = found[[*map(wanted.has_edge, found.source, found.target)]].source.value_counts()
    recall = np.mean([hits.get(node, 0) / count for node, count in wanted.degree])
    table = predictor.evaluate(held_out)
    assert table["recall@10"].idxmax() == "ranker"
    assert table["recall@10"].max() == pytest.approx(recall)
    assert recall > 0.65
    assert 1 / 1.5 < found.score.sum() / hits.sum() < 1.5
