PYTHON ?= $(shell python3.11 -V >/dev/null 2>&1 && echo python3.11 || echo python3)
BIN := .venv/bin

.PHONY: run test lint bench study1

run: .venv/installed
	$(BIN)/binfeat run jobs/quickstart.toml

test: .venv/installed
	$(BIN)/pytest -q

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m tests.benchmarks

study1: .venv/installed
	$(BIN)/binfeat run jobs/study1.toml
	$(BIN)/binfeat summary results/study1 --top 0 --format csv > results/study1-summary.csv

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[test,lint]"
	touch $@
