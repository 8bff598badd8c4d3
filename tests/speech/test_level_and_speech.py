"""The microphone's gain and offset are not evidence, and only speech is measured."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.fft
import scipy.signal
import soxr
from scipy.ndimage import uniform_filter

import cuefuse
import studies
from cuefuse import NoSignal, Waveform
from cuefuse.signals import loudness
from cuefuse.signals.speech import require_speech
from cuefuse_speech.extractors import EmdMfcc, LmdMfcc, Mfcc, VmdMfcc
from cuefuse_speech.prosody import Prosody

RATE = 16000
TIME = np.arange(3 * RATE) / RATE
every = pytest.mark.parametrize("extractor", [Mfcc, EmdMfcc, LmdMfcc, VmdMfcc, Prosody])


@pytest.fixture(scope="module")
def utterances(data):
    """Acted sentences of ten speakers, at `RATE`."""
    sounds = (cuefuse.read(path, Waveform) for path in sorted((data / "emodb" / "audio").iterdir())[3::14])
    return [soxr.resample(sound.samples, sound.rate, RATE) for sound in sounds]


def summary(extractor, samples):
    return extractor.extract(Waveform(samples, RATE)).summary


def level(samples):
    return loudness.active_level(Waveform(samples, RATE))


def noise(size=TIME.size, slope=0, low=0, high=RATE, seed=0):
    """Of deviation 1, with power that falls as frequency to the `slope`."""
    padded = scipy.fft.next_fast_len(size, real=True)
    hertz = np.fft.rfftfreq(padded, 1 / RATE)
    gains = np.maximum(hertz, 1) ** (-slope / 2) * ((hertz >= low) & (hertz <= high))
    samples = np.fft.irfft(np.fft.rfft(np.random.default_rng(seed).normal(size=padded)) * gains, padded)[:size]
    return samples / samples.std()


def sine(hertz, time=TIME):
    return np.sin(2 * np.pi * hertz * time)


def hum(hertz, size=TIME.size):
    return sum(sine(number * hertz, np.arange(size) / RATE) / number for number in range(1, 12))


def sawtooth(hertz):
    """`hertz` may change with `TIME`."""
    return np.cumsum(hertz * np.ones(TIME.size)) / RATE % 1 - 0.5


def is_speech(samples):
    try:
        summary(Mfcc(), samples)
    except NoSignal:
        return False
    return True


@pytest.mark.slow
@every
@pytest.mark.parametrize(("gain", "offset"), [(0.37, 0), (1e-6, 0), (3e4, 0), (0.5, 0.2)])
def test_features_are_the_same_at_any_gain_and_offset(utterances, extractor, gain, offset):
    speech = np.pad(utterances[0], 4000)
    assert summary(extractor(), gain * speech + offset) == pytest.approx(
        summary(extractor(), speech), rel=0.002, abs=0.02, nan_ok=True
    )


@pytest.mark.slow
@pytest.mark.parametrize(("extractor", "name"), [(Mfcc(), "mfcc0"), (Prosody(), "energy")])
def test_loudness_within_a_sound_stays(utterances, extractor, name):
    speech = utterances[0][: len(utterances[0]) // 320 * 320]
    features = extractor.extract(Waveform(np.concatenate([speech, speech / 2]), RATE))
    series = features.frames[:, features.columns.index(name)]
    first = features.times < len(speech) / RATE
    # The first cepstral coefficient is the sum of 26 bands' dB over the root of their number.
    per_decibel = np.sqrt(26) if name == "mfcc0" else 1
    assert (series[first].max() - series[~first].max()) / per_decibel == pytest.approx(6, abs=0.3)


def test_the_level_of_a_sine_is_its_power():
    assert level(0.1 * sine(250) + 0.5) == pytest.approx(-23.01, abs=0.02)
    assert level(np.zeros(100)) == level(np.empty(0)) == -np.inf
    levelled = np.concatenate(list(loudness.at_target_level(Waveform(0.9 * sine(250), RATE))))
    assert 20 * np.log10(levelled.std()) == pytest.approx(-26, abs=0.02)


@pytest.mark.slow
def test_padding_and_a_click_hardly_move_the_level(utterances):
    pink, white = noise(60 * RATE, slope=1), noise(60 * RATE)
    for speech in utterances:
        speech = 0.02 * speech / speech.std()
        padded = np.pad(speech, 20 * RATE)
        clicked = speech.copy()
        clicked[9000:9010] = 1
        # The plain mean power of the padded sound is about 10 dB lower.
        for changed in (padded, padded + 0.001 * pink[: len(padded)], clicked):
            assert level(changed) == pytest.approx(level(speech), abs=1)
        noisy = padded + 0.006 * white[: len(padded)]
        assert level(noisy) == pytest.approx(level(noisy[20 * RATE : -20 * RATE]), abs=1)


@pytest.mark.slow
def test_an_offset_does_not_make_sound_of_padding(utterances):
    features = Mfcc().extract(Waveform(np.pad(utterances[0] / 100 + 0.3, 2 * RATE), RATE))
    assert features.times.min() > 1.9


def test_how_a_sound_was_chunked_changes_nothing():
    samples = studies.tone(25, rate=RATE) + 0.1
    whole = Waveform(samples, RATE)
    chunked = Waveform.join([whole.cut(start, start + 0.37) for start in np.arange(68) * 0.37])
    assert [len(block) for block in chunked.even_blocks(150_000)] == [150_000, 150_000, 100_000]
    np.testing.assert_array_equal(Mfcc().extract(chunked).frames, Mfcc().extract(whole).frames)


@pytest.mark.slow
def test_the_level_and_the_check_hold_only_blocks_of_a_long_sound():
    minute = Waveform(noise(60 * 8000), 8000)
    sound = Waveform.join([minute] * 10)
    tracemalloc.start()
    loudness.active_level(sound)
    assert sum(map(len, loudness.without_offset(sound))) == len(sound)
    with pytest.raises(NoSignal, match="hiss"):
        require_speech(sound)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(sound) / 2


@pytest.mark.slow
@pytest.mark.parametrize("classifier", ["logistic", "forest"])
def test_a_louder_class_is_told_only_where_the_level_is_kept(classifier):
    random, manifest = np.random.default_rng(0), pd.DataFrame(studies.people(20, 4))
    manifest["audio"] = [
        ((1 if label == "lie" else 0.25) * studies.tone(1, random.uniform(120, 260), seed), 8000)
        for seed, label in enumerate(manifest.label)
    ]

    def auc(**options):
        lane = studies.lane("audio", features={"name": "mfcc", **options}, classifier=classifier)
        config = {"modalities": {"voice": lane}, "evaluation": {"folds": 3}}
        return cuefuse.Engine.from_config(config, manifest=manifest, jobs=0).evaluate().metrics["fused"]["auc"]

    assert auc() < 0.68 and auc(keep_level=True) > 0.9


NOT_SPEECH = {
    "dither": (np.round(noise() / 3) / 2**15, "silent"),
    "offset": (np.full(TIME.size, 0.3), "silent"),
    "white": (noise(), "hiss"),
    "pink": (noise(slope=1), "hiss"),
    "brown": (noise(slope=2), "hiss"),
    "telephone band": (noise(low=300, high=3400), "hiss"),
    "fading in": (noise() * TIME, "hiss"),
    "fading out": (noise(slope=1) * np.exp(-2 * TIME), "hiss"),
    "padded hiss": (np.pad(noise(), RATE), "hiss"),
    "bursts": (noise() * (sine(2) > 0), "hiss"),
    "hiss on an offset": (noise() / 100 + 0.5, "hiss"),
    "50 Hz": (hum(50), "hum"),
    "60 Hz in noise": (hum(60) + 0.2 * noise(), "hum"),
    "swelling hum": (hum(50) * TIME, "hum"),
    "120 Hz that swells": (hum(120) * (1 + 0.3 * sine(2)), "hum"),
    "100 Hz that swells deeply": (hum(100) * (1 + 0.8 * sine(0.5)) + 0.03 * noise(), "hum"),
    "100 Hz that is switched": (hum(100) * (TIME % 0.8 < 0.4) + 0.02 * noise(), "hum"),
    "60 Hz that is switched": (hum(60) * (TIME % 0.5 < 0.3), "hum|tone"),
    "hiss of two colours": (np.where(sine(2) > 0, noise(low=200, high=800), noise(low=2000, high=3500)), "hiss"),
    "buzzer": (sawtooth(200) * (TIME % 0.6 < 0.3) + 0.015 * noise(), "tone"),
    "square beeps in noise": (np.sign(sine(330)) * (sine(3) > 0) + 0.05 * noise(), "tone"),
    "sawtooth siren": (sawtooth(400 + 150 * sine(0.5)), "tone"),
    "low siren": (sawtooth(200 + 100 * sine(1)) + 0.01 * noise(), "tone"),
    "two-tone siren": (sawtooth(np.where(sine(1) > 0, 440, 585)), "tone"),
    "sine": (sine(440), "tone"),
    "sine in noise": (sine(1000) + 0.5 * noise(), "tone"),
    "chord": (sine(262) + sine(330) + sine(392), "tone"),
    "square": (np.sign(sine(150)), "tone"),
    "beeps": (sine(880) * (sine(3) > 0), "tone"),
    "square beeps": (np.sign(sine(440)) * (sine(2) > 0), "tone"),
    "tremolo": (sine(200) * (1 + sine(4)), "tone"),
    "siren": (np.sin(2 * np.pi * 600 * TIME + 60 * sine(2)), "tone"),
    "sweep": (scipy.signal.chirp(TIME, 100, 3, 7000), "tone"),
    "ticks": (np.arange(TIME.size) % 4000 == 500, "clicks"),
    "pops": (noise() * (TIME % 0.3 < 0.005) + 0.003 * noise(seed=1), "clicks"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", NOT_SPEECH)
def test_what_is_not_speech_is_named(name):
    samples, reason = NOT_SPEECH[name]
    with pytest.raises(NoSignal, match=reason):
        summary(Mfcc(), samples.astype(float))


@pytest.mark.slow
@every
def test_every_extractor_checks_unless_told_not_to(extractor):
    with pytest.raises(NoSignal, match="hiss"):
        summary(extractor(), noise(RATE))
    assert summary(extractor(speech_only=False), noise(RATE))


def whisper(speech):
    """Noise with the speech's broad spectrum, moment by moment."""
    framing = {"nperseg": 128, "noverlap": 96}
    power = np.abs(scipy.signal.stft(speech, **framing)[2]) ** 2
    breath = scipy.signal.stft(noise(len(speech)), **framing)[2]
    return np.diff(scipy.signal.istft(np.sqrt(np.abs(uniform_filter(power, (3, 8)))) * breath, **framing)[1])


