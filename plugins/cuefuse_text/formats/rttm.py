"""RTTM, NIST's Rich Transcription Time Marked format, in which diarisers say who speaks when."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cuefuse.errors import InputError
from cuefuse.sheets.intervals import Intervals
from cuefuse_text.formats.tables import head

# Type, file, channel, start, duration, two fields that a turn leaves empty, and the speaker. Names may have spaces.
_TURN = re.compile(r"SPEAKER (.+?) (?:\w+|<NA>) (-?[\d.,e+-]+) ([\d.,e+-]+) <NA> \S+ (.+?)(?: (?:<NA>|\d\.\d+)){0,2}")
_OTHER_TYPES = re.compile(
    r";|#|(?:SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH"
    r"|FILLER|EDIT|IP|SU|CB|A/P|SPKR-INFO) "
)
# Characters. The ten fields of a line come to far fewer.
MAX_LINE = 1000


def is_rttm(lines: Sequence[str]) -> bool:
    """Whether the `lines` of a text file are RTTM."""
    return any(line.startswith("SPEAKER") and "<NA>" in line for line in head(lines))


def parse(lines: Sequence[str], path: Path) -> Intervals:
    """The turns in an RTTM file's `lines`. `path` is for messages."""
    files, starts, stops, speakers = [], [], [], []
    for row, raw in enumerate(lines, 1):
        line = " ".join(raw.split())
        if not line or _OTHER_TYPES.match(line):
            continue
        match = _TURN.fullmatch(line) if len(line) <= MAX_LINE else None
        start, duration = (_seconds(match[2]), _seconds(match[3])) if match else (math.nan, math.nan)
        if not (match and duration >= 0 and math.isfinite(start + duration)):
            raise InputError(
                f"{path}, line {row} is no turn in RTTM. One reads: "
                "SPEAKER file 1 start duration <NA> <NA> name <NA> <NA>"
            )
        files.append(match[1])
        starts.append(start)
        stops.append(round(start + duration, 6))
        speakers.append("" if match[4] == "<NA>" else match[4])
    return Intervals(np.array(starts), np.array(stops), speakers, None, files)


def _seconds(field: str) -> float:
    try:
        return float(field.replace(",", "."))
    except ValueError:
        return math.nan
