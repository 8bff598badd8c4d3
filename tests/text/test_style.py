"""The extractor `style`, against counts made by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest

import cuefuse
from cuefuse import Text
from cuefuse.errors import NoSignal
from cuefuse_text.style import Style

TIMED = ["speech_rate", "articulation_rate", "pause_rate", "pause_length", "pause_share"]
ANSWER = (
    "I did not go there because we had never seen him. Maybe it is true but I do not recall. She has been "
    "at home since nine and they would not leave. You can not say that I had walked out."
)


def cues(text):
    return Style().extract(Text(text) if isinstance(text, str) else text).summary


def same(expected):
    return pytest.approx(expected, nan_ok=True)


def timed(*rows):
    """From rows of word, start, stop and perhaps speaker."""
    return Text.from_phrases(*zip(*rows, strict=True))


def test_kinds_of_words_are_counted_per_100_words():
    counts = {
        "pronouns_first_singular": 3,
        "pronouns_first_plural": 1,
        "pronouns_second": 1,
        "pronouns_third": 3,
        "pronouns_impersonal": 1,
        "negation_words": 5,
        "hedge_words": 1,
        "certainty_words": 0,
        "exclusive_words": 1,
        "causal_words": 1,
        "memory_lapses": 1,
        "motion_words": 3,
        "sensory_words": 1,
        "time_words": 1,
        "space_words": 2,
        "number_words": 1,
    }
    found = cues(ANSWER)
    assert len(ANSWER.split()) == 41
    assert {name: found[name] * 41 / 100 for name in counts} == same(counts)


@pytest.mark.parametrize(
    ("text", "hedges", "certainty"),
    [("I am sure", 0, 1), ("I am not sure", 1, 0), ("it was kind of red", 1, 0), ("what kind of car is it", 0, 0)],
)
def test_a_phrase_counts_once_and_in_its_own_sense(text, hedges, certainty):
    found, words = cues(text), len(text.split())
    assert (found["hedge_words"], found["certainty_words"]) == same((100 * hedges / words, 100 * certainty / words))


CONTRACTED = (
    "I didn't go there because we'd never seen him. Maybe it's true but I don't recall. She's been "
    "at home since 9 and they wouldn't leave. You can't say that I'd walked out."
)


@pytest.mark.parametrize(
    "written",
    [
        CONTRACTED,
        CONTRACTED.replace("'", "\u2019"),
        CONTRACTED.replace("n't", "nt"),
        ANSWER.upper(),
        ANSWER.lower().replace(".", ""),
        ANSWER.replace(" but", " -- but").replace(" and", ", and").replace("can not", "cannot"),
        ANSWER.replace("nine", "9:25"),
        ANSWER.replace("nine", "nine twenty-five"),
        "Um, " + ANSWER.replace("not ", "not, uh, ").replace("Maybe", "Hmm... uh-huh, ummm, maybe"),
        ANSWER.replace("him.", "him. [clears her throat] (inaudible)"),
    ],
)
def test_how_it_was_written_down_moves_nothing(written):
    assert cues(written) == same(cues(ANSWER))


def test_length_is_no_cue():
    words = np.random.default_rng(0).choice(ANSWER.split(), 20_000)
    whole = cues(" ".join(words))
    parts = [cues(" ".join(part)) for part in words.reshape(-1, 25)]
    for name in ("lexical_diversity", "word_repetition", "word_length", "negation_words"):
        assert np.mean([part[name] for part in parts]) == pytest.approx(whole[name], rel=0.04)


def test_diversity_and_word_length():
    found = cues("the witness " * 15)
    assert found["lexical_diversity"] == 2 / 20
    assert found["word_repetition"] == same(100 * 14 / 29)
    assert (found["word_length"], found["long_words"]) == (5, 50)


@pytest.mark.parametrize(
    "text",
    [
        "Ich war am Abend in der Stadt, also was will er von mir?",
        "No, no me lo dijo a mí.",
        "On a vu la voiture, mais je ne sais pas.",
        "To nie ja, i on to wie.",
        "Ik was in de tuin en we hadden het koud.",
        "A kulcs nem a helyén volt.",
        "A kutya a kertben aludt.",
        "Sijui chochote kuhusu jambo hilo.",
        "Я не был там вчера вечером.",
    ],
)
def test_another_language_has_only_the_cues_that_need_no_list(text):
    found = cues(text)
    assert list(found) == list(cues(ANSWER))
    measured = {name for name, value in found.items() if not math.isnan(value)}
    assert measured == {"word_repetition", "word_length", "long_words"}


def test_characters_are_not_taken_for_words():
    assert np.isnan(list(cues("我昨天晚上没有去那里。我一直在家里看电视。").values())).all()


@pytest.mark.parametrize("text", ["No.", "No sir.", "Sounds good!", "Twenty five.", "I saw José at the café."])
def test_a_short_answer_is_english(text):
    assert not math.isnan(cues(text)["negation_words"])


def test_a_stated_language_is_believed():
    assert math.isnan(cues(Text("No.", language="es"))["negation_words"])
    assert cues(Text("Alexander Fixton", language="en"))["negation_words"] == 0


@pytest.mark.parametrize("text", ["", " ... ", "Um, uh.", "[inaudible]"])
def test_a_text_without_words_is_absent(text):
    with pytest.raises(NoSignal):
        cues(text)


# Six words in three seconds, with pauses of 0.5 and 0.7 s and a gap that is too short to be one.
TURN = [("I", 0, 0.2), ("was", 0.2, 0.5), ("at", 1.0, 1.1), ("home", 1.2, 1.7), ("all", 2.4, 2.6), ("day", 2.6, 3.0)]
PACE = same([120, 200, 40, 0.6, 40])


def pace(text):
    found = cues(text)
    return [found[name] for name in TIMED]


def later(rows, seconds):
    return [(word, start + seconds, stop + seconds, *rest) for word, start, stop, *rest in rows]


def test_speech_rate_and_pauses():
    assert pace(timed(*TURN)) == PACE
    assert list(cues(timed(*TURN))) == list(cues(ANSWER))


def test_a_filler_or_a_note_is_the_pause_that_a_recogniser_leaves():
    assert pace(timed(*TURN, ("um,", 0.55, 0.9), ("[door slams]", 1.8, 2.3))) == PACE


def test_no_pause_spans_a_cut():
    whole = timed(*TURN, ("Why?", 3.3, 3.7), *later(TURN, 4))
    assert pace(Text.join([whole.cut(0, 3.1), whole.cut(3.9, 7)])) == PACE


def test_no_pause_spans_a_change_of_speaker_or_a_long_silence():
    assert pace(timed(*[(*row, "Ann") for row in TURN], *[(*row, "Bob") for row in later(TURN, 4)])) == PACE
    assert pace(timed(*TURN, *later(TURN, 30))) == PACE


def test_silence_around_the_words_is_no_pause():
    assert pace(replace(timed(*later(TURN, 2)), covers=[(0, 9)])) == PACE


@pytest.mark.parametrize(
    "text",
    [Text(ANSWER), timed(("Yes", 0, 1))],
    ids=["untimed", "one word"],
)
def test_without_words_own_times_pace_is_unmeasured(text):
    assert np.isnan(pace(text)).all()


def test_a_lane_in_a_study_takes_the_subjects_segments(tmp_path):
    (tmp_path / "turns.csv").write_text("start,stop,speaker\n0,3.1,subject\n3.2,3.8,other\n3.9,7,subject\n")
    row = {"id": "a", "text": timed(*TURN, ("Why?", 3.3, 3.7), *later(TURN, 4)), "turns": tmp_path / "turns.csv"}
    lane = {"kind": "text", "input": "text", "features": "style", "segments": "turns"}
    engine = cuefuse.Engine.from_config({"modalities": {"text": lane}}, manifest=[row], jobs=0)
    assert engine.extract().summary("text").loc["a", TIMED].tolist() == PACE


def test_no_pause_spans_the_words_of_another_speaker():
    rows = [(*row, "subject") for row in [*TURN, *later(TURN, 4)]]
    row = {"id": "a", "text": timed(*rows, ("Why?", 3.3, 3.7, "interviewer"))}
    lane = {"kind": "text", "input": "text", "features": "style"}
    engine = cuefuse.Engine.from_config({"modalities": {"text": lane}}, manifest=[row], jobs=0)
    assert engine.extract().summary("text").loc["a", TIMED].tolist() == PACE


def test_subtitles_give_the_speech_rate_and_no_pauses():
    rate, *others = pace(timed(("I was at home", 0, 2), ("all day long", 3, 4), ("Yes.", 5, 6)))
    assert rate == pytest.approx(80)  # Eight words in six seconds.
    assert np.isnan(others).all()


def test_no_word_that_is_said_clashes_with_a_cue_in_the_same_lane():
    names = list(cues(ANSWER))
    row = {"id": "a", "text": Text(" ".join(names) + " negations hedges certainty quantifiers numbers articles")}
    lane = {"kind": "text", "input": "text", "features": ["words", "style"]}
    engine = cuefuse.Engine.from_config({"modalities": {"text": lane}}, manifest=[row], jobs=0)
    assert set(engine.extract().summary("text").columns) >= set(names)
