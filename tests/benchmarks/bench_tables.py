"""Reading synthetic tables and workbooks beside pandas, and linear fits beside a plain scikit-learn pipeline."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import cuefuse
from cuefuse_learners.linear import LDA, Logistic
from measuring import run, show

RANDOM = np.random.default_rng(0)
OURS = "import sys, cuefuse; cuefuse.read(sys.argv[1], cuefuse.Table)"
THEIRS = "import sys, pandas; pandas.read_csv(sys.argv[1])"


def fastest(work, repeats):
    """The least CPU seconds, those of child processes included: calamine runs in one."""

    def clock():
        ended = psutil.Process().cpu_times()[2:4]
        living = [sum(child.cpu_times()[:2]) for child in psutil.Process().children()]
        return time.process_time() + sum(ended) + sum(living)

    spent = []
    for _ in range(repeats):
        start = clock()
        work()
        spent.append(clock() - start)
    return min(spent)


def compare(what, ours, theirs, peer, repeats):
    ours, theirs = fastest(ours, repeats), fastest(theirs, repeats)
    show(what, f"{1e3 * ours:.1f} ms; {peer} {1e3 * theirs:.1f} ms ({theirs / ours:.1f}×)")


def write(path, rows, columns, gaps):
    values = RANDOM.normal(0, 50, (100, columns))
    values[RANDOM.random(values.shape) < gaps] = np.nan
    lines = pd.DataFrame(values).to_csv(header=False, index=False, float_format="%.2f").splitlines()
    with path.open("w") as file:
        print("timestamp", *(f"x_{column}" for column in range(columns)), sep=",", file=file)
        file.writelines(f"{row / 30:.3f},{lines[row % 100]}\n" for row in range(rows))


def reading(path):
    narrow = [(150, 45, 0), (500_000, 4, 0), (5_000_000, 4, 0), (200_000, 50, 0)]
    for rows, columns, gaps in [*narrow, (10_000, 700, 0), (10_000, 700, 0.01), (100_000, 700, 0)]:
        write(path, rows, columns, gaps)
        what = f"Read {rows:,} × {columns}" + (" with gaps" if gaps else "")
        repeats = 30 if rows < 1000 else 2
        compare(what, partial(cuefuse.read, path, cuefuse.Table), partial(pd.read_csv, path), "pandas", repeats)
    write(path, 1_000_000, 4, 0)
    numbers = pd.read_csv(path)
    words = numbers.assign(state=RANDOM.choice(["rest", "talk", "walk"], len(numbers)))
    dates = numbers.assign(timestamp=pd.date_range("2024-01-01", periods=len(numbers), freq="10ms"))
    for kind, frame in [("words", words), ("ISO times", dates)]:
        frame.to_csv(other := path.with_name("text.csv"), index=False)
        ours, theirs = partial(cuefuse.read, other, cuefuse.Table), partial(pd.read_csv, other)
        compare(f"Read 1,000,000 × 4 with a column of {kind}", ours, theirs, "pandas", 2)
    write(path, rows, columns, gaps)
    ours, theirs = (run([sys.executable, "-c", code, path])[1] for code in (OURS, THEIRS))
    show(f"{what}, peak memory", f"{ours:.2f} GB; pandas {theirs:.2f} GB")


def workbooks(path):
    for rows in (4000, 40_000):
        pd.DataFrame(RANDOM.normal(0, 50, (rows, 50)).round(4)).add_prefix("x_").to_excel(path, index=False)
        theirs = partial(pd.read_excel, path, engine="calamine")
        compare(
            f"Read a workbook of {rows:,} × 50",
            partial(cuefuse.read, path, cuefuse.Table),
            theirs,
            "pandas with calamine",
            2,
        )
    pd.DataFrame(RANDOM.normal(0, 50, (100, 10))).add_prefix("x_").to_excel(path, index=False)
    compare(
        "Read a workbook of 100 × 10, 100 times",
        lambda: [cuefuse.read(path, cuefuse.Table) for _ in range(100)],
        lambda: [pd.read_excel(path, engine="calamine") for _ in range(100)],
        "pandas with calamine",
        2,
    )


def fitting():
    logistic, lda = LogisticRegression(), LinearDiscriminantAnalysis("lsqr", "auto")
    for ours, theirs, rows, columns, classes in [
        (Logistic(), logistic, 100, 80, 2),
        (Logistic(), logistic, 100, 2000, 2),
        (Logistic(), logistic, 378, 480, 27),
        (LDA(), lda, 100, 2000, 2),
        (LDA(), lda, 378, 480, 27),
    ]:
        y = np.arange(rows) % classes
        X = RANDOM.normal(size=(rows, columns)) + 0.3 * RANDOM.normal(size=(classes, columns))[y]
        pipeline = make_pipeline(SimpleImputer(), StandardScaler(), theirs)
        what = f"Fit {type(ours).__name__} on {rows} × {columns}, {classes} classes"
        compare(what, partial(ours.fit, X, y), partial(pipeline.fit, X, y), "scikit-learn", 5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        reading(Path(folder) / "table.csv")
        workbooks(Path(folder) / "table.xlsx")
        fitting()
