"""Putting a lane's route on the person whom a recording names."""

from cuefuse._study.lanes import LaneExtractor
from cuefuse._study.persons import PERSON, can_follow, following, takes_video
from cuefuse._study.recording import Recording
from cuefuse._study.routes import Route
from cuefuse.errors import InputError, NoSignal
from cuefuse.signals import Video


def on_person(route: Route, extractor: LaneExtractor, recording: Recording) -> Route:
    """An extractor's route, following whom the recording names. That of a lane that only listens stays as it is.

    Raises:
        InputError: The lane would measure whoever it finds, or one of its steps refuses the value.
        NoSignal: The former, for a trained lane, whose config the caller cannot change.
    """
    person, column = recording.person(extractor.input), f"{extractor.input}.{PERSON}"
    if person is None and extractor.person is None:
        return route
    if can_follow(route):
        return route if person is None else following(route, person)
    looks = takes_video(route) or issubclass(extractor.spec.cls.reads, Video)
    steps = " and ".join(f"'{step.name}'" for step in route if step.abilities.reads or not looks)
    unable = f"{steps or repr(extractor.spec.name)} cannot be told whom to follow"
    if person is not None and (looks or extractor.takes_person):
        if extractor.router.provenance:
            raise NoSignal(f"{column} is given, but as the lane was trained, {unable}")
        raise InputError(
            f"{column} is given, but as the lane is set up, {unable}. Change the options of its reader, empty the "
            "cell, or give this lane a column of its own."
        )
    if looks and not extractor.router.provenance:
        raise InputError(
            f"the config names a {PERSON} for this input, but as the lane is set up, {unable}. Change the options of "
            "its reader, or give this lane a column of its own."
        )
    return route
