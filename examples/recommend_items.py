"""Recommend items to users: GraphSAGE on a `HeteroData`, trained on triplets in mini-batches."""

import torch
import torch.nn.functional as F
from torch_geometric.data import HeteroData
from torch_geometric.nn import HeteroConv, SAGEConv
from torch_geometric.transforms import ToUndirected

from graphsparse.pyg import LinkLoader, NodeLoader, SplitLinks

BUYS = "user", "buys", "item"
USERS, ITEMS, TASTES, WIDTH = 400, 200, 8, 32


def synthetic_shop():
    """Each user mostly buys the items of one taste. No feature tells which."""
    same_taste = torch.arange(USERS)[:, None] % TASTES == torch.arange(ITEMS) % TASTES
    data = HeteroData()
    data["user"].num_nodes, data["item"].num_nodes = USERS, ITEMS
    data[BUYS].edge_index = (torch.rand(USERS, ITEMS) < 0.005 + 0.4 * same_taste).nonzero().t()
    return ToUndirected()(data)  # adds ("item", "rev_buys", "user"), so that users hear of items


class Encoder(torch.nn.Module):
    """Items have embeddings, and a user is known by their purchases."""

    def __init__(self, edge_types):
        super().__init__()
        self.items = torch.nn.Embedding(ITEMS, WIDTH)
        torch.nn.init.normal_(self.items.weight, std=0.1)
        self.layers = torch.nn.ModuleList(
            HeteroConv({key: SAGEConv(WIDTH, WIDTH) for key in edge_types}) for _ in range(2)
        )

    def forward(self, batch):
        users = torch.zeros(batch["user"].num_nodes, WIDTH)
        h = {"user": users, "item": self.items(batch["item"].n_id)}
        for layer in self.layers:
            h = {key: x.tanh() for key, x in layer(h, batch.edge_index_dict).items()}
        return h


def embed_all(model, part, node_type):
    loader = NodeLoader(part, [-1, -1], node_type, batch_size=256)
    return torch.cat([model(batch)[node_type][: batch[node_type].batch_size] for batch in loader])


@torch.no_grad()
def recall_at_20(model, part):
    """The share of the held-out purchases that are among their user's best 20 new items."""
    scores = embed_all(model, part, "user") @ embed_all(model, part, "item").t()
    scores[tuple(part[BUYS].edge_index)] = -torch.inf
    user, item = part[BUYS].edge_label_index
    return (scores.topk(20).indices[user] == item[:, None]).any(dim=1).float().mean()


def main():
    torch.manual_seed(0)
    data = synthetic_shop()
    train, valid, test = SplitLinks(neg_sampling_ratio=0, edge_types=BUYS)(data)
    # A negative is an item that its user has not bought. The targets are hidden in both types.
    loader = LinkLoader(train, [10, 5], BUYS, neg_sampling="triplet", batch_size=256, shuffle=True)
    model = Encoder(data.edge_types)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    print(f"untrained: valid recall@20 {recall_at_20(model, valid):.3f}")
    for epoch in range(1, 5):
        for batch in loader:
            h, items = model(batch), batch["item"]
            gap = h["item"][items.dst_pos_index] - h["item"][items.dst_neg_index]
            optimizer.zero_grad()
            F.softplus(-(h["user"][batch["user"].src_index] * gap).sum(dim=1)).mean().backward()
            optimizer.step()
        print(f"epoch {epoch}: valid recall@20 {recall_at_20(model, valid):.3f}")
    print(f"test recall@20 {recall_at_20(model, test):.3f}")


if __name__ == "__main__":
    main()
