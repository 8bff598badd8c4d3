"""Transcripts as people type them and meeting programs export them: a name or a time stamp heads each turn."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from cuefuse.sheets.intervals import is_a_role
from cuefuse_text.phrases import (
    MAX_NAME_WORDS,
    Phrase,
    Transcript,
    split_label,
    spoken,
    stamp_seconds,
    with_padded_times,
)

# Characters. A name and its times are looked for in this much of a line.
HEAD_LENGTH = 160
# A title, a date and a list of keywords have fewer words than this. More before the first turn are somebody's speech.
MAX_TITLE_WORDS = 100
# A block of facts such as "Date: 3 May" lies within this many lines, each of at most so many words.
MAX_FACT_LINES, MAX_FACT_WORDS = 15, 10
# Seconds. A first stamp that is later than this is the time of day, which says nothing of the place in a recording.
MAX_FIRST_STAMP = 5 * 3600

# f4 writes tenths of a second as in #00:01:02-3#.
_CLOCK = r"\d{1,3}:\d\d?(?::\d\d?)?(?:[.,]\d{1,6}(?![:\d])|-\d(?=#))?(?![:\d])"
_TIME = rf"(?:{_CLOCK}|\d{{1,6}}\.\d{{1,3}}s)"
_STAMP = rf"(?P<open>[\[(#])? ?(?P<start>{_TIME})(?: ?(?:-{{1,2}}>|[-–—,]) ?(?P<stop>{_TIME}))? ?(?(open)[\])#])"
_STAMP_FIRST = re.compile(rf"{_STAMP}(?:\s+[-–|]\s|:?\s+|:?$|(?<=[\])]))(?![AaPp]\.?[Mm]\b)")
_NAME_FIRST = re.compile(
    rf"\[?(?P<name>[^:\[\]\t]+?)\]?(?P<gap>:?\s+(?:[-–|]\s)?|(?=[\[(])){_STAMP}(?P<colon>:)?(?:\s+|$)"
)
_STAMP_LAST = re.compile(rf"(?<=\s)(?=[\[(#]){_STAMP}$")
_STAMP_WITHIN = re.compile(rf"(?=[(#]){_STAMP}|(?<!\S)\d\d:\d\d:\d\d(?:[.,]\d+)?(?!\S)")
_BARE_SECONDS = re.compile(r"^\[ ?(\d{1,6}\.\d{1,3}) ?(?:-{1,2}>|[-–,]) ?(\d{1,6}\.\d{1,3}) ?\]")
_TIME_AFTER_COLON = re.compile(rf"[^:]{{1,60}}:\s{_CLOCK}")
# A role such as "Speaker 1" needs less to mark it: it may stand alone, or before a dash or a colon without a space.
_SHORT_LABEL = re.compile(r"([A-Z][\w ]{0,20}?)(?::| [-–] |$)")
_NEXT_LABEL = re.compile(r"(?<=[.?!]) +(?=([A-Z][\w ]{0,20}): )")
_LINE_NUMBER = re.compile(r"\d{1,5}[.)]?(?:\s+|$)")
_PROGRAMS_NOTE = re.compile(r"Transcribed by https://otter\.ai|.{1,100} (?:started|stopped) transcription")
_PARTICLES = {"de", "del", "la", "le", "van", "von", "der", "den", "da", "di", "du", "bin", "al", "el"}
_FACTS = re.compile(
    r"date|time|duration|length|location|place|title|file(?: ?name)?|audio(?: file)?|recording|project|study|topic"
    r"|transcriber|transcribed by|transcript|present|attendees"
    r"|participants|speakers|keywords|(?:\w+ )?id|from|to|cc|re",
    re.IGNORECASE,
)
# Words that stand before a colon in prose.
_NO_NAMES = re.compile(
    r"notes?|n\.?b\.?|p\.?s\.?|warning|update|edit|example|summary|conclusion|reasons?|results?|pros?|cons?|tip|first"
    r"|at|by|about|around|second|third|finally|look|listen|well|so|okay|ok|yes|no|ingredients|method"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|morning|afternoon|evening|(?:step|day|part|chapter|week) \w+",
    re.IGNORECASE,
)


class _Line(NamedTuple):
    """A `whole` line, split into any name, times and `words`. It is `certain` if prose would have no such stamp."""

    whole: str
    words: str
    name: str | None = None
    start: float = math.nan
    stop: float = math.nan
    certain: bool = False

    @property
    def timed(self) -> bool:
        return not (math.isnan(self.start) and math.isnan(self.stop))


def parse(raw: Sequence[str]) -> Transcript | None:
    """The turns in a document's `raw` lines, or None if it is prose."""
    content = with_padded_times("\0".join(raw)).replace("**", "").replace("\xa0", " ")
    tidy = [line.strip() for line in content.split("\0")]
    filled = _without_numbers([line for line in tidy if line and not _PROGRAMS_NOTE.fullmatch(line)])
    filled = [_BARE_SECONDS.sub(r"[\1s - \2s]", turn) for line in filled for turn in _turns_within(line)]
    always_timed = 3 * sum(bool(_TIME_AFTER_COLON.match(line)) for line in filled) > 2 * len(filled) > 2
    lines = _without_facts([_split(line, always_timed) for line in filled])
    stamped = _are_stamps(lines)
    lines = _with_bare_names(lines) if stamped else [_split_name(line.whole) for line in lines]
    names = _speakers(lines, stamped)
    if not (names or stamped):
        return None
    first = next(place for place, line in enumerate(lines) if line.timed or line.name in names)
    opening = [line.whole for line in lines[:first]]
    if len(" ".join(opening).split()) <= MAX_TITLE_WORDS:
        # It is a title, unless it reads as speech in a transcript that names nobody.
        speech = [line for line in opening if line.endswith(tuple(".?!")) or len(line.split()) > MAX_FACT_WORDS]
        opening = [] if names else speech
    elif not any(map(is_a_role, names)) and 10 * sum(line.timed or line.name in names for line in lines) < len(lines):
        return None  # Prose that quotes a few lines.
    unnamed = [Phrase(spoken(" ".join(opening)))] if opening else []
    return Transcript(unnamed + _phrases(lines[first:], names))


