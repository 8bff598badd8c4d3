"""A small model file, or a config, cannot ask for much memory."""

import io
import json
import tracemalloc

import numpy as np
import psutil
import pytest
import torch
from torch import nn

import cuefuse
from cuefuse import Features, InputError, ModelError, training
from cuefuse._fusion.calibration import Calibrator
from cuefuse._fusion.model import FittedRule, Fusion
from cuefuse._model.estimators import Packer
from cuefuse._registry.registry import Registry
from cuefuse._storage import archive
from cuefuse_gait.gait_net import GaitNet
from cuefuse_speech.tcn_lstm import TcnLstm
from oversized import members, npy_header, zipped

Y = np.arange(6) % 2
SERIES = [Features(frames=np.random.default_rng(seed).normal(size=(12, 2))) for seed in range(6)]
SUMMARIES = [Features(summary={"pace": float(row)}) for row in range(6)]
SMALL_WEIGHTS = {"weight": np.zeros((2, 2), np.float32), "bias": np.zeros(2, np.float32)}


def growth_until_refusal(work, match):
    """Megabytes that are held when `work` is refused. The traceback keeps what it had built."""
    before = psutil.Process().memory_info().rss
    with pytest.raises((ModelError, InputError), match=match) as refusal:
        work()
    assert refusal.tb
    return (psutil.Process().memory_info().rss - before) / 1e6


@pytest.fixture(scope="module")
def tcn_state():
    return TcnLstm(epochs=1, width=4, lstm_width=2, tcn_layers=1).fit(SERIES, Y).get_state()


@pytest.mark.parametrize(
    "layout",
    [
        {"width": 4096, "tcn_layers": 7},
        {"width": 500, "tcn_layers": 256},
        {"lstm_width": 4096},
        {"width": 4096, "stride": 4096},
        {"width": 10**6},
        {"stride": 10**9},
        {"tcn_layers": 10**7},
        {"lstm_layers": 10**10},
    ],
    ids=str,
)
def test_a_saved_layout_cannot_outgrow_its_weights(tcn_state, layout):
    state = tcn_state | {"layout": tcn_state["layout"] | layout}
    assert growth_until_refusal(lambda: TcnLstm().set_state(state), "far larger|out of range") < 60


@pytest.mark.parametrize("crop", [0, -1, 1e-9])
def test_a_saved_crop_is_a_number_of_frames(tcn_state, crop):
    for model, state in ((TcnLstm(), tcn_state), (GaitNet(), GaitNet(epochs=1).fit(SUMMARIES, Y).get_state())):
        with pytest.raises(ModelError, match="crop"):
            model.set_state(state | {"crop": crop})


def test_saved_scales_and_names_are_not_multiplied(tcn_state):
    model = TcnLstm()
    model.set_state(tcn_state | {"classes": ["a", "b" * 10_000], "gain": np.ones((5000, 1, 1))})
    assert model.classes_.nbytes < 100
    with pytest.raises(ModelError, match="one for each column"):
        model.predict_proba(SERIES)


def legacy_layer():
    return nn.ParameterList([nn.init.normal_(torch.Tensor(20_000, 20_000))])


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Linear(20_000, 20_000),
        lambda: nn.Embedding(10**7, 64),
        lambda: nn.LSTM(2, 2, num_layers=10**7),
        lambda: nn.Sequential(*(nn.Linear(1, 1) for _ in range(10**7))),
        lambda: nn.Sequential(*(nn.Linear(1000, 1000) for _ in range(1000))),
        lambda: nn.ParameterList([torch.ones(20_000, 20_000)]),
        legacy_layer,
    ],
)
def test_anyones_network_is_refused_before_it_outgrows_its_weights(make):
    assert growth_until_refusal(lambda: training.restore(make, SMALL_WEIGHTS), "far larger") < 60


def test_a_network_may_compute_while_it_is_built_and_hold_what_it_does_not_save():
    def make():
        network = nn.Sequential(nn.Linear(2, 2), nn.LazyLinear(2))
        network(torch.zeros(1, 2))
        network.rates = torch.linspace(0, 0.1, 4).tolist()
        network.register_buffer("positions", torch.zeros(5000, 512), persistent=False)
        for _ in range(50):
            nn.init.constant_(network[0].bias, torch.ones(10**6).mean().item())
        return network

    weights = training.weights_of(make())
    np.testing.assert_equal(training.weights_of(training.restore(make, weights)), weights)


def test_a_config_that_asks_for_an_absurd_network_is_told_the_limit(tmp_path):
    lane = {"kind": "speech", "input": "audio", "classifier": {"name": "tcn-lstm", "tcn_layers": 10**6}}
    with pytest.raises(InputError, match=r"tcn_layers.*256"):
        cuefuse.Engine.from_config({"manifest": tmp_path / "manifest.csv", "modalities": {"audio": lane}})
    recipe = training.Recipe(epochs=1, batch_size=1, learning_rate=0.1)
    with pytest.raises(InputError, match="512 MiB"):
        training.train(lambda: nn.Linear(20_000, 20_000), [], Y, recipe, seed=0)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ({"index.json": '{"a": {"$array": "a"}}', "a": npy_header(10**9, 0)}, "more than it holds"),
        ({"index.json": '{"a": [' + "[]," * 10**6 + "[]]}"}, "40 times the file"),
    ],
)
def test_an_archive_cannot_hold_much_in_no_bytes(content, words):
    with pytest.raises(ValueError, match=words):
        archive.read(io.BytesIO(zipped(content)))


def test_an_estimator_cannot_multiply_its_arrays():
    values = np.zeros(200_000)
    release, _, packed = Packer(Registry()).pack([values, values]).partition(b"\n")
    parts = members(io.BytesIO(packed))
    schema = json.loads(parts["schema.json"])
    node = schema["content"][0]

    def unpack(changes, method=0):
        return Packer(Registry()).unpack(release + b"\n" + zipped(parts | changes, method))

    assert unpack({})[1].shape == (200_000,)
    with pytest.raises(ValueError, match="more than it holds"):
        unpack({}, method=8)
    with pytest.raises(ValueError, match="more than it holds"):
        unpack({node["file"]: npy_header(10**10)})
    for ids in ([0] * 9, range(1, 10)):
        with pytest.raises(ValueError, match="more than it holds"):
            unpack({"schema.json": json.dumps(schema | {"content": [node | {"__id__": each} for each in ids]})})


def test_a_saved_calibrator_is_not_broadcast():
    with pytest.raises(ValueError, match="wrong shape"):
        Calibrator(scale=np.ones((9999, 1, 1)), bias=np.ones((9999, 1, 1, 1)))


def test_the_contributions_of_many_lanes_take_little_memory():
    lanes, classes = 400, 100
    fusion = Fusion(
        [Calibrator()] * lanes, {tuple(range(lanes)): FittedRule(None)}, np.full(classes, 1 / classes), False
    )
    calibrated = np.full((lanes, classes), 1 / classes)
    calibrated[[3, 399]] = np.eye(classes)[0]
    tracemalloc.start()
    contributions = fusion.contributions(calibrated, best=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.flatnonzero(contributions > 1e-9).tolist() == [3, 399]
    assert peak < lanes * calibrated.nbytes / 3
