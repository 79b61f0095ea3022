"""The map from a node's encoded features to its short vector. It is kept, for later nodes."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from .._evaluation.order import Array

#: A vector has at most this many numbers, and fewer where all would exceed the total.
_WIDEST, _NARROWEST, _TOTAL = 512, 16, 20_000_000


@dataclass(frozen=True, eq=False)
class Projection:
    """Counts and flags are weighted as words are, by rarity; other columns are standardised.
    NaN means unknown. A wide sparse matrix stays sparse."""

    count: int  # of the columns that it takes
    columns: Array  # those that it uses
    mean: Array  # this and the next have a number for each of those
    scale: Array
    is_words: bool
    basis: Array | None  # float32 [columns, width]: the leading singular vectors

    def __post_init__(self) -> None:
        """The arrays may come from a file."""
        used = len(self.columns)
        if self.mean.shape != (used,) or self.scale.shape != (used,) or used > self.count:
            raise ValueError("the projection's parts have different columns")

    @staticmethod
    def fit(x: Array | sp.csr_array) -> "Projection":
        from sklearn.decomposition import TruncatedSVD  # slow to import
        from sklearn.preprocessing import StandardScaler

        width, count = min(_WIDEST, max(_TOTAL // max(x.shape[0], 1), _NARROWEST)), x.shape[1]
        if sp.issparse(x) and count > width:
            columns = np.union1d(sp.csr_array(x).indices, range(width))  # few unused ones
            used = sp.csr_array(x)[:, columns]
        else:
            columns = np.arange(count)
            used = x.toarray() if isinstance(x, sp.sparray | sp.spmatrix) else x
        mean, scale = np.zeros(len(columns)), _weights_as_words(used)
        if not (is_words := scale is not None):
            with np.errstate(invalid="ignore"):  # a column without a value
                scaler = StandardScaler(with_mean=not sp.issparse(used)).fit(used)
            scale = np.nan_to_num(1 / scaler.scale_)
            mean = mean if sp.issparse(used) else np.nan_to_num(scaler.mean_)
        found = Projection(count, columns.astype(np.int64), mean, np.asarray(scale), is_words, None)
        if len(columns) <= width:
            return found
        with threadpool_limits(1, "blas"), np.errstate(invalid="ignore"):
            fitted = TruncatedSVD(width, n_iter=3, random_state=0).fit(found._scaled(x))
        return replace(found, basis=np.ascontiguousarray(fitted.components_.T, np.float32))

    def __call__(self, x: Array | sp.csr_array) -> Array:
        if x.shape[1] != self.count:
            raise ValueError(
                f"the predictor takes {self.count} features for each node, got {x.shape[1]}"
            )
        vectors = self._scaled(x)
        if self.basis is not None:
            with threadpool_limits(1, "blas"):  # the last bits of a product depend on its threads
                vectors = vectors @ self.basis
        vectors = vectors if isinstance(vectors, np.ndarray) else vectors.toarray()
        return np.ascontiguousarray(unit(vectors) if self.is_words else vectors, np.float32)

    def _scaled(self, x: Array | sp.csr_array) -> Array | sp.csr_array:
        from sklearn.preprocessing import normalize

        if self.is_words or (sp.issparse(x) and not self.mean.any()):
            scaled = _sparse(x)[:, self.columns] @ sp.diags_array(self.scale)
            return normalize(scaled) if self.is_words else scaled
        dense = x if isinstance(x, np.ndarray) else x.toarray()
        return np.nan_to_num((dense[:, self.columns] - self.mean) * self.scale, copy=False)


def _weights_as_words(x: Array | sp.csr_array) -> Array | None:
    """None unless most cells are 0. Numbers that most nodes have count as one word at most."""
    if x.shape[1] <= _NARROWEST or (
        isinstance(x, np.ndarray) and 2 * (x == 0).sum() <= (~np.isnan(x)).sum()
    ):
        return None
    cells = _sparse(x)
    holders = np.bincount(cells.indices[cells.data != 0], minlength=x.shape[1])
    is_number = 2 * holders > x.shape[0]
    if (cells.data[~is_number[cells.indices]] < 0).any():
        return None
    largest = abs(cells).max(axis=0).toarray().ravel()
    rarity = 1 + np.log((1 + x.shape[0]) / (1 + holders))
    return rarity / np.where(is_number, largest.clip(1), 1)


def unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)


def _sparse(x: Array | sp.csr_array) -> sp.csr_array:
    return sp.csr_array(x if sp.issparse(x) else np.nan_to_num(x), dtype=np.float64)
