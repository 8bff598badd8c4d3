import contextlib
import csv
import datetime as dt
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oversized
from cuefuse import InputError, UnreadableFile
from cuefuse.sheets import Sheet, decoding, delimited, read_measurements, read_sheet, read_text, seconds

ROWS = [["id", "subject", "label"], ["a", "007", "NA"], ["b", "7", "None"], ["c", "Søren, José", ""]]


def written(rows, delimiter=",", end="\n", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end, **options).writerows(rows)
    return text.getvalue()


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheets")

    def save(content, name="sheet.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save


def book(path, **sheets):
    made = openpyxl.Workbook()
    made.remove(made.active)
    for title, rows in sheets.items():
        sheet = made.create_sheet(title)
        for row in rows:
            sheet.append(row)
    made.save(path)
    return path


SAVED = {
    "clean": written(ROWS),
    "semicolons": written(ROWS, ";"),
    "tabs": written(ROWS, "\t"),
    "sep line": "sep=;\r\n" + written(ROWS, ";"),
    "bom": written(ROWS).encode("utf-8-sig"),
    "utf-16": written(ROWS, "\t", "\r\n").encode("utf-16"),
    "windows": written(ROWS, ";", "\r\n").encode("cp1252"),
    "old mac": written(ROWS, end="\r"),
    "all quoted": written(ROWS, quoting=csv.QUOTE_ALL),
    "titles": "Study 1, second wave\n\nExported;today\n" + written(ROWS, ";"),
    "padded titles": "Study 1,,\nExported,2024,\n,,\n" + written(ROWS),
    "code fence": f"```csv\n{written(ROWS)}```\n",
    "comments": f"# Study 1\n{written(ROWS)}# End\n",
    "empty rows": written([ROWS[0], [], ROWS[1], ["", "", ""], *ROWS[2:], [" "], []]),
    "empty columns": written([["", *row, "", ""] for row in ROWS]),
    "spaces": written([[f" {cell} " for cell in row] for row in ROWS]),
}


@pytest.mark.parametrize("expect", [(), ("ID", "label")])
@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_sheet_reads_the_same_however_it_was_saved(save, content, expect):
    sheet = read_sheet(save(content), expect=expect)
    assert [list(sheet), *sheet.to_numpy().tolist()] == ROWS


@pytest.mark.parametrize("read", [read_sheet, read_measurements])
def test_rows_are_numbered_as_a_spreadsheet_shows_them(save, read):
    assert read(save("sep=,\nTitle\n\nid,x\na,1\n\nb,2\n")).index.tolist() == [4, 6]
    assert read(save("id,x\r\r\na,1\r\r\nb,2\r\r\n")).index.tolist() == [3, 5]
    assert read(save('id,x\n"two\nlines",1\nb,2\n')).index.tolist() == [2, 3]


def test_quotation_marks_within_cells_hide_no_rows(save):
    assert read_sheet(save('id,size\na,5"\nb,6"\nc,7\n'))["size"].tolist() == ['5"', '6"', "7"]


def test_expected_names_find_a_header_below_rows_as_wide(save):
    sheet = read_sheet(save("Made by,lab\nstart,speaker\n1,start\n"), expect=["start", "stop"])
    assert sheet.to_dict("list") == {"start": ["1"], "speaker": ["start"]}


@pytest.mark.parametrize("read", [read_sheet, read_measurements])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,x,x\na,1,2\n", "row 1: more than one column is called 'x'"),
        ("id,x\na,1\nb,2,3\nc,4\n", "row 3: more cells"),
        ("sep=§\nid§x\na§1\n", "row 1: '§' cannot stand between cells"),
        ("id,x\na,1\nb,2,3\n", "row 3: more cells"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "row 2, 3: more cells"),
        ("id,x,y\na,1,2\nb,2\nc,4,5\n", "row 3: fewer cells"),
        ('id,x,y\na,1,2\n"b,c",2\nc,4,5\n', "row 3: fewer cells"),
        ('id,x\na,1\n"b,2\nc,3\n', "row 3: a quotation mark is never closed"),
        ('id;x\na;",5\nb;2\n', "row 2: a quotation mark is never closed"),
        ("id,x\na," + "x" * 200_000, "row 2: a cell has more than"),
    ],
    ids=lambda text: text[:24],
)
def test_a_malformed_sheet_is_refused_by_file_and_row(save, read, content, message):
    with pytest.raises(InputError, match=f"sheet.csv, {message}"):
        read(save(content))


