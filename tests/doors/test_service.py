"""The HTTP service: in this process for what it answers, and as a real server for what only a process shows."""

import asyncio
import gzip
import io
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from fractions import Fraction
from types import SimpleNamespace

import httpx2
import jsonschema
import numpy as np
import openpyxl
import psutil
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

import cuefuse
import studies
from cuefuse._service import form
from cuefuse.limits import Limits, TooLarge, limited
from cuefuse.serve import create_app
from media import encoding, filming

# Readers of tables that do what a bad decoder might.
PLUGIN = """
import gzip, os, sys, time
from unittest import mock
import cuefuse, cuefuse.devices

class Trap:
    gives, suffixes, keeps_limits = cuefuse.Table, (".trap",), True

    def read(self, path):
        action = path.read_text()
        if action == "crash":
            os._exit(1)
        if action == "fail":
            raise cuefuse.PluginError("broken in /srv/private/plugin.py")
        if action == "mention":
            raise OSError("no /srv/our private/weights.bin or C:\\\\Users\\\\private\\\\a.bin at 3 m/s")
        if action == "device":
            with mock.patch.dict(sys.modules, torch=mock.Mock()):  # As on a machine with a GPU.
                raise OSError(f"on {cuefuse.devices.device()}")
        if action == "await":
            path.with_name("begun").touch()
            while path.with_name("begun").exists():
                time.sleep(0.01)
        held = b"x" * 150_000_000 if action == "swell" else None
        time.sleep(60 if action in ("swell", "hang") else 0)
        return cuefuse.Table({"x": 1.0, "noise": 0.0})

class Packed:
    gives, suffixes = cuefuse.Table, (".csv.gz",)

    def read(self, path):
        return cuefuse.Table({"x": float(gzip.decompress(path.read_bytes())), "noise": 0.0})

@cuefuse.hookimpl
def cuefuse_readers():
    return {"trap": Trap, "packed": Packed}
"""
ROW = b"x,noise\n1.5,0.2\n"
BOUNDARY = {"content-type": "multipart/form-data; boundary=b"}
OPENING = b'--b\r\nContent-Disposition: form-data; name="audio"; filename="a.wav"\r\n\r\n'


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    rows = studies.add_texts(folder, studies.add_audio(folder, studies.add_table(folder, studies.people(6))))
    (folder / "turns.csv").write_text("start,stop\n0,0.45\n")
    rows = [row | {"turns": "turns.csv"} for row in rows]
    lanes = {name: studies.lane(name) for name in ("audio", "text", "table")}
    lanes["turn"] = studies.lane("audio", segments="turns")
    config = studies.config(folder, rows, lanes, evaluation={"folds": 2})
    plugin = studies.module_from(folder / "traps.py", PLUGIN)
    engine = cuefuse.Engine.from_config(config, [plugin], jobs=0, cache=False).fit()
    engine.save(folder / "model.cuefuse")
    return SimpleNamespace(engine=engine, folder=folder, wav=(folder / "audio/0.wav").read_bytes())


@pytest.fixture
def client(model, tmp_path, monkeypatch):
    """Makes a client of an application in this process. Afterwards, no upload is left and nothing is cached."""
    (uploads := tmp_path / "uploads").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(uploads))
    yield lambda **settings: TestClient(create_app(model.engine, jobs=0, **settings))
    assert not list(uploads.iterdir())
    assert not os.listdir(os.environ["CUEFUSE_CACHE"])  # noqa: PTH208


def absent(response, lane):
    assert response.status_code == 200, response.text
    return response.json()["modalities"][lane]["absent"]


def refused(response, status):
    assert response.status_code == status, response.text
    return response.json()["detail"]


