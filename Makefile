# `make demo` and `make test` set up all that they need, in .venv.
ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif

.PHONY: demo test test-slow lint dev docs messages

demo: .venv/installed
	"$(BIN)/stock-assets" demo $(ARGS)

PYTEST := "$(BIN)/python" -m pytest -n auto --maxprocesses 4 --dist worksteal

test: .venv/installed-dev
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: .venv/installed-dev
	$(PYTEST) -m slow $(ARGS)

lint: .venv/installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

dev: export DAGSTER_HOME := $(CURDIR)/dagster_home
dev: .venv/installed
	"$(BIN)/dagster" dev -w workspace.yaml

docs: .venv/installed-dev
	"$(BIN)/python" -m stock_assets.reports.dictionary docs/reference/data-dictionary.md
	"$(BIN)/python" -m stock_assets.cli.reference docs/reference/commands.md
	"$(BIN)/python" -m stock_assets_tests.support.manual

messages: .venv/installed-dev
	"$(BIN)/python" -m stock_assets.cli.catalogue

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or sys.exit('Python 3.11 or later is needed. Name one: make PYTHON=python3.12')"
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install -c constraints.txt -e .
	$(PYTHON) -c "open('$@', 'w')"

.venv/installed-dev: .venv/installed
	"$(BIN)/python" -m pip install -q -c constraints.txt -e ".[dev]"
	$(PYTHON) -c "open('$@', 'w')"
