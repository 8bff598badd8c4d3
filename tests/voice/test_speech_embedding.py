"""speech-embedding: its encoders beside transformers' own, and what may and may not move its features."""

import json

import numpy as np
import pytest
import soxr

import cuefuse
import studies
from cuefuse import InputError, NoSignal, Waveform
from cuefuse.threads import with_cores
from cuefuse.weights import ModelFolder
from cuefuse_voice import encoders
from cuefuse_voice.embedding import MODEL, SpeechEmbedding
from cuefuse_voice.int8 import Graph
from cuefuse_voice.onnx import session

TINY = "openai/whisper-tiny@169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
RATE = 16_000
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def embedding():
    return SpeechEmbedding(TINY)


@pytest.fixture(scope="module")
def clips(data):
    paths = sorted((data / "emodb/audio").iterdir())[::60]
    return [cuefuse.read(path, Waveform).resample(RATE).samples for path in paths]


@pytest.fixture
def own_store(tmp_path_factory, monkeypatch):
    """What is derived from a test's own model stays out of the machine's folder of weights."""
    monkeypatch.setenv("CUEFUSE_WEIGHTS", str(tmp_path_factory.mktemp("store")))


def summary(embedding, samples, rate=RATE):
    return np.array(list(embedding.extract(Waveform(samples, rate)).summary.values()))


@pytest.fixture(scope="module")
def spread(embedding, clips):
    """How far the summaries of different utterances lie from their mean."""
    summaries = np.array([summary(embedding, clip) for clip in clips])
    return np.linalg.norm(summaries - summaries.mean(axis=0), axis=1).mean()


def random_whisper(bands, positions):
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"d_model": 32, "encoder_attention_heads": 2, "decoder_attention_heads": 2, "encoder_ffn_dim": 64}
    config = transformers.WhisperConfig(
        num_mel_bins=bands, max_source_positions=positions, encoder_layers=3, decoder_layers=1, init_std=0.2, **sizes
    )
    return transformers.WhisperModel(config).eval()


def whisper_states(encoder, samples):
    """transformers' own states. Its encoder takes only the length that its table of positions has."""
    import torch
    import transformers

    extractor = transformers.WhisperFeatureExtractor(feature_size=encoder.config.num_mel_bins)
    mel = extractor(samples, sampling_rate=RATE, padding="longest", return_tensors="pt").input_features
    with torch.inference_mode():
        return torch.cat(encoder(mel, output_hidden_states=True).hidden_states).numpy()


@slow
def test_whisper_gives_the_states_of_transformers(clips):
    import transformers

    folder = MODEL.fetch(TINY)
    samples = np.concatenate(clips * 3)[: 30 * RATE]
    expected = whisper_states(transformers.WhisperModel.from_pretrained(folder).encoder, samples)
    encode, layers = encoders.load(MODEL.weights(TINY), None, "cpu", exact=True)
    assert layers == [2, 3]
    np.testing.assert_allclose(encode([samples])[0], expected[layers], atol=2e-3, rtol=1e-3)


@slow
@pytest.mark.parametrize("form", ["float16 shards", "pickled"])
def test_a_saved_whisper_runs_at_the_true_length(form, clips, tmp_path, own_store):
    import torch

    model = random_whisper(bands=128, positions=75).half()
    if form == "pickled":
        model.config.save_pretrained(tmp_path)
        torch.save(
            {f"model.{name}": weight for name, weight in model.state_dict().items()}, tmp_path / "pytorch_model.bin"
        )
    else:
        model.save_pretrained(tmp_path, max_shard_size="30KB")
        assert len(list(tmp_path.glob("*.safetensors"))) > 1
    samples = clips[0][: 75 * 320]
    expected = whisper_states(model.float().encoder, samples)[1:3]
    exact, fast = (encoders.load(ModelFolder(tmp_path), [1, 2], "cpu", each)[0]([samples])[0] for each in (True, False))
    np.testing.assert_allclose(exact, expected, atol=2e-3)
    assert np.linalg.norm(fast - expected) < 0.03 * np.linalg.norm(expected)