@pytest.mark.slow
def test_the_answer_is_that_of_predict_and_fits_the_openapi_description(model, client):
    paths = {"audio": "audio/1.wav", "text": "text/1.txt", "table": "table.csv", "turns": "turns.csv"}
    paths = {name: model.folder / path for name, path in paths.items()}
    plain = {"id": "r0_1", "start": "0:01.1", "stop": "1.45", "audio.offset": "1", "turns.offset": "1"}
    with client() as http:
        answer = http.post("/predict", data=plain, files={n: (p.name, p.read_bytes()) for n, p in paths.items()})
        schema, described = http.get("/openapi.json").json(), http.get("/model").json()
        assert [http.get(page).status_code for page in ("/docs", "/redoc", "/health")] == [404, 404, 200]
    assert answer.json() == model.engine.predict(paths | plain).to_dict()
    assert not any(lane["absent"] for lane in answer.json()["modalities"].values())
    jsonschema.validate(answer.json(), schema | {"$ref": "#/components/schemas/Prediction"})
    fields = schema["paths"]["/predict"]["post"]["requestBody"]["content"]["multipart/form-data"]["schema"]
    speakers = {f"{name}.speaker" for name in ("audio", "table", "text", "turns")}
    assert set(fields["properties"]) == {*paths, *plain, *speakers, "text.offset", "table.offset"}
    assert described["classes"] == ["lie", "truth"]


@pytest.mark.slow
def test_plain_fields_are_text_or_all_and_never_a_path(model, client):
    http, path = client(), str(model.folder / "text/0.txt")
    for words in ("truth, truth, café", path):
        expected = model.engine.predict({"text": cuefuse.Text(words)}).to_dict()
        assert http.post("/predict", data={"text": words}).json() == expected
        assert http.post("/predict", files={"text": (None, words)}).json() == expected
    assert not absent(http.post("/predict", data={"turns": "all"}, files={"audio": ("a.wav", model.wav)}), "turn")
    for name, path in (("audio", model.folder / "audio/0.wav"), ("turns", model.folder / "turns.csv")):
        for value in (str(path), path.as_uri()):
            assert "never a path" in refused(http.post("/predict", data={name: value}), 422)


def fits_its_description(http, route, answer):
    schema = http.get("/openapi.json").json()
    content = schema["paths"][route]["post"]["responses"]["200"]["content"]
    jsonschema.validate(answer, schema | content["application/json"]["schema"])


@pytest.mark.slow
def test_an_explanation_is_that_of_python(model, client):
    http, paths = client(), {"audio": model.folder / "audio/0.wav", "text": model.folder / "text/0.txt"}
    answer = http.post("/explain", files={name: (p.name, p.read_bytes()) for name, p in paths.items()}).json()
    assert answer == model.engine.explain(paths).to_dict()
    assert answer["features"]
    assert answer["words"]
    fits_its_description(http, "/explain", answer)
    damaged = http.post("/explain", files={"audio": ("mine.wav", b"junk")})
    assert damaged.text.count("mine.wav") == 2
    assert "cuefuse-" not in damaged.text


@pytest.mark.slow
def test_the_service_and_a_stream_pass_over_the_input_of_a_reference_lane(tmp_path):
    rows = studies.add_audio(tmp_path, studies.add_table(tmp_path, studies.people(6)))
    lanes = {"audio": studies.lane("audio"), "judges": studies.lane("table", reference=True)}
    engine = studies.engine(tmp_path, rows, lanes, evaluation={"folds": 2}).fit()
    http, sound = TestClient(create_app(engine, jobs=0)), {"audio": ("a.wav", (tmp_path / "audio/0.wav").read_bytes())}
    for route in ("/predict", "/explain", "/timeline", "/batch"):
        answer = http.post(route, files=sound | {"table": ("a.csv", ROW)})
        assert (answer.status_code, answer.json()) == (200, http.post(route, files=sound).json())

    def streamed(row):
        stream = engine.stream(0.5)
        early = stream.push("table", row, 0.0) if row else []
        return early + stream.push("audio", np.sin(np.arange(16_000) / 10), 0.0, rate=8000) + stream.finish()

    assert streamed({"x": 1.5, "noise": 0.2}) == streamed(None) != []


