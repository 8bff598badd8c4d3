"""ELAN's own files, in the ELAN Annotation Format 2 and 3."""

import re
from collections import defaultdict
from pathlib import Path
from xml.parsers import expat

from cuefuse._init.annotations import MAX_BYTES, Document, Link
from cuefuse.errors import UnreadableFile
from cuefuse.sheets.decoding import contents

# Elements within each other; the format needs five.
MAX_DEPTH = 32
_LINKS = {"MEDIA_DESCRIPTOR": "MEDIA_URL", "LINKED_FILE_DESCRIPTOR": "LINK_URL"}

Span = tuple[float, float]


def read_eaf(path: Path) -> Document:
    found = _Elements()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = found.start, found.end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = found.text, _refuse_doctype
    raw = contents(path, MAX_BYTES)
    try:
        parser.Parse(raw, True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise UnreadableFile(f"{path} is not a whole ELAN file ({cause[:200]}). Save it again from ELAN.") from error
    document, spans = Document(path, links=found.links), found.spans()
    for name, (tier, participant, words) in found.annotations.items():
        if name in spans:
            document.add(tier, *spans[name], "".join(words), participant)
    if len(spans) < len(found.annotations):
        document.remarks.append("Annotations that have no time were left out")
    return document


def _refuse_doctype(*_: object) -> None:
    raise ValueError("it has a DOCTYPE, which ELAN never writes")


def _seconds(milliseconds: str) -> float:
    if not re.fullmatch(r"\s*-?[0-9]{1,15}\s*", milliseconds):
        raise ValueError(f"'{milliseconds}' is not a time in milliseconds")
    return int(milliseconds) / 1000


class _Elements:
    """Collects slots, annotations and links as the XML goes by."""

    def __init__(self) -> None:
        self.links: list[Link] = []
        self.annotations: dict[str, tuple[str, str, list[str]]] = {}
        self._slots: dict[str, float] = {}
        # By tier, then annotation: its two slots. By parent, then tier: the annotations that refer to it.
        self._aligned: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
        self._children: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._participants: dict[str, str] = {}
        self._open: list[str] = []
        self._tier = ""
        self._words: list[str] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) >= MAX_DEPTH or (not self._open and tag != "ANNOTATION_DOCUMENT"):
            raise ValueError(f"<{tag}> is out of place")
        self._open.append(tag)
        if tag == "TIME_SLOT" and "TIME_VALUE" in attributes:
            self._slots[attributes["TIME_SLOT_ID"]] = _seconds(attributes["TIME_VALUE"])
        elif tag in ("ALIGNABLE_ANNOTATION", "REF_ANNOTATION"):
            if (name := attributes["ANNOTATION_ID"]) in self.annotations:
                raise ValueError(f"two annotations are called {name}")
            self._words = []
            self.annotations[name] = self._tier, self._participants[self._tier], self._words
            if tag == "REF_ANNOTATION":
                self._children[attributes["ANNOTATION_REF"]][self._tier].append(name)
            else:
                self._aligned[self._tier][name] = attributes["TIME_SLOT_REF1"], attributes["TIME_SLOT_REF2"]
        elif tag == "TIER":
            self._tier = attributes["TIER_ID"]
            inherited = self._participants.get(attributes.get("PARENT_REF", ""), "")
            self._participants[self._tier] = attributes.get("PARTICIPANT") or inherited
        elif tag in _LINKS:
            urls = (attributes.get(f"RELATIVE_{_LINKS[tag]}"), attributes.get(_LINKS[tag]))
            # The origin is the time in the file at which ELAN's clock is zero, so the file begins that much earlier.
            self.links.append(Link(tuple(filter(None, urls)), -_seconds(attributes.get("TIME_ORIGIN") or "0")))
        elif tag == "HEADER" and attributes.get("TIME_UNITS", "milliseconds") != "milliseconds":
            raise ValueError(f"its times are in {attributes['TIME_UNITS']}")

    def end(self, _: str) -> None:
        self._open.pop()

    def text(self, words: str) -> None:
        if self._open[-1] == "ANNOTATION_VALUE":
            self._words.append(words)

    def spans(self) -> dict[str, Span]:
        """The times of each annotation that has any. Several that refer to one parent share its time evenly."""
        spans: dict[str, Span] = {}
        for tier in self._aligned.values():
            self._align(dict(tier.values()))
            known = ((name, ends) for name, ends in tier.items() if all(end in self._slots for end in ends))
            spans |= {name: (self._slots[first], self._slots[last]) for name, (first, last) in known}
        parents = list(spans)
        for parent in parents:
            start, stop = spans[parent]
            for names in self._children.pop(parent, {}).values():
                cuts = [*_steps(start, stop, len(names)), stop]
                spans |= {name: (cuts[place], cuts[place + 1]) for place, name in enumerate(names)}
                parents += names
        return spans

    def _align(self, following: dict[str, str]) -> None:
        """Spread the unaligned slots in a tier's chain of annotations evenly between the aligned ones, as ELAN does."""
        for first in [slot for slot in following if slot in self._slots]:
            chain = [first, following.pop(first)]
            while chain[-1] not in self._slots and chain[-1] in following:
                chain.append(following.pop(chain[-1]))
            if chain[-1] in self._slots:
                self._slots |= zip(
                    chain, _steps(self._slots[first], self._slots[chain[-1]], len(chain) - 1), strict=False
                )


def _steps(start: float, stop: float, count: int) -> list[float]:
    """Where each of `count` equal parts begins."""
    return [start + (stop - start) * place / count for place in range(count)]
