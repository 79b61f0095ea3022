"""Run as a script, this file is a rank that joins and leaves one group after another."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from torch import distributed

from graphsparse._training.ranks import join_ranks

ROUNDS = 50


def gather_and_leave(rank, folder):
    # On one core, gloo's thread is often interrupted while it still holds the gathered tensors.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    init = distributed.init_process_group
    for turn in range(ROUNDS):
        store = Path(folder, str(turn)).as_uri()
        distributed.init_process_group = partial(init, init_method=store, rank=rank, world_size=2)
        with join_ranks("cpu") as ranks:
            print(ranks.gather(rank), flush=True)


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_ranks_can_leave_straight_after_a_collective(tmp_path):
    env = {**os.environ, "WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo"}
    ranks = [
        subprocess.Popen(
            [sys.executable, __file__, rank, tmp_path], env=env, stdout=subprocess.PIPE
        )
        for rank in "01"
    ]
    try:
        leader, other = (rank.communicate(timeout=120)[0].splitlines() for rank in ranks)
    finally:
        for rank in ranks:
            rank.kill()
    assert [rank.returncode for rank in ranks] == [0, 0]
    assert (leader.count(b"[0, 1]"), other.count(b"[]")) == (ROUNDS, ROUNDS)


if __name__ == "__main__":
    gather_and_leave(int(sys.argv[1]), sys.argv[2])