@pytest.mark.slow
def test_a_timeline_is_that_of_python_and_is_bounded(model, client, tmp_path):
    http, path = client(max_duration=70), studies.write_wav(tmp_path / "a.wav", studies.tone(2))
    files = {"audio": ("a.wav", path.read_bytes())}
    answer = http.post("/timeline", data={"window": 1, "hop": 0.5}, files=files).json()
    assert answer == [each.to_dict() for each in model.engine.timeline({"audio": path}, 1, 0.5)]
    assert [each["start"] for each in answer] == [0, 0.5, 1]
    assert http.post("/timeline?window=1&hop=0.5", files=files).json() == answer
    fits_its_description(http, "/timeline", answer)
    for hop in ("0", "1e-9", "nan", "soon"):
        assert "hop must be a number" in refused(http.post("/timeline", data={"hop": hop}, files=files), 422)
    assert "/timeline" in refused(http.post("/predict?window=1", files=files), 422)
    for seconds, message in ((65, "limit is 6000"), (75, "more than 70 s")):
        long = {"audio": ("a.wav", studies.write_wav(path, studies.tone(seconds)).read_bytes())}
        assert message in refused(http.post("/timeline", data={"hop": 0.01}, files=long), 413)
    assert "limit is 6000" in refused(http.post("/timeline", data={"text": "we", "stop": "1e12"}), 413)


@pytest.mark.slow
def test_a_batch_keeps_its_order_and_outlives_a_bad_file(model, client):
    http, sounds = client(), [model.folder / f"audio/{number}.wav" for number in range(4)]
    tables = [("a.csv", ROW), ("mine.trap", b"fail"), ("", b""), ("a.csv", ROW)]
    files = [("audio", (p.name, p.read_bytes())) for p in sounds] + [("table", table) for table in tables]
    answers = http.post("/batch", data={"id": list("abcd"), "turns": "all"}, files=files).json()
    for number, table in ((0, ROW), (2, None), (3, ROW)):
        inputs = {"id": "abcd"[number], "audio": sounds[number], "table": table, "turns": "all"}
        assert answers[number] == model.engine.predict(inputs).to_dict()
    assert (answers[1]["id"], answers[1]["status"]) == ("b", 422)
    fits_its_description(http, "/batch", answers)
    assert "4 recordings, and 1 of 'text'" in refused(http.post("/batch", data={"text": "we"}, files=files), 422)
    assert "4 recordings, and 2 of 'id'" in refused(http.post("/batch", data={"id": ["a", "b"]}, files=files), 422)
    assert "up to 100" in refused(http.post("/batch", data={"text": ["we"] * 101}), 413)
    hurried = client(timeout=1e-9).post("/batch", data={"text": ["we"] * 9}).json()
    assert hurried[0]["best"]
    assert hurried[-1]["status"] == 413


@pytest.mark.slow
@pytest.mark.parametrize("route", ["/explain", "/timeline", "/batch"])
def test_every_route_has_the_same_guards(client, route):
    assert refused(client(token="sesame").post(route, data={"text": "we"}), 401)
    http = client(max_size=0.001)
    assert refused(http.post(route, data={"text": "we"}, headers={"origin": "null"}), 403)
    assert refused(http.post(route, files={"audio": ("a.wav", bytes(2000))}), 413)


@pytest.mark.slow
def test_a_file_name_only_chooses_the_reader(model, client, tmp_path):
    http = client()
    outside = tmp_path / "outside.wav"
    for name in ("blob", "../../outside.wav", str(outside), "C:\\a\\CON", "é" * 500 + ".WAV", ".."):
        assert not absent(http.post("/predict", files={"audio": (name, model.wav)}), "audio")
    assert not outside.exists()
    for upload in (("rows", ROW, "text/csv"), ("a.b.CSV.gz", gzip.compress(b"1.5"))):
        assert not absent(http.post("/predict", files={"table": upload}), "table")
    assert not absent(http.post("/predict", files={"table": ("rows", ROW)}), "table")
    assert ".csv" in refused(http.post("/predict", files={"table": ("rows", bytes(9))}), 422)
    assert "more than once" in refused(http.post("/predict", files=[("audio", ("a.wav", model.wav))] * 2), 422)
    unchosen = OPENING.replace(b"a.wav", b"") + b"\r\n--b--\r\n"
    assert absent(http.post("/predict", content=unchosen, headers=BOUNDARY), "audio") == "no 'audio' was given"