def row_as_line(cells: Sequence[str]) -> str:
    """The `cells` of a table's row, such as a number, a time, a name and words, as the line that says the same."""
    filled = [cell for cell in cells if cell]
    heads = [cell for cell in filled[:-1] if not cell.isdecimal()]
    stamps = [cell for cell in heads if re.fullmatch(_STAMP, cell)]
    others = [cell.rstrip(":") for cell in heads if cell not in stamps[:2]]
    if len(others) > 1 or not all(map(_may_be_a_name, others)):
        return " ".join(filled)
    times = " - ".join(stamp.strip("[]()") for stamp in stamps)
    stamp = [f"[{times}]"] if times else []
    return " ".join(stamp + [f"{name}:" for name in others] + filled[-1:])


def _turns_within(line: str) -> list[str]:
    """A line that runs several turns together, split before each role."""
    if not is_a_role(line.partition(":")[0]):
        return [line]
    places = [match.end() for match in _NEXT_LABEL.finditer(line) if is_a_role(match[1])]
    return [line[start:stop].strip() for start, stop in pairwise([0, *places, len(line)])]


def _without_numbers(lines: list[str]) -> list[str]:
    """The lines without their running numbers, if most have one."""
    matches = [_LINE_NUMBER.match(line) for line in lines]
    numbers = [int(match[0].strip().rstrip(".)")) for match in matches if match]
    if len(numbers) < 2 or 4 * len(numbers) < len(lines) or any(b != a + 1 for a, b in pairwise(numbers)):
        return lines
    rests = (line[match.end() :] if match else line for line, match in zip(lines, matches, strict=True))
    return [rest for rest in rests if rest]


