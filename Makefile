PYTHON ?= python3
BIN := .venv/bin
# The CUDA libraries are gigabytes, so they come only where there is a driver to use them.
CUDA := $(shell nvidia-smi -L >/dev/null 2>&1 && echo yes)

DATA ?= tests/speech
DEVICE ?= cpu

.PHONY: serve install test bench

serve: install
	$(BIN)/phonecast serve

install: .venv/installed$(if $(CUDA),-cuda)

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

bench: .venv/installed-bench $(if $(CUDA),.venv/installed-cuda)
	$(BIN)/pip install --no-deps pyctcdecode==0.5.0
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks '$(DATA)' --device $(DEVICE) $(OPTIONS)

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "phonecast needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e '.[$*]'
	touch $@ .venv/installed