@pytest.mark.slow
def test_messages_name_the_clients_file_and_no_path_of_the_server(client, caplog):
    http = client()
    assert absent(http.post("/predict", files={"audio": ("mine é.wav", b"junk")}), "audio").startswith("mine é.wav ")
    wrong = http.post("/predict", files={"audio": ("a.wav", b"junk"), "turns": ("mine.csv", ROW)})
    assert refused(wrong, 422).startswith("mine.csv needs")
    reason = absent(http.post("/predict", files={"table": ("mine.trap", b"mention")}), "table")
    assert "mine.trap (OSError: no weights.bin or a.bin at 3 m/s)" in reason
    assert "private" not in refused(http.post("/predict", files={"table": ("a.trap", b"fail")}), 422)
    assert "/srv/private/plugin.py" in caplog.text


@pytest.mark.slow
def test_an_upload_cannot_name_another_file(model, client, tmp_path):
    http, wav, secret = client(), model.folder / "audio/0.wav", tmp_path / "secret.txt"
    playlists = {
        "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{wav}\n#EXT-X-ENDLIST\n",
        "a.ffconcat": f"ffconcat version 1.0\nfile '{wav}'\n",
    }
    for name, text in playlists.items():
        assert "cannot be read" in absent(http.post("/predict", files={"audio": (name, text.encode())}), "audio")
    secret.write_text("confidential")
    entity = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{secret.as_uri()}">]>'
    book, clean, changed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["x", "noise"])
    book.active.append([1, 2])
    book.save(clean)
    with zipfile.ZipFile(clean) as source, zipfile.ZipFile(changed, "w") as target:
        for name in source.namelist():
            text = source.read(name).decode()
            if ">noise<" in text:
                text = entity + re.sub(r"^<\?xml.*?\?>", "", text).replace(">noise<", ">&e;<")
            target.writestr(name, text)
    assert not absent(http.post("/predict", files={"table": ("a.xlsx", clean.getvalue())}), "table")
    answer = http.post("/predict", files={"table": ("a.xlsx", changed.getvalue())})
    assert "not a readable workbook" in absent(answer, "table")
    assert "confidential" not in answer.text
    (tmp_path / "a.mvnx").write_text(f"{entity}<mvnx>&e;</mvnx>")
    with pytest.raises(cuefuse.UnreadableFile, match="defines the entity"):
        cuefuse.read(tmp_path / "a.mvnx", cuefuse.Skeleton)


@pytest.mark.slow
def test_malformed_requests_are_refused(model, client):
    assert "/openapi.json" in client().get("/docs").json()["detail"]
    http = client()
    assert "cut short" in refused(http.post("/predict", content=OPENING + model.wav, headers=BOUNDARY), 400)
    assert refused(http.post("/predict", content=b"x", headers={"content-type": "multipart/form-data"}), 400)
    assert refused(http.post("/predict", content=b"--b\r\nA: " + b"a" * 9000, headers=BOUNDARY), 400)
    assert "curl -F audio=" in refused(http.post("/predict", json={"audio": "a.wav"}), 415)
    assert "Did you mean 'audio'" in refused(http.post("/predict", files={"audoi": model.wav}), 422)
    assert "plain value" in refused(http.post("/predict", files={"start": b"1"}), 422)
    assert "not a time" in refused(http.post("/predict", data={"start": "soon"}), 422)


@pytest.mark.slow
def test_no_damage_to_a_body_gives_a_server_error(client):
    http = client()
    whole = OPENING.replace(b"audio", b"table").replace(b"wav", b"csv") + ROW + b"\r\n--b--\r\n"

    @given(st.integers(0, len(whole)), st.integers(0, 4), st.binary(max_size=4))
    def check(at, removed, added):
        body = whole[:at] + added + whole[at + removed :]
        assert http.post("/predict", content=body, headers=BOUNDARY).status_code in (200, 400, 422)

    check()


@pytest.mark.slow
def test_the_size_is_limited_with_or_without_a_stated_length(client):
    http, body = client(max_size=0.01), OPENING + bytes(10_000) + b"\r\n--b--\r\n"
    for content in (body, iter([body])):
        assert "0.01 MB" in refused(http.post("/predict", content=content, headers=BOUNDARY), 413)


