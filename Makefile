PYTHON ?= $(shell python3.11 -V >/dev/null 2>&1 && echo python3.11 || echo python3)
BIN := $(CURDIR)/.venv/bin
NEWEST_PYTHON ?= 3.14
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4

.PHONY: run test slow lint check-wheel versions lowest newest platforms drills simulation bench study1 study2

run: .venv/installed
	$(BIN)/binfeat run jobs/quickstart.toml

# The first line shares out the compiling, all of which each process would otherwise do.
test: .venv/installed
	$(PYTEST) tests/engine/test_forks.py -k warm_up
	$(PYTEST) --dist loadfile

slow: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[umap]"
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

versions: platforms lowest newest

# Each dependency must have a wheel there, or need no compiler.
platforms: $(BIN)/uv
	for platform in aarch64-apple-darwin x86_64-pc-windows-msvc; do for python in 3.11 $(NEWEST_PYTHON); do \
	$(BIN)/uv pip compile --quiet pyproject.toml --extra molecules --extra queue --only-binary :all: --no-binary liac-arff \
	--no-python-downloads --python-platform $$platform --python-version $$python >/dev/null || exit; done; done

# The product's own dependencies at their lower bounds. What those depend on is new, and deprecates their calls.
lowest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python 3.11 .venv/$@
	$(BIN)/uv pip compile --quiet pyproject.toml --extra molecules --extra queue --python .venv/$@ \
	--resolution lowest-direct --no-annotate > .venv/$@/bounds.txt
	$(BIN)/uv pip install --quiet --python .venv/$@ --constraints .venv/$@/bounds.txt --editable ".[test]"
	PYTEST_ADDOPTS="-W ignore::DeprecationWarning $$PYTEST_ADDOPTS" $(MAKE) test BIN=$(CURDIR)/.venv/$@/bin

newest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(NEWEST_PYTHON) .venv/$@
	$(BIN)/uv pip install --quiet --python .venv/$@ --editable ".[test]"
	$(MAKE) test BIN=$(CURDIR)/.venv/$@/bin

$(BIN)/uv: .venv/installed
	$(BIN)/python -m pip install --quiet uv
	touch $@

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
