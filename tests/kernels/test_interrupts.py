"""Ctrl-C stops a long call between two chunks, and is never dropped."""

import signal
import sys

import pytest
import torch

import graphsparse as gs
from graphsparse._kernels.cpu.runtime.chunks import Chunks
from graphsparse._kernels.cpu.runtime.threads import run_together
from tests.graphs import random_pairs


@pytest.fixture(autouse=True)
def _as_in_a_terminal():
    """A shell's background job starts with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(params=[1, 2])
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield request.param
    torch.set_num_threads(before)


def test_lists_on_a_large_star_stop_after_a_small_share_of_their_chunks(threads, monkeypatch):
    leaves = torch.arange(1, 60_000)
    star = gs.from_edge_index(torch.stack([leaves * 0, leaves]), 60_000, undirected=True)
    gs.top_k_links(star, 10, sources=leaves[:1])
    run, begun, planned = Chunks.run, [], []

    def interrupted(chunks, kernel, *args):
        def watched(thread, start, stop):
            begun.append(start)
            if len(begun) == 2:
                signal.raise_signal(signal.SIGINT)
            kernel(thread, start, stop, *args)

        if len(chunks._bounds) < 50:  # no long job
            return run(chunks, kernel, *args)
        planned.append(len(chunks._bounds))
        return run(chunks, watched)

    monkeypatch.setattr(Chunks, "run", interrupted)
    with pytest.raises(KeyboardInterrupt):
        gs.top_k_links(star, 10)
    assert 2 <= len(begun) < planned[0] / 4


def test_an_interrupt_passes_through_the_threads(threads):
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        run_together(lambda thread: signal.raise_signal(signal.SIGINT), threads)
        pytest.fail("it was dropped")


def test_no_python_code_runs_when_results_and_graphs_are_freed():
    """Python drops an exception that arrives in a finalizer, even Ctrl-C."""
    pairs, calls = random_pairs(40_000, 500), []
    weight = torch.ones(40_000, requires_grad=True)
    adj = gs.from_edge_index(pairs, 500, edge_weight=weight)
    kept = [adj, gs.remove_edges(adj, pairs[:, :9]), gs.common_neighbors(adj, pairs)]
    del adj
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code))
    kept.clear()
    sys.setprofile(None)
    assert calls == []


def test_the_longest_lists_cost_what_is_found():
    """Room for `k` targets of every source would be 640 GB."""
    adj = gs.from_edge_index(torch.tensor([[0, 1, 2], [1, 2, 3]]), 200_000, undirected=True)
    assert gs.top_k_links(adj, 10**9).pairs.tolist() == [[0, 1, 2, 3], [2, 3, 0, 1]]
