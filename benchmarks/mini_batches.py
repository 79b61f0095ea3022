"""A mini-batch step of `Trainer` on the collab-like graph, and on one ten times as large."""

from functools import partial
from unittest.mock import patch

import torch
from torch_geometric.nn import GraphSAGE

import graphsparse as gs

from .measure import peak_bytes, table, timed
from .workloads import community_graph

BATCH, FEATURES, WIDTH = 1024, 32, 64
_NCN = partial(gs.nn.NCNEncoder, FEATURES, WIDTH)
_SAGE = partial(GraphSAGE, FEATURES, WIDTH, 2)
#: The encoder, the neighbours of each of its layers, the predictor and the negatives.
MODELS = {
    "NCN": (_NCN, [10], gs.nn.NCNPredictor, "uniform"),
    "two-hop, mixed negatives": (_NCN, [10], gs.nn.TwoHopPredictor, "mixed"),
    "NCN on two layers of GraphSAGE": (_SAGE, [10, 5], gs.nn.NCNPredictor, "uniform"),
}


def run() -> str:
    """A Markdown table. Memory is the rise during a step, from what the graph already takes."""
    found = {name: [] for name in MODELS}
    for scale in 1, 10:
        split, x = graph(scale)
        for name, model in MODELS.items():
            step, nodes = stepper(split, x, *model)
            found[name] += [f"{nodes:,}", peak_bytes(step)[0] // 10**6, timed(step)]
    rows = [(name, *own, f"{own[5].median / own[2].median:.2f}x") for name, own in found.items()]
    columns = [f"{name}{size}" for size in ("", " at 10x") for name in ("Nodes", "MB", "ms")]
    return table(("Model", *columns, "Ratio of times"), rows)


def graph(scale):
    adj = community_graph(235_868 * scale, 1_400_000 * scale, 40)
    split = gs.split_links(gs.to_edge_index(adj)[0], len(adj), valid=1000, test=1000)
    return split, torch.randn(len(adj), FEATURES)


def stepper(split, x, encoder, neighbors, predictor, negatives):
    """Drawing the negatives and the subgraph, both passes and the update. It is warm.

    Also gives the number of nodes in a subgraph.
    """
    model = encoder(), predictor(WIDTH)
    learner = gs.Trainer(*model, split, x, negatives=negatives, neighbors=neighbors)._learner
    links = learner.task.links

    def step():
        batch = links[:, torch.randint(links.size(1), (BATCH,)).unique()]
        learner.step(batch, batch)

    with patch.object(learner._forward, "_encode", wraps=learner._forward._encode) as encode:
        for _ in range(3):
            step()
    return step, len(encode.call_args.args[1].n_id)
