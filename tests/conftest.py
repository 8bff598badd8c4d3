import os
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CUEFUSE_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="module", autouse=True)
def _one_thread():
    """As in the engine. On a busy machine, the threads of torch and BLAS mostly wait for each other."""
    torch = sys.modules.get("torch")
    before = torch and torch.get_num_threads()
    if torch:
        torch.set_num_threads(1)
    with threadpool_limits(1, "blas"):
        yield
    if torch:
        torch.set_num_threads(before)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command line in this process, giving `status`, `out` and `err`. A traceback fails the test."""
    from cuefuse._cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cuefuse", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=ending.value.code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def data():
    """The folder of public reference recordings."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("CUEFUSE_TEST_DATA", default)).resolve()
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"No reference data at {folder}; set CUEFUSE_TEST_DATA.")
    return folder
