PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-mediapipe lint bench

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/cuefuse demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest --numprocesses 2

# The optional back end brings a second OpenCV and reports usage, so it gets an environment of its own and no network.
test-mediapipe:
	$(PYTHON) -m venv build/mediapipe
	build/mediapipe/bin/python -m pip install --quiet --constraint constraints.txt --editable ".[mediapipe]" pytest hypothesis
	build/mediapipe/bin/cuefuse models fetch
	CUEFUSE_TEST_MEDIAPIPE=1 unshare --map-root-user --net build/mediapipe/bin/pytest tests/pose/test_mediapipe.py

# One benchmark: make bench ONLY=emd
bench: install
	set -e; for script in tests/benchmarks/bench_$(or $(ONLY),*).py; do $(BIN)/python $$script; done
