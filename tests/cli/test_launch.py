"""Run as a script, this file is a rank that joins and leaves one group after another."""

import os
import socket
import subprocess
import sys
import time
from datetime import timedelta

import pytest
from torch import distributed

from graphsparse.distributed._launch import claim_gpu, join_ranks

ROUNDS = 50


def gather_and_leave(rank):
    # On one core, gloo's thread is often interrupted while it still holds the gathered tensors.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for turn in range(ROUNDS):
        if turn == 1 + rank:  # the other rank finds only what this one left last time
            time.sleep(0.5)
        with join_ranks("cpu") as ranks:
            print(ranks.gather(rank), flush=True)
    with join_ranks("cpu") as ranks:
        distributed.distributed_c10d._set_pg_timeout(timedelta(seconds=0.1))
        with ranks.one_first():
            time.sleep(0.5)  # a download that outlasts the time-out


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
@pytest.mark.slow
def test_ranks_rejoin_through_one_store_and_wait_for_a_download():
    """The store outlives the groups, as torchrun's does with --max-restarts."""
    listener = socket.create_server(("127.0.0.1", 0))
    host, port = listener.getsockname()
    store = distributed.TCPStore(
        host, port, is_master=True, master_listen_fd=listener.detach(), use_libuv=False
    )
    env = {
        **os.environ,
        "WORLD_SIZE": "2",
        "GLOO_SOCKET_IFNAME": "lo",
        "MASTER_ADDR": host,
        "MASTER_PORT": str(store.port),
        "TORCHELASTIC_USE_AGENT_STORE": "True",
    }
    ranks = [
        subprocess.Popen(
            [sys.executable, __file__],
            env={**env, "RANK": rank, "LOCAL_RANK": rank},
            stdout=subprocess.PIPE,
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


def test_two_ranks_cannot_have_one_gpu():
    store = distributed.HashStore()
    store.set("gpu/0", "first")
    claim_gpu(store, 1, 2, "second")
    with pytest.raises(ValueError, match="ranks 0 and 1 would share one GPU"):
        claim_gpu(store, 1, 2, "first")


if __name__ == "__main__":
    gather_and_leave(int(os.environ["RANK"]))
