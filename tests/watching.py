"""Runs a program, and tells whether it or any process of its own reached for the network."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from cuefuse import weights

# Every Python process that starts imports this. Native libraries pass by the hook, and are left to strace.
SITECUSTOMIZE = """
import os, socket, sys

def note(what):
    with open(os.environ["WATCH_LOG"], "a", encoding="utf-8") as log:
        print(os.getpid(), what, file=log)

def hook(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        if arguments[0].family in (socket.AF_INET, socket.AF_INET6):
            note(f"{event} {arguments[1]}")
    elif event.startswith(("socket.getaddrinfo", "socket.gethostby", "socket.getnameinfo")):
        note(f"{event} {arguments[0]}")
    elif event == "import" and arguments[0].endswith("onnxruntime_pybind11_state"):
        if os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
            note("onnxruntime was to start with its reporting on")
            raise RuntimeError("onnxruntime may not start with its reporting on")

sys.addaudithook(hook)
note("started")
"""
# Variables that would switch reporting or the network off in the product's place, or lead out of the new home.
SWITCHES = re.compile(r"ORT_|HF_|XDG_|TRANSFORMERS_|DISABLE_TELEMETRY|DO_NOT_TRACK")


@dataclass
class Watched:
    """`native` is None where strace cannot run. `left` names the files that were made in the user's home."""

    printed: str
    processes: int
    python: list[str]
    native: list[str] | None
    left: list[str]


def usable(*command):
    return bool(shutil.which(command[0])) and not subprocess.run([*command, "true"], capture_output=True).returncode


def watch(folder, code, *arguments):
    """Run `code` in `folder` with an empty home. Where the system allows, it has no network to reach."""
    site, home, log, trace = (folder / name for name in ("site", "home", "watch.log", "strace.log"))
    site.mkdir()
    home.mkdir()
    (site / "sitecustomize.py").write_text(SITECUSTOMIZE, encoding="utf-8")
    variables = {name: value for name, value in os.environ.items() if not SWITCHES.match(name)}
    variables |= {"HOME": str(home), "CUEFUSE_WEIGHTS": str(weights.folder()), "WATCH_LOG": str(log)}
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    isolate = ["unshare", "--map-root-user", "--net"]
    isolate = isolate if usable(*isolate) else []
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-o", str(trace)]
    strace = strace if usable(*isolate, *strace) else []

    command = [*isolate, *strace, sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    notes = [line.partition(" ")[2] for line in log.read_text(encoding="utf-8").splitlines()]
    return Watched(
        done.stdout,
        processes=notes.count("started"),
        python=[note for note in notes if note != "started"],
        native=re.findall(".*AF_INET.*", trace.read_text(encoding="utf-8")) if strace else None,
        left=[Path(file).relative_to(home).as_posix() for file in home.rglob("*") if file.is_file()],
    )
