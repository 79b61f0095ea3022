import pytest
import torch

from graphsparse._graph.autograd import csr_tensor


@pytest.mark.parametrize("form", ["dense", "csr", "coo", "same entries"])
def test_a_gradient_in_any_layout_reaches_the_values(form):
    rowptr, col = torch.tensor([0, 2, 3]), torch.tensor([0, 2, 2])
    values = torch.ones(3, requires_grad=True)
    dense = torch.tensor([[1.0, 2, 0], [4, 0, 6]])
    grad = {
        "dense": dense,
        "csr": dense.to_sparse_csr(),
        "coo": dense.to_sparse(),
        "same entries": torch.sparse_csr_tensor(rowptr, col, torch.tensor([1.0, 0, 6])),
    }[form]
    csr_tensor(rowptr, col, values, (2, 3)).backward(grad)
    assert values.grad.tolist() == [1, 0, 6]
