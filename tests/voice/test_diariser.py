"""The diariser on real voices: a telephone call, and synthetic interviews spliced from two witnesses."""

import tracemalloc
import wave

import numpy as np
import pandas as pd
import pytest

import cuefuse
from cuefuse import Turns, Waveform
from cuefuse_voice import speaker_encoder
from cuefuse_voice.delivery import delivery
from cuefuse_voice.diariser import Diariser

pytestmark = pytest.mark.slow
RATE = 16_000


@pytest.fixture(scope="module")
def diariser():
    return Diariser()


@pytest.fixture(scope="module")
def people(data):
    """The utterances of two women, at one level."""
    found = {}
    for name, clip in {"Ann": "trial_lie_005", "Bea": "trial_lie_030"}.items():
        sound = cuefuse.read(next(data.glob(f"real-life-trial/clips/{clip}.*")), Waveform).resample(RATE)
        turns = pd.read_csv(data / f"real-life-trial/turns/{clip}.csv").query("speaker == 'subject'")
        spoken = np.concatenate([sound.cut(turn.start, turn.stop).samples for turn in turns.itertuples()])
        found[name] = spoken * 0.05 / spoken.std()
    return found


def spliced(people, plan, start=0.0):
    """The sound of a plan of (who, seconds), in which None is silence, and its true turns."""
    used = dict.fromkeys(people, 0)
    parts = []
    for who, seconds in plan:
        if who:
            parts.append(people[who].take(used[who] + np.arange(round(seconds * RATE)), mode="wrap"))
            used[who] += len(parts[-1])
        else:
            parts.append(np.zeros(round(seconds * RATE)))
    samples = np.concatenate(parts)
    samples += np.random.default_rng(0).normal(0, 0.001, len(samples))
    edges = start + np.cumsum([0, *(seconds for _, seconds in plan)])
    return Waveform(samples, RATE, start), Turns(edges[:-1], edges[1:], [who or "" for who, _ in plan])


def share(turns, speaker, spans):
    """How much of `spans` the turns give to `speaker`."""
    within = sum(stop - start for span in spans for start, stop in turns.cut(*span).spans(speaker))
    return within / sum(stop - start for start, stop in spans)


def saved(sound, path):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((np.clip(sound.samples, -1, 1) * 32767).astype("<i2").tobytes())
    return path


def test_the_two_speakers_of_a_call_are_told_apart_and_their_overlap_is_left_out(data):
    rows = [line.split() for line in (data / "conversation/phone_call.rttm").read_text().splitlines()]
    starts, lengths = np.array([row[3:5] for row in rows], float).T
    truth = Turns(starts, starts + lengths, [row[7] for row in rows])
    turns = cuefuse.read(data / "conversation/phone_call.wav", Turns)
    assert set(turns.speakers) == {"subject", "other"}
    found = [
        [share(turns, name, truth.spans(who)) for name in ("subject", "other")] for who in sorted(set(truth.speakers))
    ]
    assert np.abs(np.diff(found)).min() > 0.65 and set(np.argmax(found, axis=1)) == {0, 1}
    both = [(27.9, 28.4)]
    assert all(share(truth, who, both) == 1 for who in truth.speakers)
    assert share(turns, "subject", both) + share(turns, "other", both) < 0.2
    assert (turns.starts[1:] >= turns.stops[:-1]).all()


def test_a_speaker_who_returns_after_minutes_has_the_same_name(diariser, people):
    plan = [("Bea", 6), ("Ann", 125), ("Bea", 6), (None, 15), ("Ann", 6), (None, 15), ("Bea", 6)]
    sound, truth = spliced(people, plan, start=100)
    turns = diariser.convert_whole(sound)
    assert all(share(turns, "subject", [span]) > 0.9 for span in truth.spans("Ann"))
    assert all(share(turns, "other", [span]) > 0.85 for span in truth.spans("Bea"))
    assert share(turns, "subject", truth.spans("")) < 0.05


def test_one_speaker_has_the_whole_with_its_pauses(diariser, people, data):
    paths = [*sorted((data / "emodb/audio").iterdir())[::40], *sorted((data / "emotion-av/videos").iterdir())[::61]]
    sounds = [cuefuse.read(path, Waveform) for path in paths]
    sounds.append(spliced(people, [(None, 1), ("Ann", 8), (None, 3), ("Ann", 8), (None, 2)])[0])
    for sound in sounds:
        assert diariser.convert_whole(sound).spans("subject") == (sound.extent,)


