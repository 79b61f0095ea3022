"""Split, score and thin a graph once, in an InMemoryDataset; then load the saved result."""

import tempfile

import torch
import torch_geometric.transforms as T
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.utils import stochastic_blockmodel_graph

import graphsparse as gs
from graphsparse.pyg import AddLinkScores, SampleNeighbors, SplitLinks


class Communities(InMemoryDataset):
    """A synthetic graph of ten communities. Its items are the three parts of the split."""

    def __init__(self, root, pre_transform):
        super().__init__(root, pre_transform=pre_transform, log=False)
        self.load(self.processed_paths[0])

    @property
    def processed_file_names(self):
        return ["parts.pt"]

    def process(self):
        print("processing")
        edge_index = stochastic_blockmodel_graph([40] * 10, 0.002 + 0.4 * torch.eye(10))
        parts = self.pre_transform(Data(edge_index=edge_index, num_nodes=400))
        self.save(parts, self.processed_paths[0])


def preprocessing():
    # Scores come before sampling, so that they see every edge of their part.
    return T.Compose(
        [
            SplitLinks(num_val=0.1, num_test=0.2),
            AddLinkScores("adamic_adar"),
            SampleNeighbors(8, reweight=True),
        ]
    )


def main():
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as root:
        Communities(root, preprocessing())
        reloaded = Communities(root, preprocessing())
    for name, part in zip(["train", "valid", "test"], reloaded, strict=True):
        scores, is_edge = part.edge_label_score, part.edge_label == 1
        auc = gs.metrics.roc_auc(scores[is_edge], scores[~is_edge])
        print(f"{name}: {part.num_edges} edges, {len(scores)} pairs, Adamic-Adar AUC {auc:.3f}")


if __name__ == "__main__":
    main()
