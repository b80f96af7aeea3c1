# `make demo` and `make test` need only Python 3.11 or later. They install the rest into .venv.

IS_RECENT := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for each in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$each -c '$(IS_RECENT)' 2>/dev/null && echo $$each && break; done)
BIN := .venv/bin
ENGINE ?= duckdb
PYTEST_FLAGS ?= -n 2 --dist loadfile

.PHONY: demo test test-spark lint

demo: .venv/has-joinwise
	$(BIN)/joinwise demo --engine $(ENGINE)

test: .venv/has-tools
	@# PostgreSQL is fetched once here, or the workers would all fetch it into one folder.
	$(BIN)/python -c 'from joinwise.engines.scratch import binaries; binaries()'
	$(BIN)/pytest $(PYTEST_FLAGS)

test-spark: .venv/has-spark
	$(BIN)/pytest -m 'slow or not slow' tests/spark

lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/has-joinwise: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/has-tools: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/has-joinwise

.venv/has-spark: .venv/has-tools
	$(BIN)/pip install --quiet --editable '.[spark]'
	@touch $@

$(BIN)/pip:
	$(if $(PYTHON),,$(error joinwise needs Python 3.11 or later; name yours with PYTHON=/path/to/python))
	$(PYTHON) -m venv .venv
