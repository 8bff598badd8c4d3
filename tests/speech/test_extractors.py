import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.fft
import scipy.signal
import soxr
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cuefuse import InputError, NoSignal, Waveform
from cuefuse_media.audio import AudioReader
from cuefuse_speech.extractors import EmdMfcc, LmdMfcc, Mfcc, VmdMfcc
from media.encoding import ENCODINGS, encode

both = pytest.mark.parametrize("extractor", [Mfcc(), EmdMfcc()], ids=["mfcc", "emd"])
every = pytest.mark.parametrize(
    "extractor", [Mfcc(), EmdMfcc(), LmdMfcc(), VmdMfcc()], ids=["mfcc", "emd", "lmd", "vmd"]
)


def summary(extractor, samples, rate=8000):
    return np.array(list(extractor.extract(Waveform(samples, rate)).summary.values()))


@pytest.mark.slow
@pytest.mark.parametrize(("rate", "size"), [(4000, 128), (8000, 256), (16000, 512)])
def test_frames_match_transformers_filters_and_scipys_transforms(testimonies, rate, size):
    # librosa has the same filters, but compiles for many seconds when it is first imported.
    from transformers.audio_utils import mel_filter_bank

    samples = soxr.resample(testimonies[0][8000:72000], 8000, rate).astype(float)
    emphasised = scipy.signal.lfilter([1, -0.97], 1, samples, zi=[-0.97 * samples[0]])[0]
    width, hop = rate // 40, rate // 100
    window = scipy.signal.windows.hamming(width)
    spectra = scipy.signal.stft(emphasised, 1, window, width, width - hop, size, boundary=None, padded=False)[2]
    filters = mel_filter_bank(size // 2 + 1, 26, 60, 0.45 * rate, rate, norm=None, mel_scale="htk").T
    bands = filters @ np.abs(spectra * window.sum()) ** 2
    expected = [scipy.fft.dct(10 * np.log10(bands + 1e-5 * bands.mean()), axis=0, norm="ortho")[:13]]
    for _ in range(2):
        expected.append(scipy.signal.savgol_filter(expected[-1], 5, 1, deriv=1, mode="nearest"))
    features = Mfcc(rate, keep_level=True).extract(Waveform(samples, rate))
    assert features.frames.dtype == np.float32
    np.testing.assert_allclose(features.frames, np.vstack(expected).T, atol=2e-3)


def test_the_summary_has_no_means_of_differences(noise):
    features = Mfcc(speech_only=False).extract(Waveform(noise, 8000))
    frames = pd.DataFrame(features.frames.astype(float), columns=features.columns)
    expected = pd.concat([frames.iloc[:, :13].mean().add_suffix("_mean"), frames.std(ddof=0).add_suffix("_std")])
    assert features.summary == pytest.approx(expected.to_dict(), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("extractor", "limit"), [(Mfcc(), 0.15), (EmdMfcc(), 0.3)], ids=["mfcc", "emd-mfcc"])
def test_a_re_encoding_is_far_nearer_than_another_recording(tmp_path, testimonies, extractor, limit):
    spread = np.std([summary(extractor, speech[:80000]) for speech in testimonies], axis=0)
    speech = np.insert(testimonies[1][:80000], 40000, np.zeros(16000))
    original = summary(extractor, speech)
    for name in ENCODINGS:
        waveform = AudioReader().read(encode(tmp_path, speech, 8000, name))
        shift = (summary(extractor, waveform.samples, waveform.rate) - original) / spread
        assert np.sqrt(np.mean(shift**2)) < limit, name


@pytest.mark.slow
@both
def test_digital_silence_gives_no_frames_and_hardly_moves_the_summary(testimonies, extractor):
    speech = testimonies[0][:96000]
    padded = np.pad(np.insert(speech, 48000, np.zeros(800000)), 8000)
    times = extractor.extract(Waveform(padded, 8000)).times
    assert not ((times < 0.98) | ((times > 7.02) & (times < 106.98)) | (times > 113.02)).any()
    np.testing.assert_allclose(summary(extractor, padded), summary(extractor, speech), rtol=0.03, atol=0.2)


@pytest.mark.slow
@every
def test_a_kept_level_moves_only_the_first_mean(testimonies, extractor):
    extractor = type(extractor)(keep_level=True)
    shift = summary(extractor, testimonies[0] / 16) - summary(extractor, testimonies[0])
    np.testing.assert_allclose(shift, np.eye(52)[0] * 20 * np.log10(1 / 16) * np.sqrt(26), atol=1e-3)


@pytest.mark.slow
@both
def test_a_cut_gives_exactly_the_features_of_its_samples(testimonies, extractor):
    samples = soxr.resample(np.concatenate(testimonies)[:560000], 8000, 44100)
    cut = Waveform.from_blocks(np.array_split(samples, 7), 44100).cut(10, 65)
    span, own = extractor.extract(cut), extractor.extract(Waveform(samples[441000:2866500], 44100))
    np.testing.assert_array_equal(span.frames, own.frames)
    np.testing.assert_allclose(span.times, own.times + 10)


def test_times_are_the_middles_of_frames_on_the_recordings_clock(noise):
    joined = Waveform.join([Waveform(noise, 8000, start=5), Waveform(noise, 8000, start=60)])
    middles = 0.0125 + np.arange(398) / 100
    np.testing.assert_allclose(Mfcc(speech_only=False).extract(joined).times, middles + np.where(middles < 2, 5, 58))


@every
@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (np.zeros(16000), "silent"),
        (np.full(16000, 0.2), "silent"),
        (np.resize(np.int16([0, 1, -1, 0, 0]), 16000), "silent"),
        (np.empty(0), "less than 65 ms"),
        (np.sin(np.arange(1030.0)), "less than 65 ms"),
        (np.pad(np.hanning(160) * np.sin(np.arange(160) / 2), 8000), "like clicks"),
    ],
)
def test_nothing_to_measure(extractor, samples, reason):
    with pytest.raises(NoSignal, match=reason):
        extractor.extract(Waveform(samples, 16000))


