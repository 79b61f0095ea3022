"""SEAL: classify the labelled subgraph around each pair, without any node features."""

import torch
import torch.nn.functional as F
from torch import nn

import graphsparse as gs

NODES, LABELS, WIDTH = 1000, 12, 32


def synthetic_edges():
    """Random points in a square, most of them linked to those nearby."""
    points = torch.rand(NODES, 2)
    is_near = torch.cdist(points, points) < 0.06
    return (is_near & (torch.rand(NODES, NODES) < 0.7)).triu(1).nonzero().t()


class Seal(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(LABELS, WIDTH)
        self.layers = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(2))
        self.head = nn.Linear(2 * WIDTH, 1)

    def forward(self, adj, pairs):
        sub = gs.enclosing_subgraphs(adj, pairs, hops=1, max_per_hop=30)
        h = self.embed(sub.labels.clamp(max=LABELS - 1))
        for layer in self.layers:
            h = layer(h + gs.spmm(sub.adj, h) / 8).relu()
        first = sub.ptr[:-1]  # a pair's own nodes start its block
        pooled = torch.segment_reduce(h, "mean", offsets=sub.ptr)
        return self.head(torch.cat([h[first] * h[first + 1], pooled], dim=1)).squeeze(1)


def main():
    torch.manual_seed(0)
    split = gs.split_links(synthetic_edges(), NODES)
    adj = gs.from_edge_index(split.train, NODES, undirected=True)
    model = Seal()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    @torch.no_grad()
    def auc(positive, negative):
        return gs.metrics.roc_auc(model(adj, positive), model(adj, negative))

    for epoch in range(1, 3):
        for chosen in torch.randperm(split.train.size(1)).split(128):
            # Each subgraph lacks its own pair's edge, so the targets can stay in the graph.
            pairs = torch.cat([split.train[:, chosen], gs.sample_negatives(adj, len(chosen))], 1)
            labels = (torch.arange(pairs.size(1)) < len(chosen)).float()
            optimizer.zero_grad()
            F.binary_cross_entropy_with_logits(model(adj, pairs), labels).backward()
            optimizer.step()
        print(f"epoch {epoch}: valid AUC {auc(split.valid, split.valid_neg):.3f}")
    print(f"test AUC {auc(split.test, split.test_neg):.3f}")


if __name__ == "__main__":
    main()
