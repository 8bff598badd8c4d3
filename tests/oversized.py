"""Files just past each limit of docs/limits.md. `attempt_all` reads them under a cap on memory and time."""

import io
import json
import struct
import zipfile
import zlib
from functools import partial, reduce
from pathlib import Path

import numpy as np
import openpyxl

import cuefuse
from cuefuse._init.annotations.eaf import read_eaf
from cuefuse.errors import CuefuseError
from cuefuse.sheets import read_sheet
from mocap.recordings import LIMBS, gliding, packed_c3d
from text.transcript_files import docx

MEMORY, CPU_SECONDS = 2**30, 30
SHEET = "xl/worksheets/sheet1.xml"
BVH_END = "MOTION\nFrames: 1\nFrame Time: 0.1\n0\n"
TRC = "PathFileType\nDataRate\n60\nFrame#\tTime\t{}\nX1\n"


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def members(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def claiming(size, raw):
    """The zip with another size in its directory for its last member."""
    place = raw.rindex(b"PK\x01\x02") + 24
    return raw[:place] + struct.pack("<I", size) + raw[place + 4 :]


def workbook(rows, before=""):
    openpyxl.Workbook().save(buffer := io.BytesIO())
    space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    sheet = f'{before}<worksheet xmlns="{space}"><sheetData>{rows}</sheetData></worksheet>'
    return zipped(members(buffer) | {SHEET: sheet})


def npy_header(*shape, kind="<f8"):
    np.lib.format.write_array_header_1_0(
        buffer := io.BytesIO(), {"descr": kind, "fortran_order": False, "shape": shape}
    )
    return buffer.getvalue()


def element(kind, data):
    return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)


def matrix(kind, rows, content):
    """A MATLAB array of one class and so many rows."""
    flags, shape = struct.pack("<II", kind, 0), struct.pack("<II", rows, 1)
    return element(14, element(6, flags) + element(5, shape) + element(1, b"a") + content)


def mat(content):
    return b"MATLAB 5.0".ljust(124) + b"\0\1IM" + content


def model(config, **others):
    return zipped({"index.json": f'{{"config": {config}}}', **others})


