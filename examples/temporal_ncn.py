"""Predict which Wikipedia page an editor edits next, by an NCN that sees only the past.

An editor and a page share no neighbours, so editors are linked too: each to the one who edited
the page just before. A pair's common neighbours are then the editor's co-editors on that page.
Each edit is ranked against random pages, and sees all the earlier edits.
"""

import argparse

import numpy as np
import torch
from torch import nn
from torch_geometric.data import Data
from torch_geometric.sampler import NegativeSampling
from torch_geometric.utils import scatter

import graphsparse as gs
from graphsparse.pyg import LinkLoader

WIDTH, RECENT, BATCH, NEVER = 32, 10, 200, 20.0
VALID_FROM, TEST_FROM = 110_232, 133_853


def read(file):
    """The graph of all events, and the edits with their times. Pages follow the editors."""
    edits, times = (torch.from_numpy(np.load(file)[key]).long() for key in ("edges", "time"))
    edits[1] += edits[0].max() + 1
    order = edits[1].argsort(stable=True)
    editor, page = edits[:, order]
    follows = (page[1:] == page[:-1]) & (editor[1:] != editor[:-1])
    events = torch.cat([edits, torch.stack([editor[1:], editor[:-1]])[:, follows]], dim=1)
    time = torch.cat([times, times[order][1:][follows]]).repeat(2)
    x = (torch.arange(edits.max() + 1) > edits[0].max()).float()[:, None]  # 1 for a page
    return Data(x, torch.cat([events, events.flip(0)], dim=1), time=time), edits, times


class AnyPage(NegativeSampling):
    """Most edits repeat an earlier one, so a negative may well be a page that the editor knows."""

    def __init__(self, data, amount):
        super().__init__("triplet", amount)
        self.pages = data.x[:, 0].nonzero()[:, 0]

    def sample(self, num_samples, endpoint, num_nodes=None):
        return self.pages[torch.randint(len(self.pages), (num_samples,))]


def pairs_and_ages(batch):
    """The edits and then their negatives; each edge's log age; that of each pair's last edit."""
    pages = torch.cat([batch.dst_pos_index, batch.dst_neg_index.t().flatten()])
    editors = batch.src_index.repeat(len(pages) // len(batch.src_index))
    sender, receiver = batch.edge_index
    ages = (batch.seed_time[batch.batch[receiver]] - batch.time).float().log1p()
    last = torch.full((len(batch.src_index), int(batch.n_id.max()) + 1), NEVER)
    own = receiver < len(last)  # the editors are the first seeds
    cells = receiver[own] * last.size(1) + batch.n_id[sender[own]]
    last.view(-1).scatter_reduce_(0, cells, ages[own], "amin")
    return torch.stack([editors, pages]), ages, last[editors, batch.n_id[pages]]


class TemporalNCN(nn.Module):
    def __init__(self):
        super().__init__()
        self.message = nn.Sequential(nn.Linear(2, WIDTH), nn.ReLU())
        self.head = nn.Sequential(
            nn.Linear(3 * WIDTH + 3, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, 1)
        )

    def forward(self, batch):
        (pairs, ages, last), (sender, receiver) = pairs_and_ages(batch), batch.edge_index
        messages = self.message(torch.stack([ages / 5 - 2, batch.x[sender, 0]], dim=1))
        h = scatter(messages, receiver, dim_size=batch.num_nodes) / RECENT
        common = gs.spmm(batch.common_neighbors, h).log1p()
        evidence = torch.cat([batch.edge_label_score.log1p(), last[:, None] / 5 - 2], dim=1)
        logits = self.head(torch.cat([*h[pairs], common, evidence], dim=1))
        return logits.view(-1, len(batch.src_index))


def main(file, steps, num_ranked):
    torch.manual_seed(0)
    data, edits, times = read(file)

    def loader_of(chosen, negatives):
        return LinkLoader(
            data,
            [RECENT],
            edits[:, chosen],
            edge_label_time=times[chosen] - 1,  # nothing of the same second, such as the co-editor
            time_attr="time",
            temporal_strategy="last",
            neg_sampling=AnyPage(data, negatives),
            max_common=4,
            scores=["resource_allocation", "common_neighbors"],
            batch_size=BATCH,
        )

    model = TemporalNCN()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for batch in loader_of(torch.randint(VALID_FROM, (steps * BATCH,)), 20):
        optimizer.zero_grad()
        (-model(batch).log_softmax(dim=0)[0].mean()).backward()
        optimizer.step()

    for part, start, stop in ("valid", VALID_FROM, TEST_FROM), ("test", TEST_FROM, len(times)):
        by_recency, by_model = [], []
        for batch in loader_of(start + torch.randperm(stop - start)[:num_ranked], 100):
            by_model.append(model(batch).detach())
            by_recency.append(-pairs_and_ages(batch)[2].view_as(by_model[-1]))
        for name, scores in ("latest page first", by_recency), ("NCN", by_model):
            scores = torch.cat(scores, dim=1)
            mrr = gs.metrics.mrr(scores[0], scores[1:].t())
            print(f"{name}: {part} MRR against 100 pages {mrr:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="a NumPy archive of `edges` [2, E] and `time`, in order")
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--ranked", type=int, help="rank only this many of each part's edits")
    args = parser.parse_args()
    main(args.file, args.steps, args.ranked)
