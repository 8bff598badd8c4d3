"""What can go wrong, sorted by what the engine does about it."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class CuefuseError(Exception):
    """Something that the user can put right. It stops the run; its text names the cause and the remedy."""


class InputError(CuefuseError, ValueError):
    """A config, manifest, file or argument is wrong or ambiguous."""


class PluginError(CuefuseError):
    """A plugin is missing, broken or has broken its contract."""


class ModelError(CuefuseError):
    """A model cannot be saved or loaded."""


class UnreadableFile(CuefuseError):
    """A file is damaged or not of its format. In a study its lane is absent and the run goes on."""


class NoSignal(CuefuseError):
    """There is nothing to measure (silence, nobody in view). The lane is absent and the user sees why."""


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join `items` with commas, for a message. Those beyond the first `most` are only counted: "a, b and 3 more"."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def choices(given: str, known: Iterable[str]) -> str:
    """Write the remedy for an unknown name.

    Args:
        given: The name that the user gave.
        known: The names that exist.

    Returns:
        Sentences such as "Did you mean 'mfcc'? Known: mfcc, prosody." The guess is left out if no name is near.
    """
    names = sorted(known)
    nearest = get_close_matches(given, names, n=1)
    guess = f"Did you mean '{nearest[0]}'? " if nearest else ""
    return f"{guess}Known: {listing(names, 30) or 'none'}."


def itemised(heading: str, problems: Iterable[str], most: int = 100) -> str:
    """Write `heading`, then an indented line for each of `problems`. Any beyond the first `most` are only counted."""
    lines = list(problems)
    rest = [f"and {len(lines) - most} more"] if len(lines) > most else []
    return "\n  ".join([heading, *lines[:most], *rest])


def require_libraries(purpose: str, *modules: str) -> None:
    """Raise `PluginError` unless all the `modules` are installed. It imports none of them.

    Args:
        purpose: What needs them, as the start of a sentence.
        modules: Their names for `import`.
    """
    if missing := [name for name in modules if find_spec(name) is None]:
        raise PluginError(
            f"{purpose} needs libraries that are not installed: {listing(missing)}. Install them, or leave it out "
            "where they have no build: the README's table of platforms says where."
        )
