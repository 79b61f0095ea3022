"""A whole NCN training step, against the same model on NCN's own operators.

python -m benchmarks.training --reference path/to/utils.py --data DIR
"""

import argparse
import copy
import runpy
import statistics
import time
from pathlib import Path
from types import SimpleNamespace

import torch
from torch import nn
from torch.nn.functional import dropout, softplus

import graphsparse as gs
from graphsparse.nn._layers import Layer
from graphsparse.runs._config_file import load_config
from graphsparse.runs._models import build_model

from . import workloads
from .measure import SETTLE, Timing, table

CONFIGS = Path(__file__).parent.parent / "configs"
#: Workload, config, the paper's batch and the number of timed steps.
CASES = (("Cora", "cora_ncn.yaml", 1152, 30), ("ogbl-ddi", "ddi_ncn.yaml", 24_576, 5))


class Ours:
    """The step of `graphsparse train`, on a SparseTensor."""

    def __init__(self, model, x, edges, size):
        self.model, self.x, self.edges = model, model.prepare(x), edges
        self.adj = gs.to_sparse_tensor(gs.from_edge_index(edges, size, undirected=True))
        self.adj = self.adj.set_value(None)

    def logits(self, batch, negatives):
        links = self.edges[:, batch]
        visible = gs.remove_edges(self.adj, links)
        return self.model(self.x, visible, torch.cat([links, negatives], dim=1)).chunk(2)


class Baseline:
    """The same weights with dense features, torch's own layers, torch_sparse and a rebuilt graph.

    It computes the model as published, but in one predictor call, so `g` once a step. Beyond its
    operators and fused layers, our side regroups the linear maps: it applies the first map of the
    pooled vectors to the nodes if they are fewer than the pairs, and multiplies linear tails into
    the head's first map. On ogbl-ddi, that leaves five products with a row for each pair, of seven.
    """

    def __init__(self, model, x, edges, size, reference):
        self.model, self.x, self.edges, self.size = copy.deepcopy(model), x, edges, size
        self.adjoverlap = reference.adjoverlap
        _use_torchs_layers(self.model.predictor)

    def logits(self, batch, negatives):
        from torch_sparse import SparseTensor, masked_select_nnz

        kept = torch.ones(self.edges.size(1), dtype=torch.bool).index_fill_(0, batch, False)
        shape = self.size, self.size
        adj = SparseTensor.from_edge_index(self.edges[:, kept], sparse_sizes=shape).to_symmetric()
        h, head = self._encode(adj), self.model.predictor
        if head.training and head.edge_dropout:
            adj = masked_select_nnz(adj, torch.rand(adj.nnz()) >= head.edge_dropout, layout="coo")
        pairs = torch.cat([self.edges[:, batch], negatives], dim=1)
        pooled = self.adjoverlap(adj, adj, pairs) @ (h + head.node(h))
        product = h.index_select(0, pairs[0]) * h.index_select(0, pairs[1])
        return head.out(head.pair(product) + head.beta * head.common(pooled)).squeeze(1).chunk(2)

    def _encode(self, adj):
        (encoder,) = self.model.encoders.values()
        h, training = encoder.weight, encoder.training
        if self.x is not None:
            h = torch.addmm(encoder.bias, dropout(self.x, encoder.feature_dropout.p, training), h)
        h = dropout(h, encoder.dropout.p, training)
        if encoder.factor is None:
            return dropout(adj @ h + h, encoder.last_dropout.p, training)
        norm = (adj.sum(dim=1) + 1).rsqrt()[:, None]
        h = h * norm
        return dropout((adj @ h + h) * (norm * encoder.factor), encoder.last_dropout.p, training)


def _use_torchs_layers(module):
    """Replaces each of our layers by torch's own steps, with the same weights."""
    for name, child in module.named_children():
        if isinstance(child, Layer):
            linear, norm, last = child
            steps = linear, norm, nn.Dropout(last.p, inplace=True), nn.ReLU(inplace=True)
            setattr(module, name, nn.Sequential(*steps))
        else:
            _use_torchs_layers(child)


def run(reference, data_dir):
    """A Markdown table of milliseconds for a step: the median and the quartiles."""
    rows = []
    for name, file, batch_size, steps in CASES:
        torch.manual_seed(0)
        config = load_config(CONFIGS / file, {})
        x, edges, adj = _training_data(name, Path(data_dir))
        model = build_model(config, len(adj), 0 if x is None else x.size(1))
        sides = Ours(model, x, edges, len(adj)), Baseline(model, x, edges, len(adj), reference)
        # Both sides get the same batches and negatives, drawn outside the timing.
        batches = [
            (
                torch.randperm(edges.size(1))[:batch_size],
                gs.sample_negatives(adj, batch_size),
            )
            for _ in range(steps + 1)
        ]
        with torch.no_grad():
            for side in sides:
                side.model.eval()
            ours, theirs = (side.logits(*batches[0]) for side in sides)
            torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)
        ours, theirs = (_time_steps(side, batches, config.predictor.lr) for side in sides)
        speedup = f"{theirs.median / ours.median:.1f}x"
        rows.append((name, f"{batch_size:,}", ours, theirs, speedup))
    header = "Graph", "Batch", "graphsparse, ms", "Reference operators, ms", "Speed-up"
    return table(header, rows)


def _training_data(name, data_dir):
    """Features, the training edges listed once, and their adjacency."""
    adj = workloads.load(name, data_dir).adj
    edges = gs.to_edge_index(adj)[0]
    if name != "Cora":
        return None, edges[:, edges[0] < edges[1]], adj
    from torch_geometric.io import read_planetoid_data

    edges = gs.split_links(edges, len(adj)).train
    x = read_planetoid_data(str(data_dir / "planetoid/Cora/raw"), "Cora").x
    return x, edges, gs.from_edge_index(edges, len(adj), undirected=True)


def _time_steps(side, batches, rate):
    """Hiding the batch, both passes and the update. The first step only warms up."""
    optimizer = torch.optim.Adam(side.model.train().parameters(), rate, fused=True)
    time.sleep(SETTLE)
    times = []
    for batch in batches:
        start = time.perf_counter()
        optimizer.zero_grad()
        pos, neg = side.logits(*batch)
        (softplus(-pos).mean() + softplus(neg).mean()).backward()
        optimizer.step()
        times.append(time.perf_counter() - start)
    low, median, high = statistics.quantiles(times[1:], n=4, method="inclusive")
    return Timing(median, low, high)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reference", type=Path, required=True, help="NCN's utils.py")
    parser.add_argument("--data", type=Path, required=True, help="holds planetoid/ and ogb/")
    args = parser.parse_args()
    print(run(SimpleNamespace(**runpy.run_path(str(args.reference))), args.data))
