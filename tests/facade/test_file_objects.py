"""Bytes and open files give the answer that their path gives, and leave nothing behind."""

import gzip
import io
import tempfile
from types import SimpleNamespace

import openpyxl
import pytest
from starlette.datastructures import UploadFile

import cuefuse
import studies
from media import filming

pytestmark = pytest.mark.slow


class Pipe(io.RawIOBase):
    def __init__(self, content):
        self.readinto = io.BytesIO(content).readinto

    def readable(self):
        return True


class Length:
    """Takes the number of steps in any signal."""

    def extract(self, signal):
        return cuefuse.Features({"steps": float(len(signal.times))})


def forms(path):
    content = path.read_bytes()
    written = io.BytesIO()
    written.write(content)
    yield from (
        content,
        bytearray(content),
        written,
        Pipe(content),
        UploadFile(io.BytesIO(content), filename=path.name),
    )
    with path.open("rb") as file:
        yield file


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    rows = studies.add_texts(folder, studies.add_audio(folder, studies.add_table(folder, studies.people(4))))
    lanes = {name: studies.lane(name) for name in ("audio", "text", "table")}
    config = studies.config(folder, rows, lanes, evaluation={"folds": 2})
    (folder / "row.csv").write_text("x,noise\n1.5,0.2\n")
    (folder / "said.vtt").write_text("WEBVTT\n\n00:00.000 --> 00:01.000\nwe went home, lie\n")
    book = openpyxl.Workbook()
    book.active.append(["x", "noise"])
    book.active.append([1, 2])
    book.save(folder / "row.xlsx")
    return SimpleNamespace(engine=cuefuse.Engine.from_config(config, jobs=0, cache=False).fit(), folder=folder)


@pytest.fixture(autouse=True)
def _nothing_is_left(tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    yield
    assert not list(temporary.iterdir())


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("audio", "audio/1.wav"),
        ("text", "text/1.txt"),
        ("text", "said.vtt"),
        ("table", "row.csv"),
        ("table", "row.xlsx"),
    ],
)
def test_every_form_gives_the_answer_of_the_path(trained, name, file):
    expected = trained.engine.predict({name: trained.folder / file})
    assert expected.best
    for value in forms(trained.folder / file):
        assert trained.engine.predict({name: value}) == expected
        assert not getattr(value, "closed", False)


@pytest.mark.parametrize(
    ("signal", "files"),
    [
        (cuefuse.Video, ["video/walk_side.mp4"]),
        (cuefuse.Skeleton, ["mocap/cmu_12_01_walk.bvh", "mocap/qualisys_walk.c3d", "mocap/subject01_walk1.trc"]),
    ],
)
def test_video_and_motion_capture_need_no_name(tmp_path, data, signal, files):
    def write(path, label, number):
        if signal is cuefuse.Video:
            filming.film(path, filming.numbered(5 + number))
        else:
            path.write_bytes(_walk(data, number))

    rows = studies.add_files(tmp_path, studies.people(2), "in", ".mp4" if signal is cuefuse.Video else ".bvh", write)
    plugin = studies.plugin(features={"length": type("Length", (Length,), {"reads": signal})})
    lanes = {"length": {"input": "in", "features": "length", "classifier": "logistic"}}
    engine = studies.engine(tmp_path, rows, lanes, [plugin], evaluation={"folds": 2}).fit()
    for file in files:
        found, expected = (engine.predict({"in": each}) for each in ((data / file).read_bytes(), data / file))
        assert not expected.modalities["length"].failed
        assert found == expected
    path = tmp_path / rows[0]["in"]
    captions = engine.preview({"in": path}, tmp_path / "path.png")
    assert engine.preview({"in": path.read_bytes()}, tmp_path / "bytes.png") == captions
    assert (tmp_path / "bytes.png").read_bytes() == (tmp_path / "path.png").read_bytes()


def _walk(data, number):
    head, _, motion = (data / "mocap/cmu_12_01_walk.bvh").read_text().partition("Frames:")
    _, step, *frames = motion.splitlines()
    return "\n".join([f"{head}Frames: {20 + number}", step, *frames[100 * number :][: 20 + number]]).encode()


def test_text_files_are_read_as_they_were_opened_and_left_where_they_were(trained, tmp_path):
    engine, words = trained.engine, "truth café we went"
    expected = engine.predict({"text": cuefuse.Text(words)})
    (path := tmp_path / "a.txt").write_text(words, "cp437")
    (packed := tmp_path / "a.txt.gz").write_bytes(gzip.compress(words.encode()))
    with path.open(encoding="cp437") as file, gzip.open(packed) as unpacked:
        assert file.read(5) == "truth"
        assert all(engine.predict({"text": each}) == expected for each in (file, unpacked, io.StringIO(words)))
        assert file.read() == words[5:]


def test_a_name_finds_the_recordings_row_in_a_table(trained):
    sound = io.BytesIO((trained.folder / "audio/1.wav").read_bytes())
    sound.name = "elsewhere/second.wav"
    found = trained.engine.predict({"audio": sound, "table": b"file,x,noise\nfirst.wav,-1,0\nsecond.wav,1.5,0.2\n"})
    expected = trained.engine.predict({"table": trained.folder / "row.csv"})
    assert found.modalities["table"].probabilities == expected.modalities["table"].probabilities


def test_timelines_and_explanations_take_them_too(trained, tmp_path):
    engine, path = trained.engine, trained.folder / "audio/1.wav"
    assert list(engine.timeline({"audio": path.read_bytes()}, 0.25)) == list(engine.timeline({"audio": path}, 0.25))
    assert engine.explain({"audio": path.read_bytes()}).to_dict() == engine.explain({"audio": path}).to_dict()
    engine.explain({"audio": path.read_bytes()}).write(tmp_path / "page.html")
    assert "<audio" in (tmp_path / "page.html").read_text("utf-8")
    next(engine.timeline({"audio": path.read_bytes()}, 0.25))
    engine.timeline({"audio": path.read_bytes()}, 0.25)


def test_what_cannot_be_read_is_named_with_its_remedy(trained):
    engine, closed = trained.engine, io.BytesIO()
    closed.close()
    assert engine.predict({"audio": b"junk"}).modalities["audio"].absent.startswith("audio ")
    with pytest.raises(cuefuse.InputError, match="Give one that is open"):
        engine.predict({"audio": closed})
    with pytest.raises(cuefuse.InputError, match=r"no name that tells its kind.*table\.csv"):
        engine.predict({"table": bytes(100)})
    with (trained.folder / "audio/1.wav").open(encoding="utf-8") as file, pytest.raises(cuefuse.InputError, match="rb"):
        engine.predict({"audio": file})
