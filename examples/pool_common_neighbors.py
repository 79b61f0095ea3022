"""Pool node features over each pair's common neighbours. Needs torch_sparse and torch_scatter."""

import torch
import torch_geometric.transforms as T
from torch_geometric.datasets import KarateClub
from torch_scatter import segment_csr

import graphsparse as gs


def pool(x, adj_t, pairs, reduce):
    """[B, F]: "sum", "mean", "min" or "max" over each pair's set, and zeros for an empty one."""
    rowptr, col, _ = gs.common_neighbors(adj_t, pairs).csr()
    return segment_csr(x[col], rowptr, reduce=reduce)


def main():
    data = KarateClub(transform=T.ToSparseTensor())[0]
    community = torch.nn.functional.one_hot(data.y).float()
    pairs = torch.tensor([[0, 0, 32, 11], [1, 33, 33, 33]])
    counts = pool(community, data.adj_t, pairs, "sum")
    for (u, v), row in zip(pairs.t().tolist(), counts.int().tolist(), strict=True):
        print(f"common neighbours of {u} and {v}, by community: {row}")


if __name__ == "__main__":
    main()
