"""`cuefuse serve` on loopback, beside `Engine.predict` and a naive FastAPI handler. The recordings are synthetic.

Times are wall seconds, as a client sees them, and the clients share the machine's cores.
"""

import contextlib
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx2
import numpy as np
import psutil

import cuefuse
from measuring import CUEFUSE, ROOT, show

sys.path.insert(0, str(ROOT / "tests"))
import studies

CLIENTS, REQUESTS = 8, 500
# Seconds and sample rate of an upload, and how often it is timed.
UPLOADS = {"small": (3, 16_000, 30), "large": (120, 48_000, 3)}


def naive(model):
    """What FastAPI's tutorial leads to: a threaded handler that copies its upload and predicts."""
    import uvicorn
    from fastapi import FastAPI, UploadFile

    from cuefuse._service.listening import bind

    engine, app = cuefuse.Engine.load(model), FastAPI()

    @app.post("/predict")
    def predict(audio: UploadFile):
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, Path(audio.filename).name)).open("wb") as file:
                shutil.copyfileobj(audio.file, file)
            return engine.predict({"audio": path}).to_dict()

    (held := bind("127.0.0.1", 0)).listen()
    print(f"http://127.0.0.1:{held.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([held])


@contextlib.contextmanager
def running(command):
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    try:
        with httpx2.Client(base_url=re.search(r"http://\S+", process.stdout.readline())[0], timeout=120) as http:
            yield http, process
    finally:
        process.terminate()
        process.wait()


def timed(work):
    began = time.perf_counter()
    return work(), 1000 * (time.perf_counter() - began)


def post(http, path):
    return http.post("/predict", files={"audio": (path.name, path.read_bytes())})


def cases(folder, engine):
    """Sixteen good recordings and four bad files, each with the probabilities that `Engine.predict` gives."""
    paths = [
        studies.write_wav(folder / f"{n}.wav", studies.tone(3, 180 + 15 * n, n, 16_000), 16_000) for n in range(16)
    ]
    bad = {
        "empty.wav": b"",
        "cut.wav": paths[0].read_bytes()[:9000],
        "noise.mp4": np.random.default_rng(0).bytes(100_000),
        "list.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{paths[0]}\n#EXT-X-ENDLIST\n".encode(),
    }
    for name, content in bad.items():
        paths.append(folder / name)
        paths[-1].write_bytes(content)
    return [(path, engine.predict({"audio": path})) for path in paths]


def load(name, http, process, known):
    def ask(number):
        path, expected = known[number % len(known)]
        answer, took = timed(lambda: post(http, path))
        found = answer.json() if answer.status_code == 200 else None
        # Libraries round differently on one thread and on several.
        wrong = found and not (
            (found["best"], found["decision"]) == (expected.best, expected.decision)
            and np.allclose(*(list(p.values()) for p in (found["probabilities"], expected.probabilities)), 0, 1e-6)
        )
        return answer.status_code, bool(wrong), took

    memory = []
    with ThreadPoolExecutor(CLIENTS) as clients:
        for count in (REQUESTS // 5, REQUESTS):
            results, took = timed(lambda count=count: list(clients.map(ask, range(count))))
            memory.append(sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]) / 1e6)
    statuses, wrong, times = zip(*results, strict=True)
    heading = f"{name}, {CLIENTS} clients, {REQUESTS} requests"
    show(f"{heading}: statuses", dict(Counter(statuses)), "no 500")
    show(f"{heading}: wrong answers", sum(wrong), "0")
    show(f"{heading}: memory before, after", f"{memory[0]:.1f} MB, {memory[1]:.1f} MB", "no growth")
    show(f"{heading}: requests a second", f"{1000 * REQUESTS / took:.0f}")
    show(f"{heading}: median, 99th centile", "{:.0f} ms, {:.0f} ms".format(*np.percentile(times, [50, 99])))


def latencies(name, predict, uploads):
    for size, path in uploads.items():
        median = statistics.median(timed(lambda path=path: predict(path))[1] for _ in range(UPLOADS[size][2]))
        show(f"{name}: {UPLOADS[size][0]} s of sound, {path.stat().st_size / 1e6:.1f} MB", f"{median:.1f} ms")


def other_routes(http, engine, folder):
    """Explanations, timelines and batches, each beside the same work in Python."""
    path = studies.write_wav(folder / "long.wav", studies.tone(30, rate=16_000), 16_000)
    upload, short = {"audio": (path.name, path.read_bytes())}, [folder / f"{n}.wav" for n in range(16)] * 4
    batch = [("audio", (each.name, each.read_bytes())) for each in short]
    jobs = {
        "/explain, 30 s": ({"files": upload}, lambda: engine.explain({"audio": path}).to_dict()),
        "/timeline, 57 windows": (
            {"files": upload, "data": {"window": 2, "hop": 0.5}},
            lambda: list(engine.timeline({"audio": path}, 2, 0.5)),
        ),
        "/batch, 64 of 3 s": ({"files": batch}, lambda: [engine.predict({"audio": each}) for each in short]),
    }
    for name, (request, in_python) in jobs.items():
        route = name.partition(",")[0]
        for way, work in (("HTTP", partial(http.post, route, **request)), ("Python", in_python)):
            show(f"{name}: {way}", f"{statistics.median(timed(work)[1] for _ in range(5)):.0f} ms")


def main(folder):
    rows = studies.add_audio(folder, studies.people(6), seconds=2)
    lanes = {"voice": {"kind": "speech", "input": "audio", "classifier": {"name": "tcn-lstm", "epochs": 3}}}
    config = studies.config(folder, rows, lanes, evaluation={"folds": 2})
    cuefuse.Engine.from_config(config, jobs=0, cache=False).fit().save(model := folder / "model.cuefuse")
    engine = cuefuse.Engine.load(model)
    known = cases(folder, engine)
    uploads = {
        size: studies.write_wav(folder / f"{size}.wav", studies.tone(seconds, rate=rate), rate)
        for size, (seconds, rate, _) in UPLOADS.items()
    }
    latencies("Engine.predict", lambda path: engine.predict({"audio": path}), uploads)
    servers = {"cuefuse serve": [*CUEFUSE, "serve", model, "--port", 0], "naive": [sys.executable, __file__, model]}
    for name, command in servers.items():
        with running(command) as (http, process):
            http.get("/health")
            show(f"{name}: first request", f"{timed(lambda: post(http, uploads['small']))[1]:.1f} ms")
            latencies(name, lambda path: post(http, path).raise_for_status(), uploads)
            load(name, http, process, known)
            if name == "cuefuse serve":
                other_routes(http, engine, folder)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        naive(sys.argv[1])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
