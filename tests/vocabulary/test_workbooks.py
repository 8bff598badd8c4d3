"""Workbooks of every format, and what their cells hold. The files are synthetic."""

import datetime as dt
import io
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openpyxl
import psutil
import pytest
import xlwt

from cuefuse import InputError, UnreadableFile
from cuefuse.sheets import Sheet, read_measurements, read_sheet, workbook
from oversized import SHEET, members, zipped

pytestmark = pytest.mark.slow
ROWS = [["Study 1"], [], ["id", "label", "x"], ["007", "NA", 1.234], ["7", "Søren", 2.0]]


def xlsx(rows, formats=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for address, form in (formats or {}).items():
        book.active[address].number_format = form
    book.save(file := io.BytesIO())
    return file.getvalue()


def edited(raw, *pairs):
    parts = members(io.BytesIO(raw))
    for old, new in pairs:
        assert any(old in part for part in parts.values())
        parts = {name: part.replace(old, new) for name, part in parts.items()}
    return zipped(parts)


def strict(rows):
    """ISO 29500 Strict has its own namespaces."""
    old, new = b"http://schemas.openxmlformats.org/", b"http://purl.oclc.org/ooxml/"
    spaces = [b"spreadsheetml/2006/main", b"officeDocument/2006/relationships"]
    return edited(xlsx(rows), *[(old + space, new + space.replace(b"2006/", b"")) for space in spaces])


def xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("a")
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(file := io.BytesIO())
    return file.getvalue()


def ods(rows):
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return f"<table:table-cell office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"

    # LibreOffice fills a formatted sheet up with repeated empty cells.
    rest = '<table:table-cell table:number-columns-repeated="1000"/>'
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}{rest}</table:table-row>" for row in rows)
    body += f'<table:table-row table:number-rows-repeated="1000000">{rest}</table:table-row>'
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    body = f'<office:spreadsheet><table:table table:name="a">{body}</table:table></office:spreadsheet>'
    content = f"<office:document-content {spaces}><office:body>{body}</office:body></office:document-content>"
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def xlsb(rows):
    """The fewest records of [MS-XLSB] that make a sheet."""

    def record(kind, data=b""):
        return bytes([kind] if kind < 128 else [kind % 128 + 128, kind // 128]) + bytes([len(data)]) + data

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    sheet = record(129) + record(148, struct.pack("<4I", 0, len(rows), 0, 2)) + record(145)
    for row, cells in enumerate(rows):
        sheet += record(0, struct.pack("<I21x", row))
        for column, cell in enumerate(cells):
            place = struct.pack("<I4x", column)
            sheet += (
                record(6, place + text(cell)) if isinstance(cell, str) else record(5, place + struct.pack("<d", cell))
            )
    book = record(131) + record(156, struct.pack("<2I", 0, 1) + text("r") + text("a")) + record(144) + record(132)
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    links = f'<Relationships><Relationship Id="r" Type="{kind}/{{}}" Target="{{}}"/></Relationships>'
    parts = {"xl/workbook.bin": book, "xl/_rels/workbook.bin.rels": links.format("worksheet", "worksheets/a.bin")}
    parts["_rels/.rels"] = links.format("officeDocument", "xl/workbook.bin")
    return zipped(parts | {"xl/worksheets/a.bin": sheet + record(146) + record(130)})


WRITERS = {"a.xlsx": xlsx, "strict.xlsx": strict, "a.XLSM": xlsx, "a.xls": xls, "a.ods": ods, "a.xlsb": xlsb}


@pytest.fixture
def save(tmp_path):
    def save(raw, name="a.xlsx"):
        (tmp_path / name).write_bytes(raw)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_reads_as_the_clean_file(save, name):
    sheet = Sheet(save(WRITERS[name](ROWS), name))
    assert sheet.above == [["Study 1"]]
    assert sheet.text().to_dict("index") == {
        4: {"id": "007", "label": "NA", "x": "1.234"},
        5: {"id": "7", "label": "Søren", "x": "2"},
    }
    assert sheet.measurements(as_text="id".__eq__)["x"].tolist() == [1.234, 2]


@pytest.mark.parametrize("decimal", [None, ","])
def test_numbers_stay_numbers_beside_text_with_decimal_commas(save, decimal):
    path = save(xlsx([["x", "y"], [1.234, "1.200,50"], [2.345, 1.234], [0, "2,5"]]))
    assert read_measurements(path, decimal=decimal).to_dict("list") == {
        "x": [1.234, 2.345, 0],
        "y": [1200.5, 1.234, 2.5],
    }


def test_formulas_need_their_values(save):
    raw = xlsx([["x", "y"], [1, "=A2*2"], [2, "=A3*2"]])
    empty = b"<v></v>" if b"<v></v>" in members(io.BytesIO(raw))[SHEET] else b"<v />"
    for unopened in (raw, edited(raw, (empty, b"")), edited(raw, (empty, b"<v>0</v>"))):
        with pytest.raises(InputError, match="formulas in B2, B3 were never computed"):
            read_sheet(save(unopened))
    assert read_sheet(save(edited(raw, (empty, b"<v>4</v>"))))["y"].tolist() == ["4", "4"]
    computed = edited(raw, (empty, b"<v>0</v>"), (b'fullCalcOnLoad="1"', b""))
    assert read_sheet(save(computed))["y"].tolist() == ["0", "0"]
    blank = edited(raw, (b'r="B2"', b'r="B2" t="str"'), (b'r="B3"', b'r="B3" t="str"'))
    assert read_sheet(save(blank))["y"].tolist() == ["", ""]


def test_dates_times_durations_and_line_ends(save):
    cells = {
        "2024-03-05": dt.date(2024, 3, 5),
        "2024-03-05 10:15:00.250000": dt.datetime(2024, 3, 5, 10, 15, 0, 250_000),
        "0:00:00": dt.time(),
        "49:00:01.5": dt.timedelta(hours=49, seconds=1.5),
        "0:01:23.5": 83.5 / 86400,
        "north": "north_x000D_",
    }
    path = save(xlsx([list("abcdef"), list(cells.values())], {"E2": "mm:ss.0"}))
    assert read_sheet(path).loc[2].tolist() == list(cells)


def test_an_error_cell_is_a_gap_unless_the_formula_is_broken(save):
    found = read_measurements(save(xlsx([["x"], [1], ["#DIV/0!"], ["#N/A"], [2]])))
    np.testing.assert_array_equal(found["x"], [1, np.nan, np.nan, 2])
    with pytest.raises(InputError, match=r"row 3 \('#REF!'\)"):
        read_measurements(save(xlsx([["x"], [1], ["#REF!"], [2]])))


def test_calamine_is_stopped_when_it_takes_too_much_memory(save, monkeypatch):
    monkeypatch.setattr(workbook, "BASE_MEMORY", 2**25)
    monkeypatch.setattr(workbook, "WATCH_SECONDS", 0.001)
    # Within the limit on cells, so that only the watch can refuse it.
    with pytest.raises(InputError, match="cells, empty ones included"):
        read_sheet(save(edited(xlsx([["x"], [1]]), (b'r="A2"', b'r="Z700000"'))))


@pytest.mark.parametrize("name", ["a.xls", "a.ods", "a.xlsb"])
def test_damage_is_harmless_or_refused_by_the_files_name(save, name):
    whole = WRITERS[name](ROWS)
    random = np.random.default_rng(0)

    def damaged(raw):
        codes = np.frombuffer(raw, np.uint8).copy()
        codes[random.choice(np.flatnonzero(codes), 3)] = random.integers(256, size=3)
        return codes.tobytes()

    refused = 0
    for _ in range(15):
        if name == "a.xls":
            raw = damaged(whole[:2048]) + whole[2048:]
        else:
            parts = members(io.BytesIO(whole))
            largest = max(parts, key=lambda part: len(parts[part]))
            raw = zipped(parts | {largest: damaged(parts[largest])})
        try:
            read_sheet(save(raw, name))
        except (InputError, UnreadableFile) as error:
            assert name in str(error)
            refused += 1
    assert refused


def test_small_workbooks_share_one_process_which_a_damaged_one_does_not_spoil(save, monkeypatch):
    started, popen = [], psutil.Popen
    monkeypatch.setattr(psutil, "Popen", lambda *args, **options: started.append(args) or popen(*args, **options))
    for value in "abc":
        assert read_sheet(save(xlsx([["x"], [value]])))["x"].tolist() == [value]
    assert len(started) <= 1
    with pytest.raises(UnreadableFile):
        read_sheet(save(b"no workbook"))
    assert read_sheet(save(xlsx([["x"], ["d"]])))["x"].tolist() == ["d"]


def test_threads_each_get_their_own_workbook(save):
    paths = [save(xlsx([["x"], [f"cell {i}"]]), f"{i}.xlsx") for i in range(12)]
    with ThreadPoolExecutor(3) as pool:
        assert [sheet.iat[0, 0] for sheet in pool.map(read_sheet, paths)] == [f"cell {i}" for i in range(12)]