@pytest.mark.parametrize("name", ["junk.csv", "junk.xlsx"])
@pytest.mark.parametrize("content", [b"", b"\n ,,\n", bytes(range(256)), b"PK\x03\x04\0\0"])
def test_what_is_no_sheet_is_unreadable(save, name, content):
    with pytest.raises(UnreadableFile, match=name):
        read_sheet(save(content, name))


def test_input_past_a_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_CELLS", 5)
    with pytest.raises(InputError, match="more than 5 cells"):
        read_sheet(save(written(ROWS)))
    with pytest.raises(InputError, match="the limit is"):
        read_text(save("abc"), most_bytes=2)


def test_workbook_cells_without_addresses_in_rich_text_or_with_formulas(tmp_path):
    names = "<c t='inlineStr'><is><t>a</t></is></c><c t='inlineStr'><is><r><t>b</t></r><r><t>c</t></r></is></c>"
    names += "<c r='D2' t='str'><f>A1</f><v> d </v></c><c t='inlineStr'><is><t>e</t><rPh><t>sound</t></rPh></is></c>"
    cells = "<c><v>0.10000000000000001</v></c><c r='B3'><v>9007199254740993</v></c><c r='D3' t='e'><v>#N/A</v></c>"
    cells += "<c t='d'><v>2020-01-02T00:00:00</v></c>"
    (path := tmp_path / "a.xlsx").write_bytes(oversized.workbook(f"<row r='2'>{names}</row><row>{cells}</row>"))
    found = read_sheet(path).to_dict("index")
    assert found == {3: {"a": "0.1", "bc": "9007199254740993", "d": "#N/A", "e": "2020-01-02"}}


def test_a_long_workbook_gives_what_pandas_reads(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)), columns=list("abcd")).mask(lambda x: x > 2)
    frame.to_excel(path := tmp_path / "a.xlsx", index=False)
    np.testing.assert_array_equal(read_measurements(path), pd.read_excel(path, engine="openpyxl"))


def test_workbook_cells_read_as_they_are_shown(tmp_path):
    cells = [3.0, 0.25, "007", True, dt.time(0, 1, 2, 500000), dt.timedelta(hours=25), None, 7]
    path = book(tmp_path / "a.xlsx", data=[["Title"], [], list("abcdefgh"), cells])
    made = openpyxl.load_workbook(path)
    made.active["H4"].number_format = "000"
    made.save(path)
    assert read_sheet(path).loc[4].tolist() == [
        "3",
        "0.25",
        "007",
        "TRUE",
        "0:01:02.5",
        "25:00:00",
        "",
        "007",
    ]


def test_a_worksheet_is_chosen_by_name_or_by_its_columns(tmp_path):
    path = book(tmp_path / "a.xlsx", Notes=[["note"], ["hello"]], Data=ROWS)
    assert list(read_sheet(path, "notes")) == ["note"]
    assert list(read_sheet(path, expect=["id"])) == ROWS[0]
    with pytest.raises(InputError, match="several sheets"):
        read_sheet(path)
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read_sheet(path, "Date")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["é", "Não", "temp °C,µV,€", "I don’t – ÉÀ", "x" * 9000 + "ß"], ids=len)
def test_short_western_text_is_decoded(save, text, encoding):
    assert read_text(save(text.encode(encoding))) == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_any_utf8_is_decoded(save, text):
    assert read_text(save(text)) == text


