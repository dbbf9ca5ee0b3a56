PYTHON ?= python3
CORPORA ?= ../shared/corpora
BIN := .venv/bin

.PHONY: demo test lint bench build

demo: .venv/.core
	$(BIN)/bayesift demo

test: build
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: build
	$(BIN)/python -m benchmarks $(CORPORA) $(ONLY)

# A stale compiled module would hide its edited source.
build: .venv/.dev
	$(BIN)/python setup.py -q build_ext --build-lib src

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml $(shell grep -rl '^. cython:' src --include='*.py') | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	touch $@ .venv/.core
