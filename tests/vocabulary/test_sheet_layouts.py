"""What stands above and below a header, in synthetic files laid out as the tools in the ids write theirs."""

import numpy as np
import pytest

from cuefuse import InputError, UnreadableFile
from cuefuse.sheets import Sheet

VALUES = [[0.0, 1.5, 20.25], [0.5, 2.5, 21.75], [1.0, 3.5, 22.5], [1.5, 4.5, 23.5]]
NAMES = ["clock", "eda", "temp"]


@pytest.fixture
def save(tmp_path):
    def save(lines, name="a.csv"):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return tmp_path / name

    return save


def table(above=(), below=(), delimiter=",", end=""):
    rows = [delimiter.join(map(str, row)) + end for row in [NAMES, *VALUES]]
    return [*above, rows[0], *below, *rows[1:]]


ABOVE = {
    "imotions": ["#INFO,,", "#Study name,Pilot,", "#METADATA,,", "#Unit,Millisecond,Celsius", "#DATA,,"],
    "comments as wide": ["#Device,a,b", "#Description,the clock,heat"],
    "prose": ["# Made by us, on Monday; see the notes | page 2"],
    "dozens": [f"Setting {i},{i}" for i in range(90)],
    "dozens, padded": [f"Setting {i},on," for i in range(90)],
    "wider": ["Format Version,1.23,Take Name,walk,Rate,100", ""],
    "as wide, then a gap": ["Model,General,new", "Rate,30,Hz", ""],
    "a device over each column": ["Shimmer,Shimmer,Shimmer"],
}


@pytest.mark.parametrize("expect", [(), ["clock"]])
@pytest.mark.parametrize("above", ABOVE.values(), ids=ABOVE)
def test_metadata_above_the_header_is_set_aside(save, above, expect):
    sheet = Sheet(save(table(above)), expect=expect)
    assert sheet.measurements().to_dict("split") == {
        "index": list(range(len(above) + 2, len(above) + 6)),
        "columns": NAMES,
        "data": VALUES,
    }
    assert sheet.above == [[cell.strip() for cell in line.rstrip(",").split(",")] for line in above if line]


BIOPAC = ["a.acq", "500 msec/sample", "2 channels", "EDA", "microsiemens", "SKT", "deg C"]
BELOW = {
    "shimmer": (['"sep=\t"'], [["ms", "uS", "Degrees Celsius"]]),
    "older shimmer": ([], [["CAL", "CAL", "RAW"], ["mSecs", "kOhms", "no_units"]]),
    "dashes": ([], [["", "-", "-"]]),
    "brackets": ([], [["", "[µS]", "(°C)"]]),
    "biopac": (BIOPAC, [["", "4", "4"]]),
    "biopac student lab": (BIOPAC, [["", "4 samples", "4 samples"]]),
    "biopac without times": (BIOPAC, [["4", "4", "4"]]),
    "qualtrics": ([], [["ID", "Calm", "Warm"], [f'"{{""ImportId"":""QID{i}""}}"' for i in range(3)]]),
    "qualtrics workbook": ([], [["Duration (in seconds)", "How calm were you?", "Rate the room"]]),
}


@pytest.mark.parametrize("end", ["", "\t"])
@pytest.mark.parametrize(("above", "below"), BELOW.values(), ids=BELOW)
def test_units_counts_and_questions_below_the_header_are_set_aside(save, above, below, end):
    sheet = Sheet(save(table(above, ["\t".join(row) + end for row in below], "\t", end)), expect=["id"])
    data = sheet.measurements()
    assert (list(data), data.to_numpy().tolist()) == (NAMES, VALUES)
    assert len(sheet.below["eda"]) == len(below)
    assert sheet.below["eda"][0] == below[0][1]


@pytest.mark.parametrize("row", ["a,refused,ill", "a,not done,", "a,not done,not done", "a,4 kg,5 kg", "a,m,"])
def test_a_faulty_first_row_is_not_taken_for_units(save, row):
    with pytest.raises(InputError, match="not a number in row 2"):
        Sheet(save(["who,x,y", row, "b,1,2", "c,3,4"])).measurements()


@pytest.mark.parametrize("row", ["a,NA,n/a", "a,,", "4,4,4", ",7,7"])
def test_a_first_row_of_gaps_or_whole_numbers_is_kept(save, row):
    assert len(Sheet(save(["Title", "who,x,y", row, "1,1.5,2.5", "2,3.5,4.5"])).text()) == 3


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        (["# x,y", "1.5,2", "3,4"], ["# x", "y"]),
        (["#,who", "1,a", "2,b"], ["#", "who"]),
        (["who,x", "#1,2", "#2,3"], ["who", "x"]),
        (["# rate 4", "# by us", "1.5,2", "3,4"], ["0", "1"]),
        (["# rate: 4, by us", "1.5 2 3", "3 4 5"], ["0", "1", "2"]),
        (["0.5\t2.0\tP01", "2.5\t5.0\tP02"], ["0", "1", "2"]),
        (["a.acq", "2 msec/sample", "1 channels", "EDA", "microsiemens", "CH1", "2 samples", "0.5", "0.7"], ["CH1"]),
        (
            ["Log", "", "Model\tGeneral", "Rate\t30.0", "", "Video Time\tJoy", "0:01\tFAILED", "0:02\tFAILED"],
            ["Video Time", "Joy"],
        ),
    ],
)
def test_names_are_told_from_comments_and_data(save, lines, names):
    data = Sheet(save(lines)).measurements()
    assert (list(data), len(data)) == (names, 2)


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("start", ["1700000000.000000", "2023-11-14 22:13:20"])
def test_a_start_and_a_rate_over_every_column_are_metadata(save, columns, start):
    sheet = Sheet(save([", ".join([cell] * columns) for cell in (start, "32.000000", "5", "-7")]))
    assert sheet.above == [[start] * columns, ["32.000000"] * columns]
    assert not sheet.has_header
    assert sheet.measurements().to_numpy().tolist() == [[5] * columns, [-7] * columns]


