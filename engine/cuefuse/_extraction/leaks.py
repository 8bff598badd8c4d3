"""Ways in which the answer gets into the data, found before anything is fitted."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from cuefuse._extraction.copies import find_copies, rows
from cuefuse._extraction.copies.neighbours import Sketch
from cuefuse._extraction.job import ExtractionJob, JobsByLane
from cuefuse._extraction.lane_data import LaneData
from cuefuse._extraction.measurement import Measurement
from cuefuse._study.labels import Labels
from cuefuse._study.lanes import Lane
from cuefuse._study.persons import asked_for, takes_video
from cuefuse.errors import InputError, itemised, listing

# Seconds by which two people's spans may overlap, as turns in a conversation do.
OVERLAP = 0.5
# A column that matches the label is refused where the chance that any column would by luck is below this.
COINCIDENCE = 0.01
# A column with this many values that correlates so closely with a rating is a copy, rounded to three digits or more.
MIN_COPIED_VALUES, COPY_CORRELATION = 8, 0.9999
# A column of this name is refused whatever it holds, since a copy of the labels with one correction still leaks.
LABEL_NAMES = ("label", "class")


def refuse_leaks(lanes: Sequence[Lane], jobs: JobsByLane, data: Mapping[str, LaneData], labels: Labels) -> None:
    """Raise `InputError` if a recording is under two subjects, or a feature is the label."""
    refuse_shared_sources(lanes, jobs, labels)
    refuse_label_columns(lanes, data, labels)


def refuse_shared_sources(lanes: Sequence[Lane], jobs: JobsByLane, labels: Labels) -> None:
    """Raise `InputError` if one recording, or a copy of it, is under two subjects.

    Args:
        lanes: Reference lanes, and those with `allow_identical`, are passed over.
        jobs: By lane, the finished jobs of each recording, in the order of `labels`.
        labels: The subject and the group of each recording.
    """
    shared: list[str] = []
    for lane in lanes:
        if not (lane.config.allow_identical or lane.config.reference):
            shared += _shared_sources(jobs[lane.name], labels)
            shared += _near_copies(jobs[lane.name], labels)
    if shared:
        heading = (
            "Refused as a leak: the same recording is under two subjects, perhaps rescaled or encoded again, so it "
            "would be both trained and tested on. Correct the manifest, or if the files are rightly alike, set "
            "allow_identical = true in the lane. Of people who are filmed together, name each in <input>.person."
        )
        raise InputError(itemised(heading, dict.fromkeys(shared)))


def refuse_label_columns(lanes: Sequence[Lane], data: Mapping[str, LaneData], labels: Labels) -> None:
    """Raise `InputError` if one of the user's own columns is named like the label, or matches it."""
    copies: list[str] = []
    for lane in lanes:
        if not lane.config.reference:
            copies += [f"lane '{lane.name}': {name}" for name in _label_columns(lane, data[lane.name], labels)]
    if copies:
        heading = (
            "Refused as a leak: a feature is the label. "
            'Leave its column out with exclude = ["..."] among the options of the lane\'s features, '
            "or rename it if it only shares the label's name."
        )
        raise InputError(itemised(heading, copies))


def reference_leaks(lane: Lane, jobs: Sequence[Sequence[ExtractionJob]], data: LaneData, labels: Labels) -> list[str]:
    """Warnings of what a fused lane would be refused for. In a reference lane, that cannot reach the result."""
    warnings = []
    if columns := list(_label_columns(lane, data, labels)):
        warnings.append(
            f"In the reference lane {lane.name}, {listing(columns)} matches the label or has its name. If that is a "
            "copy of the label, the lane's figures mean nothing; if it is a confound, no result can be told from it."
        )
    copies = [] if lane.config.allow_identical else [*_shared_sources(jobs, labels), *_near_copies(jobs, labels)]
    if copies:
        warnings.append(
            f"In the reference lane {lane.name}, the same content is under two subjects, as with {copies[0]}. "
            "Correct the manifest, or if they are rightly alike, set allow_identical = true in the lane."
        )
    return warnings


def _shared_sources(recordings: Sequence[Sequence[ExtractionJob]], labels: Labels) -> Iterator[str]:
    """Recordings that are identical, or overlapping spans of identical files."""
    by_content = defaultdict(list)
    for subject, row in zip(labels.subjects, recordings, strict=True):
        for job in row:
            if job.content and isinstance(job.result, Measurement) and job.result.distinctive:
                by_content[job.content, job.extractor.key, _followed(job)].append((subject, job))
    for sharers in by_content.values():
        if len({subject for subject, _ in sharers}) < 2:
            continue
        # In order of time, a span need only be compared with those that have not yet ended.
        spans = sorted((*span, number) for number, (_, job) in enumerate(sharers) for span in _spans(job))
        running: dict[str, tuple[float, ExtractionJob]] = {}
        for start, stop, number in spans:
            subject, job = sharers[number]
            running = {other: entry for other, entry in running.items() if entry[0] > start}
            for other, (end, earlier) in running.items():
                if other != subject and min(stop, end) - start > min(OVERLAP, (stop - start) / 2):
                    yield _pair(earlier, other, job, subject)
                    break
            if stop > running.get(subject, (-math.inf, job))[0]:
                running[subject] = stop, job


