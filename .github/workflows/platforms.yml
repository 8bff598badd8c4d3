# The quick tests and the demo on Linux, Windows and macOS.
# This workflow has not yet been run. `make lint-workflows` checks it with actionlint.
name: Platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  quick:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install PyTorch without its CUDA libraries
        if: runner.os == 'Linux'
        run: python -m pip install --constraint constraints.txt --index-url https://download.pytorch.org/whl/cpu torch
      - name: Install
        run: python -m pip install --prefer-binary --constraint constraints.txt --editable ".[dev]"
      - name: Demo
        run: cuefuse demo
      # The runners lack the reference recordings and LaTeX. Without `CI`, the tests that need them are skipped.
      - name: Quick tests
        if: ${{ !cancelled() }}
        shell: bash
        run: env -u CI python -m pytest -m "not slow"
