"""ELAN's own files, in the ELAN Annotation Format 2 and 3."""

import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from cuefuse._init.annotations.document import MAX_BYTES, Document, Link
from cuefuse.errors import UnreadableFile
from cuefuse.sheets.decoding import contents

# Elements within each other; the format needs five.
MAX_DEPTH = 32
# ELAN takes over 64 bytes for an element, so no file of its own reaches this within `MAX_BYTES`.
MAX_ELEMENTS = MAX_BYTES // 64
# An annotation with its two slots has five elements and seven attributes.
MAX_ATTRIBUTES = 2 * MAX_ELEMENTS
_LINKS = {"MEDIA_DESCRIPTOR": "MEDIA_URL", "LINKED_FILE_DESCRIPTOR": "LINK_URL"}


def read_eaf(path: Path) -> Document:
    """Read the tiers and links of an `.eaf`. Raises `UnreadableFile` if it is damaged."""
    raw = contents(path, MAX_BYTES)
    try:
        return _document(_parse(raw), path)
    except (expat.ExpatError, ValueError, LookupError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise UnreadableFile(f"{path} is not a whole ELAN file ({cause[:200]}). Save it again from ELAN.") from error


def _parse(raw: bytes) -> Element:
    """Build the tree, but stop at a DOCTYPE, which could define entities, and at more than ELAN ever writes."""
    if raw.count(b"=") > MAX_ATTRIBUTES:  # Counted beforehand, since one element may hold them all.
        raise ValueError(f"it has more than {MAX_ATTRIBUTES:,} attributes")
    builder, depth, count = TreeBuilder(), 0, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, count
        depth += 1
        count += 1
        if count > MAX_ELEMENTS:
            raise ValueError(f"it has more than {MAX_ELEMENTS:,} elements")
        if depth > MAX_DEPTH or (depth == 1 and tag != "ANNOTATION_DOCUMENT"):
            raise ValueError(f"<{tag}> is out of place")
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def refuse_doctype(*_: object) -> None:
        raise ValueError("it has a DOCTYPE, which ELAN never writes")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = builder.data
    parser.StartDoctypeDeclHandler = refuse_doctype
    parser.Parse(raw, True)
    return builder.close()


def _document(root: Element, path: Path) -> Document:
    document = Document(path)
    for header in root.iterfind("HEADER"):
        if header.get("TIME_UNITS", "milliseconds") != "milliseconds":
            raise ValueError(f"its times are in {header.get('TIME_UNITS')}")
    for tag, url in _LINKS.items():
        for link in root.iter(tag):
            urls = filter(None, [link.get(f"RELATIVE_{url}"), link.get(url)])
            # The origin is the time in the file at which ELAN's clock is zero, so the file begins that much earlier.
            document.links.append(Link(tuple(urls), -_seconds(link.get("TIME_ORIGIN") or "0")))

    spans, participants, seen = _spans(root), dict[str, str](), set[str]()
    for tier in root.iterfind("TIER"):
        name = tier.attrib["TIER_ID"]
        participants[name] = tier.get("PARTICIPANT") or participants.get(tier.get("PARENT_REF", ""), "")
        for annotation in tier.iterfind(".//*[@ANNOTATION_ID]"):
            key = annotation.attrib["ANNOTATION_ID"]
            if key in seen:
                raise ValueError(f"two annotations are called {key}")
            seen.add(key)
            if key in spans:
                document.add(name, *spans[key], annotation.findtext("ANNOTATION_VALUE", ""), participants[name])
    if seen - spans.keys():
        document.remarks.append("Annotations that have no time were left out")
    return document


def _spans(root: Element) -> dict[str, tuple[float, float]]:
    """The start and stop, in seconds, of each annotation that has a time, by its id."""
    aligned = root.iterfind("TIME_ORDER/TIME_SLOT[@TIME_VALUE]")
    slots = {slot.attrib["TIME_SLOT_ID"]: _seconds(slot.attrib["TIME_VALUE"]) for slot in aligned}
    spans = {}
    # By parent, then by tier: the annotations that refer to it.
    children: dict[str, dict[Element, list[str]]] = defaultdict(lambda: defaultdict(list))
    for tier in root.iterfind("TIER"):
        ends = {
            each.attrib["ANNOTATION_ID"]: (each.attrib["TIME_SLOT_REF1"], each.attrib["TIME_SLOT_REF2"])
            for each in tier.iter("ALIGNABLE_ANNOTATION")
        }
        _fill_slots(slots, dict(ends.values()))
        for key, (first, last) in ends.items():
            if first in slots and last in slots:
                spans[key] = slots[first], slots[last]
        for each in tier.iter("REF_ANNOTATION"):
            children[each.attrib["ANNOTATION_REF"]][tier].append(each.attrib["ANNOTATION_ID"])

    # Several annotations that refer to one parent share its time evenly.
    parents = list(spans)
    for parent in parents:
        for keys in children.pop(parent, {}).values():
            spans |= zip(keys, pairwise(np.linspace(*spans[parent], len(keys) + 1).tolist()), strict=True)
            parents += keys
    return spans


def _fill_slots(slots: dict[str, float], following: dict[str, str]) -> None:
    """Spread the unaligned slots in a tier's chain of annotations evenly between the aligned ones, as ELAN does."""
    for first in [slot for slot in following if slot in slots]:
        chain = [first, following.pop(first)]
        while chain[-1] not in slots and chain[-1] in following:
            chain.append(following.pop(chain[-1]))
        if len(chain) > 2 and chain[-1] in slots:
            slots |= zip(chain, np.linspace(slots[first], slots[chain[-1]], len(chain)).tolist(), strict=True)


def _seconds(milliseconds: str) -> float:
    if not re.fullmatch(r"\s*-?[0-9]{1,15}\s*", milliseconds):
        raise ValueError(f"'{milliseconds}' is not a time in milliseconds")
    return int(milliseconds) / 1000
