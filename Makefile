# `make setup` prefers conda-forge, which has torch_sparse and torch_scatter prebuilt.
# `make setup CONDA=` takes the plain pip route; TORCH pins the torch it installs there.
VENV ?= .venv
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda || true)
TORCH ?= torch==2.13.0
PYTHON := $(VENV)/bin/python

.PHONY: setup demo test test-all lint docs bench accuracy

setup: $(VENV)/.installed

$(PYTHON):
ifeq ($(CONDA),)
	python3 -m venv $(VENV)
	@echo "No micromamba, mamba or conda on PATH, so no torch_sparse; README.md says how to add it."
else
	$(CONDA) env create --quiet --yes --prefix $(abspath $(VENV)) --file environment.yml
endif

$(VENV)/.installed: pyproject.toml | $(PYTHON)
	$(PYTHON) -c "import torch" 2>/dev/null || $(PYTHON) -m pip install --quiet "$(TORCH)"
	$(PYTHON) -m pip install --quiet --editable ".[dev]"
	touch $@

demo: setup
	$(VENV)/bin/graphsparse demo
	$(VENV)/bin/graphsparse demo --relations

test: setup
	OMP_NUM_THREADS=1 $(PYTHON) -m pytest -q -m "not slow" -n auto --maxprocesses 4 --dist loadfile

test-all: setup
	$(PYTHON) -m pytest -q

lint: setup
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	$(VENV)/bin/lint-imports --no-cache

docs: setup
	NO_MKDOCS_2_WARNING=1 $(PYTHON) -m mkdocs build --strict

bench: setup
	$(PYTHON) -m pip install --quiet --editable ".[bench]"
	$(PYTHON) -m benchmarks $(ARGS)

accuracy: setup
	$(PYTHON) -m benchmarks.accuracy $(ARGS)
