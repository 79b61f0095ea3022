"""Train NCN with DistributedDataParallel on a graph of which each rank holds a share.

torchrun --standalone --nproc-per-node 2 examples/sharded_ncn.py
"""

import tempfile
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.nn import GraphSAGE
from torch_geometric.utils import stochastic_blockmodel_graph

import graphsparse as gs
from graphsparse.distributed import ShardedGraph, join_ranks
from graphsparse.pyg import LinkLoader


def prepare(folder):
    """Stands for your own files: a synthetic graph of eight communities, and hints at those."""
    hints = torch.eye(8).repeat_interleave(60, dim=0)
    np.save(folder / "x.npy", (hints + 0.8 * torch.randn_like(hints)).numpy())
    edges = stochastic_blockmodel_graph([60] * 8, 0.002 + 0.25 * torch.eye(8))
    graph = gs.Graph.from_edges(edges, len(hints))
    split = gs.split_graph(graph, folder / "train.pt", valid=300, test=0)
    return folder, split.valid, split.valid_neg


class NCN(torch.nn.Module):
    def __init__(self, num_features, width=32):
        super().__init__()
        self.encoder = GraphSAGE(num_features, width, num_layers=1)
        self.predictor = gs.nn.NCNPredictor(width)

    def forward(self, batch):
        h = self.encoder(batch.x, gs.to_edge_index(batch.adj_t)[0].flip(0))
        return self.predictor(h, batch.adj_t, batch.edge_label_index, batch.common_neighbors)


@torch.no_grad()
def scores(model, graph, pairs, ranks):
    """Each rank scores its slice, and the leader gets them all."""
    own = pairs.tensor_split(ranks.size, dim=1)[ranks.rank]
    loader = LinkLoader(graph, [-1], own, max_common=32, batch_size=1024)
    parts = ranks.gather(torch.cat([model(batch.to(ranks.device)).cpu() for batch in loader]))
    return torch.cat(parts) if parts else None


def main():
    with join_ranks() as ranks, tempfile.TemporaryDirectory() as own_folder:
        torch.manual_seed(ranks.rank)
        folder, valid, valid_neg = ranks.from_leader(lambda: prepare(Path(own_folder)))
        graph = ShardedGraph.load(folder / "train.pt", x=folder / "x.npy")
        # A rank whose edges run out first gets empty batches, so all take equally many steps.
        loader = LinkLoader(
            graph,
            num_neighbors=[10],
            edge_label_index=graph.own_edges(),
            neg_sampling_ratio=1.0,
            max_common=32,
            batch_size=128,
            shuffle=True,
        )
        model = NCN(graph.x.shape[1]).to(ranks.device)
        parallel = DistributedDataParallel(model) if ranks.size > 1 else model
        optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

        for epoch in range(1, 4):
            for batch in loader:
                batch = batch.to(ranks.device)
                optimizer.zero_grad()
                # A sum, since the mean over an empty batch would be NaN.
                loss = F.binary_cross_entropy_with_logits(
                    parallel(batch), batch.edge_label, reduction="sum"
                )
                (loss / 256).backward()
                optimizer.step()
            found = [scores(model, graph, pairs, ranks) for pairs in (valid, valid_neg)]
            if ranks.is_leader:
                print(f"epoch {epoch}: valid AUC {gs.metrics.roc_auc(*found):.3f}")


if __name__ == "__main__":
    main()
