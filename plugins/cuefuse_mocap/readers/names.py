"""Finding known joints or markers among a file's names, whatever their case, separators and prefix."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from cuefuse.errors import InputError, choices, listing
from cuefuse.layouts import SIDES

# A prefix is a person's where this many known names follow it, and half as many as follow any other.
MIN_NAMES = 4
# Characters at the end of a name in which a known one is looked for; none is longer.
MAX_NAME = 32

_NOISE = re.compile(r"[\W_]|(jnt|joint|bone)$")


def name_key(name: str) -> str:
    """A name in lower case, without separators or a final "jnt", "joint" or "bone"."""
    return _NOISE.sub("", name.lower())


class Glossary:
    """The names that files give to each role: a joint of a rig, or a landmark on the skin.

    Args:
        single: For each role on the midline, its names between spaces, the surest first, as `name_key` spells them.
        paired: The same for roles on both sides. A name takes its side (`left`, `l`, ...) in front or behind, or
            else in place of a `*`.
    """

    def __init__(self, single: Mapping[str, str], paired: Mapping[str, str]) -> None:
        self._roles: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for role, names in single.items():
            for rank, name in enumerate(names.split()):
                self._roles[name].append((role, rank))
        for role, names in paired.items():
            for rank, name in enumerate(names.split()):
                for form in [name] if "*" in name else [f"*{name}", f"{name}*"]:
                    for side in SIDES:
                        for mark in (side, side[0]):
                            self._roles[form.replace("*", mark)].append((f"{side}_{role}", rank))

    def find(self, names: Sequence[str], subject: str | None = None) -> dict[str, list[int]]:
        """Match a file's names to roles.

        Args:
            names: The file's names for its points.
            subject: The prefix of the person to take, in a file of several.

        Returns:
            For each role that is found, the indices in `names` that may play it, the surest first.
        """
        keys = list(map(name_key, names))
        prefix = self._prefix(set(keys), subject)
        ranked = sorted(
            (not key.startswith(prefix), rank, place, role)
            for place, key in enumerate(keys)
            for role, rank in self._roles.get(key.removeprefix(prefix), ())
        )
        found: dict[str, list[int]] = {}
        for _, _, place, role in ranked:
            found.setdefault(role, []).append(place)
        return found

    def count(self, names: Sequence[str]) -> int:
        """How many of the names end in a known one, after a prefix and a separator or with no prefix."""
        endings = ([name, *re.split("[:_]", name, maxsplit=1)[1:], name.rpartition(":")[2]] for name in set(names))
        return sum(any(name_key(ending) in self._roles for ending in own) for own in endings)

    def _prefix(self, keys: set[str], subject: str | None) -> str:
        """What stands before the known names: the name of a rig or of a person, or nothing."""
        votes = Counter(
            key[:cut]
            for key in keys
            for cut in range(max(len(key) - MAX_NAME, 0), len(key) - 1)
            if key[cut:] in self._roles
        )
        least = max(MIN_NAMES, max(votes.values(), default=0) / 2)
        people = sorted(prefix for prefix, count in votes.items() if count >= least)
        if subject and any(people):
            if name_key(subject) not in people:
                raise InputError(f"it has no subject '{subject}'. {choices(name_key(subject), people)}")
            return name_key(subject)
        if len(people) > 1 and all(people):
            raise InputError(
                f'it holds several people: {listing(people)}. Pick one with reader = {{subject = "{people[0]}"}}.'
            )
        return people[0] if people else ""