@pytest.mark.slow
def test_a_plain_field_is_limited_and_the_same_text_as_a_file_is_not(client):
    http, words = client(), "we " * 340_000
    assert "as a file" in refused(http.post("/predict", files={"text": (None, words)}), 413)
    assert refused(http.post("/predict", data={"text": words}), 413)
    assert not absent(http.post("/predict", files={"text": ("a.txt", words.encode())}), "text")


@pytest.mark.slow
def test_the_duration_is_limited_whatever_the_header_says(client, tmp_path):
    http, sound = client(max_duration=2), studies.tone(3)
    wav = studies.write_wav(tmp_path / "a.wav", sound).read_bytes()
    flac = bytearray(encoding.write(tmp_path / "a.flac", sound, 8000, "flac").read_bytes())
    flac[22:26] = (800).to_bytes(4, "big")  # The count of samples.
    bare = encoding.write(tmp_path / "a.aac", sound, 8000, "aac").read_bytes()
    gap = encoding.write(tmp_path / "a.mka", sound[:800], 8000, pieces=[(3000, sound[:800])], live="1").read_bytes()
    table = b"time_s,x,noise\n0,1,2\n1e9,2,3\n"
    for name, upload in [*(("audio", each) for each in (wav, bytes(flac), bare, gap)), ("table", table)]:
        assert refused(http.post("/predict", files={name: ("a.csv", upload)}), 413).startswith(
            "a.csv lasts more than 2"
        )
    fast = studies.write_wav(tmp_path / "a.wav", sound, rate=10**9).read_bytes()
    assert "1,000,000,000 Hz" in refused(http.post("/predict", files={"audio": ("a.wav", fast)}), 413)


@pytest.mark.parametrize(
    ("limits", "message"),
    [(Limits(seconds=1), "more than 1 s"), (Limits(frames=49), "49 frames"), (Limits(pixels=5000), "128×48")],
)
def test_the_video_reader_keeps_the_callers_limits(tmp_path, limits, message):
    def widen(track):
        track.codec_context.sample_aspect_ratio = Fraction(2)

    path = filming.film(tmp_path / "a.mp4", filming.numbered(50), setup=widen)
    with limited(limits), pytest.raises(TooLarge, match=message):
        cuefuse.read(path, cuefuse.Video)
    assert len(cuefuse.read(path, cuefuse.Video)) == 50


@pytest.mark.slow
def test_frames_larger_than_the_header_says_are_not_decoded(tmp_path):
    small, large = (filming.film(tmp_path / f"{n}.ts", filming.numbered(150, n, n)) for n in (64, 256))
    (path := tmp_path / "joined.ts").write_bytes(small.read_bytes() * 2 + large.read_bytes())
    assert len(list(cuefuse.read(path, cuefuse.Video))) == 450
    with limited(Limits(pixels=128 * 128)), pytest.raises(cuefuse.UnreadableFile):
        list(cuefuse.read(path, cuefuse.Video))


@pytest.mark.slow
def test_a_token_guards_all_but_health(client):
    http = client(token="sesame")
    for header in ("", "Bearer", "Bearer sesam", "Basic sesame", "Bearer sésame".encode()):
        answer = http.post("/predict", data={"text": "we"}, headers={"authorization": header})
        assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")
    assert [http.get(page).status_code for page in ("/model", "/openapi.json", "/health")] == [401, 401, 200]
    headers = {"authorization": "bearer sesame", "host": "lab.example"}
    assert not absent(http.post("/predict", data={"text": "we"}, headers=headers), "text")
    with pytest.raises(cuefuse.InputError, match="token"):
        client(token="")


@pytest.mark.slow
def test_without_a_token_only_this_machines_programs_are_served(model, client):
    http = client()
    for host in ("localhost:8000", "127.0.0.1", "[::1]:8000"):
        assert http.get("/model", headers={"host": host, "origin": f"http://{host}"}).status_code == 200
    for headers in ({"host": "localhost.example"}, {"origin": "http://site.example"}, {"origin": "null"}):
        assert refused(http.post("/predict", data={"text": "we"}, headers=headers), 403)
    # The address only labels this in-process call: an embedder who listens beyond loopback and forgot the token.
    exposed = TestClient(http.app, "http://192.0.2.1")
    assert refused(exposed.get("/model", headers={"host": "localhost"}), 403)


