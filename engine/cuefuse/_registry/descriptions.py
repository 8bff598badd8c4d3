"""Features in words: as their extractor describes them, or else as their names read."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

# What the usual endings of a summary's name say of the column that it summarises.
STATISTICS = {
    "mean": "on average",
    "std": "how much it varies",
    "median": "its median",
    "min": "at its lowest",
    "max": "at its highest",
    "range": "from lowest to highest",
    "p10": "at its low end",
    "p90": "at its high end",
}
# A column, a statistic, and perhaps the part of the series that `cuefuse.features.pool` summarised.
_SUMMARY = re.compile(rf"(.+)_({'|'.join(STATISTICS)})(?:_(\d+))?", re.DOTALL)


class Description(NamedTuple):
    """What a feature measures, and its unit, which may be empty."""

    words: str
    unit: str


def is_description(entry: Any) -> bool:
    """Whether an entry of `feature_descriptions` is a pair of words and a unit."""
    is_pair = isinstance(entry, tuple | list) and len(entry) == 2
    return is_pair and all(isinstance(part, str) for part in entry) and bool(entry[0].strip())


def stated(name: str, descriptions: Mapping[str, Any]) -> Description | None:
    """What `descriptions` say of a feature, or of the column that it summarises."""
    if is_description(descriptions.get(name)):
        return Description(*descriptions[name])
    summary = _SUMMARY.fullmatch(name)
    if summary and is_description(descriptions.get(summary[1])):
        words, unit = descriptions[summary[1]]
        return Description(words + _statistic(summary), unit)
    return None


def describe_feature(name: str, descriptions: Mapping[str, Any]) -> Description:
    """A feature in words. Where `descriptions` lack it, `heart_rate_std` reads "Heart rate, how much it varies"."""
    if found := stated(name, descriptions):
        return found
    summary = _SUMMARY.fullmatch(name)
    column, ending = (summary[1], _statistic(summary)) if summary else (name, "")
    column, equals, category = column.partition("=")
    words = column.replace("_", " ").strip() or column
    if words.split(" ")[0].islower():  # Names such as pH keep their case.
        words = words[0].upper() + words[1:]
    return Description((f"{words} is {category}" if equals else words) + ending, "")


def _statistic(summary: re.Match[str]) -> str:
    return f", {STATISTICS[summary[2]]}" + (f" in part {summary[3]}" if summary[3] else "")
