"""Telling whom a measurement of a video is of."""

import numpy as np

from cuefuse._extraction.measurement import Measurement
from cuefuse._study.persons import PERSON, asked_for
from cuefuse._study.routes import Route
from cuefuse.errors import NoSignal
from cuefuse.signals import Subject


def note_subject(found: Measurement, subject: Subject | None, route: Route) -> None:
    """Tell a measurement who the subject mostly was, and whether that was a guess.

    Args:
        subject: That of the seconds which were measured, or None if nobody was found.
        route: The steps that looked for the subject.

    Raises:
        NoSignal: A person was asked for and is not there, so whatever was measured is somebody else.
    """
    if subject is not None and subject.person.any():
        numbers = subject.person[subject.person > 0].astype(int)
        found.person, found.guessed = int(np.bincount(numbers).argmax()), bool(subject.guessed.any())
    elif (person := asked_for(route)) is not None:
        raise NoSignal(f"person {person} is not seen")


def with_others_in_view(reason: str, subject: Subject | None) -> str:
    """The reason for an absent lane, with the people who are in view if the one who was guessed is not."""
    if subject is None or not subject.guessed.any() or np.isfinite(subject.heads).any():
        return reason
    in_view = np.flatnonzero(np.isfinite(subject.people).any(axis=(0, 2))) + 1
    if not len(in_view):
        return reason
    others = " or ".join(map(str, in_view))
    return f"{reason} (person {subject.person[-1]} was followed on a guess; for person {others}, set <input>.{PERSON})"
