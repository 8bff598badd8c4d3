"""Which of the people in a video is the subject: the manifest's `<input>.person`, and the option of that name."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from cuefuse._registry.spec import parameters
from cuefuse._study.routes import Route, all_steps, subroutes
from cuefuse.errors import InputError
from cuefuse.signals import Subject, Video

# The option by which a reader or converter is told whom to follow, and the ending of the manifest's column.
PERSON = "person"

Person = int | tuple[float, float]
"""A person's number, or a point of the picture in fractions of its width and height."""

# A number with a decimal point or comma, and two of them with a space, comma or semicolon between.
_NUMBER = r"(\d+(?:[.,]\d+)?|\.\d+)"
_POINT = re.compile(rf"[(\[]?\s*{_NUMBER}(?:\s*[,;]\s*|\s+){_NUMBER}\s*[)\]]?")


def parse_person(value: Any, column: str) -> Person:
    """The person that a cell, or a value from Python, names. `column` is for the `InputError` if it names none."""
    text = " ".join(map(str, value)) if isinstance(value, list | tuple | np.ndarray) else str(value).strip()
    if re.fullmatch(_NUMBER, text):
        number = float(text.replace(",", "."))
        if number >= 1 and number.is_integer():
            return int(number)
    elif point := _POINT.fullmatch(text):
        x, y = (float(each.replace(",", ".")) for each in point.groups())
        if max(x, y) <= 1:
            return x, y
    raise InputError(
        f"{column} is '{text[:40]}'. Give a person's number from 1 up, as `cuefuse preview` shows it, or a point "
        "'x y' in fractions of the picture from its top left, such as '0.25 0.5'."
    )


def is_person(cell: str) -> bool:
    """Whether a cell could name a person."""
    with suppress(InputError):
        return bool(parse_person(cell, ""))
    return False


@lru_cache(maxsize=256)
def following(route: Route, person: Person) -> Route:
    """The route with `person` as the option of each step that has it. Raises `InputError` if one refuses the value."""
    steps = []
    for step in route:
        if step.sides:
            step = replace(step, sides=tuple(following(side, person) for side in step.sides))
        steps.append(step.with_option(PERSON, person) if PERSON in parameters(step.cls) else step)
    return tuple(steps)


def can_follow(route: Route) -> bool:
    """Whether any step of a route can be told whom to follow."""
    return any(PERSON in parameters(step.cls) for step in all_steps(route))


def asked_for(route: Route) -> Any:
    """Whom the options of a route's steps ask for, or None where it is left to a guess or cannot be asked."""
    persons = (step.choice().get(PERSON) for step in all_steps(route))
    return next((tuple(each) if isinstance(each, list) else each for each in persons if each is not None), None)


def takes_video(route: Route) -> bool:
    """Whether any step of a route gives or takes a video."""
    return any(Video in (step.abilities.gives, *step.abilities.inputs) for step in all_steps(route))


@lru_cache(maxsize=256)
def route_to_subject(route: Route) -> Route | None:
    """The steps that find the subject on the way to a route's signal, if any do."""
    return next((each for each in subroutes(route) if each and issubclass(each[-1].cls.gives, Subject)), None)
