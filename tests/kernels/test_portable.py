"""The portable back end against Numba's, array for array, and what it promises beyond results."""

from itertools import combinations, product

import pytest
import torch
from torch.overrides import TorchFunctionMode

from graphsparse._kernels import Draw, Pattern, backend_for, column_dtype
from graphsparse._kernels.cpu import Numba
from graphsparse._kernels.portable import Portable, spans
from tests.backends import TARGETS, running_on, targets_of
from tests.distributions import follows, uniform
from tests.graphs import SHAPES, random_pairs, random_rows

ALL = 2**62
cpu, portable = Numba(), Portable(Numba)
WITH_TRITON = pytest.mark.parametrize(
    "backend", targets_of("portable") + targets_of("triton"), indirect=True
)


def moved(x, device, copies):
    """Tensors and patterns, however nested, on `device`. What was one object stays one."""
    if isinstance(x, Pattern):
        arrays = x.rowptr.to(device), x.col.to(device)
        return copies.setdefault(x, Pattern(*arrays, x.shape))
    if isinstance(x, tuple | list):
        return getattr(x, "_make", type(x))(moved(item, device, copies) for item in x)
    return x.to(device) if isinstance(x, torch.Tensor) else x


@pytest.fixture(params=targets_of("portable"))
def backend(request):
    """`backend(name, *args)` calls a kernel on the target's device, from and to CPU tensors."""
    device = torch.device(TARGETS[request.param][1])
    with running_on(request.param):
        module = backend_for(device)

    def call(name, *args):
        args = moved(args, device, {})
        with torch.device("meta"):  # a tensor made without its input's device holds nothing
            return moved(getattr(module, name)(*args), "cpu", {})

    return call


def use_chunks_of(size, monkeypatch):
    monkeypatch.setattr(spans, "CPU_CHUNK", size)
    monkeypatch.setattr(spans, "DEVICE_CHUNK", size)


@pytest.fixture(params=["as_shipped", "as_if_huge"])
def _scale(request, monkeypatch):
    """Takes small graphs down the paths of huge ones too: many chunks, and 64-bit indices."""
    if request.param == "as_if_huge":
        use_chunks_of(700, monkeypatch)
        monkeypatch.setattr(spans, "NARROW_BELOW", 0)


def pattern_of(rows, num_columns):
    rowptr = torch.tensor([0, *map(len, rows)]).cumsum(0)
    col = torch.tensor([v for row in rows for v in sorted(row)], dtype=column_dtype(num_columns))
    return Pattern(rowptr, col, (len(rows), num_columns))


def random_pattern(shape, seed=0):
    return pattern_of([set(), *random_rows(seed, *SHAPES[shape]), set()], SHAPES[shape][1])


def rows_of(result):
    return [row.tolist() for row in result.col.split(result.rowptr.diff().tolist())]


def some_positions(pattern, share):
    return (torch.rand(len(pattern.col)) < share).nonzero().flatten()


def plain(x):
    if isinstance(x, Pattern):
        return [x.rowptr, x.col, x.shape]
    return [plain(item) for item in x] if isinstance(x, tuple | list) else x


def check(backend, name, *args):
    torch.testing.assert_close(plain(backend(name, *args)), plain(getattr(cpu, name)(*args)))


@WITH_TRITON
@pytest.mark.usefixtures("_scale")
@pytest.mark.parametrize("two_graphs", [False, True])
@pytest.mark.parametrize("shape", ["tiny", "dense", "hubs"])
def test_overlap(backend, shape, two_graphs):
    left = random_pattern(shape)
    right = random_pattern(shape, seed=1) if two_graphs else left
    source, target = random_pairs(12, left.shape[0])
    for caps in [(ALL, None, None), (None, ALL, None), (ALL, 10**5, ALL)]:
        check(backend, "overlap", left, source, right, target, caps, 0)

    whole = cpu.overlap(left, source, right, target, (ALL,) * 3, 0)
    args = "overlap", left, source, right, target, (3, 0, 5), 1
    for ours, theirs, full in zip(backend(*args), cpu.overlap(*args[1:]), whole, strict=True):
        torch.testing.assert_close((ours.rowptr, ours.values), (theirs.rowptr, theirs.values))
        for kept, row in zip(rows_of(ours), rows_of(full), strict=True):
            assert kept == sorted(set(kept) & set(row))


