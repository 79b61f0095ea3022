"""Recommend LastFM artists by an NCN with relations: listening, friendship and tags.

A pair's common neighbours are the user's friends who listen to the artist. The model also reads
how many paths of a few kinds join the two. It ranks the artists that such paths reach best.
"""

import argparse
from itertools import chain, islice, repeat
from pathlib import Path as FilePath

import pandas as pd
import torch
from torch import nn
from torch_geometric.data import Data
from torch_geometric.utils import scatter

import graphsparse as gs
from graphsparse.pyg import LinkLoader
from graphsparse.scorers import Path

LISTENS, FRIEND, TAG = range(3)
WIDTH, CANDIDATES, NEGATIVES, BATCH = 32, 100, 8, 512
PATHS = [
    Path(LISTENS, ~LISTENS, LISTENS, exponents=(1, 1, 1, 0.3)),
    Path(LISTENS, ~LISTENS, LISTENS, exponents=(1, 0.5, 1, 1)),
    Path(FRIEND, LISTENS, exponents=(1, 0, 0)),
    Path(FRIEND, FRIEND, LISTENS, exponents=(1, 1, 0, 0)),
    Path(LISTENS, TAG, ~TAG, exponents=(1, 0.5, 1, 0.5)),
]


def read(folder):
    """The graph of the training links, and the held-out (user, artist) pairs."""
    files = (folder / f"{part}.tsv.gz" for part in ("train", "valid", "test"))
    tables = [pd.read_csv(file, sep="\t", names=["head", "relation", "tail"]) for file in files]
    names = pd.Index(pd.concat(t[end] for t in tables for end in ("head", "tail")).unique())
    train, *held_out = (
        torch.stack([torch.from_numpy(names.get_indexer(t[end])) for end in ("head", "tail")])
        for t in tables
    )
    ids = tables[0]["relation"].map({"listens": LISTENS, "friend": FRIEND, "tag": TAG})
    data = Data(edge_index=train, edge_type=torch.tensor(ids.values), num_nodes=len(names))
    return data, held_out


class RelationalNCN(nn.Module):
    def __init__(self):
        super().__init__()
        self.encode = nn.Sequential(nn.Linear(6, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
        self.head = nn.Sequential(
            nn.Linear(3 * WIDTH + len(PATHS), 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, 1)
        )

    def forward(self, batch):
        h = self.encode(batch.x)
        user, artist = h[batch.edge_label_index]
        friends = gs.spmm(batch.common_neighbors, h) / 4
        paths = (batch.edge_label_score + 1e-5).log() / 3 + 2
        return self.head(torch.cat([user, artist, friends, paths], dim=1)).squeeze(1)


def loader_of(data, pairs, **options):
    links = torch.stack([pairs[0], torch.full_like(pairs[0], LISTENS), pairs[1]])
    structure = {"max_common": 16, "via": (FRIEND, LISTENS), "scores": PATHS}
    return LinkLoader(data, [], links, is_undirected=False, **structure, **options)


def recall_at_20(scores, pairs, held_out):
    """The mean over the users who have both candidates and held-out artists."""
    table = pd.DataFrame({"user": pairs[0], "artist": pairs[1], "score": scores})
    top = table.sort_values("score", ascending=False).groupby("user").head(20)
    wanted = pd.DataFrame({"user": held_out[0], "artist": held_out[1]})
    wanted = wanted[wanted["user"].isin(top["user"])].merge(top, how="left")
    return wanted["score"].notna().groupby(wanted["user"]).mean().mean()


def main(folder, steps, num_users):
    torch.manual_seed(0)
    data, (valid, test) = read(folder)
    ends = data.edge_index + data.num_nodes * (2 * data.edge_type + torch.arange(2)[:, None])
    degrees = ends.flatten().bincount(minlength=6 * data.num_nodes).view(6, -1).t()
    data.x = degrees.log1p() / 3  # a node's degrees, by relation and direction

    graph, listens = gs.Graph.from_pyg(data), data.edge_index[:, data.edge_type == LISTENS]
    users = listens[0].unique()[:num_users]
    candidates, by_path = gs.top_k_links(graph, CANDIDATES, method=PATHS[0], sources=users)

    # The model has to order the candidates, so it learns against them, from just those links that
    # would be candidates if they were missing.
    least = scatter(by_path, candidates[0], dim_size=data.num_nodes, reduce="min")
    known = listens[:, torch.isin(listens[0], users)]
    known = known[:, gs.link_scores(graph, known, PATHS[0], leave_one_out=True) >= least[known[0]]]
    lists = gs.from_edge_index(candidates, data.num_nodes)

    def from_lists(links):
        drawn = gs.sample_neighbors(lists, NEGATIVES, rows=links[0])
        row, artist = gs.to_edge_index(drawn)[0]
        return torch.stack([links[0, row], artist])

    loader = loader_of(data, known, neg_sampling=from_lists, batch_size=BATCH, shuffle=True)
    model = RelationalNCN()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for batch in islice(chain.from_iterable(repeat(loader)), steps):
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(model(batch), batch.edge_label).backward()
        optimizer.step()

    with torch.no_grad():
        by_model = torch.cat([model(b) for b in loader_of(data, candidates, batch_size=16 * BATCH)])
    for name, scores in ("one path", by_path), ("NCN", by_model):
        recalls = (recall_at_20(scores, candidates, part) for part in (valid, test))
        print("{}: recall@20 {:.3f} in validation, {:.3f} in the test".format(name, *recalls))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=FilePath, help="with train, valid and test.tsv.gz")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--users", type=int, help="take only this many")
    args = parser.parse_args()
    main(args.folder, args.steps, args.users)
