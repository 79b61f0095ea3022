"""What runs where a back end lacks an operation, or a private interface has gone."""

import threading
from pathlib import Path

import pytest
import torch

import graphsparse as gs
from graphsparse import _kernels
from graphsparse._graph.edits import edit_count
from graphsparse._graph.view import view
from graphsparse._kernels import Backend, forks, numba_support
from graphsparse._kernels.cpu import Numba
from graphsparse._kernels.cpu.runtime import jit, threads
from graphsparse._kernels.portable import Portable
from tests.operation_calls import CALLS, plain, symmetric
from tests.processes import run


def test_a_back_end_without_any_operation_still_gives_every_result(monkeypatch):
    expected = {name: plain(name, symmetric().to_sparse()) for name in CALLS}
    monkeypatch.setitem(_kernels._BACKENDS, "numba", lambda: Backend(Numba))
    adj = symmetric().to_sparse()
    assert type(view(adj).backend) is Backend
    assert [name for name in CALLS if plain(name, adj) != expected[name]] == []


@pytest.mark.parametrize("lost", [None, "openmp", "threads after a fork"])
def test_tasks_run_on_torchs_threads_or_else_on_a_pool(lost, monkeypatch):
    if lost == "openmp":
        monkeypatch.setattr(threads, "_openmp", None)
    elif lost:
        monkeypatch.setattr(forks, "is_forked", True)
    meeting, names, before = threading.Barrier(2, timeout=60), set(), torch.get_num_threads()

    def task(thread):
        meeting.wait()
        names.add(threading.current_thread().name.replace("_", "-").partition("-")[0])
        if thread == 1:
            raise KeyError("from a thread")

    torch.set_num_threads(2)
    try:
        with pytest.raises(KeyError, match="from a thread"):
            threads.run_together(task, 2)
    finally:
        torch.set_num_threads(before)
    # Python calls a thread that it did not start a dummy.
    assert names == {"MainThread", "graphsparse" if lost else "Dummy"}


def test_a_numba_whose_internals_have_moved_gives_way_with_a_warning(monkeypatch):
    assert type(_kernels._numba.__wrapped__()) is Numba
    monkeypatch.delattr("numba.core.cgutils.pack_array")
    monkeypatch.setattr(numba_support, "internals", numba_support.internals.__wrapped__)
    with pytest.warns(UserWarning, match="pack_array.* portable back end"):
        assert type(_kernels._numba.__wrapped__()) is Portable
    with pytest.raises(RuntimeError, match=r"no portable version.* upgrade graphsparse"):
        numba_support.require_compiler()


def test_without_numbas_compiler_operations_are_portable_or_say_what_they_lack():
    code = """
import torch
from graphsparse._kernels import backend_for
from tests.operation_calls import CALLS, plain, symmetric
print(type(backend_for(torch.device("cpu"))).__name__)
for name in CALLS:
    try:
        plain(name, symmetric().to_sparse())
    except RuntimeError as error:
        assert "NUMBA_DISABLE_JIT" in str(error), error
        print(name)
"""
    assert run(code, NUMBA_DISABLE_JIT="1") == ["Portable", "random_walks", "enclosing_subgraphs"]


def test_without_torchs_count_of_edits_nothing_is_taken_from_a_cache(monkeypatch):
    adj, pair = torch.eye(2).to_sparse_csr(), torch.tensor([[0], [1]])
    assert edit_count(pair) == edit_count(pair)
    assert view(adj).pattern is view(adj).pattern
    monkeypatch.setattr(torch.Tensor, "_version", property(), raising=False)
    assert view(adj).pattern is not view(adj).pattern
    adj.col_indices().numpy()[0] = 1
    assert gs.has_edges(adj, pair).tolist() == [True]


def test_an_edit_in_any_sub_folder_renames_the_compiled_kernels():
    def revision(edited):
        scope = {"__file__": jit.__file__, "__package__": jit.__package__}
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Path, "read_bytes", lambda p: read(p) + b"#" * (p.parent.name == edited))
            exec(source, scope)
        return scope["_REVISION"]

    path, read = Path(jit.__file__), Path.read_bytes
    source, folders = path.read_text(), {p.parent.name for p in path.parents[1].rglob("*.py")}
    assert {"cpu", "primitives", "vector"} <= folders
    folders.add("interface")  # kernels freeze its constants, such as the lengths of their arrays
    assert len({jit._REVISION, *map(revision, folders)}) == len(folders) + 1
    assert jit.kernel(lambda: None).py_func.__qualname__.endswith(f"{revision(None):08x}")
