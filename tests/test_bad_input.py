"""Every operation, one argument at a time: the same answer for another form, else a clear error."""

import numpy as np
import pytest
import torch

import graphsparse as gs
from tests.containers import build, entries
from tests.graphs import adjacency, random_pairs, random_rows

N = 40


def calls():
    adj = adjacency("csr", random_rows(0, N, N, [0, 3, 12]))
    pairs, graph = random_pairs(12, N), {"adj": adj}
    hiding, rng = {"exclude": random_pairs(50, N)}, {"generator": None}
    overlap = graph | hiding | rng | {"pairs": pairs, "other": adj, "max_common": 2}
    distinct = pairs[:, pairs[0] != pairs[1]]
    targets = graph | {"sources": pairs[0], "k": 3}
    return {
        "common_neighbors": overlap,
        "neighbor_overlap": overlap | {"max_residual": 2},
        "intersection": {"a": adj, "b": adj},
        "difference": {"a": adj, "b": adj},
        "sample_neighbors": graph | rng | {"num_neighbors": 2, "rows": pairs[0], "weighted": True},
        "sample_subgraph": graph | hiding | rng | {"seeds": pairs[0], "num_neighbors": [2, 2]},
        "random_walks": graph | rng | {"starts": pairs[0], "length": 3, "p": 2.0},
        "enclosing_subgraphs": graph | rng | {"pairs": distinct, "hops": 1, "max_per_hop": 3},
        "has_edges": graph | {"pairs": pairs},
        "remove_edges": graph | {"pairs": pairs},
        "dropout_edges": graph | rng | {"p": 0.5},
        "link_scores": graph | hiding | {"pairs": pairs, "method": "adamic_adar"},
        "top_k_links": targets | {"method": "cosine"},
        "sample_negatives": graph | rng | {"num_samples": 5},
        "corrupt_targets": targets | rng,
        "hard_negatives": targets | rng | {"known": pairs},
        "split_links": rng | {"edge_index": pairs, "size": N, "test": 0.5, "time": torch.rand(12)},
        "audit_split": {"train": pairs, "valid": pairs, "test": pairs, "test_neg": pairs},
        "from_edge_index": {
            "edge_index": pairs,
            "size": N,
            "edge_weight": torch.rand(12),
            "reduce": "min",
        },
        "spmm": graph | {"x": torch.rand(N, 3)},
        **{f"to_{form}": {"x": adj} for form in ("csr", "coo", "scipy", "edge_index")},
    }


def strided(x):
    return torch.stack([x, x], dim=-1)[..., 0]


def same_meaning(value):
    if isinstance(value, int) and not isinstance(value, bool):
        return [np.int32(value), torch.tensor(value)]
    if not torch.is_tensor(value):
        return []
    if value.layout == torch.strided:
        return [strided(value), *([] if value.is_floating_point() else [value.int(), value.byte()])]
    arrays = value.crow_indices(), value.col_indices(), value.values()
    row, col, values = (x.flip(0) for x in entries(value))
    return [
        torch.sparse_csr_tensor(arrays[0].int(), arrays[1].int(), arrays[2], value.shape),
        torch.sparse_csr_tensor(*map(strided, arrays), value.shape, check_invariants=False),
        *(
            build(kind, row.repeat(2), col.repeat(2), value.shape, values.repeat(2) / 2)
            for kind in ("csr", "coo")
        ),
    ]


def wrong(value):
    if isinstance(value, bool):
        return []
    if not torch.is_tensor(value):
        return ["seven", -7, float("nan"), torch.ones(2), [["seven"]]]
    junk = ["seven", 7, [0, 1]]
    if value.layout != torch.strided:
        rowptr, col, values = value.crow_indices(), value.col_indices(), value.values()
        broken = [(rowptr, col + N), (rowptr, -col), (rowptr.flip(0), col), (rowptr[:5], col)]
        matrices = [
            torch.sparse_csr_tensor(*x, values, (N, N), check_invariants=False) for x in broken
        ]
        return [*junk, value.to_dense(), *matrices]
    junk += [value.to("meta"), value.numpy(), value.to_sparse(), value.flatten()[0], value[None]]
    return (
        junk
        if value.is_floating_point()
        else [*junk, value.float(), value.bool(), -value - 1, value + 2**62]
    )


def outcome(name, arguments):
    def plain(x):
        if torch.is_tensor(x):
            return x.to_dense().tolist()
        if hasattr(x, "toarray"):
            return x.toarray().tolist()
        if hasattr(x, "__dataclass_fields__") or isinstance(x, tuple):
            return [plain(part) for part in (x if isinstance(x, tuple) else vars(x).values())]
        return x

    torch.manual_seed(1)
    result = getattr(gs, name)(**arguments)
    # e_id counts stored entries, which is what the other forms of a graph change.
    return plain((result.adj, result.n_id) if name == "sample_subgraph" else result)


@pytest.mark.parametrize("name", calls())
def test_another_form_gives_the_same_answer(name):
    arguments = calls()[name]
    expected = outcome(name, arguments)
    for key, value in arguments.items():
        for form in same_meaning(value):
            assert outcome(name, arguments | {key: form}) == expected, key


@pytest.mark.parametrize("name", calls())
def test_a_wrong_argument_is_named(name):
    arguments = calls()[name]
    for key, value in arguments.items():
        for junk in wrong(value):
            with pytest.raises((TypeError, ValueError, IndexError), match=rf"\b{key}\b"):
                outcome(name, arguments | {key: junk})
