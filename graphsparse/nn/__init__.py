"""Neural Common Neighbor models, as ordinary modules for any training loop.

An encoder is called as `encoder(x, adj_t)` and gives node vectors `[N, H]`. A predictor is called
as `predictor(h, adj, pairs)` and gives logits `[B]`. Any encoder goes with any predictor.
"""

from ._encoders import DegreeEncoder, NCNEncoder
from ._predictors import DistMultPredictor, NCNCPredictor, NCNPredictor, ProductPredictor
from ._spectral import SpectralEncoder
from ._two_hop import TwoHopPredictor

__all__ = [
    "DegreeEncoder",
    "DistMultPredictor",
    "NCNCPredictor",
    "NCNEncoder",
    "NCNPredictor",
    "ProductPredictor",
    "SpectralEncoder",
    "TwoHopPredictor",
]
