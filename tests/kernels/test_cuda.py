"""What is particular to the Triton back end. test_portable.py compares its arrays with Numba's."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import graphsparse as gs
from benchmarks import gpu
from benchmarks.workloads import Workload, community_graph
from tests.backends import TARGETS, require_triton, running_on, targets_of
from tests.containers import row_lists
from tests.graphs import adjacency

PROGRAMS = {"count_strips", "mark", "write", "add_up", "find"}

COMPILE = """
import json, sys, triton
from triton.backends.compiler import GPUTarget
from graphsparse._kernels.cuda import programs

for name, types, constants in json.loads(sys.argv[1]):
    program = getattr(programs, name)
    signature = dict(zip(program.arg_names, types)) | dict.fromkeys(constants, "constexpr")
    for arch in (80, 90):
        source = triton.compiler.ASTSource(program, signature, constants)
        compiled = triton.compile(source, target=GPUTarget("cuda", arch, 32))
        print(name, arch, f".target sm_{arch}" in compiled.asm["ptx"], compiled.asm["cubin"][1:4])
"""
USE = """
import torch, graphsparse as gs
print(gs.link_scores(torch.ones(3, 3).to_sparse(), torch.tensor([[0], [1]]), "common_neighbors"))
print(gs.intersection(torch.ones(2, 2).to_sparse(), torch.eye(2).to_sparse()).indices()[1])
"""


def python(code, *args, **env):
    """Runs `code` in a process where Triton compiles."""
    env = {k: v for k, v in os.environ.items() if k != "TRITON_INTERPRET"} | env
    root = Path(__file__).parents[2]
    command = [sys.executable, "-c", code, *args]
    return subprocess.run(command, cwd=root, env=env, capture_output=True, text=True)


class Logged:
    def __init__(self, name, program, log):
        self.name, self.program, self.log = name, program, log

    def __getitem__(self, grid):
        def launch(*args, **constants):
            self.log.append((self.name, grid, args, constants))
            self.program[grid](*args, **constants)

        return launch


@pytest.fixture(params=targets_of("triton"))
def launched(request, monkeypatch):
    """Each launch of the test, as (program, grid, arguments, constants)."""
    with running_on(request.param):
        from graphsparse._kernels.cuda import launches

        log, programs = [], launches.programs
        for name in PROGRAMS:
            monkeypatch.setattr(programs, name, Logged(name, getattr(programs, name), log))
        yield log


def test_a_hub_is_spread_over_tiles_and_leaves_share_one(launched):
    rows = [set(range(0, 8192, 2)), set(range(0, 24_000, 3)), {6, 7}]
    adj = adjacency("csr", rows, 24_000)
    hubs = gs.common_neighbors(adj, torch.tensor([[0], [1]]))
    leaves = gs.common_neighbors(adj, torch.tensor([[0, 2] * 16, [2, 1] * 16]))
    assert row_lists(hubs) == [list(range(0, 8192, 6))]
    assert row_lists(leaves) == [[6]] * 32
    assert [grid for name, grid, *_ in launched if name == "mark"] == [(8,), (1,)]


def test_deterministic_scores_use_no_atomic_sums(launched):
    adj, pairs = adjacency("csr", [{2}, {2}, {0, 1}]), torch.tensor([[0], [1]])
    torch.use_deterministic_algorithms(True)
    try:
        assert gs.link_scores(adj, pairs, "resource_allocation").tolist() == [0.5]
    finally:
        torch.use_deterministic_algorithms(False)
    assert "add_up" not in {name for name, *_ in launched}


def test_every_launch_compiles_for_sm_80_and_sm_90(launched, tmp_path):
    from triton.runtime.jit import mangle_type

    pairs, rows = torch.tensor([[0], [1]]), [{2, 3}, {2, 4}]
    gs.common_neighbors(adjacency("csr", rows, 5), pairs)
    for method in ("jaccard", ["adamic_adar", "resource_allocation"]):
        gs.link_scores(adjacency("csr", rows, 5), pairs, method)
    for num_columns in (5, 2**33):  # int32 and int64 columns
        gs.neighbor_overlap(adjacency("csr", rows, num_columns), pairs)
        gs.has_edges(adjacency("csr", rows, num_columns), pairs)
    variants = {
        json.dumps([name, [mangle_type(arg) for arg in args], constants])
        for name, _, args, constants in launched
    }
    assert {name for name, *_ in launched} == PROGRAMS

    done = python(COMPILE, f"[{','.join(variants)}]", TRITON_CACHE_DIR=str(tmp_path))
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == [
        f"{json.loads(variant)[0]} {arch} True b'ELF'" for variant in variants for arch in (80, 90)
    ]


def test_cpu_graphs_still_work_where_triton_compiles():
    require_triton()
    done = python(USE, GRAPHSPARSE_BACKEND="triton")
    assert done.stdout.split("\n") == ["tensor([1.])", "tensor([0, 1])", ""], done.stderr


def test_asking_for_triton_without_it_says_how_to_get_it():
    hidden = "import sys; sys.modules['triton'] = None"
    done = python(hidden + USE, GRAPHSPARSE_BACKEND="triton", TRITON_INTERPRET="1")
    assert re.search(r"ImportError: .*BACKEND=triton needs .*pip install triton", done.stderr)


@pytest.mark.parametrize("target", targets_of("portable") + targets_of("triton"))
def test_the_gpu_check_times_only_what_agrees(target, monkeypatch):
    backend, device = TARGETS[target]
    workload = Workload("small", community_graph(60, 400, 10).to(device), 8)
    monkeypatch.setattr(gpu, "ROUNDS", 1)
    with running_on(target):
        assert [len(times) for _, times in gpu.measure(workload, [backend])] == [2, 2, 2]
        monkeypatch.setattr(gs, "common_neighbors", lambda *x: gs.neighbor_overlap(*x).source_only)
        with pytest.raises(SystemExit, match=f"{backend} disagrees with the reference"):
            list(gpu.measure(workload, [backend]))