def acted(data, actor, *emotions):
    """An actor's sentences from emodb, one emotion after another."""
    rows = pd.read_csv(data / "emodb/manifest.csv").set_index(["subject", "label"]).sort_index()
    names = [name for emotion in emotions for name in rows.loc[(actor, emotion), "audio"]]
    return np.concatenate([cuefuse.read(data / "emodb" / name, Waveform).resample(RATE).samples for name in names])


def test_a_subject_who_starts_to_shout_is_still_the_subject(diariser, data):
    people = {"calm": acted(data, "s09", "neutral"), "angry": acted(data, "s09", "angry")}
    people["asks"] = acted(data, "s03", "neutral")
    sound, truth = spliced(people, [("asks", 5), ("calm", 15), ("asks", 5), ("angry", 15)])
    turns = diariser.convert_whole(sound)
    assert min(share(turns, "subject", truth.spans(mood)) for mood in ("calm", "angry")) > 0.9
    assert share(turns, "other", truth.spans("asks")) > 0.85


def test_two_calm_men_who_take_turns_are_told_apart(diariser, data):
    people = {actor: acted(data, actor, "neutral") for actor in ("s03", "s11")}
    sound, truth = spliced(people, [("s11", 5), (None, 0.4), ("s03", 9), (None, 0.4)] * 5)
    turns = diariser.convert_whole(sound)
    assert share(turns, "subject", truth.spans("s03")) > 0.85
    assert share(turns, "subject", truth.spans("s11")) < 0.25