@pytest.mark.parametrize(("header", "rows"), [(",", ""), ("", ","), (",", ",,")])
def test_trailing_delimiters_make_no_column(save, header, rows):
    data = Sheet(save([f"x,y{header}", f"1,2{rows}", f"3,4{rows}"])).measurements()
    assert data.to_dict("list") == {"x": [1, 3], "y": [2, 4]}


def test_sensors_that_are_described_above_may_share_a_name(save):
    lines = ["#Device,,Camera,Camera,Wrist", "#DATA", "Row,Timestamp,Sample,Joy,Sample", "1,0.5,1,9,", "2,0.7,,,1"]
    assert list(Sheet(save(lines)).measurements()) == ["Row", "Timestamp", "Sample", "Joy", "Sample.1"]


def test_a_caller_reads_its_own_header_and_then_the_columns(save):
    lines = ["Trajectories", "100", ",,Knee,", "Frame,Sub,X,Y", "1,0,1.5,2.5", "2,0", "3,0,,4.5", "", "Devices", "a,b"]
    sheet = Sheet(save(lines))
    assert sheet.head[2] == (3, ["", "", "Knee", ""])
    expected = [[1, 0, 1.5, 2.5], [2, 0, np.nan, np.nan], [3, 0, np.nan, 4.5]]
    np.testing.assert_array_equal(sheet.columns(5, 9), expected)
    np.testing.assert_array_equal(Sheet(save(lines[:7])).columns(5), expected)


ARFF = [
    "% By us",
    "@RELATION 'a b'",
    "@attribute name string",
    "@attribute 'F0 mean' REAL",
    "@attribute c {no, 'a, b'}",
]


def test_arff_with_quotes_gaps_comments_weights_and_sparse_rows(save):
    rows = [
        r"'it\'s, 5%', 1.5, 'a, b'",
        "% note",
        '"say \\"x\\"",?,no % why',
        "007,2e1,?,{3}",
        "{0 d, 2 'a, b'}",
        "{0 e,1 4}",
    ]
    data = Sheet(save([*ARFF, "@data", *rows], "a.arff")).measurements(as_text="name".__eq__)
    assert data.index.tolist() == [7, 9, 10, 11, 12]
    assert data["name"].tolist() == ["it's, 5%", 'say "x"', "007", "d", "e"]
    np.testing.assert_array_equal(data["F0 mean"], [1.5, np.nan, 20, 0, 4])
    assert data["c"].tolist() == ["a, b", "no", "", "a, b", "no"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["@data", "a,1,no", "b,2", "c,3,no"], "row 8: fewer cells"),
        (["@data", "{3 1}"], "row 7: a sparse row"),
        (["@attribute bag relational"], "row 6: this is no plain @attribute"),
    ],
)
def test_faulty_arff_is_refused_by_row(save, lines, message):
    with pytest.raises(InputError, match=message):
        Sheet(save([*ARFF, *lines], "a.arff")).measurements()


FUZZED = {
    "a.csv": table(ABOVE["imotions"], ["s,uS,°C"]),
    "b.txt": table(BIOPAC, ["\t4\t4\t"], "\t", "\t"),
    "c.csv": ['"sep=;"', "id;x;y", '"a;""b";1,5;NA', "", "c;2;3"],
    "d.arff": [*ARFF, "@data", "'a b',1.5,no", "{0 d, 2 'a, b'}", "c,?,no"],
}


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FUZZED)
def test_damaged_text_is_read_or_refused_by_the_files_name(save, name):
    random = np.random.default_rng(0)
    outcomes = set()
    for _ in range(150):
        text = list("\n".join(FUZZED[name]))
        for place in random.integers(len(text), size=random.integers(1, 6)):
            text[place] = random.choice(["", *"\n\r\t ,;\"'{}%#\\09²e.-é\ufeff"])
        try:
            sheet = Sheet(save(["".join(text)], name))
            assert list(sheet.below) == sheet.names
            # The csv module and pandas must see the same rows.
            assert set(sheet.measurements().index) == set(sheet.text().index) <= {row for row, _ in sheet.rows()}
            sheet.columns(len(FUZZED[name]) - 1)
            outcomes.add("read")
        except (InputError, UnreadableFile) as error:
            assert name in str(error)
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
