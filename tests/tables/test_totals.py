"""A spreadsheet's own totals are no time steps and no recordings."""

import numpy as np
import pandas as pd
import pytest

import cuefuse
from cuefuse_tables.readers import ArrayReader, SheetReader
from cuefuse_tables.scores import Scores

BODY = "".join(f"{{}}{row},{a},{b}\n" for row, (a, b) in enumerate([(70, 2.5), (74, 3.1), (69, 2.2), (78, 2.8)], 1))


@pytest.mark.parametrize("first", ["time", "question", "id", "Nr"])
@pytest.mark.parametrize(
    "foot",
    [
        "Total,291,10.6",
        "TOTAL:,291,",
        "Gesamt,291,10.6\nMittelwert,72.75,2.65\nSD,4.11,0.39",
        "合計,291,10.6",
        "Moyenne,72.8,2.7",
        "Grand total,300,11",
        "n,4,4\nMin,69,2.2\nMax,78,3.1",
        ",291,10.6",
        ",72.75,2.65\n,4.11,0.39",
        ",,\nTotal,291,2.65",
    ],
)
def test_the_foot_of_a_sheet(table, first, foot):
    text = f"{first},a,b\n" + BODY.replace("{}", "Q" * (first in ("question", "id")))
    found, expected = table(f"{text}{foot}\n"), table(text)
    pd.testing.assert_frame_equal(found.data, expected.data)
    np.testing.assert_array_equal(found.times, expected.times)


def test_subtotals_and_a_total_on_top(table):
    assert table("q,a\nA,3\nB,4\nTotal,7\nC,5\nD,1\nTotal,6\nGrand Total,13\n").data.a.tolist() == [3, 4, 5, 1]
    assert table("q,a\nTotal,12\nA,3\nB,4\nC,5\n").data.a.tolist() == [3, 4, 5]


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n70,0\n70,0\n70,0\n70,0\n70,0",
        "a\n69\n71\n68\n72\n70",
        "blink\n0\n0\n1\n0\n0\n1",
        "id,a\nAnna,70\nBen,75\nEva,66\nMax,72",
        "id,a\nAB,70\nCD,75\nEF,66\nSD,72",
        "sleep,a\ngood,70\naverage,75\npoor,66\ngood,71\naverage,72",
        "id,subject,label\na,Ann,0\nb,Bo,1\nc,Cy,0\nd,Max,1",
        "id,label\ncat,0\ndog,1\nhen,1\nfox,0\nsum,1\nowl,1",
        "id,file,age\na,a.wav,20\nb,b.wav,30\nc,c.wav,40\nd,,30",
        "word,a\ncat,400\nhouse,520\ntree,480\ntotal,610",
    ],
)
def test_true_last_rows(table, text):
    assert len(table(text).data) == text.count("\n")


def test_random_series_keep_their_last_rows():
    random = np.random.default_rng(0)
    for _ in range(200):
        values = random.normal(random.choice([0, 70]), 3, (random.integers(4, 30), random.integers(1, 4)))
        assert len(ArrayReader().take(values.round(random.integers(3))).data) == len(values)


def test_frames_and_arrays():
    frame = pd.DataFrame(np.random.default_rng(1).normal(5, 1, (9, 2)), columns=["a", "b"])
    for whole in (pd.concat([frame, frame.describe()]), pd.concat([frame, frame.agg(["sum"])], ignore_index=True)):
        np.testing.assert_array_equal(SheetReader().take(whole).data, frame)
        assert len(SheetReader(**SheetReader.former_defaults).take(whole).data) == len(whole)
    assert len(ArrayReader().take(np.vstack([frame, frame.mean()])).data) == len(frame)


def test_scores(table):
    assert Scores().extract(table("part,p_lie\nA,0.5\nB,0.75\nC,1\nSum,2.25\n")).summary == {"p_lie": 0.75}


@pytest.mark.slow
@pytest.mark.parametrize("foot", ["Total,,2,18", "Mean,,0.5,4.5", ",,2,18", "Summe,,,\nSD,,0.58,1.29"])
def test_a_manifest(tmp_path, foot):
    (tmp_path / "sheet.csv").write_text(f"id,subject,label,a\nMax,p,0,3\nmean,p,1,4\nc,q,0,6\nsum,q,1,5\n{foot}\n")
    config = {"columns": {"x": {"features": ["a"]}}, "modalities": {"table": {"input": "x"}}}
    found = cuefuse.Engine.from_config(config, manifest=tmp_path / "sheet.csv", cache=False, jobs=0).extract()
    assert found.summary("table").a.to_dict() == {"Max": 3, "mean": 4, "c": 6, "sum": 5}