@pytest.mark.parametrize("hertz", [80, 210, 450])
def test_the_delivery_of_a_synthetic_vowel(hertz):
    harmonics = np.arange(1, 4000 // hertz)
    waves = np.sin(2 * np.pi * hertz * np.outer(np.arange(RATE) / RATE, harmonics))
    soft, pressed = (delivery((waves @ harmonics**-slope).astype(np.float32)) for slope in (2.0, 1.0))
    assert [2 ** soft[1], 2 ** pressed[1]] == pytest.approx([hertz, hertz], rel=0.03)
    assert pressed[2] > soft[2] + 3
    assert np.isnan(delivery(np.random.default_rng(0).normal(size=RATE).astype(np.float32))[1])


def test_times_skip_the_gaps_of_joined_sound(diariser, people):
    sound, _ = spliced(people, [("Ann", 30), ("Bea", 5)])
    turns = diariser.convert_whole(Waveform.join([sound.cut(0, 8), sound.cut(30, 35)]))
    assert share(turns, "other", [(30, 35)]) > 0.85


@pytest.mark.parametrize(("gain", "guess"), [(1, "Bea"), (0.25, "Ann")])
def test_whoever_talks_most_is_the_subject_unless_far_from_the_microphone(diariser, people, gain, guess):
    sound, truth = spliced({"Ann": people["Ann"], "Bea": gain * people["Bea"]}, [("Bea", 9), ("Ann", 5)])
    assert share(diariser.convert_whole(sound), "subject", truth.spans(guess)) > 0.7


def melody():
    """Synthetic music: eight seconds of plucked chords."""
    times = np.arange(RATE // 2) / RATE
    notes = 220 * 2 ** (np.random.default_rng(0).choice([0, 2, 4, 5, 7, 9], 16) / 12)
    partials = np.outer([1, 1.25, 1.5], [1, 2, 3]).ravel()
    chords = [np.sin(2 * np.pi * note * np.outer(times, partials)) @ partials**-2 for note in notes]
    return 0.1 * np.concatenate(chords * np.exp(-4 * times))


class Heard:
    """Notes the seconds of sound that a lane is left with."""

    reads = Waveform

    def extract(self, sound):
        return cuefuse.Features(summary={"seconds": sound.duration, "middle": float(sound.times.mean())})


class Plugin:
    @cuefuse.hookimpl
    def cuefuse_features(self):
        return {"heard": Heard}


def engine_for(rows, features="heard"):
    lane = {"input": "audio", "features": features, "classifier": "logistic", "segments": "auto"}
    return cuefuse.Engine.from_config({"modalities": {"lane": lane}}, [Plugin()], manifest=rows, jobs=0, cache=False)


def test_a_lane_is_absent_where_nobody_speaks(people):
    noise = np.random.default_rng(0).normal(0, 0.05, 5 * RATE)
    sounds = {"silence": np.zeros(3 * RATE), "noise": noise, "music": melody(), "click": noise[:100]}
    rows = [{"id": name, "audio": Waveform(samples, RATE)} for name, samples in sounds.items()]
    absent = engine_for([*rows, {"id": "speech", "audio": spliced(people, [("Ann", 3)])[0]}]).extract().absent["lane"]
    assert [entry["id"] for entry in absent] == list(sounds)


def test_an_interviewer_who_talks_more_is_corrected_by_name(people, tmp_path):
    path = saved(spliced(people, [("Bea", 14), ("Ann", 6)])[0], tmp_path / "talk.wav")
    rows = [{"id": "guessed", "audio": path}, {"id": "named", "audio": path, "audio.speaker": "other"}]
    heard = engine_for(rows).extract().summary("lane")
    # Where like voices meet without a pause, the change may be found a second or two off.
    assert heard["seconds"].tolist() == pytest.approx([14, 6], abs=2)
    assert heard["middle"].tolist() == pytest.approx([7, 17], abs=1)
    with pytest.raises(cuefuse.InputError, match=r"the speakers are: other.*subject"):
        engine_for([{"id": "a", "audio": path, "audio.speaker": "Ann"}]).extract()


@pytest.fixture(scope="module")
def trained(people):
    """A model that tells the two women apart, from three seconds."""
    rows = [
        {"id": f"{who}{part}", "subject": f"{who}{part}", "label": who, "audio": Waveform(samples, RATE)}
        for who, speech in people.items()
        for part, samples in enumerate(np.split(speech[: 18 * RATE], 6))
    ]
    engine = engine_for(rows, "mfcc")
    engine.fit()
    return engine


def test_a_prediction_hears_only_the_named_speaker(trained, people):
    sound, _ = spliced(people, [("Bea", 10), ("Ann", 5)])
    assert trained.predict({"audio": sound}).best == "Bea"
    assert trained.predict({"audio": sound, "audio.speaker": "other"}).best == "Ann"


@pytest.mark.parametrize(("speakers", "heard"), [(None, "Ann"), ({"audio": "other"}, "Bea")])
def test_a_stream_keeps_to_one_speaker_even_across_a_dropout(trained, people, speakers, heard):
    sound, truth = spliced(people, [("Ann", 12), ("Bea", 6), (None, 3), ("Bea", 6), ("Ann", 6)])
    stream = trained.stream(window=3, speakers=speakers)
    found = []
    for start in [*np.arange(0, 18, 0.25), *np.arange(21, 33, 0.25)]:
        found += stream.push("audio", sound.cut(start, start + 0.25))
    assert len(found) >= 10
    found += stream.finish()
    for window in found:
        (who,) = truth.cut(window.start + 0.1, window.stop - 0.1).speakers
        if who == heard:
            assert window.best == heard, window
        elif window.start not in (12, 27):  # A change of speaker is not found to the very frame.
            assert window.modalities["lane"].absent, window


def test_in_a_stream_the_name_passes_from_who_opens_to_who_talks_most_and_memory_is_flat(diariser, people):
    sound, truth = spliced(people, [("Bea", 4), ("Ann", 20), ("Bea", 5), ("Ann", 8), ("Bea", 5)])
    session = diariser.session()
    parts = [session.push(sound.cut(0, 10))]
    held = []
    tracemalloc.start()
    for start in range(10, 42, 2):
        parts.append(session.push(sound.cut(start, start + 2)))
        assert parts[-1].extent[1] > start - 0.1
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    turns = Turns.join([*parts, session.finish()]).cut(12, 42)
    assert share(turns, "subject", truth.cut(12, 42).spans("Ann")) > 0.9
    assert share(turns, "other", truth.cut(12, 42).spans("Bea")) > 0.8
    assert held[-1] - held[2] < 4 * RATE * 5  # Bytes of five seconds of sound.


def test_the_encoder_gets_the_spectra_that_it_was_trained_on(people):
    from transformers import audio_utils

    samples = people["Ann"][:RATE] - people["Ann"][:RATE].mean()
    levelled = samples * speaker_encoder.LEVEL / samples.std()
    filters = audio_utils.mel_filter_bank(201, 40, 0, RATE / 2, RATE, norm="slaney", mel_scale="slaney")
    window = audio_utils.window_function(400, "hann")
    expected = audio_utils.spectrogram(levelled, window, 400, 160, power=2, pad_mode="constant", mel_filters=filters).T
    np.testing.assert_allclose(speaker_encoder.mel_spectra(samples), expected, rtol=1e-3, atol=1e-7)