@WITH_TRITON
@pytest.mark.usefixtures("_scale")
@pytest.mark.parametrize("kinds", [0, 2])
@pytest.mark.parametrize("shape", ["tiny", "dense", "hubs"])
def test_common_sums(backend, shape, kinds):
    pattern = random_pattern(shape)
    weights = torch.rand(kinds, pattern.shape[1], dtype=torch.float64)
    check(backend, "common_sums", pattern, *random_pairs(20, pattern.shape[0]), weights)


@WITH_TRITON
@pytest.mark.parametrize("rows", [[set()], [set(), {0}]])
@pytest.mark.parametrize("count", [0, 2])
def test_nothing_to_search(backend, rows, count):
    pattern, last = pattern_of(rows, 2), torch.full((count,), len(rows) - 1)
    first, weights = torch.zeros_like(last), torch.ones(1, 2, dtype=torch.float64)
    check(backend, "overlap", pattern, first, pattern, last, (1, ALL, ALL), 0)
    check(backend, "overlap", pattern_of([set()], 2), first, pattern, last, (ALL, 1, 1), 0)
    check(backend, "common_sums", pattern, first, last, weights)
    check(backend, "find", pattern, first, first)


@WITH_TRITON
@pytest.mark.usefixtures("_scale")
@pytest.mark.parametrize("shape", SHAPES)
def test_find(backend, shape):
    pattern = random_pattern(shape)
    row, at = random_pairs(2000, pattern.shape[0], len(pattern.col))
    check(backend, "find", pattern, row, pattern.col[at].long())


@pytest.mark.parametrize("count", [0, 1, 500])
def test_id_lookups(backend, count):
    ids, known = torch.randint(90, (count,)), torch.tensor([7, 3, 7, 50])
    for shift, bound in product((0, -1, -90), (0, 89, 90)):
        check(backend, "in_range", ids + shift, bound)
    check(backend, "distinct", ids - 1)
    check(backend, "relabel", known, ids, 90)
    check(backend, "relabel", known[:0], ids, 90)


def test_adopt_accepts_and_refuses_the_same_arrays(backend):
    pointers = [[0, 0, 2], [0, 1, 2], [0, 2, 2], [0, 3, 2], [0, -5, 2], [1, 1, 2], [0, 1, 9]]
    for rowptr, col in product(pointers, product((-1, 0, 1, 2, 2**32), repeat=2)):
        check(backend, "adopt", torch.tensor(rowptr), torch.tensor(col), (2, 2))
    check(backend, "adopt", torch.tensor([0]), torch.arange(0), (0, 0))


@pytest.mark.usefixtures("_scale")
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_hiding_positions(backend, share):
    pattern = random_pattern("dense")
    hidden, rows = some_positions(pattern, share), torch.randint(pattern.shape[0], (50,))
    check(backend, "delete", pattern, hidden, None)
    check(backend, "delete", pattern, hidden, torch.rand(len(pattern.col), 2))
    check(backend, "take_rows", pattern, rows, hidden)
    check(backend, "sample", pattern, rows, Draw(ALL, hidden=hidden), 0)


def test_copies_share_no_memory():
    pattern = pattern_of([{1}], 2**40)
    adopted = portable.adopt(pattern.rowptr, pattern.col, pattern.shape)
    private, public = portable.delete(pattern, pattern.rowptr[:0], None)
    arrays = [array for x in (pattern, adopted, private, public) for array in (x.rowptr, x.col)]
    assert len({array.data_ptr() for array in arrays}) == 8


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_spmm_even_under_autocast(backend, dtype, transpose):
    pattern = random_pattern("dense")
    x = torch.randint(999, (pattern.shape[not transpose], 5), dtype=dtype)
    with torch.autocast("cpu"), torch.autocast("cuda", enabled=torch.cuda.is_available()):
        check(backend, "spmm", pattern, None, x, transpose)
        check(backend, "spmm", pattern, pattern.col.to(dtype) % 7, x, transpose)


