"""Trains Neural Common Neighbor on Cora in a plain PyTorch loop, and prints the test Hits@100.

It scores one model for each seed, as the paper does; `--models 3` averages the logits of three.
"""

import argparse
import statistics

import torch
from torch.nn.functional import softplus
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch_geometric.datasets import Planetoid

import graphsparse as gs


def train(x, split, epochs):
    """A new model's logits of the test links and negatives, at its best validation score."""
    adj = gs.from_edge_index(split.train, x.size(0), undirected=True)
    encoder = gs.nn.NCNEncoder(x.size(1), 256, feature_dropout=0.7, dropout=0.05, last_dropout=0.3)
    predictor = gs.nn.NCNPredictor(256, dropout=0.05, edge_dropout=0.4)
    model = torch.nn.ModuleList([encoder, predictor])
    optimizer = torch.optim.Adam(
        [
            {"params": encoder.parameters(), "lr": 0.0043},
            {"params": predictor.parameters(), "lr": 0.0024},
        ]
    )
    # A running average of the weights is what gets scored: it varies less from epoch to epoch.
    average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(0.9)).eval()

    def logits(encoder, predictor, graph, pos, neg):
        both = predictor(encoder(x, graph), graph, torch.cat([pos, neg], dim=1))
        return both.view(2, -1)  # there are as many negatives as links

    @torch.no_grad()
    def scores(pos, neg):
        return logits(*average.module, adj, pos, neg)

    best_valid, test = -1.0, None
    for _ in range(epochs):
        for batch in gs.PermIterator("cpu", split.train.size(1), 528):
            links = split.train[:, batch]
            visible = gs.remove_edges(adj, links)  # the model must not see what it predicts
            pos, neg = logits(*model, visible, links, gs.sample_negatives(adj, len(batch)))
            optimizer.zero_grad()
            (softplus(-pos).mean() + softplus(neg).mean()).backward()
            optimizer.step()
        average.update_parameters(model)
        # Validation has half as many negatives, so its Hits@50 is as hard as the test's Hits@100.
        if (valid := gs.metrics.hits_at_k(*scores(split.valid, split.valid_neg), 50)) > best_valid:
            best_valid, test = valid, scores(split.test, split.test_neg)
    return test


def run(data, seed, epochs, models):
    torch.manual_seed(seed)
    split = gs.split_links(data.edge_index, data.num_nodes, valid=0.1, test=0.2)
    x = data.x.to_sparse_csr()  # 99% of Cora's features are zeros
    logits = torch.stack([train(x, split, epochs) for _ in range(models)])
    together, *alone = (100 * gs.metrics.hits_at_k(*y, 100) for y in (logits.mean(0), *logits))
    print(f"seed {seed}: {together:.2f}; each model:", *(f"{hits:.2f}" for hits in alone))
    return together


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", default="data", help="the folder for Planetoid's files")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--epochs", type=int, default=100)
    parser.add_argument("--models", type=int, default=1)
    args = parser.parse_args()
    cora = Planetoid(args.root, "Cora")[0]
    scores = [run(cora, seed, args.epochs, args.models) for seed in args.seeds]
    print(f"mean test Hits@100: {statistics.fmean(scores):.2f}")
