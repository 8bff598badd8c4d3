"""Files and segments that seem not to share their row's clock."""

from collections import defaultdict
from collections.abc import Sequence

from cuefuse._check.result import as_warning
from cuefuse._check.survey import FileProbe
from cuefuse._extraction.content import source_identity
from cuefuse._extraction.cutting import OVERHANG
from cuefuse.errors import listing

# Two files may each be rounded by a span's overhang, and 30 frames a second taken for 29.97 add a thousandth.
SLACK_SECONDS, SLACK_SHARE = 2 * OVERHANG, 1e-3


def unequal_lengths(probes: Sequence[FileProbe]) -> list[str]:
    """Warn of rows whose files differ in length and have no offset. Rows that use the same files are named once."""
    rows: dict[int, dict[str, FileProbe]] = defaultdict(dict)
    names = {}
    for probe in probes:
        if not probe.length:
            continue
        for job in probe.jobs:
            if f"{job.extractor.input}.offset" not in job.recording.times:
                rows[id(job.recording)][job.extractor.input] = probe
                names[id(job.recording)] = str(job.recording)
    lines: dict[object, str] = {}
    for row, inputs in rows.items():
        lengths = {name: probe.length or 0 for name, probe in inputs.items()}
        shortest, longest = min(lengths.values()), max(lengths.values())
        if longest - shortest > SLACK_SECONDS + SLACK_SHARE * longest:
            line = f"{names[row]}: {listing(f'{name} lasts {seconds:.1f} s' for name, seconds in lengths.items())}"
            lines.setdefault(frozenset(source_identity(probe.source) for probe in inputs.values()), line)
    heading = (
        "Files of one row differ in length, and no offset is given. If they began at different times, say when "
        "in a column <input>.offset; 0 says that they began together."
    )
    return as_warning(heading, list(lines.values()))


def stray_segments(probes: Sequence[FileProbe]) -> list[str]:
    """Warn of segments that end after their files do."""
    lines: dict[object, str] = {}
    for probe in probes:
        for job in probe.jobs:
            segments = job.request and job.request.selection.segments
            ends = segments[-1][1] if segments else 0
            if probe.length and ends > probe.length + OVERHANG:
                line = (
                    f"{job.recording}: they reach {ends:g} s into {job.source_name}, which ends at {probe.length:.2f} s"
                )
                lines.setdefault((source_identity(probe.source), segments), line)
    return as_warning("Some segments lie beyond their files. Check their unit and offset:", list(lines.values()))
