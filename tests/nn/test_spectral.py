import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale

import graphsparse as gs


def assert_same_products(h, expected):
    """Axes are fixed up to their signs, and the encoder chooses its own unit."""
    ours, theirs = h @ h.t(), torch.as_tensor(expected).float()
    torch.testing.assert_close(ours / ours.norm(), theirs / theirs.norm(), atol=1e-4, rtol=1e-3)


def test_measurements_give_their_principal_components():
    x = torch.randn(30, 6) @ torch.randn(6, 6) * torch.logspace(-2, 3, 6) + 5
    expected = PCA(3).fit_transform(scale(x.double()))
    assert_same_products(gs.nn.SpectralEncoder(6, 3).fit(x)(x, None), expected @ expected.T)


def test_words_are_weighted_by_rarity_whether_dense_or_sparse():
    x = (torch.rand(30, 10) < torch.linspace(0.1, 0.5, 10)).float()
    expected = TfidfTransformer(norm=None).fit_transform(x).toarray()
    for given in x, x.to_sparse_csr():
        h = gs.nn.SpectralEncoder(10, 12).fit(given)(given, None)
        assert_same_products(h, expected @ expected.T)


def test_links_give_the_leading_eigenvectors_and_the_state_holds_them():
    upper = (torch.rand(15, 15) * (torch.rand(15, 15) < 0.5)).triu(1)
    dense, encoder = upper + upper.t(), gs.nn.SpectralEncoder(None, 4, num_nodes=15)
    values, vectors = torch.linalg.eigh(dense)
    sizes, top = values.abs().topk(4)
    fitted = gs.nn.SpectralEncoder(None, 4, num_nodes=15).fit(dense.to_sparse_csr())
    encoder.load_state_dict(fitted.state_dict())
    h = encoder(None, dense.to_sparse_csr())
    assert_same_products(h, vectors[:, top] * sizes @ vectors[:, top].t())
    order = torch.randperm(15)
    torch.testing.assert_close(encoder(order, dense[order][:, order].to_sparse_csr()), h[order])


def test_bad_use_is_named():
    with pytest.raises(ValueError, match="call fit"):
        gs.nn.SpectralEncoder(3, 2)(torch.rand(4, 3), None)
    with pytest.raises(ValueError, match=r"shape \[N, 3\], got \[4, 2\]"):
        gs.nn.SpectralEncoder(3, 2).fit(torch.rand(4, 2))
