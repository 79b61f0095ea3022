# The development environment with the real torch_sparse and torch_scatter, prebuilt.
# `make setup` creates it in .venv and then installs graphsparse into it with pip.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pytorch-cpu=2.7
  - pytorch_sparse
  - pytorch_scatter
  - pytorch_geometric
  - pyg-lib
  - numba
  - scipy
  # PyPI's builds of these load the system's C++ library, which is too old for conda's torch.
  - lightgbm
  - matplotlib-base
  - pandas
  - pyarrow
  - scikit-learn