def _near_copies(recordings: Sequence[Sequence[ExtractionJob]], labels: Labels) -> Iterator[str]:
    """Recordings that are the same but for their scale, rounding or encoding."""
    for jobs in zip(*recordings, strict=True):
        found = {number: job.result for number, job in enumerate(jobs) if isinstance(job.result, Measurement)}
        # A video's sketch is of the whole picture, which two people share who are filmed together.
        sketches: dict[Any, dict[int, Sketch | None]] = defaultdict(dict)
        for number, each in found.items():
            request = jobs[number].request
            sketches[_followed(jobs[number]) if request and takes_video(request.route) else None][number] = each.sketch
        pairs = [pair for own in sketches.values() for pair in _matches(own, labels)]
        if jobs[0].extractor.spec.abilities.verbatim:
            pairs += _matches({number: _sketch_of_kept_columns(each) for number, each in found.items()}, labels)
        for first, second in pairs:
            if jobs[first].content == jobs[second].content and found[first].distinctive and found[first].extent:
                continue  # Spans of one file are judged by their times.
            if found[first].sketch["kind"] == "text" and labels.groups[first] == labels.groups[second]:
                continue  # The people of one group, such as a game, quote each other, and no fold parts them.
            yield _pair(jobs[first], labels.subjects[first], jobs[second], labels.subjects[second])


def _followed(job: ExtractionJob) -> Any:
    """Who in its source a job measured: the person's number, or where that is not known, whom it asked for."""
    assert isinstance(job.result, Measurement) and job.request
    return job.result.person or asked_for(job.request.route)


def _matches(sketches: Mapping[int, Sketch | None], labels: Labels) -> list[tuple[int, int]]:
    """The pairs of recordings, by their numbers, whose sketches show them to be copies."""
    given = {number: sketch for number, sketch in sketches.items() if sketch}
    numbers = list(given)
    pairs = find_copies(list(given.values()), labels.subjects[numbers])
    return [(numbers[first], numbers[second]) for first, second in pairs]


def _sketch_of_kept_columns(found: Measurement) -> Sketch | None:
    """Sketch a row again if it has lost columns, such as a running number, in which copies would differ."""
    if found.columns or not found.sketch or found.sketch.get("width", 0) <= len(found.names):
        return None
    return rows.sketch(found.summaries[0, np.argsort(found.names)])


def _pair(one: ExtractionJob, subject: str, other: ExtractionJob, other_subject: str) -> str:
    names = " and ".join(dict.fromkeys([one.source_name, other.source_name]))
    return f"{one.recording} ({subject}) and {other.recording} ({other_subject}): {names}"


def _spans(job: ExtractionJob) -> list[tuple[float, float]]:
    assert isinstance(job.result, Measurement) and job.request
    if not job.result.extent:
        return [(0.0, math.inf)]
    begins, ends = job.result.extent
    segments = job.request.selection.segments or [(begins, ends)]
    return [(max(start, begins), min(stop, ends)) for start, stop in segments if start < ends and stop > begins]


def _label_columns(lane: Lane, data: LaneData, labels: Labels) -> Iterator[str]:
    own = [extractor.key for extractor in lane.extractors if extractor.spec.abilities.verbatim]
    if not own or not data.present.any():
        return
    summaries = {name for key in own for name in data.layout[key][0]}
    words = [word for word in data.counts.words if "=" in word]
    columns = {*summaries, *(word.partition("=")[0] for word in words)}
    columns.update(name for key in own for name in data.layout[key][1])
    found = {name for name in columns if name.casefold() in LABEL_NAMES}
    for y in (labels.y, labels.written):
        if y is not None:
            copies = _matching_features(data, words, y[data.present])
            found.update(name.partition("=")[0] for name in copies if name in summaries or name in words)
    if labels.ratings is not None:
        found.update(summaries.intersection(_rescaled_ratings(data, labels.ratings[data.present])))
    yield from sorted(found)


def _rescaled_ratings(data: LaneData, ratings: np.ndarray) -> Iterator[str]:
    """The features that are the rating itself, in any unit. Its values seldom repeat, so no class shows them."""
    for name, values in zip(data.names, data.per_recording([])[data.present].T, strict=True):
        seen = np.isfinite(values)
        varied = min(len(np.unique(each[seen])) for each in (values, ratings)) >= MIN_COPIED_VALUES
        if varied and abs(np.corrcoef(values[seen], ratings[seen])[0, 1]) >= COPY_CORRELATION:
            yield name


def _matching_features(data: LaneData, words: list[str], y: np.ndarray) -> Iterator[str]:
    """The features that are constant within every class and not the same for all, beyond coincidence."""
    words = [words[i] for i in np.flatnonzero(_class_sized(data, words, y))]
    names = data.names + words
    values = data.per_recording(words)[data.present]
    classes = [values[y == number] for number in np.unique(y)]
    low = np.array([np.fmin.reduce(members) for members in classes])
    high = np.array([np.fmax.reduce(members) for members in classes])
    for column in np.flatnonzero((low == high).all(axis=0) & (low.min(axis=0) < low.max(axis=0))):
        seen = values[~np.isnan(values[:, column]), column]
        sizes = np.unique(seen, return_counts=True)[1]
        luck = math.exp(sum(math.lgamma(size + 1) for size in sizes) - math.lgamma(len(seen) + 1))
        if len(seen) >= 2 * len(sizes) and luck * len(names) < COINCIDENCE:
            yield names[column]


def _class_sized(data: LaneData, words: Sequence[str], y: np.ndarray) -> np.ndarray:
    """Which words occur at least as often as the rarest class, as a copy of the label must."""
    occurrences = dict(zip(data.counts.words, np.bincount(data.counts.columns), strict=True))
    rarest = np.unique(y, return_counts=True)[1].min()
    return np.array([occurrences[word] >= rarest for word in words], dtype=bool)
