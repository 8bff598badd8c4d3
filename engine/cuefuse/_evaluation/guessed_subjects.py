"""The recordings that show several people, of whom the subject was guessed."""

from collections.abc import Iterator, Mapping

from cuefuse._extraction.measurement import Measurement
from cuefuse._model.dataset import Dataset
from cuefuse.errors import listing

# The recordings that a finding names. The report's table and metrics.json have more.
MAX_NAMED = 10


def guessed_subjects(dataset: Dataset) -> dict[str, dict[str, int]]:
    """By input and recording's id, the number of the person who was followed on a guess."""
    found: dict[str, dict[str, int]] = {}
    for candidates in dataset.jobs.values():
        for job in (job for rows in candidates for row in rows for job in row):
            if isinstance(job.result, Measurement) and job.result.guessed and job.result.person:
                found.setdefault(job.extractor.input, {})[str(job.recording)] = job.result.person
    return found


def findings(found: Mapping[str, Mapping[str, int]]) -> Iterator[str]:
    """Sentences on the result of `guessed_subjects`."""
    for column, persons in found.items():
        count = f"{len(persons):,} recording{'s' if len(persons) > 1 else ''}"
        yield (
            f"Several people are in view in {count}, so the subject was a guess: {listing(persons, MAX_NAMED)}. "
            f"`cuefuse preview` numbers the people; choose in a column {column}.person of the manifest."
        )
