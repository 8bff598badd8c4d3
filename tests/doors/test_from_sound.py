"""Voice, words and turns from the sound alone, through every door and with real networks. One model serves all."""

import json
import socket
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

import cuefuse
import studies
from cuefuse import weights
from cuefuse.serve import create_app
from cuefuse_text import embedding as text_embedding
from cuefuse_voice import embedding, recogniser
from cuefuse_voice.diariser import Diariser
from watching import watch

pytestmark = pytest.mark.slow

TINY = "openai/whisper-tiny@169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
LANES = {
    "voice": {"input": "audio", "segments": "auto", "features": {"name": "speech-embedding", "model": TINY}},
    "text": {"input": "audio", "segments": "auto", "reader": {"model": TINY, "language": "en"}},
}
LANES["meaning"] = LANES["text"] | {"kind": "text", "features": "text-embedding"}
SECONDS = 6

# A host program that has imported the libraries itself. It trains in a worker, and predicts in its own process.
PROGRAM = """
import json, sys
import ctranslate2, huggingface_hub, tokenizers, transformers
import cuefuse

engine = cuefuse.Engine.from_config(json.loads(sys.argv[1]), jobs=1, cache=False)
assert engine.check().downloads == []
engine.fit().save("model.cuefuse")
print(json.dumps(engine.predict({"audio": sys.argv[2]}).to_dict()))
"""


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    """The model of a watched run on the first seconds of four trial clips, and that run's prediction for a video."""
    weights.fetch(
        embedding.MODEL.weights(TINY),
        recogniser.MODEL.weights(TINY),
        *weights.needed(text_embedding.TextEmbedding, {}),
        *Diariser.weights,
    )
    folder, trial = tmp_path_factory.mktemp("sound"), data / "real-life-trial"
    clips = {row["subject"]: row for row in studies.read_csv(trial / "manifest.csv")}.values()
    rows = []
    for label in ("deceptive", "truthful"):
        for clip in [clip for clip in clips if clip["label"] == label][2:4]:
            sound = cuefuse.read(trial / clip["audio"], cuefuse.Waveform).cut(0, SECONDS)
            path = studies.write_wav(folder / f"{clip['id']}.wav", sound.samples.clip(-1, 0.999), round(sound.rate))
            rows.append({"id": clip["id"], "subject": clip["subject"], "label": label, "audio": str(path)})
    video = min((trial / clip["video"] for clip in clips if clip["video"]), key=lambda path: path.stat().st_size)
    run = watch(folder, PROGRAM, json.dumps({"manifest": rows, "modalities": LANES}), video)
    engine = cuefuse.Engine.load(folder / "model.cuefuse")
    return SimpleNamespace(run=run, engine=engine, video=video, wav=path, prediction=json.loads(run.printed))


def probabilities(prediction):
    """Each lane's probability of the first class. It fails for a lane that is absent."""
    lanes = (prediction if isinstance(prediction, dict) else prediction.to_dict())["modalities"]
    assert not any(lane["absent"] for lane in lanes.values()), lanes
    return {name: lane["probabilities"]["deceptive"] for name, lane in lanes.items()}


def test_a_whole_run_reaches_for_no_network_and_leaves_no_identifier(trained):
    assert trained.run.processes >= 2
    assert trained.run.python == []
    assert not trained.run.native
    assert trained.run.left == []


def test_the_watch_sees_a_look_up_and_a_connection_in_another_process(tmp_path):
    reach = "import socket, sys; socket.gethostbyname('localhost'); socket.socket().connect_ex(('127.0.0.1', {}))"
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        run = watch(
            tmp_path, "import subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]])", reach.format(port)
        )
    assert [note.split()[0] for note in run.python] == ["socket.gethostbyname", "socket.connect"]
    assert run.native is None or any(str(port) in line for line in run.native)


def test_an_onnxruntime_that_the_host_has_started_is_told_not_to_report(trained, tmp_path):
    # The variable keeps the library itself from reporting during this test. The product cannot see that it was set.
    program = """
import os, sys
from unittest import mock
with mock.patch.dict(os.environ, ORT_DISABLE_TELEMETRY="1"):
    import onnxruntime
import cuefuse
with mock.patch.object(onnxruntime, "disable_telemetry_events") as disable:
    cuefuse.read(sys.argv[1], cuefuse.Turns)
print(disable.called)
"""
    assert watch(tmp_path, program, trained.wav).printed == "True\n"


def test_a_model_from_another_process_predicts_from_a_video_a_file_and_an_array(trained):
    engine, sound = trained.engine, cuefuse.read(trained.wav, cuefuse.Waveform)
    assert probabilities(engine.predict({"audio": trained.video})) == pytest.approx(
        probabilities(trained.prediction), abs=1e-3
    )
    assert probabilities(engine.predict({"audio": (sound.samples, sound.rate)})) == probabilities(
        engine.predict({"audio": trained.wav})
    )


@pytest.mark.parametrize("found_by", ["timeline", "stream"])
def test_on_one_window_a_stream_and_a_timeline_differ_only_in_the_turns_that_they_find(trained, found_by):
    """One of them finds its own turns, and the other is given those."""
    wav = trained.wav.with_stem("trial_truth_056")  # Its turns differ: a stream leaves out half a second.
    sound, diariser = cuefuse.read(wav, cuefuse.Waveform), Diariser()
    inputs, segments = {"audio": wav}, None
    if found_by == "timeline":
        segments = diariser.convert_whole(sound)
    else:
        session = diariser.session()
        inputs["auto"] = cuefuse.Turns.join([session.push(sound), session.finish()])
    with trained.engine.stream(window=SECONDS, segments=segments) as stream:
        live = [found for block in sound.blocks(4000) for found in stream.push("audio", block, rate=sound.rate)]
        live += stream.finish()
    (filed,) = trained.engine.timeline(inputs, window=SECONDS)
    assert [probabilities(found) for found in live] == [pytest.approx(probabilities(filed), abs=1e-4)]


def test_words_that_were_learnt_from_sound_take_a_transcript_and_not_the_reverse(trained, tmp_path):
    rows = [
        {"id": n, "subject": n, "label": "ab"[n % 2], "audio": cuefuse.Text(["yes", "no"][n % 2])} for n in range(8)
    ]
    from_text = cuefuse.Engine.from_config({"modalities": {"text": {"input": "audio"}}}, manifest=rows, jobs=0).fit()
    assert "not trained with" in from_text.predict({"audio": trained.wav}).modalities["text"].absent

    (transcript := tmp_path / "words.txt").write_text("I did not see him, and I was not there.", encoding="utf-8")
    lanes = trained.engine.predict({"audio": transcript}).modalities
    assert [name for name, lane in lanes.items() if lane.absent] == ["voice"]


def test_the_service_takes_sound_video_and_a_speaker(trained):
    with TestClient(create_app(trained.engine, jobs=0)) as client:
        answer = client.post("/predict", files={"audio": ("clip.mp4", trained.video.read_bytes())})
        assert probabilities(answer.json()) == pytest.approx(probabilities(trained.prediction), abs=1e-3)
        wav = {"audio": ("clip.wav", trained.wav.read_bytes())}
        refusal = client.post("/predict", files=wav, data={"audio.speaker": "Ann"})
        assert refusal.status_code == 422 and "the speakers are" in refusal.json()["detail"]
        form = client.get("/openapi.json").json()["paths"]["/predict"]["post"]["requestBody"]["content"]
    assert {"audio", "audio.speaker", "auto"} <= form["multipart/form-data"]["schema"]["properties"].keys()