def test_times_in_every_spelling():
    cells = pd.Series(["83.5", "83,5", "1:23.5", "1:02:03,25", "", "-0:02", "90:00", "1e1"])
    np.testing.assert_equal(seconds(cells, "here"), [83.5, 83.5, 83.5, 3723.25, np.nan, -2, 5400, 10])
    np.testing.assert_equal(seconds(pd.Series(["1.234"]), "here"), [1.234])
    np.testing.assert_equal(seconds(pd.Series(["1,234", "0,5"]), "here"), [1.234, 0.5])


def test_every_bad_time_is_named():
    cells = pd.Series(["soon", "2", "1:75", "inf", "yes", "1,234"], index=range(2, 8))
    with pytest.raises(InputError, match=r"here.*row 2 .*row 4 .*row 5 .*row 6 .*row 7 .*ambiguous"):
        seconds(cells, "here")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x;y\n0,5;1\n1,234;2\n", [0.5, 1.234]),
        ("x;y\n1,234;0,5\n", [1.234]),
        ("x;y\n1.234,5;1\n2.000;2\n", [1234.5, 2000]),
        ('x,y\n"1,234.5",1\n"2,000",2\n', [1234.5, 2000]),
        ("x;y\n1\xa0234,5;1\n−2;2\n", [1234.5, -2]),
        ("x,y\n1.234,1\n−3.125,2\n", [1.234, -3.125]),
        ("x\n0,5\n1,25\n", [0.5, 1.25]),
        ("x y \n0.5 1 \n2 3 \n", [0.5, 2]),
        ("x y\n0.5 1\n1e-3 2\n", [0.5, 0.001]),
        ("x,y\n(3.5),1\n2.25-,2\n\uff14\uff0e\uff15,3\n(1.234),4\n", [-3.5, -2.25, 4.5, -1.234]),
        ('y, x\n1, 0.5\n2, \n3,  NA\n4, "2"\n', [0.5, np.nan, np.nan, 2]),
        ("y, x\n1, 0.5\n2, \n3,  NA\n4, 2\n", [0.5, np.nan, np.nan, 2]),
        ("x,y\n50%,1\n", [0.5]),
        ("x,y\nTRUE,1\nfalse,2\nYes,3\n no ,4\n", [1, 0, 1, 0]),
        ("x,y\nNA,1\n,2\n#N/A,3\nn/a ,4\nNone,5\n1,6\n", [np.nan] * 5 + [1]),
    ],
)
def test_numbers_in_every_spelling(save, content, expected):
    np.testing.assert_array_equal(read_measurements(save(content))["x"].to_numpy(), expected)


@pytest.mark.parametrize(
    ("content", "mark"), [('x,y\n"1,234",0.5\n', ","), ("x;y\n1.234;2\n", "."), ("x;y\n1.234;0,5\n", ".")]
)
def test_an_ambiguous_mark_is_asked_about(save, content, mark):
    with pytest.raises(InputError, match=r"column 'x'.*row 2.*decimal ="):
        read_measurements(save(content))
    assert read_measurements(save(content), decimal=mark)["x"].tolist() == [1.234]
    assert read_measurements(save(content), decimal=".,".replace(mark, ""))["x"].tolist() == [1234]


@pytest.mark.parametrize("typo", ["1.2.3", "O.5", "12 kg"])
def test_a_late_typo_is_named(save, monkeypatch, typo):
    monkeypatch.setattr(delimited, "PIECE_CELLS", 64)
    with pytest.raises(InputError, match=rf"column 'y': not a number in row 202 \('{typo}'\)"):
        read_measurements(save("x,y\n" + "1,0.5\n" * 200 + f"1,{typo}\n"))