@every
@pytest.mark.parametrize("samples", [np.sign(np.sin(np.arange(8000) / 9)), np.arange(8000) / 8000, np.sin(range(520))])
def test_signals_unlike_speech_give_finite_features(extractor, samples):
    assert np.isfinite(summary(type(extractor)(speech_only=False), samples)).all()


@pytest.mark.parametrize("extractor", [LmdMfcc(), VmdMfcc()], ids=["lmd", "vmd"])
def test_the_rivals_rebuild_speech_around_digital_silence(testimonies, extractor):
    sound = Waveform(np.insert(testimonies[0][:48000], 24000, np.zeros(40000)), 8000)
    rebuilt, plain = extractor.extract(sound), Mfcc().extract(sound)
    _, ours, theirs = np.intersect1d(rebuilt.times, plain.times, return_indices=True)
    assert len(ours) > 0.99 * max(len(rebuilt.times), len(plain.times))
    assert 0.8 < np.corrcoef(rebuilt.frames[ours, 1], plain.frames[theirs, 1])[0, 1] < 0.9999


def test_both_back_ends_agree_and_differ_from_plain_mfccs(testimonies):
    speech = np.insert(testimonies[0][8000:24000], 8000, np.zeros(4000))
    ours, theirs = (summary(EmdMfcc(sifts=5, backend=backend), speech) for backend in ("numba", "pyemd"))
    np.testing.assert_allclose(ours, theirs, atol=0.01)
    assert np.abs(ours - summary(Mfcc(), speech)).max() > 1


def test_a_missing_pyemd_names_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "PyEMD", None)
    with pytest.raises(InputError, match="pip install EMD-signal"):
        EmdMfcc(backend="pyemd")


@pytest.mark.slow
def test_plain_mfccs_import_nothing_slow():
    script = (
        "import sys, numpy, cuefuse, cuefuse_media.audio; from cuefuse_speech.extractors import Mfcc;"
        "t = numpy.arange(9000); Mfcc().extract(cuefuse.Waveform(t % 100 / 100 * numpy.sin(t / 1000) ** 2, 16000));"
        "print(*{'av', 'librosa', 'numba', 'scipy', 'torch'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script], text=True).strip()


@pytest.mark.slow
def test_the_summary_tells_emotions_of_unseen_speakers(emotions):
    matrix = pd.DataFrame(features.summary for features in emotions.features)
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    guesses = cross_val_predict(model, matrix, emotions.label, groups=emotions.subject, cv=LeaveOneGroupOut())
    assert np.mean(guesses == emotions.label) > 0.8
