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
	@echo "Making a Python environment in .venv."
	@$(PYTHON) -m venv .venv

# The sources that are to be compiled, and those that were.
COMPILED := $(shell grep -rl '^. cython:' src --include='*.py') \
	$(wildcard $(shell find src -name '*.so' | sed 's/\..*/.py/'))

.venv/.core: pyproject.toml setup.py $(COMPILED) | $(BIN)/python
	@echo "Installing bayesift and compiling its inner loops. The first time takes about a minute."
	$(BIN)/pip install -e .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	@echo "Installing bayesift with every extra and the test tools. This takes a minute or two."
	$(BIN)/pip install -e '.[dev]'
	@touch $@ .venv/.core