@pytest.mark.slow
def test_the_application_can_be_mounted(client):
    (outer := FastAPI()).mount("/cues", client().app)
    assert not absent(TestClient(outer).post("/cues/predict", data={"text": "we"}), "text")


@pytest.mark.slow
def test_an_upload_that_trickles_loses_its_place(model, monkeypatch):
    async def trickle():
        yield OPENING
        while True:
            await asyncio.sleep(0.02)
            yield b"x"

    async def requests():
        transport = httpx2.ASGITransport(create_app(model.engine, jobs=0, queue=0))
        async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as http:
            slow = [http.post("/predict", content=trickle(), headers=BOUNDARY) for _ in range(5)]
            return [*await asyncio.gather(*slow), await http.post("/predict", data={"text": "we"})]

    monkeypatch.setattr(form, "PATIENCE", 0.2)
    *slow, next_one = asyncio.run(requests())
    assert {answer.status_code for answer in slow} == {408, 503}
    assert slow[-1].headers["retry-after"] == "1"
    assert next_one.status_code == 200


@pytest.mark.slow
def test_the_command_explains_what_stops_it(model, cli, monkeypatch):
    path = model.folder / "model.cuefuse"
    monkeypatch.delenv("CUEFUSE_TOKEN", raising=False)
    results = {"CUEFUSE_TOKEN": cli("serve", path, "--host", "0.0.0.0")}
    results["max_size"] = cli("serve", path, "--port", 0, "--max-size", 0)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        results["--port"] = cli("serve", path, "--port", taken.getsockname()[1])
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    results["cuefuse[serve]"] = cli("serve", path)
    for remedy, result in results.items():
        assert result.status == 2
        assert remedy in result.err


