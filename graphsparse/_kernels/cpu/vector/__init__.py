"""Machine instructions that Numba does not expose, written in LLVM."""
