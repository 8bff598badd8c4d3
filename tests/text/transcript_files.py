"""One made-up interview, laid out as each program writes it."""

import io
import json
import zipfile

SPACE = "http://schemas.openxmlformats.org/"
TURNS = [
    (0.5, 2.0, "Interviewer", "where were you"),
    (2.5, 5.0, "P01", "at home alone"),
    (6.0, 8.0, "P01", "all night"),
]


def each(form, turns=TURNS, between="\n"):
    """A line for each turn. `m` and `h` are the start as m:ss and h:mm:ss, `e` the stop, and `ms` and `me` in ms."""

    def clock(time):
        return f"{time // 3600:02.0f}:{time // 60 % 60:02.0f}:{time % 60:06.3f}"

    rows = []
    for n, (a, b, who, text) in enumerate(turns, 1):
        times = {"m": f"{a // 60:.0f}:{int(a % 60):02}", "h": clock(a), "e": clock(b), "ms": int(a * 1000)}
        rows.append(form.format(n=n, a=a, b=b, d=b - a, who=who, text=text, me=int(b * 1000), **times))
    return between.join(rows) + "\n"


def whisperx(turns=TURNS):
    segments = []
    for a, b, who, text in turns:
        step = (b - a) / len(text.split())
        words = [{"word": w, "start": a + i * step, "end": a + (i + 0.8) * step} for i, w in enumerate(text.split())]
        words[-1]["end"] = b
        segments.append({"start": a, "end": b, "text": f" {text}", "speaker": who, "words": words})
    return json.dumps({"segments": segments, "language": "en"})


def textgrid(tiers):
    """The short form. A tier is a name and its rows, which are intervals or, with one time, points."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, 8, "<exists>", len(tiers)]
    for name, rows in tiers:
        lines += ['"IntervalTier"' if len(rows[0]) == 3 else '"TextTier"', f'"{name}"', 0, 8, len(rows)]
        for *times, text in rows:
            lines += [*times, '"' + text.replace('"', '""') + '"']
    return "\n".join(map(str, lines))


def tier_each(turns=TURNS):
    return textgrid([(name, [(a, b, t) for a, b, who, t in turns if who == name]) for name in ("Interviewer", "P01")])


def chat(turns=TURNS):
    body = each("*{who}:\t{text} \x15{ms}_{me}\x15\n%com:\tlooks\n\taway", turns)
    return f"@UTF8\n@Begin\n@Languages:\teng\n@Participants:\tP01 Ann Participant,\n\tINV Investigator\n{body}@End\n"


def paragraph(text):
    runs = text.replace("\n", "</w:t><w:br/><w:t>").replace("\t", "</w:t><w:tab/><w:t>").replace("-->", "--&gt;")
    return f"<w:p><w:r><w:t>{runs}</w:t></w:r></w:p>"


def table(rows):
    cells = ("".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row.split("|")) for row in rows.splitlines())
    return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in cells) + "</w:tbl>"


def docx(body, before=""):
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    relation = f'<Relationship Id="r" Type="{SPACE}officeDocument/2006/relationships/officeDocument" Target="d.xml"/>'
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{SPACE}package/2006/content-types">'
        f'<Override PartName="/d.xml" ContentType="{kind}"/></Types>',
        "_rels/.rels": f'<Relationships xmlns="{SPACE}package/2006/relationships">{relation}</Relationships>',
        "d.xml": f'{before}<w:document xmlns:w="{SPACE}wordprocessingml/2006/main">'
        f"<w:body>{body}</w:body></w:document>",
    }
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def with_both_times(turns=TURNS):
    """By file name, the formats that give each turn's start and stop."""
    chunks = [{"speaker": who, "timestamp": [a, b], "text": text} for a, b, who, text in turns]
    in_ms = [{"speaker": who, "start": a * 1000, "end": b * 1000, "text": text} for a, b, who, text in turns]
    cpp = [{"offsets": {"from": each["start"], "to": each["end"]}, **each} for each in in_ms]
    return {
        "whisperx.json": whisperx(turns),
        "json.txt": whisperx(turns),
        "cpp.json": json.dumps({"result": {"language": "en"}, "transcription": cpp}),
        "chunks.json": json.dumps({"text": "", "chunks": chunks}),
        "list.json": json.dumps(in_ms),
        "a.TextGrid": tier_each(turns),
        "a.cha": chat(turns),
        "a.csv": "Speaker,Start Time,End Time,Transcript\n" + each("{who},{h},{e},{text}", turns),
        "duration.csv": "onset (ms);duration (s);who;words\n" + each("{ms};{d};{who};{text}", turns),
        "whisper.tsv": "start\tend\ttext\n" + each("{ms}\t{me}\t{who}: {text}", turns),
        "table.txt": "start_time\tstop_time\tspeaker\tvalue\n" + each("{a}\t{b}\t{who}\t{text} <laughter>", turns),
        "labels.txt": each("{a}\t{b}\t{who}: {text}", turns),
        "console.txt": each("[{h} --> {e}]  [{who}]: {text}", turns),
        "subtitles.txt": each("{n}\n{h} --> {e}\n{who}: {text}\n", turns),
        "old teams.docx": docx("".join(map(paragraph, each("{h} --> {e}\n{who}\n{text}", turns, "|").split("|")))),
        "headed.docx": docx(
            paragraph("Interview 7") + table("Start|End|Name|Text\n" + each("{a}|{b}|{who}|{text}", turns))
        ),
    }


def with_starts(turns=TURNS):
    """Those that give only starts."""
    teams = ["Talk-20250603_120041-Meeting Recording", "June 3, 2025, 4:00PM", "1m 6s", "Ann Lee started transcription"]
    teams += [*each("\n{who}   {m}\n{text}", turns, "|").split("|"), "Ann Lee stopped transcription"]
    word = "Audio file\na.wav\nTranscript\n" + each("{h:.8} {who}\n{text}", turns)
    return {
        "teams.docx": docx("".join(map(paragraph, teams))),
        "word.docx": docx("".join(map(paragraph, word.splitlines()))),
        "rows.docx": docx(table(each("{n}|{m}|{who}|{text}", turns))),
        "otter.txt": each("{who}  {m}  \n{text}\n", turns) + "Transcribed by https://otter.ai\n",
        "rev.txt": each("{who} ({m}):\n{text} [inaudible 00:00:07]\n", turns),
        "stamp first.txt": "Interview 7\nDate: 3 May\n" + each("[{h}] {who}: {text}", turns),
        "stamp after.md": each("**{who}:** ({h}) {text}", turns),
        "stamp above.txt": each("{m}\n{who}: {text}", turns),
        "starts.csv": "Timestamp,Speaker,Text\n" + each("{h},{who},{text}", turns),
    }


def turns_only(turns=TURNS):
    return {
        "a.rttm": ";; made up\n" + each("SPEAKER a 1 {a} {d} <NA> <NA> {who} <NA> <NA>", turns),
        "audacity.txt": each("{a:.6f}\t{b:.6f}\t{who}\n\\\t100.0\t3000.0", turns).replace(".", ","),
        "onsets.tsv": "onset\tduration\tlabel\n" + each("{a}\t{d}\t{who}", turns),
        "headless.csv": "Turns of 3 May\n" + each('"{a:e}";"{b}";"{who}"', turns),
        "spaced.lab": each("{a} {b} {who}", turns),
        "one tier.TextGrid": textgrid([("turns", [row[:3] for row in turns])]),
    }


def write(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
