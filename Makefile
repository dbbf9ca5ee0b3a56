PYTHON ?= python3
CORPORA ?= ../shared/corpora
BIN := .venv/bin

.PHONY: demo test lint bench build

demo: .venv/.core
	@$(MAKE) --no-print-directory -s compile
	$(BIN)/bayesift demo

test: build
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: build
	$(BIN)/python -m benchmarks $(CORPORA) $(ONLY)

build: .venv/.dev
	@$(MAKE) --no-print-directory -s compile

# A stale compiled module would hide its edited source.
.PHONY: compile
compile:
	$(BIN)/python setup.py -q build_ext --inplace

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e . 'setuptools>=77'
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	touch $@ .venv/.core