@pytest.mark.usefixtures("_scale")
@pytest.mark.parametrize("mode", ["plain", "weights", "hidden"])
@pytest.mark.parametrize(("replace", "keep_short"), [(False, False), (True, False), (True, True)])
@pytest.mark.parametrize("k", [0, 16, 1500])
def test_samples_have_the_same_sums(backend, k, replace, keep_short, mode):
    pattern, rows = random_pattern("dense"), torch.arange(42)
    weights = torch.rand(len(pattern.col), dtype=torch.float64) + 0.1 if mode == "weights" else None
    hidden = some_positions(pattern, 0.4 * (mode == "hidden"))
    draw = Draw(k, replace, keep_short, False, weights, hidden, torch.float64)
    # Reweighted uniform draws add up to the row's length; any others, to the number of draws.
    for variant in [draw] if mode == "weights" else [draw, draw._replace(reweight=True)]:
        ours, positions = backend("sample", pattern, rows, variant, 1)
        theirs, _ = cpu.sample(pattern, rows, variant, 1)
        owner, their_owner = (torch.repeat_interleave(x.rowptr.diff()) for x in (ours, theirs))
        torch.testing.assert_close(
            owner.bincount(ours.values, 42), their_owner.bincount(theirs.values, 42)
        )
        assert torch.equal(cpu.find(pattern, owner, ours.col), positions)
        assert positions.diff().gt(0).all()
        assert not torch.isin(positions, hidden).any()


@pytest.mark.parametrize(("n", "k"), [(5, 3), (8, 6), (11, 9), (19, 17)])
def test_subsets_stay_uniform_where_most_draws_collide(backend, n, k):
    rows = torch.zeros(20_000, dtype=torch.long)
    sample, _ = backend("sample", pattern_of([range(n)], n), rows, Draw(k), 3)
    assert follows(map(tuple, rows_of(sample)), uniform(combinations(range(n), k)))


def test_a_heavy_row_does_not_swallow_the_weights_of_the_next(backend):
    weights = torch.tensor([1e300, 1e300, 1e-300, 3e-300], dtype=torch.float64)
    draw = Draw(1, replace=True, weights=weights)
    sample, _ = backend("sample", pattern_of([{0, 1}] * 2, 2), torch.arange(8000) % 2, draw, 0)
    assert follows(sample.col[1::2].tolist(), {0: 0.25, 1: 0.75})


class Meter(TorchFunctionMode):
    """Notes the largest tensor made, and counts the calls that make the host wait for a GPU."""

    WAITS = ("__int__", "__bool__", "__index__", "item", "tolist", "nonzero", "unique")

    def __init__(self):
        super().__init__()
        self.largest = self.waits = 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        masked = func.__name__ == "__getitem__" and getattr(args[1], "dtype", None) == torch.bool
        self.waits += masked or func.__name__ in self.WAITS
        if isinstance(result, torch.Tensor):
            self.largest = max(self.largest, result.numel())
        return result


def metered(name, *args):
    with Meter() as meter:
        getattr(portable, name)(*args)
    return meter


def test_a_hub_is_never_listed_to_search_or_sample_it():
    pattern, (hub, leaf) = (
        pattern_of([range(50_000), {3, 9}], 50_000),
        torch.arange(2).repeat(9, 1).T,
    )
    assert metered("overlap", pattern, hub, pattern, leaf, (ALL, 4, 4), 0).largest <= 9 * 4
    assert metered("sample", pattern, hub, Draw(4), 0).largest <= 9 * 4
    assert metered("sample", pattern, hub, Draw(4, replace=True), 0).largest <= 9 * 4


def test_working_memory_follows_the_chunk_not_the_batch(monkeypatch):
    use_chunks_of(3000, monkeypatch)
    pattern, rows = pattern_of([range(1000)], 1000), torch.zeros(200, dtype=torch.long)
    weights = torch.ones(1, 1000, dtype=torch.float64)
    assert metered("overlap", pattern, rows, pattern, rows, (2, 2, 2), 0).largest <= 4000
    assert metered("common_sums", pattern, rows, rows, weights).largest <= 4000
    assert metered("sample", pattern, rows[:2], Draw(20_000, replace=True), 0).largest <= 4000


def test_the_host_waits_only_a_few_times():
    pattern = random_pattern("hubs")
    pairs, none = random_pairs(100, pattern.shape[0]), torch.empty(0, 0, dtype=torch.float64)
    assert metered("overlap", pattern, pairs[0], pattern, pairs[1], (ALL, None, None), 0).waits <= 3
    assert metered("overlap", pattern, pairs[0], pattern, pairs[1], (ALL,) * 3, 0).waits <= 5
    assert metered("common_sums", pattern, *pairs, none).waits <= 3
    assert metered("sample", pattern, pairs[0], Draw(5), 0).waits <= 2
    assert metered("delete", pattern, some_positions(pattern, 0.5), None).waits == 0
