"""Xsens MVN's XML export, streamed: of each frame only the segments' positions are kept."""

import re
from array import array
from pathlib import Path
from xml.parsers import expat

import numpy as np

from cuefuse.errors import InputError, UnreadableFile
from cuefuse.signals import Skeleton
from cuefuse_mocap.readers.base import FAR, SkeletonReader, check_size
from cuefuse_mocap.readers.clock import duration_between, true_times
from cuefuse_mocap.readers.ends import ends

CHUNK_BYTES = 2**20
# Bytes in one tag, comment or list of positions; the longest in a real file has a few thousand.
MAX_TOKEN = 2**22
# Elements within each other; the format needs eight.
MAX_DEPTH = 64

_TAG = re.compile(r"<(subject|frame)\s([^<>]*)>")
_ATTRIBUTE = re.compile(r"""\b(\w+)\s*=\s*["']([^"']*)""")


class MvnxReader(SkeletonReader):
    """Xsens MVNX 3 and 4 (.mvnx), without its calibration frames.

    Props and fingers are dropped. The file is streamed, so memory peaks at about three times the positions kept.
    """

    suffixes = (".mvnx",)

    def _duration(self, path: Path) -> float:
        head, tail = ends(path)
        first = _index_and_seconds(_tags(head, "frame")[0])
        last = _index_and_seconds(_tags(tail, "frame")[-1])
        return duration_between(first, last, _rate(_tags(head, "subject")[0]))

    def _read(self, path: Path) -> Skeleton:
        take = _MvnxParser()
        try:
            take.parse(path)
        except (expat.ExpatError, ValueError, LookupError) as error:
            if isinstance(error, InputError):
                raise
            raise UnreadableFile(f"it is not a whole MVNX file ({str(error)[:200]}).") from error
        if take.frames and not take.stamps:
            raise InputError("its frames hold no positions. Export it again with Position ticked.")
        check_size(len(take.stamps), len(take.segments))
        points = np.frombuffer(take.positions).reshape(len(take.stamps), -1, 3)
        points[(points > FAR) | (points < -FAR)] = np.nan
        times = true_times(np.frombuffer(take.stamps) / 1000, take.rate)
        skeleton = self._from_names(points, take.segments, times)
        del points, take
        return self._placed(skeleton, "z", "m", fixed_up=True)


def _tags(text: str, name: str) -> list[dict[str, str]]:
    """The attributes of each tag of one name in a piece of the file, but not of calibration frames."""
    tags = (dict(_ATTRIBUTE.findall(rest)) for tag, rest in _TAG.findall(text) if tag == name)
    return [attributes for attributes in tags if _is_motion(attributes)]


def _index_and_seconds(frame: dict[str, str]) -> tuple[float, float]:
    return float(frame.get("index") or "nan"), float(frame.get("time") or "nan") / 1000


def _is_motion(frame: dict[str, str]) -> bool:
    return frame.get("type", "normal") == "normal"


def _rate(subject: dict[str, str]) -> float:
    return float(subject["frameRate"].replace(",", "."))


class _MvnxParser:
    """Collects segment names, time stamps (ms) and positions (m) as the XML goes by."""

    def __init__(self) -> None:
        self.segments: list[str] = []
        self.stamps, self.positions = array("d"), array("d")
        self.rate = 0.0
        self.frames = 0
        self._open: list[str] = []
        self._stamp: float | None = None
        self._text = ""
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True

    def parse(self, path: Path) -> None:
        parser = self._parser
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.EntityDeclHandler = _refuse_entity
        with path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                parser.Parse(chunk)
                if max(file.tell() - parser.CurrentByteIndex, len(self._text)) > MAX_TOKEN:
                    raise ValueError(f"an element has more than {MAX_TOKEN:,} bytes")
        parser.Parse(b"", True)
        del self._parser  # Its handlers refer back to this object, which would keep the positions alive.

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        within = self._open[-1] if self._open else None
        self._open.append(tag)
        if len(self._open) > MAX_DEPTH:
            raise ValueError(f"its elements are nested more than {MAX_DEPTH} deep")
        if within is None and tag != "mvnx":
            raise ValueError(f"<{tag}> is out of place")
        if tag == "position" and within == "frame" and self._stamp is not None:
            self._parser.CharacterDataHandler = self._collect
        elif tag == "frame":
            is_motion = _is_motion(attributes)
            self._stamp = float(attributes.get("time") or "nan") if is_motion else None
            self.frames += is_motion
        elif tag == "segment" and within == "segments" and not self.stamps:
            self.segments.append(attributes["label"])
            check_size(1, len(self.segments))
        elif tag == "subject":
            if self.rate:
                raise InputError("it holds several people. Export each to a file of their own.")
            self.rate = _rate(attributes)

    def _collect(self, text: str) -> None:
        self._text += text

    def _end(self, tag: str) -> None:
        self._open.pop()
        if tag == "position" and self._stamp is not None and self._open[-1] == "frame":
            self._parser.CharacterDataHandler = None
            # Props and fingers follow the body's segments.
            count = 3 * len(self.segments)
            words = self._text.replace(",", ".").split()[:count]
            if not count or len(words) < count:
                raise ValueError(f"frame {self.frames} has {len(words)} coordinates for {len(self.segments)} segments")
            self.positions.extend(map(float, words))
            self.stamps.append(self._stamp)
            self._text = ""
            check_size(len(self.stamps), len(self.segments))


def _refuse_entity(name: str, *_: object) -> None:
    raise ValueError(f"it defines the entity '{name}'")
