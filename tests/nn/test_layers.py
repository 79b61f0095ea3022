import pytest
import torch

from graphsparse.nn._layers import Dropout, DropoutReLU


@pytest.mark.parametrize("kind", [Dropout, DropoutReLU])
@pytest.mark.parametrize("p", [0.05, 0.7])
def test_elements_are_dropped_independently_at_the_rate(kind, p):
    size = 2**18 + 3  # several blocks, and not a whole number of random words
    out, again = (kind(p)(torch.ones(size)) for _ in range(2))
    dropped, tolerance = (out == 0).float(), 4 * 0.5 / 2**8.5
    assert dropped.mean() == pytest.approx(p, abs=tolerance)
    assert out.max() == pytest.approx(1 / (1 - p), rel=1e-4)
    for lag in (1, 4, 2**17):
        assert (dropped[lag:] * dropped[:-lag]).mean() == pytest.approx(p * p, abs=tolerance)
    assert (dropped * (again == 0)).mean() == pytest.approx(p * p, abs=tolerance)


@pytest.mark.parametrize("kind", [Dropout, DropoutReLU])
def test_the_seed_fixes_the_mask_and_the_gradient_follows_it(kind):
    def seeded(x):
        torch.manual_seed(3)
        return kind(0.4)(x.clone())

    assert torch.autograd.gradcheck(seeded, torch.randn(5, 7).double().requires_grad_())


def test_relu_applies_in_both_modes_and_dropout_in_training_only():
    x = torch.randn(100)
    assert (DropoutReLU(0.5)(x.clone())[x < 0] == 0).all()
    assert torch.equal(DropoutReLU(0.5).eval()(x.clone()), x.relu())
    assert torch.equal(Dropout(0.5).eval()(x), x)


@pytest.mark.parametrize("kind", [Dropout, DropoutReLU])
def test_the_default_device_does_not_matter(kind):
    x = torch.rand(8, 8).t()
    torch.manual_seed(1)
    expected = kind(0.5)(x.clone())
    torch.manual_seed(1)
    with torch.device("meta"):
        found = kind(0.5)(x.clone())
    assert torch.equal(found, expected)
