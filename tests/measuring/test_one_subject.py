"""Converters that take several signals share one decoding of a video, and follow the person whom a row names.

The videos are synthetic: each half of the top row of pixels is a person, whose brightness is what there is to measure.
"""

import json
import weakref
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Annotated

import numpy as np
import pytest
from pydantic import Field

import cuefuse
import studies
from cuefuse import Features, InputError, NoSignal, PluginError, Subject, Video
from cuefuse._extraction import aligning
from cuefuse.signals.subject import MAX_PEOPLE
from cuefuse.signals.timed import Frames
from cuefuse.testing import check_plugin

FRAMES, RATE = 40, 10
COUNTS = Counter()
ALIVE = weakref.WeakValueDictionary()


@pytest.fixture(autouse=True)
def _count_afresh():
    COUNTS.clear()


@dataclass(frozen=True, eq=False)
class Level(Frames):
    per_frame = ("times", "values")
    times: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Echo(Frames):
    per_frame = ("times", "values")
    times: np.ndarray
    values: np.ndarray


def film(levels, times=None):
    """A video of `levels`, frames × 2, that counts the frames which it decodes, and those that are still held."""

    def frames(first, last):
        COUNTS["seeks"] += 1
        for pair in levels[first:last]:
            # The scenery below them changes as they do, so that a copy of the video can be told by it.
            image = np.random.default_rng(int(np.ptp(pair))).integers(0, 255, (8, 8, 3), np.uint8)
            image[0] = np.repeat(pair, 4)[:, None]
            COUNTS["decoded"] += 1
            ALIVE[COUNTS["decoded"]] = image
            COUNTS["held"] = max(COUNTS["held"], len(ALIVE))
            yield image

    return Video(frames, np.arange(len(levels)) / RATE if times is None else times)


class Reader:
    gives, suffixes, heavy = Video, (".film",), False

    def read(self, path):
        return film(np.loadtxt(path))


class Delayed:
    """A session that gives each row `lag` frames late."""

    def __init__(self, rows, lag):
        self.rows, self.lag, self.held = rows, lag, None

    def push(self, *chunks):
        assert all(np.array_equal(chunk.times, chunks[0].times) for chunk in chunks)
        new = self.rows(*chunks)
        self.held = new if self.held is None else new.join([self.held, new])
        count = len(self.held.times) - self.lag
        if count <= 0:
            return None
        arrays = self.held._arrays().items()
        ready, self.held = (new._with({k: v[part] for k, v in arrays}) for part in (np.s_[:count], np.s_[count:]))
        return ready

    def finish(self):
        return self.held


class Finder:
    reads, gives, heavy = Video, Subject, False

    def __init__(self, person: Annotated[int, Field(le=2)] | tuple[float, float] | None = None, lag: int = 11):
        self.person, self.lag = person, lag

    def session(self):
        COUNTS["finders"] += 1
        return Delayed(self.rows, self.lag)

    def rows(self, video):
        pairs = np.array([frame[0, [0, -1], 0] for frame in video])
        if not pairs.any():
            raise NoSignal("nobody is there")
        number = 1 + (self.person[0] > 0.5) if isinstance(self.person, tuple) else self.person or 1
        guessed = (pairs[:, 1] > 0) & (self.person is None)
        return Subject(video.times, np.zeros((len(video), MAX_PEOPLE, 4)), np.full(len(video), number), guessed, (8, 8))


class Meter:
    reads, gives, heavy = (Video, Subject), Level, False

    def __init__(self, guided: bool = True):
        pass

    @staticmethod
    def needs(options):
        return (Video, Subject) if options["guided"] else (Video,)

    def session(self):
        return Delayed(self.rows, 3)

    def rows(self, video, subject=None):
        persons = [1] * len(video) if subject is None else subject.person
        return Level(video.times, np.array([float(f[0, 1 - n, 0]) for f, n in zip(video, persons, strict=True)]))


class Echoer:
    reads, gives, heavy = (Video, Subject, Level), Echo, False

    def __init__(self, fault: str = ""):
        self.fault = fault

    def session(self):
        return Delayed(self.rows, 0)

    def rows(self, video, subject, level):
        if self.fault and video.times[-1] > 1:
            raise {"empty": NoSignal, "bug": ValueError}[self.fault]("no echo")
        return Echo(video.times, level.values * 2)


class MeanLevel:
    reads = Level

    def extract(self, signal):
        return Features({"mean": float(signal.values.mean())})


