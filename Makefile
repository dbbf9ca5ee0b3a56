PYTHON ?= python3
CORPORA ?= ../shared/corpora
BIN := .venv/bin

.PHONY: demo test lint bench build

demo: .venv/.core
	$(BIN)/bayesift demo

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(CORPORA) $(ONLY)

# A stale compiled module would hide its edited source, so every target passes through here.
build: .venv/.tools
	@$(BIN)/python setup.py -q build_ext --build-lib src

$(BIN)/python:
	@echo "Making an environment in .venv and compiling. This takes about a minute, once."
	@$(PYTHON) -m venv .venv

# With the build's tools in .venv, pip finds the modules compiled and does not build them again.
.venv/.tools: pyproject.toml | $(BIN)/python
	@echo "Installing the tools of the build."
	@$(BIN)/python -c "import tomllib; project = tomllib.load(open('$<', 'rb')); \
		print(*project['build-system']['requires'], sep='\n')" > .venv/tools.txt
	@$(BIN)/pip install -q -r .venv/tools.txt
	@touch $@

.venv/.core: pyproject.toml | build
	@echo "Installing bayesift and its libraries."
	@$(BIN)/pip install -q --no-build-isolation -e .
	@touch $@

# pip would write the bytecode on one core. Like pip, this passes over files that do not compile.
.venv/.dev: pyproject.toml | build
	@echo "Installing every extra and the tools of the tests. This takes a minute or two, once."
	@$(BIN)/pip install -q --no-build-isolation --no-compile -e '.[dev]'
	@$(BIN)/python -m compileall -qq -j 0 .venv/lib || true
	@touch $@ .venv/.core
