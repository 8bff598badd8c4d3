"""Who speaks when in one recording, which of it a lane keeps, and the words."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from cuefuse._extraction.conversation import UNCLEAR, Cue, cues, length
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.plan import segments_for
from cuefuse._extraction.signals import Signals
from cuefuse._extraction.transcribing import hears, made_or_none, subject_names
from cuefuse._study.lanes import Lane
from cuefuse._study.routes import Route
from cuefuse._study.speakers import SUBJECT
from cuefuse.errors import NoSignal
from cuefuse.signals import Text, Turns
from cuefuse.signals.timed import Spans, clipped, extent, merged

# The one row of a recording in which speakers are not told apart.
EVERYONE = "everyone"

LaneJob = tuple[Lane, ExtractionJob]


@dataclass(frozen=True)
class Talk:
    """What is shown of a conversation. Times are seconds on the clock of its file.

    Attributes:
        speakers: When each speaks, those who are kept first.
        kept: The speakers whose speech is measured.
        column: The input in whose `.speaker` the user may name another subject, if there is a choice.
    """

    start: float
    stop: float
    speakers: dict[str, Spans]
    kept: set[str]
    cues: list[Cue]
    column: str | None

    @classmethod
    def of(cls, lane_jobs: Sequence[LaneJob], signals: Signals) -> Self | None:
        """The talk in a source, given the jobs that read it. None unless one of them has segments or makes words."""
        wording = [job for _, job in lane_jobs if words_route(job)]
        cutting = sorted((pair for pair in lane_jobs if is_cut(pair[1])), key=lambda pair: not words_route(pair[1]))
        if not (wording or cutting):
            return None
        job = cutting[0][1] if cutting else wording[0]
        assert job.request
        selection = job.request.selection
        text = None
        with suppress(NoSignal):
            text = made_or_none(signals, words_route(wording[0])) if wording else None
        text = text if text is not None and text.starts is not None else None
        turns, column = _turns(*cutting[0], signals) if cutting else (None, job.extractor.input)
        names = (turns.speakers if turns else text and text.speakers) or ()
        kept = subject_names(job.recording.speaker(column), names)
        found = cues(text, turns, selection.start, selection.stop, kept)
        if not (names or cutting):
            found, kept = [cue._replace(speaker=EVERYONE) for cue in found], {EVERYONE}
        start, stop = _limits(job, signals, [text, turns])
        speakers = {}
        for name in sorted({*names, *(cue.speaker for cue in found)}):
            own = turns.spans(name) if turns and name in names else ()
            speakers[name] = clipped(own or merged(cue[:2] for cue in found if cue.speaker == name), start, stop)
        order = sorted(speakers, key=lambda name: (name not in kept, name == UNCLEAR, -length(speakers[name])))
        choice = column if len(set(names)) > 1 else None
        return cls(start, stop, {name: speakers[name] for name in order}, kept, found, choice)

    def shifted(self, seconds: float) -> Self:
        """The same on the clock of a file that begins so many seconds earlier."""
        speakers = {name: tuple((a + seconds, b + seconds) for a, b in spans) for name, spans in self.speakers.items()}
        moved = [cue._replace(start=cue.start + seconds, stop=cue.stop + seconds) for cue in self.cues]
        return replace(self, start=self.start + seconds, stop=self.stop + seconds, speakers=speakers, cues=moved)

    def about(self, speaker: str) -> str:
        """How long a speaker speaks, and what becomes of it."""
        seconds = length(self.speakers[speaker])
        amount = clock(seconds) if seconds >= 60 else f"{seconds:.1f} s"
        return f"{amount}, {'kept' if speaker in self.kept else 'left out'}"

    def sentences(self) -> list[str]:
        """The speakers, and how to name another as the subject."""
        if not self.speakers:
            return ["Nobody speaks."]
        speakers = "; ".join(f"{name} ({self.about(name)})" for name in self.speakers)
        return [f"Speakers: {speakers}.", *self.advice()]

    def advice(self) -> list[str]:
        """How to name another speaker as the subject, if there is one."""
        return [f"To keep another speaker, give that name as {self.column}.speaker."] if self.column else []


def clock(seconds: float) -> str:
    """Seconds as m:ss or h:mm:ss."""
    minutes, rest = divmod(int(max(seconds, 0)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def words_route(job: ExtractionJob) -> Route:
    """The steps by which a job makes words of sound. There are none if it does not."""
    route = job.request.route if job.request else ()
    for count, step in enumerate(route):
        if issubclass(step.cls.gives, Text) and hears(job.source, route[:count]):
            return route[: count + 1]
    return ()


def is_cut(job: ExtractionJob) -> bool:
    """Whether a job keeps only the subject's segments."""
    return job.request is not None and not (job.request.turns is None and job.request.selection.segments is None)


def _turns(lane: Lane, job: ExtractionJob, signals: Signals) -> tuple[Turns | None, str]:
    """The turns from which a job's segments are taken, and the input whose `.speaker` picks among them."""
    assert job.request and lane.config.segments
    if job.request.turns is not None:
        with suppress(NoSignal):
            return made_or_none(signals, job.request.turns), job.extractor.input
        return None, job.extractor.input
    column = lane.config.segments
    turns = segments_for([lane]).turns(job.recording, column)
    if turns is None:
        starts, stops = zip(*job.request.selection.segments or (), strict=True)
        return Turns(starts, stops, [SUBJECT] * len(starts)), column
    shift = job.recording.offset(job.extractor.input)
    return replace(turns, starts=turns.starts - shift, stops=turns.stops - shift, covers=None), column


def _limits(job: ExtractionJob, signals: Signals, made: list[Text | Turns | None]) -> tuple[float, float]:
    """When the span begins and ends. The file is read only if no converter's output tells its length."""
    assert job.request
    request = job.request
    known = next((each for each in made if each is not None), None)
    if known is None or (request.turns is None and not words_route(job)):
        with suppress(NoSignal):
            known = signals.at(request.route[:1])
    begins, ends = extent(known) or (-math.inf, math.inf)
    start, stop = max(begins, request.selection.start), min(ends, request.selection.stop)
    return (start, stop) if -math.inf < start < stop < math.inf else (0.0, 0.0)