@slow
@pytest.mark.parametrize(
    ("family", "stable"),
    [
        ("Wav2Vec2", False),
        ("Hubert", True),
        ("WavLM", True),
        ("Data2VecAudio", False),
        ("UniSpeech", True),
        ("UniSpeechSat", False),
    ],
)
def test_the_wav2vec_family_gives_the_states_of_transformers(family, stable, clips, tmp_path, capfd):
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 64, "conv_dim": [16] * 7}
    config = getattr(transformers, f"{family}Config")(
        num_hidden_layers=3, do_stable_layer_norm=stable, conv_stride=[5, 2, 2, 2, 2, 2, 1 + stable], **sizes
    )
    model = getattr(transformers, f"{family}ForCTC")(config).eval()
    extractor = transformers.Wav2Vec2FeatureExtractor(do_normalize=stable)
    model.save_pretrained(tmp_path)
    extractor.save_pretrained(tmp_path)
    with torch.inference_mode():
        sound = extractor(clips[0], sampling_rate=RATE, return_tensors="pt").input_values
        expected = torch.cat(model(sound, output_hidden_states=True).hidden_states[1:3]).numpy()
    capfd.readouterr()
    random_state = torch.get_rng_state()

    for exact, tolerance in ((True, 1e-4), (False, 1e-2)):
        encode, _ = encoders.load(ModelFolder(tmp_path), [1, 2], "cpu", exact)
        np.testing.assert_allclose(encode([clips[1], clips[0]])[1], expected, atol=tolerance)
    features = SpeechEmbedding(tmp_path, layers=2).extract(Waveform(clips[0], RATE))
    assert len(features.summary) == 2 * 32
    assert features.times[-1] == pytest.approx(len(clips[0]) / RATE, abs=0.2)
    assert capfd.readouterr() == ("", "")
    assert torch.equal(torch.get_rng_state(), random_state)


@slow
def test_unused_layers_are_not_read_and_a_missing_one_is_named(clips, tmp_path, own_store):
    from safetensors.torch import save_file

    model = random_whisper(bands=80, positions=1500)
    model.config.save_pretrained(tmp_path)
    kept = {name: weight for name, weight in model.state_dict().items() if name.startswith("encoder")}
    save_file(
        {name: weight for name, weight in kept.items() if ".layers.2." not in name}, tmp_path / "model.safetensors"
    )
    names = list(SpeechEmbedding(tmp_path, layers=[2, 1, 2]).extract(Waveform(clips[0], RATE)).summary)
    assert (len(names), names[0], names[-1]) == (128, "layer1_0_mean", "layer2_31_std")
    with pytest.raises(InputError, match=r"no weight 'encoder\.layers\.2"):
        summary(SpeechEmbedding(tmp_path, layers=3), clips[0])


@slow
@pytest.mark.parametrize(
    ("config", "message"),
    [
        (None, "no config.json"),
        ({"model_type": "bert"}, "type 'bert'.*whisper"),
        ({"model_type": "hubert", "num_hidden_layers": 2}, "Choose from 1 to 2"),
        ({"model_type": "whisper", "encoder_layers": 4, "num_mel_bins": 80}, "cannot be loaded.*save_pretrained"),
    ],
)
def test_a_folder_without_a_usable_model_is_explained(config, message, clips, tmp_path, own_store):
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    if config:
        (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match=message):
        summary(SpeechEmbedding(tmp_path, layers=3), clips[0])


@slow
def test_integers_hardly_move_the_features(embedding, clips, spread):
    exact = summary(SpeechEmbedding(TINY, precision="float32"), clips[0])
    assert 0 < np.linalg.norm(summary(embedding, clips[0]) - exact) < 0.15 * spread


def test_the_largest_integers_do_not_overflow():
    """They would on an x86 processor without VNNI, were the weights left signed."""
    graph, ones = Graph(), np.ones((64, 64), np.float32)
    output = graph.linear("input", ones, ones[0])
    np.testing.assert_allclose(session(graph.model([output])).run(None, {"input": ones})[0], 65, rtol=1e-5)


def test_signed_weights_have_a_zero_point():
    """Without one, onnxruntime 1.20 corrupts its memory on an x86 processor that lacks VNNI."""
    import onnx

    graph, ones = Graph(), np.ones((2, 2), np.float32)
    nodes = onnx.load_from_string(graph.model([graph.linear("input", ones, ones[0])])).graph.node
    assert [len(node.input) for node in nodes if node.op_type == "DynamicQuantizeMatMul"] == [4]


@slow
def test_a_graph_is_kept_for_its_layers_and_the_code_that_wrote_it(tmp_path, own_store, monkeypatch):
    random_whisper(bands=80, positions=75).save_pretrained(tmp_path / "model")
    code = tmp_path / "writer.py"
    monkeypatch.setattr("cuefuse_voice.whisper_encoder.GRAPH_CODE", [code])
    graphs = []
    for release, layers in (("old", [1]), ("old", [1]), ("old", [2]), ("new", [2])):
        code.write_text(release)
        encoders.load(ModelFolder(tmp_path / "model"), layers, "cpu", exact=False)
        graphs.append(len(list(cuefuse.weights.folder().rglob("*.onnx"))))
    assert graphs == [1, 1, 2, 3]


