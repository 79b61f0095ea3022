import numpy as np
import torch

from graphsparse._kernels.cpu.runtime import memory


def held_bytes():
    return sum(len(block) for block, _ in memory._blocks.values())


def test_a_block_is_reused_only_once_every_view_of_it_is_gone():
    memory.release()
    array = memory.allocate((1000, 100), np.int64)
    address, view = array.ctypes.data, torch.from_numpy(array[5:].ravel())[3:]
    del array
    other = memory.allocate(100_000, np.int64)
    assert other.ctypes.data != address
    del view
    assert memory.allocate(199_000, np.float32).ctypes.data == address


def test_idle_blocks_are_bounded():
    for size in (1 << 18, 40 << 20):
        arrays = [memory.allocate(size, np.uint8) for _ in range(50)]
        del arrays
        assert 0 < len(memory._blocks) <= 64
        assert held_bytes() <= 512 << 20
    memory.allocate(1 << 20, np.uint8)
    assert held_bytes() <= 256 << 20