class MeanEcho(MeanLevel):
    reads = Echo


PLUGIN = studies.plugin(
    readers={"film": Reader, "finder": Finder, "meter": Meter, "echoer": Echoer},
    features={"level": MeanLevel, "echo": MeanEcho},
)


def lane(features, **reader):
    return {"input": "video", "features": features, "classifier": "logistic", "reader": reader}


LANES = {"level": lane("level"), "echo": lane("echo")}


def levels(number, label=0, second=True, frames=FRAMES):
    """Person 1 is near 50 or 100, by the label, and person 2 near 200."""
    found = np.random.default_rng(number).integers(-20, 20, (frames, 2)) + np.array([50 + 50 * label, 200])
    return found * [1, second]


def films(folder, subjects=2, crowded=range(100)):
    def write(path, label, number):
        np.savetxt(path, levels(number, label, number in crowded))

    return studies.add_files(folder, studies.people(subjects), "video", ".film", write)


def engine(folder, rows, lanes=LANES):
    return studies.engine(folder, rows, lanes, [PLUGIN])


def means(found, name="level"):
    return found.summary(name)["mean"].to_numpy()


def true_means(folder, rows, persons):
    return [np.loadtxt(folder / row["video"])[:, person - 1].mean() for row, person in zip(rows, persons, strict=True)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    rows = films(folder, 4)
    rows[0]["video.person"] = "2"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUEFUSE_CACHE", str(folder / "cache"))
        engine(folder, rows).fit().save(folder / "m.cuefuse")
    return cuefuse.Engine.load(folder / "m.cuefuse", [PLUGIN], jobs=0)


def test_all_lanes_share_one_decoding_and_one_search_for_the_subject(tmp_path):
    rows = films(tmp_path)
    found = engine(tmp_path, rows).extract()
    assert means(found) == pytest.approx(true_means(tmp_path, rows, [1] * 4))
    assert means(found, "echo") == pytest.approx(2 * means(found))
    assert (COUNTS["decoded"], COUNTS["finders"]) == (4 * FRAMES, 4)


def test_a_further_lane_takes_what_is_cached(tmp_path):
    rows = films(tmp_path)
    engine(tmp_path, rows, {"level": lane("level")}).extract()
    COUNTS.clear()
    assert means(engine(tmp_path, rows).extract(), "echo") / 2 == pytest.approx(true_means(tmp_path, rows, [1] * 4))
    assert (COUNTS["decoded"], COUNTS["finders"]) == (4 * FRAMES, 0)


def test_a_converter_that_needs_only_the_video_has_nobody_looked_for(tmp_path):
    engine(tmp_path, films(tmp_path), {"level": lane("level", guided=False)}).extract()
    assert (COUNTS["decoded"], COUNTS["finders"]) == (4 * FRAMES, 0)


def test_one_converter_that_finds_nothing_leaves_the_others(tmp_path):
    rows = films(tmp_path)
    np.savetxt(tmp_path / rows[1]["video"], np.zeros((FRAMES, 2)))
    found = engine(tmp_path, rows, LANES | {"echo": lane("echo", fault="empty")}).extract()
    assert [each["reason"] for each in found.absent["level"]] == ["nobody is there"]
    assert [each["reason"] for each in found.absent["echo"]] == ["no echo", "nobody is there", "no echo", "no echo"]
    assert COUNTS["decoded"] < 3.5 * FRAMES


class Guesser(Meter):
    outlives = (Subject,)

    def session(self):
        return SimpleNamespace(push=self.rows)


def test_a_converter_that_outlives_the_subject_does_not_stand_in_for_a_named_person(tmp_path):
    rows = [row | {"video.person": cell} for row, cell in zip(films(tmp_path), ["", "2"], strict=False)]
    for row in rows:
        np.savetxt(tmp_path / row["video"], np.zeros((FRAMES, 2)))
    plugin = studies.plugin(readers={"film": Reader, "finder": Finder, "meter": Guesser}, features={"level": MeanLevel})
    found = studies.engine(tmp_path, rows, {"level": lane("level")}, [plugin]).extract()
    assert [(each["id"], each["reason"]) for each in found.absent["level"]] == [("r0_1", "person 2 is not seen")]


def test_what_the_others_made_is_kept_when_one_converter_fails(tmp_path):
    rows = films(tmp_path)[:1]
    with pytest.raises(PluginError, match=r"'echoer'.*no echo"):
        engine(tmp_path, rows, {"echo": lane("echo", fault="bug"), "level": lane("level")}).extract()
    assert means(engine(tmp_path, rows, {"level": lane("level")}).extract()) > 0
    assert COUNTS["decoded"] == FRAMES


def test_frames_that_wait_too_long_are_read_again_and_not_held(tmp_path, monkeypatch):
    monkeypatch.setattr(aligning, "MAX_HELD_BYTES", 16 * 8 * 8 * 3)
    np.savetxt(tmp_path / "long.film", levels(0, frames=1000))
    echo = cuefuse.read(tmp_path / "long.film", Echo, plugins=[PLUGIN], lag=500)
    assert np.array_equal(echo.values, 2 * levels(0, frames=1000)[:, 0])
    assert COUNTS["held"] < 80


def test_frames_that_are_held_and_read_again_in_turn_need_no_seeking(tmp_path, monkeypatch):
    monkeypatch.setattr(aligning, "MAX_HELD_BYTES", 16 * 8 * 8 * 3)
    np.savetxt(tmp_path / "long.film", levels(0, frames=1000))
    echo = cuefuse.read(tmp_path / "long.film", Echo, plugins=[PLUGIN], lag=30)
    assert np.array_equal(echo.values, 2 * levels(0, frames=1000)[:, 0])
    assert COUNTS["seeks"] <= 5


def test_frames_that_share_a_time_keep_their_own_rows(model):
    truth = levels(0)
    repeated, plain = (film(truth, times) for times in (np.arange(FRAMES) // 3 * 0.3, None))
    assert model.predict({"video": repeated}).modalities == model.predict({"video": plain}).modalities


@pytest.mark.parametrize("size", [1, 7, FRAMES])
def test_a_stream_in_any_chunks_and_a_timeline_agree_with_spans(model, tmp_path, size):
    np.savetxt(tmp_path / "a.film", levels(9))
    given = {"video": tmp_path / "a.film"}
    spans = [model.predict(given | {"start": start, "stop": start + 1}) for start in range(4)]
    video = film(levels(9))
    chunks = [("video", video.cut(first / RATE, (first + size) / RATE)) for first in range(0, FRAMES, size)]
    for windows in (lambda: model.timeline(given, 1), lambda: model.stream(1).run(chunks)):
        COUNTS.clear()
        found = list(windows())
        assert [each.probabilities for each in found] == [pytest.approx(each.probabilities) for each in spans]
        assert all("person 1" in each.note for each in found)
        assert COUNTS["finders"] == 1
    COUNTS.clear()
    list(model.timeline(given, 1))
    assert COUNTS["decoded"] == FRAMES


def test_a_stream_goes_on_after_nobody_was_there(model):
    truth = levels(9, frames=80)
    truth[:20] = 0
    chunks = [("video", frame, number / RATE) for number, frame in enumerate(film(truth))]
    absent = [each.modalities["echo"].absent for each in model.stream(2).run(chunks)]
    assert absent[0] and absent[1:] == [None] * 3


@pytest.mark.slow
def test_the_rules_for_plugins_cover_sessions_with_several_signals():
    class Forgetful(Meter):
        def rows(self, video, subject):
            return Level(video.times, np.full(len(video), len(subject.times)))

    check_plugin(studies.plugin(readers={"finder": Finder, "meter": Meter, "echoer": Echoer}))
    with pytest.raises(AssertionError, match="depends on how the input is cut"):
        check_plugin(studies.plugin(readers={"finder": Finder, "meter": Forgetful}))


def test_each_row_chooses_for_all_its_lanes_however_a_sheet_spells_it(tmp_path):
    cells = {"2": 2, "2.0": 2, "2,0": 2, "": 2, "1": 1, "0.25 0.5": 1, "0.25, 0.5": 1, "0,25; 0,5": 1, "[0.2, 1]": 1}
    rows = films(tmp_path, 5)[: len(cells)]
    rows = [row | {"video.person": cell} for row, cell in zip(rows, cells, strict=True)]
    found = engine(tmp_path, rows, LANES | {"level": lane("level", person=2)}).extract()
    assert means(found) == pytest.approx(true_means(tmp_path, rows, cells.values()))
    assert means(found, "echo") == pytest.approx(2 * means(found))


def test_lanes_with_the_same_features_may_be_on_two_people(tmp_path):
    rows = films(tmp_path)
    found = engine(tmp_path, rows, {"level": lane("level"), "partner": lane("level", person=2)}).extract()
    assert means(found) == pytest.approx(true_means(tmp_path, rows, [1] * 4))
    assert means(found, "partner") == pytest.approx(true_means(tmp_path, rows, [2] * 4))


@pytest.mark.parametrize(
    ("cells", "column", "lanes", "message"),
    [
        (["0", "Ann", "1", "300 200"], "video.person", LANES, r"(?s)r0_0.*'0'.*r0_1.*'Ann'.*r1_1.*'300 200'"),
        (["3", "1", "4", ""], "video.person", LANES, r"(?s)r0_0.*person = 3.*r1_0.*person = 4"),
        (["2", "", "", ""], "video.person", {"level": lane("level", guided=False)}, "'meter' cannot be told whom"),
        (["2", "", "", ""], "video_person", LANES, "rename the column video_person to video.person"),
        (["2", "", "", ""], "vidoe.person", LANES, "person of no input"),
        (["2", "", "", ""], "table.person", LANES | {"table": studies.lane()}, "no lane of 'table' can"),
    ],
)
def test_a_person_that_cannot_be_obeyed_is_refused_before_any_decoding(tmp_path, cells, column, lanes, message):
    rows = studies.add_table(tmp_path, films(tmp_path))
    study = engine(tmp_path, [row | {column: cell} for row, cell in zip(rows, cells, strict=True)], lanes)
    with pytest.raises(InputError, match=message):
        study.extract()
    with pytest.raises(InputError, match=message):
        raise InputError("\n".join(study.check().errors))
    assert not COUNTS["decoded"]


def test_a_prediction_takes_a_person_and_says_when_it_guessed(model, tmp_path):
    truth = levels(9)
    guess, second = (model.predict({"video": film(truth), "video.person": each}) for each in (None, (0.9, 0.5)))
    assert "person 1" in guess.note and "video.person" in guess.to_dict()["note"]
    assert second.note is None
    assert second.modalities == model.predict({"video": film(truth[:, ::-1]), "video.person": 1}).modalities
    assert second.modalities != guess.modalities
    assert model.predict({"video": film(levels(9, second=False))}).note is None
    (streamed,) = model.stream(4, persons={"video": 2}).run([("video", film(truth))])
    assert streamed.modalities == second.modalities and streamed.note is None
    with pytest.raises(InputError, match="person = 3"):
        model.stream(persons={"video": 3})


def dyad(folder, persons, copy):
    """Rows of which the last two are of one video, or of a video and its brighter copy."""
    rows = films(folder, 4)
    np.savetxt(folder / "copy.film", np.loadtxt(folder / rows[-1]["video"]) + 1)
    rows.append(rows[-1] | {"id": "partner", "subject": "other"} | ({"video": "copy.film"} if copy else {}))
    rows[-2]["video.person"], rows[-1]["video.person"] = persons
    return rows


@pytest.mark.slow
@pytest.mark.parametrize("copy", [False, True])
def test_two_people_of_one_video_are_no_leak_but_one_person_twice_is(tmp_path, copy):
    study = engine(tmp_path, dyad(tmp_path, ("", "2"), copy))
    assert not study.check().errors
    study.fit()
    assert COUNTS["decoded"] == (8 + copy) * FRAMES
    for persons in (("", "1"), ("2", "0.9 0.5")):
        with pytest.raises(InputError, match=r"(?s)Refused as a leak.*partner"):
            engine(tmp_path, dyad(tmp_path, persons, copy)).fit()


@pytest.mark.slow
def test_the_report_names_the_guesses_also_from_the_cache(tmp_path):
    rows = films(tmp_path, 4, crowded=[1, 2, 5])
    rows[2]["video.person"] = 1
    engine(tmp_path, rows).extract()
    COUNTS.clear()
    engine(tmp_path, rows).evaluate().write(tmp_path / "out")
    assert not COUNTS["decoded"]
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert metrics["guessed_subjects"] == {"video": {"r0_1": 1, "r2_1": 1}}
    assert any("r0_1, r2_1" in line and "video.person" in line for line in metrics["summary"])
    assert "Guessed subjects" in (tmp_path / "out" / "report.html").read_text()


def test_a_preview_decodes_once_for_all_its_lanes_and_once_to_draw(tmp_path):
    engine(tmp_path, films(tmp_path)).preview("r0_0", tmp_path / "seen.png")
    assert COUNTS["decoded"] < 2 * FRAMES