@slow
def test_once_its_graph_is_written_whisper_needs_no_torch(embedding, clips, tmp_path):
    np.save(tmp_path / "clip.npy", clips[0])
    expected = summary(embedding, clips[0]).sum()
    code = """
        import sys, numpy, cuefuse
        from cuefuse_voice.embedding import SpeechEmbedding
        with cuefuse.devices.on_device("cpu"):
            features = SpeechEmbedding(sys.argv[1]).extract(cuefuse.Waveform(numpy.load(sys.argv[2]), 16_000))
        print(numpy.sum(list(features.summary.values())), {"torch", "onnx"} & set(sys.modules))
    """
    assert studies.python(code, TINY, tmp_path / "clip.npy").split() == [str(expected), "set()"]


@slow
def test_a_study_of_mixed_rates_is_heard_in_the_band_that_all_have(clips, spread):
    sounds = [Waveform(clip, RATE).resample(rate) for clip in clips[:2] for rate in (RATE, 8000)]
    rows = [{"id": str(number), "audio": sound} for number, sound in enumerate(sounds)]
    lane = {"input": "audio", "features": {"name": "speech-embedding", "model": TINY}}
    engine = cuefuse.Engine.from_config({"modalities": {"voice": lane}}, manifest=rows, jobs=0)
    wide, narrow, *_ = engine.extract().summary("voice").to_numpy()
    assert np.linalg.norm(wide - narrow) < 0.15 * spread


@slow
def test_the_number_of_cores_changes_nothing(embedding, clips):
    samples = np.resize(np.concatenate(clips), 22 * RATE)
    one, two = (with_cores(count, lambda: summary(embedding, samples)) for count in (1, 2))
    np.testing.assert_array_equal(one, two)


@slow
@pytest.mark.parametrize("change", ["level", "offset", "silence", "quiet room", "rate"])
def test_the_recording_hardly_moves_the_features(change, embedding, clips, spread):
    clip = clips[2]
    room = np.random.default_rng(0).normal(0, clip.std() / 300, 41_237)
    changed = {
        "level": (clip / 50, RATE),
        "offset": (clip + 0.1, RATE),
        "silence": (np.pad(clip, (41_237, 30_000)), RATE),
        "quiet room": (np.concatenate([room, clip, room]), RATE),
        "rate": (soxr.resample(clip, RATE, 44_100), 44_100),
    }[change]
    assert np.linalg.norm(summary(embedding, *changed) - summary(embedding, clip)) < 0.15 * spread


@slow
def test_the_series_keeps_the_recordings_clock_and_leaves_out_long_pauses(embedding, clips):
    speech = np.concatenate(clips)[: 7 * RATE]
    paused = Waveform(np.concatenate([speech, np.zeros(5 * RATE), speech]), RATE, start=100)
    features = embedding.extract(Waveform.join([paused, Waveform(speech, RATE, start=200)]))
    counts, _ = np.histogram(features.times, [0, 100, 107.2, 111.8, 119, 200, 207, 999])
    np.testing.assert_allclose(counts, [0, 70, 0, 70, 0, 70, 0], atol=2)
    assert counts[::2].sum() == 0
    assert features.frames.shape == (len(features.times), 384)


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (np.zeros(RATE), "silent"),
        (np.zeros(0), "too short"),
        (np.random.default_rng(0).normal(0, 0.1, RATE), "noise"),
        (np.sin(np.arange(RATE) * 0.2), "tone"),
    ],
)
def test_a_sound_without_speech_is_absent_and_needs_no_model(samples, reason, tmp_path):
    with pytest.raises(NoSignal, match=reason):
        summary(SpeechEmbedding(tmp_path), samples)


@slow
def test_voice_tells_emotions_of_unseen_speakers_and_follows_them_in_time(data):
    import pandas as pd

    rows = pd.read_csv(data / "emodb/manifest.csv").query("label in ['happy', 'sad']")
    rows = rows.groupby(["subject", "label"]).head(1).assign(audio=lambda rows: f"{data}/emodb/" + rows.audio)
    unseen = rows[rows.subject == "s03"].sort_values("label")
    lane = {"input": "audio", "features": {"name": "speech-embedding", "model": TINY}}
    manifest = rows.drop(unseen.index).to_dict("records")
    engine = cuefuse.Engine.from_config({"modalities": {"voice": lane}}, manifest=manifest, jobs=0)
    engine.fit()
    happy, sad = (np.resize(cuefuse.read(path, Waveform).resample(RATE).samples, 3 * RATE) for path in unseen.audio)
    sound = Waveform(np.concatenate([happy, np.zeros(3 * RATE), sad]), RATE)
    timeline = engine.timeline({"audio": sound}, window=3, hop=3)
    assert [prediction.best for prediction in timeline] == ["happy", None, "sad"]
