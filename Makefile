PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --prefer-binary --constraint constraints.txt

.PHONY: install demo docs test quick test-install test-resolve test-mediapipe lint lint-workflows bench

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/cuefuse demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/ruff check --preview --select unspecified-encoding engine plugins examples
	$(BIN)/mypy
	$(BIN)/lint-imports

# Both tools are on conda-forge: micromamba create --name lint --channel conda-forge actionlint shellcheck
lint-workflows:
	actionlint
	shellcheck .ci/*

docs: install
	$(BIN)/sphinx-build -W --keep-going -q -E docs build/site

# By work stealing, each worker goes through one half in order, so few module fixtures are built on both.
test: lint docs
	$(BIN)/pytest --numprocesses 2 --dist worksteal

quick: install
	$(BIN)/pytest -m "not slow"

build/uv/bin/uv:
	$(PYTHON) -m venv build/uv
	build/uv/bin/python $(INSTALL) uv

test-install: build/uv/bin/uv
	PATH="$(CURDIR)/build/uv/bin:$$PATH" PYTHON="$$($(PYTHON) -c 'import sys; print(sys.executable)')" .ci/test-install

test-resolve: build/uv/bin/uv
	PATH="$(CURDIR)/build/uv/bin:$$PATH" .ci/resolve

# The optional back end brings a second OpenCV and reports usage, so it gets an environment of its own and no network.
test-mediapipe:
	$(PYTHON) -m venv build/mediapipe
	build/mediapipe/bin/python $(INSTALL) --editable ".[mediapipe]" pytest hypothesis
	build/mediapipe/bin/cuefuse models fetch pose
	CUEFUSE_TEST_MEDIAPIPE=1 unshare --map-root-user --net build/mediapipe/bin/pytest tests/pose/test_mediapipe.py

# One benchmark: make bench ONLY=emd
bench: install
	set -e; for script in tests/benchmarks/bench_$(or $(ONLY),*).py; do $(BIN)/python $$script; done
