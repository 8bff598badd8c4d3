"""A model with the lane `face` gives the same answers for a file, in a timeline, in a stream and over HTTP."""

import pytest
from fastapi.testclient import TestClient

import cuefuse
import studies
from cuefuse.serve import create_app
from media.filming import film

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    """A model of two emotions from four actors' first 1.5 s, the file of another actor, and the study's report."""
    folder, corpus = tmp_path_factory.mktemp("faces"), data / "emotion-av"
    listed = studies.read_csv(corpus / "manifest.csv")
    labels, actors = (sorted({row[name] for row in listed}) for name in ("label", "subject"))
    chosen = {(row["subject"], row["label"]): corpus / row["video"] for row in listed}

    def opening(actor, label):
        frames = list(cuefuse.read(chosen[actor, label], cuefuse.Video).cut(0, 1.5))
        return film(folder / f"{actor}-{label}.mp4", frames, rate=30)

    rows = [
        {"id": f"{actor}-{label}", "subject": actor, "label": label, "video": opening(actor, label)}
        for actor in actors[:4]
        for label in labels[:2]
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUEFUSE_CACHE", str(folder / "cache"))
        engine = studies.engine(folder, rows, {"face": {"input": "video"}})
        engine.evaluate().write(folder / "report")
        engine.fit().save(folder / "face.cuefuse")
    return cuefuse.Engine.load(folder / "face.cuefuse", jobs=0), chosen[actors[4], labels[0]], folder / "report"


def own(prediction):
    lane = prediction.modalities["face"]
    assert lane.absent is None
    return lane.probabilities


def test_a_timeline_is_the_prediction_for_each_span(trained):
    engine, video, _ = trained
    windows = list(engine.timeline({"video": video}, 1.5, 1))
    assert len(windows) >= 2
    for window in windows[:2]:
        span = engine.predict({"video": video, "start": window.start, "stop": window.stop})
        assert own(window) == pytest.approx(own(span))


def test_a_stream_of_single_frames_is_the_timeline_and_answers_before_it_ends(trained):
    engine, path, _ = trained
    video, stream = cuefuse.read(path, cuefuse.Video), engine.stream(1.5, 1, persons={"video": 1})
    early = [each for frame, time in zip(video, video.times, strict=True) for each in stream.push("video", frame, time)]
    expected = [pytest.approx(own(each)) for each in engine.timeline({"video": path}, 1.5, 1)]
    assert early
    assert [own(each) for each in early + stream.finish()] == expected


def test_the_service_takes_a_video_and_whom_to_follow(trained):
    engine, video, _ = trained
    client = TestClient(create_app(engine, jobs=0))

    def post(person):
        return client.post("/predict", data={"video.person": person}, files={"video": (video.name, video.read_bytes())})

    assert post("0.5 0.5").json()["modalities"]["face"]["probabilities"] == pytest.approx(
        own(engine.predict({"video": video}))
    )
    assert post("2").json()["modalities"]["face"]["absent"]
    refused = post("left")
    assert refused.status_code == 422 and "video.person" in refused.json()["detail"]
    assert "video.person" in client.get("/openapi.json").text


def test_the_methods_name_the_networks(trained):
    report = (trained[2] / "report.html").read_text()
    assert "face_landmark" in report and "face_detection" in report