def _without_facts(lines: list[_Line]) -> list[_Line]:
    """The lines below a block such as "Interviewer: Dr Lee" and "Date: 3 May", whose names are no words."""
    end = 0
    for place, line in enumerate(lines[:MAX_FACT_LINES]):
        is_speech = line.whole.endswith("?") or (line.whole.endswith(".") and is_a_role(line.name or ""))
        if is_speech or len(line.whole.split()) > MAX_FACT_WORDS:
            break
        label = split_label(line.whole)[0] or ""
        if _FACTS.fullmatch(label) or (label == "Subject" and lines[0].name in ("From", "To")):
            end = place + 1
    return lines[end:]


def _split(line: str, always_timed: bool) -> _Line:
    """Find a line's name and times. In a document that is `always_timed`, a time after "Ann:" is a stamp."""
    head = line[:HEAD_LENGTH]
    if ":" not in line and not head.startswith("["):
        return _split_name(line)
    if match := _STAMP_FIRST.match(head):
        return _with_times(_split_name(line[match.end() :].strip()), line, match)
    match = _NAME_FIRST.match(head)
    if match and (found := _name_then_stamp(line, match, always_timed)):
        return found
    found = _split_name(line)
    if match := _STAMP_LAST.search(line[-HEAD_LENGTH:]):
        timed = _with_times(found, line, match)
        return timed if match["stop"] else timed._replace(start=math.nan, stop=timed.start)
    return found


def _name_then_stamp(line: str, match: re.Match[str], always_timed: bool) -> _Line | None:
    """None where the time is something that is said, as in "Ann: 10:30 I think" and "At 10:30 we left"."""
    name, rest = match["name"].strip(), line[match.end() :]
    found = _with_times(_Line(line, rest, name), line, match)
    set_apart = match["gap"].startswith(("  ", "\t"))
    if set_apart and not rest and len(name.split()) <= MAX_NAME_WORDS:
        return found._replace(certain=True)  # Meeting programs show whatever name a person has typed.
    if not _may_be_a_name(name):
        return None
    if ":" in match["gap"]:
        return found._replace(certain=True) if found.certain or always_timed else None
    if found.certain or set_apart or match["colon"] or not rest:
        return found._replace(certain=found.certain or set_apart or is_a_role(name))
    return None


def _split_name(line: str) -> _Line:
    name, rest = split_label(line[:HEAD_LENGTH])
    if name:
        return _Line(line, rest + line[HEAD_LENGTH:], name)
    if (match := _SHORT_LABEL.match(line)) and is_a_role(match[1]):
        return _Line(line, line[match.end() :], match[1])
    name, tab, rest = line.partition("\t")
    return _Line(line, rest, name.strip()) if tab and _may_be_a_name(name.strip()) else _Line(line, line)


def _with_times(found: _Line, whole: str, stamp: re.Match[str]) -> _Line:
    start, stop = (stamp_seconds((stamp[end] or "nan").replace("-", ".").rstrip("s")) for end in ("start", "stop"))
    certain = bool(stamp["open"]) or stamp["start"].count(":") > 1 or not stamp["start"].replace(":", "").isdigit()
    return found._replace(whole=whole, start=start, stop=stop, certain=certain)


def _may_be_a_name(label: str) -> bool:
    """Whether it reads as "Dr. Ana de la Cruz (she/her)" does, and not as "I said" or "Note"."""
    parts = label.partition("(")[0].split()
    if not 0 < len(parts) <= MAX_NAME_WORDS or _FACTS.fullmatch(label) or _NO_NAMES.fullmatch(label):
        return False
    capitalised = all(not part[0].islower() or part in _PARTICLES for part in parts)
    return is_a_role(label) or (capitalised and label[0].isalpha() and label[-1] not in "?!,")


