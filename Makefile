PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/actions/bin:$(PATH)
# The tests start benchbot hundreds of times, and each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint test-full bench

demo: .venv/installed
	$(BIN)/python examples/demo/demo.py build/demo

test: lint
	$(BIN)/pytest --quiet --numprocesses=auto --dist=worksteal --ignore=tests/full -m 'not slow'

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-full: .venv/installed-full
	$(BIN)/pytest --quiet --numprocesses=auto --dist=loadfile tests/full
	$(BIN)/pytest --quiet --numprocesses=auto --dist=worksteal --ignore=tests/full -m slow

bench: .venv/installed-full
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/installed

.venv/installed-full: .venv/installed-dev scripts/install-tools.sh
	scripts/install-tools.sh
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev,full]'
	touch $@
