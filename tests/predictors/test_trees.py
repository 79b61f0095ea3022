"""Our own evaluation of LightGBM's trees, and the choice of each source's best."""

import numpy as np
import pytest

from graphsparse._evaluation.order import best_of_each
from graphsparse._models.trees import Trees


@pytest.fixture(params=["numba", "portable"], autouse=True)
def _backend(request, monkeypatch):
    monkeypatch.setenv("GRAPHSPARSE_BACKEND", request.param)


def test_trees_give_what_lightgbm_predicts():
    import lightgbm

    rng = np.random.default_rng(0)
    x = (rng.standard_normal((700, 6)) * [1, 1e-20, 1e20, 1, 1, 1]).astype(np.float32)
    x[:, 3] = x[:, 3].round()
    y = np.sin(x[:, 0]) + 1e20 * x[:, 1] * x[:, 3] + (x[:, 2] > 0)
    settings = {"num_leaves": 24, "min_data_in_leaf": 25, "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(x, y), 30)
    trees = Trees.parse(booster.model_to_string())
    on_the_edge = np.tile(trees.threshold[trees.feature == 0][:, None], 6)
    x = np.vstack([x, on_the_edge, np.nextafter(on_the_edge, np.float32(9))])
    assert len(set(np.count_nonzero(trees.left_leaves, axis=1))) > 1  # so some are padded
    np.testing.assert_allclose(trees(x.T), booster.predict(x), rtol=1e-12, atol=1e-12)
    assert Trees.parse("")(x.T).tolist() == [0] * len(x)


@pytest.mark.parametrize("k", [0, 1, 3, 10**30])
def test_the_best_of_each_owner_keep_their_order_in_a_tie(k):
    rng = np.random.default_rng(0)
    owners, scores = rng.integers(9, size=200), rng.integers(5, size=200)
    ranked = sorted(range(200), key=lambda i: -scores[i])
    expected = [i for owner in range(9) for i in [i for i in ranked if owners[i] == owner][:k]]
    assert best_of_each(owners, scores, k).tolist() == expected
