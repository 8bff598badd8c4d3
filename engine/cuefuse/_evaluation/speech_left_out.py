"""How much speech the lanes' `segments` left out, and where the choice of the subject deserves a look."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from cuefuse._extraction.conversation import kept_and_left_out, length
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.measurement import Absent, Measurement
from cuefuse._extraction.plan import segments_for
from cuefuse._model.dataset import Dataset
from cuefuse._study.lanes import Lane
from cuefuse._study.segments import Segments
from cuefuse.errors import NoSignal, UnreadableFile, listing
from cuefuse.signals.timed import clipped

# The guess of the subject is close where another speaker talks for at least this share of the subject's time.
CLOSE = 2 / 3
# The recordings that are listed for each lane.
MAX_LISTED = 10


def speech_left_out(lanes: Sequence[Lane], dataset: Dataset) -> dict[str, dict[str, Any]]:
    """For each lane with `segments`, the seconds that were kept and left out.

    Returns:
        By lane: `kept`, `left_out` and its `share`; the same for each of the `classes`, and for the recordings that
        lost `most`; whether `silence` counts as left out, as it does where segments name no speakers; the number of
        `recordings`; and the ids of those that are `mostly_left_out` or had a `close_guess` of the subject.
    """
    labels, segments = dataset.recording_list.labels, segments_for(lanes)
    found = {}
    for lane in lanes:
        if not lane.config.segments:
            continue
        rows = []
        for (job, *_), number in zip(dataset.jobs[lane.name][0], labels.y, strict=True):
            seconds = None
            with suppress(NoSignal, UnreadableFile):  # Its file of turns is empty or damaged.
                seconds = _seconds(job, lane.config.segments, segments)
            if seconds is not None:
                rows.append({"id": job.recording.id, "label": labels.classes[number], **seconds})
        if not rows:
            continue
        losers = sorted((row for row in rows if row["left_out"] > 0), key=lambda row: -_total([row])["share"])
        by_class = {name: [row for row in rows if row["label"] == name] for name in labels.classes}
        found[lane.name] = _total(rows) | {
            "recordings": len(rows),
            "silence": any(row.get("silence") for row in rows),
            "classes": {name: _total(own) for name, own in by_class.items() if own},
            "most": [{"id": row["id"], "label": row["label"]} | _total([row]) for row in losers[:MAX_LISTED]],
            "mostly_left_out": [r["id"] for r in losers if r["left_out"] > r["kept"] and not r.get("silence")],
            "close_guess": [row["id"] for row in rows if row.get("rival", 0) >= CLOSE],
        }
    return found


def _seconds(job: ExtractionJob, column: str, segments: Segments) -> dict[str, float] | None:
    """A recording's `kept` and `left_out` seconds, or None where they are not known."""
    recording, found = job.recording, job.result
    if job.source is None or (isinstance(found, Absent) and found.failed):
        return None
    if column not in recording.inputs:
        return found.speech if isinstance(found, Measurement) else None
    turns = segments.turns(recording, column)
    try:
        kept = segments.of(recording, column)
    except NoSignal:
        kept = ()
    if turns is not None:
        span = recording.times.get("start", -math.inf), recording.times.get("stop", math.inf)
        return dict(zip(("kept", "left_out"), kept_and_left_out(turns, kept or (), *span), strict=True))
    if not (isinstance(found, Measurement) and found.extent):
        return None
    begins, ends = (time + recording.offset(job.extractor.input) for time in found.extent)
    if kept is None:
        return {"kept": ends - begins, "left_out": 0.0}
    own = length(clipped(kept, begins, ends))
    return {"kept": own, "left_out": ends - begins - own, "silence": True}


def _total(rows: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    kept, left_out = (sum(row[name] for row in rows) for name in ("kept", "left_out"))
    return {"kept": round(kept, 3), "left_out": round(left_out, 3), "share": left_out / ((kept + left_out) or 1)}


def alike(found: Mapping[str, dict[str, Any]]) -> list[tuple[str, dict[str, Any]]]:
    """The lanes' figures under their names, with lanes that have the same figures together."""
    names: dict[str, list[str]] = {}
    for lane, own in found.items():
        names.setdefault(repr(own), []).append(lane)
    return [(listing(lanes), found[lanes[0]]) for lanes in names.values()]


def findings(found: Mapping[str, dict[str, Any]]) -> Iterator[str]:
    """Sentences on the result of `speech_left_out`."""
    groups = alike(found)
    shares = [f"{own['share']:.0%} of the {'time' if own['silence'] else 'speech'} in {lanes}" for lanes, own in groups]
    if shares:
        yield f"Keeping only the subject's segments left out {'; '.join(shares)}."
    close = dict.fromkeys(name for _, own in groups for name in own["close_guess"])
    lost = dict.fromkeys(name for _, own in groups for name in own["mostly_left_out"] if name not in close)
    if close:
        yield (
            f"The guess of who is the subject was close in {listing(close, 5)}: somebody else speaks nearly as much, "
            "or more. Look with `cuefuse preview`, and name the subject in <input>.speaker."
        )
    if lost:
        yield f"Most of the speech was left out in {listing(lost, 5)}. Check the subject with `cuefuse preview`."
