"""Predict the next links of a changing graph from each node's most recent partners."""

import torch
import torch.nn.functional as F
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE
from torch_geometric.utils import to_undirected

import graphsparse as gs
from graphsparse.pyg import LinkLoader, SplitLinks

NODES, TOPICS, EVENTS, SEASONS = 600, 6, 9000, 3
#: Each node's last few edges, up to the time of the pair that it is asked about.
RECENT = {"num_neighbors": [3], "time_attr": "time", "temporal_strategy": "last"}


def synthetic_events():
    """Nodes meet within their topic. The odd ones keep it, and show it; the others move on."""
    topic, edges = torch.randint(TOPICS, (NODES,)), []
    is_settled = torch.arange(NODES) % 2 == 1
    for _ in range(SEASONS):
        topic = topic.where(is_settled, torch.randint(TOPICS, (NODES,)))
        source = 2 * torch.randint(NODES // 2, (EVENTS // SEASONS,))
        partners = (topic[source, None] == topic) & is_settled
        edges.append(torch.stack([source, torch.multinomial(partners.float(), 1)[:, 0]]))
    edge_index, time = to_undirected(torch.cat(edges, dim=1), torch.arange(EVENTS), reduce="min")
    x = F.one_hot(topic, TOPICS) * is_settled[:, None]
    return Data(x=x.float(), edge_index=edge_index, time=time)


def logits(model, batch):
    source, target = model(batch.x, batch.edge_index)[batch.edge_label_index]
    return (source * target).sum(dim=1)


def loader_of(graph, part, **options):
    pairs, times = part.edge_label_index, part.edge_label_time
    options |= {"edge_label_time": times, "neg_sampling": "binary"}
    return LinkLoader(graph, edge_label_index=pairs, **RECENT, **options)


@torch.no_grad()
def evaluate(model, data, part):
    """On the whole graph: by the time of a held-out link, the earlier ones have happened."""
    batch = next(iter(loader_of(data, part, batch_size=len(part.edge_label))))
    scores = logits(model, batch)
    return gs.metrics.roc_auc(scores[batch.edge_label == 1], scores[batch.edge_label == 0])


def main():
    torch.manual_seed(0)
    data = synthetic_events()
    train, valid, test = SplitLinks(neg_sampling_ratio=0, time_attr="time")(data)
    loader = loader_of(train, train, batch_size=256, shuffle=True)
    model = GraphSAGE(TOPICS, hidden_channels=16, num_layers=1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)

    print(f"untrained: valid AUC {evaluate(model, data, valid):.3f}")
    for epoch in range(1, 4):
        for batch in loader:
            optimizer.zero_grad()
            F.binary_cross_entropy_with_logits(logits(model, batch), batch.edge_label).backward()
            optimizer.step()
        print(f"epoch {epoch}: valid AUC {evaluate(model, data, valid):.3f}")
    print(f"test AUC {evaluate(model, data, test):.3f}")


if __name__ == "__main__":
    main()
