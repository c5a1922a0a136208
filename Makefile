PYTHON ?= python3
# The public data sets, for benchmarks and training; docs/benchmarks.md gives the layout.
DATA ?= data

BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lint schemas bench chaos

demo: .venv/.run
	@scripts/need redis
	@$(BIN)/python examples/demo.py

test: .venv/.dev
	@scripts/need redis chromium prometheus node
	$(BIN)/turnstream model prepare
	$(BIN)/pytest -q

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

schemas: .venv/.run
	$(BIN)/python -m turnstream.gateway.schemas schemas

bench: .venv/.bench
	@scripts/need redis
	$(BIN)/python -m tests.benchmarks.speed --data $(DATA) $(ROWS)

chaos: .venv/.dev
	@scripts/need redis
	$(BIN)/python -m tests.chaos.driver

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "error: turnstream needs Python 3.11 or later; name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e '.[dev]'
	@touch $@ .venv/.run

.venv/.bench: .venv/.dev
	$(PIP) matplotlib
	@touch $@
