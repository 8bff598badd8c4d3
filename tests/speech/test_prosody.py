"""Prosody against synthetic speech whose pitch, pauses and syllables are known."""

import numpy as np
import pytest
import scipy.signal
import soxr
from hypothesis import given
from hypothesis import strategies as st

import cuefuse
from cuefuse import Features, InputError, NoSignal, Waveform
from cuefuse_speech.extractors import Mfcc
from cuefuse_speech.prosody import Prosody
from media.encoding import ENCODINGS, encode

RATE = 16000


def vowel(hertz, first_harmonic=1):
    """Harmonics of a pitch given for each sample, through two formants, at a level of −20 dB."""
    phase = 2 * np.pi * np.cumsum(hertz) / RATE
    sound = sum(np.sin(k * phase) / k for k in range(first_harmonic, int(3400 / hertz.max()) + 1))
    for formant in (700, 1200):
        sound += scipy.signal.lfilter(*scipy.signal.iirpeak(formant, 6, RATE), sound)
    return 0.1 * sound / sound.std()


def phrase(syllables, per_second=4, hertz=150.0):
    time = np.arange(round(RATE * syllables / per_second)) / RATE
    return vowel(np.full(len(time), hertz)) * (0.6 - 0.4 * np.cos(2 * np.pi * per_second * time))


def quiet(seconds):
    return np.zeros(round(seconds * RATE))


def room(samples, level=1e-4):
    return samples + np.random.default_rng(0).normal(0, level, len(samples))


def measure(samples, rate=RATE, **options):
    """Steady vowels and noise are measured too, as their answers are known."""
    prosody = Prosody(speech_only=False, **options)
    return prosody.extract(samples if isinstance(samples, Waveform) else Waveform(samples, rate))


def column(features, name):
    return features.frames[:, features.columns.index(name)]


