PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --prefer-binary --constraint constraints.txt

.PHONY: install demo test quick test-install test-mediapipe lint bench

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

test: lint
	$(BIN)/pytest --numprocesses 2

quick: install
	$(BIN)/pytest -m "not slow"

# The wheel and the last commit, each with all its dependencies in a new environment outside the checkout.
test-install:
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(PYTHON) -m pip wheel --quiet --no-deps --wheel-dir "$$scratch" .; \
	for source in "$$scratch"/*.whl "git+file://$(CURDIR)"; do \
		$(PYTHON) -m venv --clear "$$scratch/new"; \
		"$$scratch/new/bin/python" $(INSTALL) "$$source"; \
		(cd "$$scratch/new"; export CUEFUSE_CACHE=cache; bin/cuefuse demo; bin/cuefuse plugins check blob); \
	done

# The optional back end brings a second OpenCV and reports usage, so it gets an environment of its own and no network.
test-mediapipe:
	$(PYTHON) -m venv build/mediapipe
	build/mediapipe/bin/python $(INSTALL) --editable ".[mediapipe]" pytest hypothesis
	build/mediapipe/bin/cuefuse models fetch pose subject
	CUEFUSE_TEST_MEDIAPIPE=1 unshare --map-root-user --net build/mediapipe/bin/pytest tests/pose/test_mediapipe.py

# One benchmark: make bench ONLY=emd
bench: install
	set -e; for script in tests/benchmarks/bench_$(or $(ONLY),*).py; do $(BIN)/python $$script; done