def in_a_long_quiet(speech):
    padded = np.pad(speech[RATE // 2 : 3 * RATE // 2], (9 * RATE, 2 * RATE))
    return padded + 0.1 * noise(len(padded), slope=1)


TELEPHONE = scipy.signal.butter(6, [300, 3400], "bandpass", fs=RATE, output="sos")
DEGRADATIONS = {
    "white noise at 0 dB": lambda speech: speech + noise(len(speech)),
    "pink noise at 0 dB": lambda speech: speech + noise(len(speech), slope=1, low=50),
    "telephone": lambda speech: scipy.signal.sosfilt(TELEPHONE, speech),
    "whispered": whisper,
    "clipped": lambda speech: np.clip(5 * speech, -1, 1),
    "three bits": lambda speech: np.round(speech).astype(np.int16),
    "under hum": lambda speech: speech + 2 * hum(50, len(speech)),
    "under hum of 120 Hz": lambda speech: speech + hum(120, len(speech)),
    "one second": lambda speech: speech[RATE // 2 : 3 * RATE // 2],
    "in a long quiet": in_a_long_quiet,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", DEGRADATIONS)
def test_poor_recordings_of_speech_are_kept(utterances, name):
    assert all(is_speech(DEGRADATIONS[name](speech / speech.std())) for speech in utterances)


@pytest.mark.slow
@pytest.mark.parametrize("pitch", [100, 120, 230])
@pytest.mark.parametrize(("vibrato", "depth"), [(0.05, 0), (0, 0.4), (0.05, 1)])
def test_a_buzz_whose_pitch_or_loudness_moves_is_a_voice(pitch, vibrato, depth):
    cycles = np.cumsum(pitch * (1 + vibrato * sine(3))) / RATE
    assert is_speech((cycles % 1 - 0.5) * (1 + depth * sine(4)) + 0.01 * noise())


@pytest.mark.slow
@pytest.mark.parametrize("pitch", [90, 100, 120, 200, 300])
@pytest.mark.parametrize(
    "envelope",
    [0.6 + 0.4 * sine(2), 0.7 + 0.3 * sine(3), np.abs(sine(2)), np.clip(2 * sine(2), 0, 1)],
    ids=["slow", "shallow", "arches", "with pauses"],
)
def test_a_fixed_pitch_in_smooth_syllables_is_a_voice(pitch, envelope):
    assert is_speech(sawtooth(pitch) * envelope)
    assert is_speech(sawtooth(pitch) * envelope + 0.02 * noise())


def test_a_switched_sound_is_a_voice_if_its_pitch_or_its_vowel_moves():
    switch = TIME % 0.5 < 0.3
    assert is_speech(sawtooth(120 * (1 + 0.015 * sine(5))) * switch)
    vowels = [sum(sine(120 * number) / (1 + abs(number - formant)) for number in range(1, 25)) for formant in (3, 9)]
    assert is_speech(np.where(TIME % 1 < 0.5, *vowels) * switch)


@pytest.mark.slow
def test_hiss_is_absent_in_training_and_in_prediction(tmp_path):
    rows = studies.add_audio(tmp_path, studies.people(6))
    studies.write_wav(tmp_path / rows[0]["audio"], 0.1 * noise(8000))
    engine = studies.engine(tmp_path, rows, {"voice": studies.lane("audio")})
    (absent,) = engine.extract().absent["voice"]
    assert absent["id"] == rows[0]["id"] and "hiss" in absent["reason"]
    prediction = engine.fit().predict({"audio": (0.1 * hum(50), RATE)})
    assert prediction.best is None and "hum" in prediction.modalities["voice"].absent
