PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/actions/bin:$(PATH)
# The tests start benchbot hundreds of times, and each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-full lint bench tools

demo: .venv/installed
	$(BIN)/python examples/demo/demo.py build/demo

test: lint
	$(BIN)/pytest --quiet --numprocesses=auto --dist=worksteal --ignore=tests/full -m 'not slow'

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-slow: .venv/installed-dev
	$(BIN)/pytest --quiet --numprocesses=auto --dist=worksteal --ignore=tests/full -m slow

test-full: tools
	$(BIN)/pytest --quiet --numprocesses=auto --dist=loadgroup -rfEs -m '(slow or full)$(if $(SHORT), and not long)'

bench: tools
	$(BIN)/python -m benchmarks $(ARGS)

tools: .venv/installed-full
	scripts/install-tools.sh

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/installed

.venv/installed-full: .venv/installed-dev
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev,full]'
	touch $@
