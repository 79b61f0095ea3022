"""The fused steps of neural layers. No result depends on the number of threads."""

from ...interface.layers import Layers
from . import activation, linear, matrices, pairs, pooling


class NumbaLayers(Layers):
    empty_matrix = staticmethod(matrices.empty_matrix)
    activate = staticmethod(activation.activate)
    activate_backward = staticmethod(activation.activate_backward)
    activate_linear = staticmethod(linear.activate_linear)
    activate_linear_backward = staticmethod(linear.activate_linear_backward)
    pair_product = staticmethod(pairs.pair_product)
    pair_product_backward = staticmethod(pairs.pair_product_backward)
    pool_common = staticmethod(pooling.pool_common)