def _are_stamps(lines: Sequence[_Line]) -> bool:
    """Whether the times at the heads of lines are a recording's, unlike those of a diary or a timetable."""
    timed = [line for line in lines if line.timed]
    if not timed or (len(timed) == 1 and not (timed[0].certain and (timed[0].name or timed[0] is lines[0]))):
        return False
    if any(not line.certain and line.start < 60 for line in timed[:2]):
        return True
    named = Counter(line.name for line in timed if line.name and _may_be_a_name(line.name))
    converse = 2 * named.total() > len(timed) and (len(named) < named.total() or any(map(is_a_role, named)))
    return converse or 2 * sum(line.certain for line in timed) > len(timed)


def _with_bare_names(lines: list[_Line]) -> list[_Line]:
    """Find the names that have no colon: after the stamp, as Word writes them, or on the next line, as Teams did."""
    blocks = [place for place, line in enumerate(lines) if line.timed and not line.name]
    candidates = {}
    for place in blocks:
        own = place if lines[place].words else place + 1
        if own + 1 < len(lines) and not (lines[own + 1].timed or lines[own].name or (own > place and lines[own].timed)):
            name = lines[own].words
            if _may_be_a_name(name) and not name.endswith("."):
                candidates[own] = name
    if 2 * len(candidates) <= len(blocks):
        return lines
    return [
        line._replace(name=candidates[place], words="") if place in candidates else line
        for place, line in enumerate(lines)
    ]


def _speakers(lines: Sequence[_Line], stamped: bool) -> set[str]:
    """The labels that are speakers' names. There are none unless they head the turns of a conversation."""
    labels = Counter(line.name for line in lines if line.name)
    names = {name for name in labels if _may_be_a_name(name)}
    # A name in lower case shows itself by coming back, on lines that nearly all have a label.
    if 4 * labels.total() >= 3 * len(lines):
        names |= {
            name for name in labels if labels[name] > 1 and len(name.split()) == 1 and not _NO_NAMES.fullmatch(name)
        }
    names |= {line.name for line in lines if line.name and line.certain and not line.words}
    heads = sum(labels[name] for name in names)
    roles = sum(labels[name] for name in names if is_a_role(name))
    first_is_named = bool(lines) and lines[0].name in names
    if stamped:
        # Where a stamp has a line to itself, the name is on the next.
        timed = [
            line if line.name or line.words else below
            for line, below in pairwise([*lines, _Line("", "")])
            if line.timed
        ]
        at_stamps = sum(line.name in names for line in timed)
        if 2 * at_stamps > len(timed):
            return {line.name for line in timed if line.name in names} | {name for name in names if labels[name] > 1}
    by_role = roles > 1 or (roles == 1 and first_is_named) or {"Q", "A"} <= names
    recurring = heads > len(names) and (first_is_named or len(names) > 1) and 10 * heads >= len(lines)
    return names if by_role or recurring or 1 < heads == len(lines) else set()


def _phrases(lines: Sequence[_Line], names: set[str]) -> list[Phrase]:
    """A phrase from each name or stamp to the next. Words without a name belong to whoever spoke last."""
    heads: list[Phrase] = []
    texts: list[list[str]] = []
    speaker = None
    for line in lines:
        named = line.name in names
        speaker = line.name if named else speaker
        if named or line.timed:
            head = Phrase("", line.start, line.stop, speaker)
            if heads and not any(texts[-1]) and math.isnan(heads[-1].start) != math.isnan(line.start):
                # The name and the stamp of one turn stand on two lines.
                other = heads.pop()
                head = head if line.timed else other._replace(speaker=speaker)
                texts.pop()
            heads.append(head)
            texts.append([])
        label = f"{line.name}: " if line.name and not named else ""
        texts[-1].append(label + line.words)
    words = (spoken(_STAMP_WITHIN.sub(" ", " ".join(own))) for own in texts)
    phrases = [head._replace(text=text) for head, text in zip(heads, words, strict=True)]
    if min((line.start for line in lines if not math.isnan(line.start)), default=0) > MAX_FIRST_STAMP:
        return [Phrase(phrase.text, speaker=phrase.speaker) for phrase in phrases]
    return phrases
