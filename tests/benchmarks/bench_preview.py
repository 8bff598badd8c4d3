"""The contact sheet of a study with a `face` lane, with an empty cache and a full one, in one process."""

import os
import tempfile
from pathlib import Path

import pandas as pd
import psutil

from measuring import CUEFUSE, DATA, run, show

# Each corpus, and every how-manieth of its videos is taken.
CORPORA = {"emotion-av": 6, "real-life-trial": 8}


def cpu_seconds(command, cache):
    before = psutil.Process().cpu_times()
    run(command, CUEFUSE_CACHE=cache)
    after = psutil.Process().cpu_times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def sheet(corpus, every, folder):
    rows = pd.read_csv(DATA / corpus / "manifest.csv").dropna(subset="video")[::every]
    rows = rows[["id"]].assign(video=os.fspath(DATA / corpus) + os.sep + rows["video"])
    rows.to_csv(folder / "manifest.csv", index=False)
    (folder / "study.toml").write_text('manifest = "manifest.csv"\n[modalities.face]\ninput = "video"\n')
    command = [*CUEFUSE, "preview", folder / "study.toml", "--out", folder / "sheet.html", "--jobs", 0]
    for state in ("cold", "cached"):
        show(f"{corpus}, {len(rows)} videos, {state}", f"{cpu_seconds(command, folder / 'cache'):.1f} s of CPU")
    show(f"{corpus}, the page", f"{(folder / 'sheet.html').stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    for corpus, every in CORPORA.items():
        with tempfile.TemporaryDirectory() as folder:
            sheet(corpus, every, Path(folder))
