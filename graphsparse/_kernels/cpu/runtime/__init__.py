"""How kernels are compiled, given memory and shared among threads. No algorithm lives here."""
