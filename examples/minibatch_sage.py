"""Train GraphSAGE for link prediction in mini-batches whose subgraphs hide their targets."""

import torch
import torch.nn.functional as F
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE
from torch_geometric.utils import stochastic_blockmodel_graph

import graphsparse as gs
from graphsparse.pyg import LinkLoader, SplitLinks


def synthetic_graph():
    """Eight communities. A node's features are a noisy hint at its own."""
    hints = torch.eye(8).repeat_interleave(60, dim=0)
    edge_index = stochastic_blockmodel_graph([60] * 8, 0.002 + 0.25 * torch.eye(8))
    return Data(x=hints + 0.8 * torch.randn_like(hints), edge_index=edge_index)


def logits(model, batch):
    source, target = model(batch.x, batch.edge_index)[batch.edge_label_index]
    return (source * target).sum(dim=1)


@torch.no_grad()
def evaluate(model, part):
    loader = LinkLoader(part, [-1, -1], part.edge_label_index, batch_size=1024)
    scores = torch.cat([logits(model, batch) for batch in loader])
    return gs.metrics.roc_auc(scores[part.edge_label == 1], scores[part.edge_label == 0])


def main():
    torch.manual_seed(0)
    train, valid, test = SplitLinks(add_negative_train_samples=False)(synthetic_graph())
    # A batch's targets are hidden from it, so batches should be a small share of the edges.
    loader = LinkLoader(
        train,
        num_neighbors=[10, 5],
        edge_label_index=train.edge_label_index,
        neg_sampling_ratio=1.0,
        batch_size=128,
        shuffle=True,
    )
    model = GraphSAGE(train.num_features, hidden_channels=32, num_layers=2)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    print(f"untrained: valid AUC {evaluate(model, valid):.3f}")
    for epoch in range(1, 6):
        for batch in loader:
            optimizer.zero_grad()
            F.binary_cross_entropy_with_logits(logits(model, batch), batch.edge_label).backward()
            optimizer.step()
        print(f"epoch {epoch}: valid AUC {evaluate(model, valid):.3f}")
    print(f"test AUC {evaluate(model, test):.3f}")


if __name__ == "__main__":
    main()
