PYTHON ?= python3
# The public data sets, for benchmarks and training; docs/benchmarks.md gives the layout.
DATA ?= data

BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lint schemas quality bench chaos

demo: .venv/.run
	@scripts/need redis
	@$(BIN)/python examples/demo.py

test: .venv/.dev
	@scripts/need redis chromium prometheus node
	$(BIN)/turnstream model prepare
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

schemas: .venv/.run
	$(BIN)/python -m scripts.schemas schemas

quality: .venv/.dev
	@scripts/need redis
	$(BIN)/python -m tests.benchmarks.real_sessions --data $(DATA)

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
	$(BIN)/python -m pip install --quiet --upgrade --target .tools/semantic-router semantic-router==1.1.1
	@touch $@

.PHONY: test-dsh test-coding-hosts

# Each real host is installed under tests/external, at the versions in its package.json.
test-dsh: .venv/.dev
	@scripts/need redis chromium nodejs=22:node,npm
	cd tests/external/dsh && npm install --legacy-peer-deps --ignore-scripts --no-package-lock
	PATH="$(CURDIR)/tests/external/dsh/node_modules/.bin:$$PATH" $(BIN)/pytest -q -s tests/external/test_dsh.py

test-coding-hosts: .venv/.dev
	@scripts/need redis nodejs=22:node,npm
	cd tests/external/coding_hosts && npm install --no-package-lock
	PATH="$(CURDIR)/tests/external/coding_hosts/node_modules/.bin:$$PATH" $(BIN)/pytest -q -s tests/external/test_coding_hosts.py

.PHONY: test-cluster test-deploy test-export test-train test-llm test-phoenix

test-cluster: .venv/.dev
	@scripts/need redis valkey-server:valkey-server
	$(BIN)/turnstream model prepare
	$(BIN)/pytest -q tests/external/test_cluster.py

test-deploy: .venv/.dev
	@scripts/need redis docker-compose:docker-compose kubernetes-client:kubectl
	$(BIN)/turnstream model prepare
	$(BIN)/pytest -q tests/external/test_deploy.py

test-export test-train: test-%: .venv-train/.ready
	.venv-train/bin/pytest -q tests/external/test_$*.py

# Apart from .venv, since transformers needs an older tokenizers than constraints.txt pins.
.venv-train/.ready: pyproject.toml
	$(PYTHON) -m venv .venv-train
	.venv-train/bin/python -m pip install --quiet -e '.[train,dev]' torch==2.13.0
	@touch $@

test-llm: .venv/.dev .tools/llm/.ready
	@scripts/need redis
	$(BIN)/pytest -q tests/external/test_real_llm.py

.tools/llm/.ready:
	$(PYTHON) -m venv .tools/llm
	.tools/llm/bin/python -m pip install --quiet 'transformers[serving]' requests torch==2.13.0
	@touch $@

test-phoenix: .venv/.dev .tools/phoenix/.ready
	@scripts/need redis
	$(BIN)/pytest -q tests/external/test_phoenix.py

# Phoenix fails to import with the OpenTelemetry SDK 1.46.
.tools/phoenix/.ready:
	$(PYTHON) -m venv .tools/phoenix
	.tools/phoenix/bin/python -m pip install --quiet arize-phoenix==20.26.1 \
		opentelemetry-sdk==1.45.0 opentelemetry-exporter-otlp==1.45.0
	@touch $@
