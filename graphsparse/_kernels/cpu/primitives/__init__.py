"""Small compiled steps that several kernels combine."""
