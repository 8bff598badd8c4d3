"""What the service does for a lane whose words come from sound, with a stand-in for the recogniser."""

import numpy as np
import pytest
from fastapi.testclient import TestClient

import cuefuse
import studies
from cuefuse.serve import create_app

pytestmark = pytest.mark.slow


class Listener:
    """Like a real recogniser, it loads its network only once there is speech. Here that is a steady level."""

    reads, gives = cuefuse.Waveform, cuefuse.Text
    loads = 0

    def __init__(self):
        self.loaded = False

    def preload(self):
        Listener.loads += not self.loaded
        self.loaded = True

    def convert(self, sound):
        if sound.samples.mean() < 0.05:
            return None
        self.preload()
        return cuefuse.Text("yes" if sound.samples.mean() > 0.2 else "no")


@pytest.fixture
def client(tmp_path):
    plugins = [studies.plugin(readers={"listener": Listener})]
    rows = []
    for n in range(8):
        samples = np.random.default_rng(n).normal([0.1, 0.3][n % 2], 0.01, 8000)
        rows.append(
            {"id": n, "subject": n, "label": "ab"[n % 2], "audio": studies.write_wav(tmp_path / f"{n}.wav", samples)}
        )
    config = {"modalities": {"text": {"input": "audio"}}}
    cuefuse.Engine.from_config(config, plugins, manifest=rows, jobs=0).fit().save(tmp_path / "model")
    Listener.loads = 0
    with TestClient(create_app(cuefuse.Engine.load(tmp_path / "model", plugins), jobs=0)) as client:
        yield client


def test_the_network_is_loaded_once_before_the_first_request(client, tmp_path):
    assert Listener.loads == 1
    answers = [client.post("/predict", files={"audio": (tmp_path / f"{n}.wav").read_bytes()}) for n in (0, 1)]
    assert [answer.json()["best"] for answer in answers] == ["a", "b"]
    assert Listener.loads == 1


def test_a_path_without_its_at_sign_is_not_taken_for_the_words(client):
    refusal = client.post("/predict", data={"audio": "recordings/a.wav"})
    assert refusal.status_code == 422 and "audio=@FILE" in refusal.json()["detail"]
