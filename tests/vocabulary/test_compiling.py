import numba
import pytest

from cuefuse.compiling import compiled


def test_a_loop_with_nowhere_to_keep_its_code_still_runs():
    """Numba finds no folder for a function without a source file, as it finds none on a read-only disk."""
    names = {}
    exec("def double(x): return 2 * x", names)
    assert compiled(names["double"])(21) == 42


def triple(x):
    return 3 * x


def test_the_code_is_kept_for_the_next_run(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    for hits in (0, 1):
        loop = compiled(triple)
        assert loop(2) == 6
        assert loop.stats.cache_hits.total() == hits


def test_a_full_disk_costs_only_the_keeping_of_the_code(tmp_path, monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, before[1]))
    try:
        result = compiled(triple)(2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert result == 6
    assert not any(path.is_file() for path in tmp_path.rglob("*"))