@given(
    st.lists(st.tuples(*[st.none() | st.floats(-1e9, 1e9)] * 3), min_size=1, max_size=12),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), (";", ".")]),
    st.booleans(),
)
def test_numbers_come_back_as_pandas_wrote_them(save, rows, marks, named):
    frame = pd.DataFrame([(0.5, 1.5, 2.5), *rows], columns=list("xyz"), dtype=float)
    text = frame.to_csv(sep=marks[0], decimal=marks[1], index=named, index_label="id", na_rep="NA")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "PIECE_CELLS", 12)
        found = read_measurements(save(text), as_text="id".__eq__)
    np.testing.assert_allclose(found[list("xyz")], frame, rtol=1e-9, atol=1e-15)


@given(st.lists(st.tuples(*[st.text('ab 1,;"\n\té', max_size=6)] * 2), min_size=1, max_size=6))
def test_text_comes_back_as_the_csv_module_wrote_it(save, rows):
    path = save(written([["id", "x"], *rows]))
    expected = [[cell.strip() for cell in row] for row in rows if "".join(row).strip()]
    assert read_sheet(path, expect=["id"]).to_numpy().tolist() == expected
    assert read_measurements(path, expect=["id"], as_text=bool).to_numpy().tolist() == expected


@given(st.text('ax12.,; -"\n\t:%', max_size=40))
def test_any_text_gives_the_same_cells_to_both_readers_or_a_message(save, text):
    with contextlib.suppress(InputError, UnreadableFile):
        read_measurements(save(text))
    with contextlib.suppress(InputError, UnreadableFile):
        found = read_measurements(save(text), header=True, as_text=bool)
        assert found.to_dict("list") == read_sheet(save(text)).to_dict("list")


@pytest.mark.parametrize("word", ["n/a", "NA", "NaN", "?", "-"])
def test_a_word_for_a_gap_is_not_a_time(word):
    with pytest.raises(InputError, match=r"not a time in row 1 .*empty the cell"):
        seconds(pd.Series(["2", word, ""]), "here")


@given(st.integers(0, 10**10), st.integers(0, 4), st.sampled_from([",.", ".,", " ,", " .", "\xa0,", "\u202f,", "'."]))
def test_grouped_numbers_keep_their_value(digits, places, marks):
    value = digits / 10**places
    cells = pd.Series([f"{number:,.{n}f}" for number, n in [(value, places), (1234567.5, 1), (1200.125, 3)]])
    found = seconds(cells.str.translate(str.maketrans(",.", marks)), "here")
    np.testing.assert_allclose(found, [value, 1234567.5, 1200.125], rtol=1e-12)


def test_a_table_cut_anywhere_is_shorter_or_damaged_but_a_manifest_is_refused(save):
    text = 'time,word,x\n0:00.5,"a, b",1.5e-03\n0:01.0,"c, d",2.5e-03\n0:01.5,"e, f",3.5e-03\n'
    outcomes = []
    for end in range(text.index("\n") + 1, len(text)):
        try:
            outcomes.append(len(read_measurements(save(text[:end]), is_time="time".__eq__)))
        except UnreadableFile as error:
            outcomes.append(str(error).partition(" is ")[2])
    assert set(outcomes) == {0, 1, 2, 3, "cut short: its last row is incomplete."}
    with pytest.raises(InputError, match="row 3: fewer cells"):
        read_sheet(save("id,subject,label\na,s1,lie\nb,s"))
    with pytest.raises(InputError, match="row 3: a quotation mark"):
        read_sheet(save('id,subject,label\na,s1,lie\nb,s1,"tr'))
    with pytest.raises(InputError, match="row 3: fewer cells"):
        read_measurements(save("x,y\n1,2\n3\n5,6"))


@given(
    st.lists(st.lists(st.text('ab 1,;"\n\té', max_size=5), max_size=4), max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_rows_of_any_length_come_back_wherever_the_text_is_cut_into_blocks(save, rows, delimiter, end):
    rows = [["id", "x"], *rows]
    expected = [(i, [cell.strip() for cell in row]) for i, row in enumerate(rows, start=1) if "".join(row).strip()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", 3)
        patch.setattr(delimited, "PIECE_TEXTS", 4)
        assert list(Sheet(save(written(rows, delimiter, end)), expect=["id"]).rows()) == expected
