"""Writing in any script. OpenCV's fonts have only some, so this takes the machine's own."""

from contextlib import suppress
from functools import cache
from typing import NamedTuple

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from PIL import ImageFont

# Pixels.
SIZE = 15


class _Face(NamedTuple):
    path: str
    characters: frozenset[int]


def font_for(text: str) -> ImageFont.FreeTypeFont:
    """The font that comes with matplotlib, or if that lacks some of the characters, the installed one with most."""
    return _font(_face_for(text).path)


def can_write(text: str) -> bool:
    """Whether an installed font has all the characters."""
    return _needed(text) <= _face_for(text).characters


def wrapped(text: str, width: int) -> list[str]:
    """The text in lines of at most `width` pixels, broken at spaces, or anywhere in a word that fills a line."""
    font, lines = font_for(text), [""]
    for word in text.split():
        for piece in [f" {word}"] if font.getlength(word) <= width else f" {word}":
            if font.getlength((lines[-1] + piece).lstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


def _needed(text: str) -> set[int]:
    return {ord(character) for character in text if not character.isspace()}


def _face_for(text: str) -> _Face:
    needed, usual = _needed(text), _usual()
    if needed <= usual.characters:
        return usual
    return max([usual, *_installed()], key=lambda face: len(needed & face.characters))


@cache
def _usual() -> _Face:
    return _face(str(font_manager.findfont("DejaVu Sans")))


@cache
def _installed() -> list[_Face]:
    faces = []
    for path in sorted(font_manager.findSystemFonts(), key=lambda path: ("Regular" not in path, len(path), path)):
        # The Last Resort font claims every character, and draws a box for each.
        with suppress(OSError, RuntimeError):
            if "lastresort" not in path.lower() and _font(path):
                faces.append(_face(path))
    return faces


def _face(path: str) -> _Face:
    return _Face(path, frozenset(FT2Font(path).get_charmap()))


@cache
def _font(path: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, SIZE)
