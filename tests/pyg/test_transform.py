import inspect

import pytest
import torch

from graphsparse.pyg import AddLinkScores, SampleNeighbors, SplitLinks


@pytest.mark.parametrize(
    ("kind", "required"),
    [
        (SampleNeighbors, {"num_neighbors": 2}),
        (SplitLinks, {}),
        (AddLinkScores, {"method": "jaccard"}),
    ],
)
def test_every_argument_changes_the_repr(kind, required):
    plain = repr(kind(**required))
    for name in inspect.signature(kind).parameters:
        assert repr(kind(**{**required, name: 3})) != plain


def test_the_repr_of_a_generator_is_its_seed():
    transform = SampleNeighbors(2, generator=torch.Generator().manual_seed(5))
    assert repr(transform) == (
        "SampleNeighbors(num_neighbors=2, replace=False, weighted=False, reweight=False, "
        "generator=Generator(seed=5))"
    )


def test_the_repr_of_a_subclass():
    class Thin(SampleNeighbors):
        def __init__(self, factor):
            super().__init__(2 * factor)

    assert repr(Thin(2)).startswith("Thin(num_neighbors=4, ")