def cases():
    """By file name: the content, or its start and the size to which a hole extends it; and words of the refusal."""
    laughs = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))
    laughs = f'<!DOCTYPE a [<!ENTITY e0 "ha">{laughs}]>'
    wide = "".join(f'<row r="{row}"><c r="XFD{row}"><v>1</v></c></row>' for row in range(1, 1222))
    corners = '<row><c r="A1"><v>1</v></c></row><row><c r="{}"><v>1</v></c></row>'
    attributes = "".join(f"@attribute x{i} real\n" for i in range(10_000))
    joint = "JOINT a\n{\nOFFSET 0 0 0\n"
    c3d = packed_c3d(LIMBS, gliding(LIMBS, 1), 84, -1)
    return {
        "large.csv": ((b"", 2**31 + 1), "limit is 2,048 MiB"),
        "large.md": ((b"", 2**26 + 1), "limit is 64 MiB"),
        "lines.csv": (lambda: b"\n" * 20_000_001, "more than 20,000,000 lines"),
        "line.bvh": (lambda: b"0" * (2**26 + 1), "line of more than 67,108,864"),
        "columns.csv": ("0.5," * 100_000 + "1", "more than 100,000 columns"),
        "spaced columns.csv": ("0.5 " * 100_000 + "1", "more than 100,000 columns"),
        "cell.csv": ("x,y\n1," + "a" * 131_073 + "\n", "more than 131,072 characters"),
        "digits.csv": ("x\n1\n2\n" + "1" * 131_000 + "x\n", "not a number"),
        "rows.xlsx": (workbook('<row r="1048577"><c><v>1</v></c></row>'), "more than 1,048,576 rows"),
        "sparse.xlsx": (workbook(wide), "more than 20,000,000 cells"),
        "corners.xlsx": (workbook(corners.format("XFD1048576")), "more than 20,000,000 cells"),
        "far.xlsx": (workbook(corners.format("Z1000000")), "more than 20,000,000 cells"),
        "sparse.arff": (attributes + "@data\n" + "{}\n" * 2001, "more than 20,000,000 cells"),
        "quotes.arff": (lambda: "@attribute a string\n@data\n" + "'\\" * 2**19, "more than 131,072 characters"),
        "short rows.csv": (",".join(f"x{i}" for i in range(50_000)) + "\n1,1" * 300_000 + "\n", "fewer cells"),
        "late cell.csv": ("x,y\n" + "1,a\n" * 300 + "1," + "a" * 131_073 + "\n2,b\n", "more than 131,072 characters"),
        "bomb.xlsx": (lambda: workbook(" " * 2**24), "more than 200 times its size"),
        "large.xlsx": (claiming(2**31 + 1, workbook("")), "more than 2 GiB"),
        "understated.xlsx": (claiming(9, workbook("")), "not a readable workbook"),
        "entities.xlsx": (workbook("&e9;", laughs), "is empty"),
        "large.npy": ((npy_header(2**28 + 1, kind="|u1"), 2**28 + 200), "limit is 268,435,456"),
        "claim.npy": (npy_header(10**12), "not a plain NumPy array"),
        "deep.bvh": (joint * 201 + BVH_END, "more than 200 deep"),
        "joints.bvh": ((joint + "}\n") * 4097 + BVH_END, "more than 4,096 joints"),
        "header.bvh": ("Frame Time" + " " * 2**22 + "\n" + BVH_END, "first 4,194,304 characters"),
        "markers.trc": (TRC.format("a\t" * 4097) + "1\t0\n", "more than 4,096 joints"),
        "coordinates.trc": (TRC.format("a\t" * 4096) + "1\t0\n" * 21_846, "more than 268,435,456 coordinates"),
        "claim.c3d": (c3d[:8] + b"\xff\xff" + c3d[10:], "should hold 65,535 frames"),
        "large.c3d": ((c3d, 1536 + 16 * (2**28 // 3 + 12)), "more than 268,435,456 coordinates"),
        "bomb.npz": (
            lambda: zipped({"a.npy": npy_header(2**21 + 1) + bytes(2**24 + 8)}),
            "more than 200 times its size",
        ),
        "large.npz": (claiming(2**31 + 1, zipped({"a.npy": npy_header(0)})), "more than 2 GiB"),
        "claim.npz": (zipped({"a.npy": npy_header(10**10, 20, 3)}), "not a whole .npz"),
        "bomb.mat": (lambda: mat(element(15, zlib.compress(bytes(2**24 + 1)))), "more than 200 times its size"),
        "claim.mat": (mat(matrix(6, 2**31 - 1, element(9, bytes(8)))), "not a whole MATLAB file"),
        "deep.mat": (mat(reduce(lambda inner, _: matrix(1, 1, inner), range(18), b"")), "more than 16 deep"),
        "cells.mat": (mat(matrix(1, 2**31 - 1, element(14, b"") * 100_001)), "more than 100,000 arrays"),
        "large.skeleton": ((b"", 2**28 + 1), "limit is 256 MiB"),
        "frames.skeleton": ("108001\n" + "0\n" * 108_001, "more than 108,000 frames"),
        "bodies.skeleton": ("1\n999999999999\n", "more than 6 bodies"),
        "sections.txt": ("Devices\n100\n" * 101, "more than 100 sections"),
        "markers.txt": ("x,y," * 4096 + "x,y\n" + "1,2," * 4096 + "1,2\n", "more than 4,096 joints"),
        "deep.mvnx": ("<mvnx>" + "<a>" * 64, "more than 64 deep"),
        "element.mvnx": ('<mvnx a="' + "a" * 2**22, "more than 4,194,304 bytes"),
        "entities.mvnx": (f"{laughs}<mvnx>&e9;</mvnx>", "defines the entity"),
        "deep/0.json": ("[" * 100_000, "limit on recursion"),
        "large/0.json": ((b"", 2**22 + 1), "limit is 4 MiB"),
        "stray/108003.json": ("{}", "more than 108,000 frames"),
        "large.eaf": ((b"", 2**26 + 1), "limit is 64 MiB"),
        "deep.eaf": ("<ANNOTATION_DOCUMENT>" + "<a>" * 32, "<a> is out of place"),
        "elements.eaf": (lambda: "<ANNOTATION_DOCUMENT>" + "<a/>" * 2**20, "more than 1,048,576 elements"),
        "attributes.eaf": (lambda: "<ANNOTATION_DOCUMENT" + ' a=""' * (2**21 + 1), "more than 2,097,152 attributes"),
        "entities.eaf": (f"{laughs}<ANNOTATION_DOCUMENT>&e9;</ANNOTATION_DOCUMENT>", "has a DOCTYPE"),
        "talk lines.txt": ("\n" * 1_000_001, "more than 1,000,000 lines"),
        "talk words.txt": ("Speaker 1: " + "a " * 1_000_001, "more than 1,000,000 lines, intervals or words"),
        "talk speakers.txt": ("".join(f"Speaker {n}: a\n" for n in range(1001)), "more than 1,000 speakers"),
        "talk claim.TextGrid": ('"ooTextFile" "TextGrid" 0 1 1 "IntervalTier" "a" 0 1 1e9', "more than 1,000,000"),
        "talk lines.cha": ("\n" * 1_000_001, "more than 1,000,000 lines"),
        "talk repeats.cha": ("*A:\t" + "<" * 10**5 + "&=a" + "> [x 999999999]" * 10**4, "no words"),
        "talk lines.rttm": ("\n" * 1_000_001, "more than 1,000,000 lines"),
        "talk deep.json": ("[" * 100_000, "limit on recursion"),
        "talk wide.json": ("[]," * 2_000_001, "more than 2,000,000 lists"),
        "talk bomb.docx": (lambda: docx(" " * 2**24), "more than 200 times its size"),
        "talk large.docx": (claiming(2**28, docx("")), "more than 0.25 GiB"),
        "talk tags.docx": (lambda: docx("<a/>" * 3_000_000), "more than 3,000,000 tags"),
        "talk deep.docx": (docx("<a>" * 300 + "</a>" * 300), "not a readable Word document"),
        "talk entities.docx": (docx("&e9;", laughs), "not a readable Word document"),
        "large.toml": ((b"", 2**20 + 1), "limit is 1 MiB"),
        "deep.toml": ("a = " + "[" * 33 + "]" * 33, "more than 32 deep"),
        "deeper.toml": ("a = " + "[" * 100_000, "more than 32 deep"),
        "dotted.toml": ("a." * 100_000 + "a = 1", "more than 32 deep"),
        "bomb.cuefuse": (lambda: model(" " * 2**24), "more than 200 times its size"),
        "bzip2.cuefuse": (zipped({"index.json": "{}"}, zipfile.ZIP_BZIP2), "another method than deflate"),
        "large.cuefuse": (claiming(2**32 - 2, model("123456", a="")), "more than 4 GiB"),
        "deep.cuefuse": (model("[" * 201 + "]" * 201), "more than 200 deep"),
        "deeper.cuefuse": (model("[" * 100_000), "more than 200 deep"),
        "claim.cuefuse": (model('{"$array": "a"}', a=npy_header(10**12)), "more than it holds"),
        "repeat.cuefuse": (model('[{"$array": "a"}, {"$array": "a"}]', a=npy_header(0)), "uses a twice"),
    }


def attempt(path):
    if path.name.startswith("talk "):
        return cuefuse.read(path, cuefuse.Text)
    kinds = {".md": cuefuse.Text, ".csv": cuefuse.Table, ".arff": cuefuse.Table, ".npy": cuefuse.Table}
    if path.suffix == ".json":
        for frame in ("0.json", "1.json"):
            path.with_name(frame).touch()
        return cuefuse.read(path.parent, cuefuse.Skeleton, rate=30)
    read = partial(cuefuse.read, signal=kinds.get(path.suffix, cuefuse.Skeleton))
    others = {
        ".eaf": read_eaf,
        ".xlsx": read_sheet,
        ".cuefuse": cuefuse.Engine.load,
        ".toml": cuefuse.Engine.from_config,
    }
    return others.get(path.suffix, read)(path)


def attempt_all(folder):
    """JSON that holds, by file, the expected words and the message."""
    import resource

    import pandas  # noqa: F401  (Libraries reserve memory for their threads, which is not what is capped.)
    import psutil
    import scipy.optimize  # noqa: F401

    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + MEMORY,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)
    found = {}
    for name, (content, words) in cases().items():
        (path := Path(folder, name)).parent.mkdir(exist_ok=True)
        content = content() if callable(content) else content
        start, size = content if isinstance(content, tuple) else (content, None)
        with path.open("wb") as file:
            file.write(start.encode() if isinstance(start, str) else start)
            file.truncate(size)
        message = "accepted"
        try:
            attempt(path)
        except CuefuseError as error:
            message = str(error)
        found[name] = words, message
        path.unlink()
    return json.dumps(found)
