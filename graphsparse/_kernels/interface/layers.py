"""The steps of a neural layer that pay to be fused, each with its gradient."""

from typing import NamedTuple

from torch import Tensor

from .arrays import Pattern
from .fallback import operation

#: A mask spends 16 random bits on an element, so probabilities are multiples of 1 / LEVELS.
LEVELS = 1 << 16


class Mask(NamedTuple):
    """Dropout that zeroes an element with the chance `cut / LEVELS`."""

    cut: int
    seed: int

    @property
    def scale(self) -> float:
        """The factor of what is kept."""
        return LEVELS / (LEVELS - self.cut)


class Activation(NamedTuple):
    """The function `relu(dropout(layer_norm(x + bias)))`."""

    bias: Tensor
    gain: Tensor  # the norm's two vectors, which are empty if there is no norm
    shift: Tensor
    eps: float
    mask: Mask


class Layers:
    """Matrices are `[rows, width]`, all float32 or all float64. No gradient is recorded."""

    #: False where torch's own steps are quicker than these, which would run on the CPU.
    fuses_layers = True

    @operation
    def empty_matrix(self, rows: int, width: int, like: Tensor) -> Tensor:
        """Memory for a result, which a loop's next step gets back without faults."""

    @operation
    def activate(self, x: Tensor, activation: Activation) -> Tensor:
        """`activation(x)`. An element's fate in dropout follows from the seed and its place."""

    @operation
    def activate_backward(
        self, grad: Tensor, x: Tensor, activation: Activation
    ) -> tuple[Tensor, Tensor]:
        """The gradient of `x`, and `[3, width]`: those of the activation's vectors."""

    @operation
    def activate_linear(
        self, x: Tensor, activation: Activation, weight: Tensor, onto: Tensor | None
    ) -> Tensor:
        """`onto + activation(x) @ weight.T`, at the cost of the outputs that are not 0."""

    @operation
    def activate_linear_backward(
        self, grad: Tensor, x: Tensor, activation: Activation, weight: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """What `activate_backward` gives, and the gradient of `weight`."""

    @operation
    def pair_product(self, h: Tensor, source: Tensor, target: Tensor) -> Tensor:
        """`h[source] * h[target]`."""

    @operation
    def pair_product_backward(
        self, grad: Tensor, h: Tensor, source: Tensor, target: Tensor
    ) -> Tensor:
        """The gradient of `h`."""

    @operation
    def pool_common(
        self, pattern: Pattern, source: Tensor, target: Tensor, x: Tensor, transpose: bool
    ) -> Tensor:
        """C @ x or C.T @ x, where row i of C marks the columns that two rows share.

        For dense graphs: it keeps a bit for every cell of the matrix, and never stores C.
        """