@pytest.mark.slow
@given(st.floats(78, 580), st.sampled_from([1, 2]))
def test_a_steady_pitch_is_found_even_without_its_fundamental(hertz, first_harmonic):
    found = column(measure(room(vowel(np.full(RATE // 2, hertz), first_harmonic), 0.01)), "pitch")
    np.testing.assert_allclose(found[2:-2], hertz, rtol=0.01)


def test_a_glide_of_an_octave_in_two_seconds():
    features = measure(vowel(110 * 2 ** (np.arange(2 * RATE) / RATE / 2)))
    np.testing.assert_allclose(column(features, "pitch")[2:-2], 110 * 2 ** (features.times[2:-2] / 2), rtol=0.003)
    expected = {"median": 110 * 2**0.5, "low": 110 * 2**0.1, "high": 110 * 2**0.9, "range": 9.6, "spread": 6}
    for name, value in (expected | {"change": 6, "slope": 6}).items():
        assert features.summary[f"pitch_{name}"] == pytest.approx(value, rel=0.04), name


@pytest.mark.parametrize("hertz", [50.0, 900.0])
def test_the_range_can_be_widened(hertz):
    sound = vowel(np.full(RATE, hertz))
    assert measure(sound, min_pitch=40, max_pitch=1200).summary["pitch_median"] == pytest.approx(hertz, rel=0.01)
    assert measure(sound).summary["pitch_median"] != pytest.approx(hertz, rel=0.1)


def test_an_empty_range_is_refused():
    with pytest.raises(InputError, match="below max_pitch"):
        Prosody(min_pitch=300, max_pitch=200)


@pytest.mark.parametrize("noise", [0, 1e-4, 0.008], ids=["gated", "quiet room", "noisy room"])
@pytest.mark.parametrize("per_second", [3, 6])
def test_pauses_and_syllables_are_counted_between_the_first_sound_and_the_last(noise, per_second):
    talk = phrase(2 * per_second, per_second)
    sound = np.concatenate([quiet(2), talk, quiet(0.5), talk, quiet(0.1), talk, quiet(1.5), talk, quiet(3)])
    features = measure(room(sound, noise))
    expected = {
        "pause_rate": 60 * 2 / 10.1,
        "pause_length": 1.0,
        "pause_share": 2 / 10.1,
        "speech_rate": 8 * per_second / 10.1,
        "articulation_rate": 8 * per_second / 8.1,
    }
    assert {name: features.summary[name] for name in expected} == pytest.approx(expected, rel=0.05)
    assert column(features, "syllable").sum() == 8 * per_second
    paused = features.times[column(features, "pause") == 1]
    assert (((paused > 4) & (paused < 4.5)) | ((paused > 8.6) & (paused < 10.1))).all()
    assert measure(room(sound, noise), min_pause=1).summary["pause_length"] == pytest.approx(1.5, rel=0.05)


def test_a_click_does_not_split_a_pause():
    sound = np.concatenate([phrase(4), quiet(0.5), [0.9], quiet(0.5), phrase(4)])
    assert measure(room(sound)).summary["pause_length"] == pytest.approx(1, rel=0.05)


def test_kept_energy_is_the_level_in_decibels_of_full_scale():
    summary = measure(np.concatenate([quiet(1), vowel(np.full(3 * RATE, 200.0))]) + 0.3, keep_level=True).summary
    assert summary["energy_mean"] == pytest.approx(-20, abs=0.3)


def test_joins_are_neither_pauses_nor_changes_of_pitch_or_energy():
    parts = [np.append(vowel(np.full(RATE, 100.0)), quiet(0.3)), np.append(quiet(0.3), vowel(np.full(RATE, 130.0)))]
    parts += [vowel(np.full(RATE // 10, hertz)) for hertz in (180.0, 240.0) * 5]
    joined = Waveform.join([Waveform(room(part), RATE, start=10 * n) for n, part in enumerate(parts)])
    features = measure(joined)
    assert features.summary["pause_rate"] == features.summary["pause_share"] == 0
    assert np.nanmax(np.abs(np.diff(column(features, "pitch")))) < 2
    assert features.summary["pitch_high"] == pytest.approx(240, rel=0.01)
    assert measure(joined.samples).summary["pause_length"] == pytest.approx(0.6, rel=0.1)


def test_segments_that_touch_are_one_stretch():
    whole = Waveform(room(np.concatenate([phrase(4), quiet(1), phrase(4)])), RATE)
    np.testing.assert_array_equal(
        measure(Waveform.join([whole.cut(0, 1.5), whole.cut(1.5, 3)])).frames, measure(whole).frames
    )


def test_without_a_voice_pitch_and_rate_are_unmeasured(noise):
    features = measure(noise, 8000)
    assert np.isnan(column(features, "pitch")).all()
    unmeasured = {name for name, value in features.summary.items() if np.isnan(value)}
    pitches = {name for name in features.summary if name.startswith("pitch")}
    assert unmeasured == pitches | {"pause_length", "speech_rate", "articulation_rate"}


@pytest.mark.parametrize("samples", [quiet(1), quiet(1) + 0.2, quiet(0), phrase(1)[:800]])
def test_nothing_to_measure(samples):
    with pytest.raises(NoSignal):
        measure(samples)


@pytest.mark.filterwarnings("error")
@given(st.integers(1100, 9000), st.sampled_from([40.0, 75.0, 599.0]), st.sampled_from(["square", "ramp", "hiss"]))
def test_any_sound_has_the_time_steps_of_its_mfccs(size, lowest, kind):
    at = np.arange(size)
    sound = Waveform({"square": np.sign(np.sin(at / 9)), "ramp": at / size, "hiss": np.sin(at * 3)}[kind], RATE)
    try:
        expected = Mfcc(speech_only=False).extract(sound).times
    except NoSignal:
        with pytest.raises(NoSignal):
            measure(sound, min_pitch=lowest)
    else:
        np.testing.assert_array_equal(measure(sound, min_pitch=lowest).times, expected)


def test_a_kept_gain_moves_only_the_mean_energy(testimonies):
    loud, soft = (measure(testimonies[0] * gain, 8000, keep_level=True).summary for gain in (1, 0.01))
    assert soft == pytest.approx(loud | {"energy_mean": loud["energy_mean"] - 40}, rel=1e-3)


@pytest.mark.slow
def test_a_re_encoding_is_far_nearer_than_another_recording(tmp_path, testimonies):
    def summary(sound):
        return np.array(list(measure(sound, 8000).summary.values()))

    spread = np.nanstd([summary(speech[:80000]) for speech in testimonies], axis=0)
    speech = testimonies[0][:80000]
    for name in ENCODINGS:
        shift = (summary(cuefuse.read(encode(tmp_path, speech, 8000, name), Waveform)) - summary(speech)) / spread
        assert np.sqrt(np.mean(shift**2)) < 0.15, name


def test_one_lane_joins_prosody_and_mfccs(testimonies):
    sound = Waveform(soxr.resample(np.insert(testimonies[0][:40000], 20000, np.zeros(8000)), 8000, 44100), 44100)
    lane = Features.combine({"mfcc": Mfcc().extract(sound), "prosody": measure(sound)})
    assert lane.columns[39:] == ("pitch", "voiced", "energy", "pause", "syllable")
    assert lane.frames.dtype == np.float32
