"""What the benchmarks share: where the data is, and how time and memory are taken."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("CUEFUSE_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()
CUEFUSE = [sys.executable, "-m", "cuefuse"]


def fastest(work, repeats=3):
    """The least CPU seconds that `work()` takes in this process."""
    seconds = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        seconds.append(time.process_time() - began)
    return min(seconds)


def run(command, **environment):
    """Wall seconds of a command, and the peak of its processes' summed resident memory in GB."""
    began, peak = time.perf_counter(), 0
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    process = psutil.Popen([str(word) for word in command], env=environment, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
        time.sleep(min(0.1, (time.perf_counter() - began) / 50))
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - began, peak / 1e9


def show(what, measured, target=""):
    print(f"{what:<72} {measured}" + (f"   (target: {target})" if target else ""), flush=True)
