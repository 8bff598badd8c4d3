"""Several recordings in one form: the nth value of each field belongs to the nth recording."""

from collections.abc import Sequence
from typing import Any

from cuefuse._service.fields import Fields
from cuefuse._study.baseline import nested_inputs
from cuefuse.errors import InputError


def recordings(values: Sequence[tuple[str, Any]], fields: Fields) -> list[dict[str, Any]]:
    """The inputs of each recording, from a form's names and values in their order. None stands for an empty one.

    A field that is given once belongs to all the recordings, and so do baselines.
    """
    baselines = [(name, value) for name, value in values if fields.own_name(name) != name]
    lists: dict[str, list[Any]] = {}
    for name, value in values:
        if fields.own_name(name) == name:
            lists.setdefault(name, []).append(value)
    count = max(map(len, lists.values()), default=0)
    # One transcript beside several sounds is more likely a slip than the words of them all.
    several_files = any(len(lists.get(name, ())) > 1 for name in fields.inputs)
    for name, given in lists.items():
        shareable = not (several_files and name in fields.inputs and name not in fields.tables)
        if len(given) != count and not (len(given) == 1 and shareable):
            raise InputError(
                f"The batch has {count} recordings, and {len(given)} of '{name}'. Give it once for each, in order, "
                f"and empty where a recording has none (curl -F {name}=)."
            )
    if not count:
        raise InputError(f"The batch has no recording. Repeat a field for each: -F {fields.inputs[0]}=@FILE")
    rows = ([(name, given[row % len(given)]) for name, given in lists.items()] for row in range(count))
    return [nested_inputs(row + baselines) for row in rows]
