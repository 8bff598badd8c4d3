"""The extractor `text-embedding`, against published values and plain forward passes."""

import json
import shutil
import socket

import numpy as np
import pytest

from cuefuse import Text
from cuefuse.errors import InputError, NoSignal
from cuefuse_text.embedding import MODEL, TextEmbedding

pytestmark = pytest.mark.slow

SMALL = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
SENTENCES = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]


@pytest.fixture(scope="module")
def small():
    return TextEmbedding(SMALL)


@pytest.fixture
def bert(tmp_path):
    """The folder of a tiny BERT with random weights and 12 positions, and a plain pass through it."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL.fetch(SMALL), model_max_length=12)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 12}
    torch.manual_seed(0)
    network = transformers.BertModel(transformers.BertConfig(initializer_range=0.5, **sizes)).eval()
    tokenizer.save_pretrained(tmp_path)
    network.save_pretrained(tmp_path)
    return tmp_path, lambda text: network(**tokenizer(text, return_tensors="pt"))[0][0].detach().numpy()


def embed(extractor, texts):
    return np.array([list(each.summary.values()) for each in extractor.extract_batch([Text(t) for t in texts])])


def add_modules(folder, **configs):
    modules = [{"type": "sentence_transformers.models.Transformer", "path": ""}]
    for kind, config in configs.items():
        modules.append({"type": f"sentence_transformers.models.{kind}", "path": kind})
        (folder / kind).mkdir()
        (folder / kind / "config.json").write_text(json.dumps(config))
    (folder / "modules.json").write_text(json.dumps(modules))


def test_similarities_are_those_in_the_manual_of_sentence_transformers(small):
    vectors = embed(small, SENTENCES)
    expected = [[1, 0.6660, 0.1046], [0.6660, 1, 0.1411], [0.1046, 0.1411, 1]]
    np.testing.assert_allclose(vectors @ vectors.T, expected, atol=1e-4)


def test_the_default_knows_many_languages_and_loads_quietly_without_a_network(monkeypatch, capfd):
    extractor = TextEmbedding()
    MODEL.fetch(extractor.model)
    capfd.readouterr()
    attempts = []
    monkeypatch.setattr(socket.socket, "connect", lambda *arguments: attempts.append(arguments))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **_: attempts.append(arguments))
    money = ["I did not take the money.", "Ich habe das Geld nicht genommen.", "我没有拿那笔钱。"]
    vectors = embed(extractor, [*money, SENTENCES[0]])
    similarities = np.corrcoef(vectors)[0]
    assert similarities[1:3].min() > 0.8
    assert similarities[3] < 0.3
    assert not attempts
    assert capfd.readouterr() == ("", "")


def test_companions_change_nothing(small):
    texts = ["No.", " ".join(SENTENCES * 20), *SENTENCES, "No."]
    np.testing.assert_allclose(embed(small, texts), [embed(small, [text])[0] for text in texts], atol=1e-6)


def test_a_text_without_words_is_absent(small):
    found = small.extract_batch([Text(" ... "), Text("Yes.")])
    assert isinstance(found[0], NoSignal)
    assert len(found[1].summary) == 384
    with pytest.raises(NoSignal):
        small.extract(Text(""))


def test_a_plain_encoder_gives_its_mean_token_and_a_long_text_is_embedded_whole(bert):
    folder, states = bert
    pieces = ["i was at home all day with my dog", "then we went out to see a late film", "no " * 9]
    expected = [states(piece).mean(axis=0) for piece in pieces]
    found = embed(TextEmbedding(folder), [pieces[0], " ".join(pieces)])
    np.testing.assert_allclose(found, [expected[0], np.mean(expected, axis=0)], atol=1e-5)


def test_the_models_own_length_is_followed(bert):
    folder, states = bert
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 5}')
    expected = (states("i was home") + states("all day long")).mean(axis=0) / 2
    np.testing.assert_allclose(embed(TextEmbedding(folder), ["i was home all day long"])[0], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        ({"pooling_mode_cls_token": True}, lambda states: states[0]),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode": "weightedmean"}, lambda states: np.average(states, 0, np.arange(len(states)) + 1)),
        (
            {"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True},
            lambda states: np.r_[states.max(axis=0), states.mean(axis=0)],
        ),
    ],
)
def test_the_models_own_pooling_is_followed(bert, config, pool):
    folder, states = bert
    add_modules(folder, Pooling=config)
    texts = ["No.", SENTENCES[0]]
    np.testing.assert_allclose(embed(TextEmbedding(folder), texts), [pool(states(t)) for t in texts], atol=1e-5)


def test_a_dense_layer_and_normalising_follow_the_pooling(bert):
    from safetensors.numpy import save_file

    folder, states = bert
    dense = {"in_features": 8, "out_features": 3, "bias": False, "activation_function": "torch.nn.Tanh"}
    add_modules(folder, Pooling={"pooling_mode": "cls"}, Dense=dense, Normalize={})
    weight = np.random.default_rng(0).normal(0, 0.3, (3, 8)).astype(np.float32)
    save_file({"linear.weight": weight}, folder / "Dense/model.safetensors")
    expected = np.tanh(weight @ states("No.")[0])
    np.testing.assert_allclose(embed(TextEmbedding(folder), ["No."])[0], expected / np.linalg.norm(expected), atol=1e-5)


def change_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_kernel_that_the_config_names_is_not_used(bert):
    folder, states = bert
    change_config(folder, attn_implementation=str(folder / "kernel"))
    np.testing.assert_allclose(embed(TextEmbedding(folder), ["No."])[0], states("No.").mean(axis=0), atol=1e-5)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda folder: (shutil.rmtree(folder), folder.mkdir()),
        lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"),
        lambda folder: [path.unlink() for path in folder.glob("tokenizer*")],
        lambda folder: change_config(folder, num_hidden_layers=2),
        lambda folder: change_config(folder, model_type="own", auto_map={"AutoConfig": "own.A", "AutoModel": "own.B"}),
        lambda folder: add_modules(folder, LSTM={}),
    ],
    ids=["empty", "damaged", "no tokenizer", "missing weights", "own code", "unknown module"],
)
def test_a_model_that_cannot_be_run_is_refused_with_the_remedy(bert, spoil):
    spoil(bert[0])
    with pytest.raises(InputError, match=r"cannot embed text.*Set `model`"):
        TextEmbedding(bert[0]).extract(Text("No."))
