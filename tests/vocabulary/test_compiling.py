import errno

import numba
from numba.core.caching import IndexDataCacheFile

from cuefuse.compiling import compiled


def test_a_loop_with_nowhere_to_keep_its_code_still_runs():
    """Numba finds no folder for a function without a source file, as it finds none on a read-only disk."""
    names = {}
    exec("def double(x): return 2 * x", names)
    assert compiled(names["double"])(21) == 42


def triple(x):
    return 3 * x


def test_a_full_disk_costs_only_the_keeping_of_the_code(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    with monkeypatch.context() as disk:
        disk.setattr(IndexDataCacheFile, "_save_data", full)
        assert compiled(triple)(2) == 6
    for hits in (0, 1):
        loop = compiled(triple)
        assert loop(2) == 6
        assert loop.stats.cache_hits.total() == hits
