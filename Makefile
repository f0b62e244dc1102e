PYTHON ?= $(shell python3.11 -V >/dev/null 2>&1 && echo python3.11 || echo python3)
BIN := $(CURDIR)/.venv/bin
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4

.PHONY: run test slow lint check-wheel drills simulation bench study1 study2

run: .venv/installed
	$(BIN)/binfeat run jobs/quickstart.toml

# The first line shares out the compiling, all of which each process would otherwise do.
test: .venv/installed
	$(PYTEST) tests/engine/test_forks.py -k warm_up
	$(PYTEST) --dist loadfile

slow: .venv/installed
	$(PYTEST) --slow

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Outside the checkout, with the wheel's files ahead of it on the path.
check-wheel: .venv/installed
	place=$$(mktemp -d) && trap 'rm -rf "$$place"' EXIT && \
	$(BIN)/python -m build --wheel --outdir "$$place" . >/dev/null && cd "$$place" && \
	$(BIN)/python -m pip install --quiet --no-deps --target site *.whl && export PYTHONPATH="$$place/site" && \
	$(BIN)/python -c 'import binfeat_dask, os; assert binfeat_dask.__file__.startswith(os.getcwd())' && \
	site/bin/binfeat run spect --extractors none,pca --oversamplers none --classifiers logistic --folds 3

drills: .venv/installed
	$(BIN)/pytest -q tests/drills

simulation: .venv/installed
	$(BIN)/python -m tests.simulation
	$(BIN)/python -m tests.data.simulation
	$(BIN)/python -m tests.panel_simulation
	$(BIN)/python -m tests.site_simulation

bench: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[bench]"
	$(BIN)/python -m tests.benchmarks $(ONLY)

study1: results/study1-summary.csv
study2: $(patsubst %,results/study2_%-summary.csv,synthetic infarction support2)

results/%-summary.csv: .venv/installed FORCE
	$(BIN)/binfeat run jobs/$*.toml
	$(BIN)/binfeat summary results/$* --format csv > $@

FORCE:

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[test,lint]"
	touch $@