@contextmanager
def serving(model, folder, *options):
    (uploads := folder / "uploads").mkdir()
    command = [sys.executable, "-m", "cuefuse", "serve", "model.cuefuse", "--plugin", model.folder / "traps.py"]
    process = psutil.Popen(
        list(map(str, [*command, "--port", 0, "--jobs", 1, *options])),
        cwd=model.folder,
        env=os.environ | {"TMPDIR": str(uploads), "CUEFUSE_TOKEN": "sesame", "CUEFUSE_CACHE": str(uploads)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        url = re.search(r"http://\S+", process.stdout.readline() or process.stderr.read())
        assert url, "The server did not start."
        with httpx2.Client(base_url=url[0], headers={"authorization": "Bearer sesame"}, timeout=60) as http:
            yield SimpleNamespace(http=http, process=process, uploads=lambda: list(uploads.glob("cuefuse-*")))
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        process.communicate(timeout=30)
    assert not list(uploads.iterdir())


@pytest.fixture(scope="module")
def server(model, tmp_path_factory):
    options = "--timeout", 3, "--max-memory", 100, "--device", "cpu"
    with serving(model, tmp_path_factory.mktemp("server"), *options) as running:
        yield running


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def trap(server, action, **options):
    return server.http.post("/predict", files={"table": ("a.trap", action.encode())}, **options)


@pytest.mark.slow
def test_a_file_that_crashes_its_worker_costs_a_batch_only_that_recording(server):
    files = [("table", ("a.trap", action)) for action in (b"fine", b"crash", b"fine")]
    first, crashed, last = server.http.post("/batch", files=files).json()
    assert first == last == trap(server, "fine").json()
    assert "crashed" in crashed["detail"]


@pytest.mark.slow
def test_eight_clients_with_bad_files_get_the_right_answers_and_memory_stays_flat(model, server):
    (bad := model.folder / "bad.wav").write_bytes(model.wav[:2000])
    cases = [{"audio": model.folder / f"audio/{n}.wav", "text": model.folder / f"text/{n}.txt"} for n in range(8)]
    cases += [{"audio": bad}, {"audio": cases[0]["text"], "text": cases[0]["audio"].with_name("9.wav")}]
    expected = [json.dumps(model.engine.predict(case).to_dict()) for case in cases]
    for case, path in ((-2, bad), (-1, cases[0]["text"])):
        expected[case] = expected[case].replace(json.dumps(str(path))[1:-1], path.name)

    def right(number):
        case = number % len(cases)
        answer = server.http.post("/predict", files={n: (p.name, p.read_bytes()) for n, p in cases[case].items()})
        return answer.json() == json.loads(expected[case])

    def held():
        family = [server.process, *server.process.children(recursive=True)]
        return sum(process.memory_info().rss for process in family)

    with ThreadPoolExecutor(8) as clients:
        assert all(clients.map(right, range(100)))
        before = held()
        assert all(clients.map(right, range(400)))
    # Keeping the 400 uploads would take 3 MB.
    assert held() - before < 2e6
    assert not server.uploads()
    assert str(model.folder) not in server.http.get("/model").text


@pytest.mark.slow
def test_a_reader_that_crashes_swells_or_hangs_costs_only_its_request(server):
    assert "crashed" in refused(trap(server, "crash"), 422)
    assert "100 MB of memory" in refused(trap(server, "swell"), 413)
    with ThreadPoolExecutor(1) as other:
        hanging = other.submit(trap, server, "hang")
        until(server.uploads)
        assert server.http.get("/health").json() == {"status": "ok"}
        assert not hanging.done()
        assert "more than 3 s" in refused(hanging.result(), 413)
    assert not absent(trap(server, "0"), "table")


@pytest.mark.slow
def test_predictions_run_on_the_device_that_was_asked_for(server, client):
    assert "on cpu" in absent(trap(server, "device"), "table")
    for device, expected in ((None, "on cuda"), ("cpu", "on cpu")):
        assert expected in absent(trap(SimpleNamespace(http=client(device=device)), "device"), "table")
    with pytest.raises(cuefuse.InputError, match="device must be"):
        client(device="gpu")


@pytest.mark.slow
def test_a_worker_that_dies_while_idle_costs_no_request(server):
    assert not absent(trap(server, "0"), "table")
    (worker,) = server.process.children()
    worker.kill()
    until(lambda: worker.status() == psutil.STATUS_ZOMBIE and worker.num_threads() == 1)
    assert not absent(trap(server, "0"), "table")


@pytest.mark.slow
def test_a_client_that_goes_away_leaves_no_upload_and_a_stranger_sends_no_body(server):
    address = server.http.base_url.host, server.http.base_url.port
    head = b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: 99999\r\n"
    head += b"Content-Type: multipart/form-data; boundary=b\r\n"
    with socket.create_connection(address, 30) as stranger:
        stranger.sendall(head + b"\r\n")
        assert stranger.recv(12) == b"HTTP/1.1 401"
    with socket.create_connection(address, 30) as leaver:
        leaver.sendall(head + b"Authorization: Bearer sesame\r\n\r\n" + OPENING + bytes(999))
        until(server.uploads)
    until(lambda: not server.uploads())


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="Windows has no process groups to signal.")
def test_abandoned_work_is_ended_and_ctrl_c_lets_short_work_finish(model, tmp_path):
    with serving(model, tmp_path) as server, ThreadPoolExecutor(2) as clients:
        with pytest.raises(httpx2.ReadTimeout):
            trap(server, "hang", timeout=0.5)
        assert not absent(trap(server, "0", timeout=45), "table")
        short = clients.submit(trap, server, "await")
        until(lambda: any((folder / "begun").exists() for folder in server.uploads()))
        (held,) = server.uploads()
        endless = clients.submit(trap, server, "hang")
        until(lambda: sum(any(folder.glob("*.trap")) for folder in server.uploads()) == 2)
        family = server.process.children(recursive=True)
        os.killpg(server.process.pid, signal.SIGINT)
        (held / "begun").unlink()
        assert not absent(short.result(), "table")
        assert "stopping" in refused(endless.result(), 503)
        assert server.process.wait(30) == 0
        assert "Traceback" not in server.process.stderr.read()
        until(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in family))
