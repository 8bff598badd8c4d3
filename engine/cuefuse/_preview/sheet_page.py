"""Writing a contact sheet, as one HTML page or as a picture."""

import base64
import io
import math
import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from cuefuse._extraction.coverage import NOT_DUE
from cuefuse._files.atomic import atomic, write_text
from cuefuse._preview.contact_sheet import MAX_CARDS, Card, ContactSheet
from cuefuse._preview.glimpses import PLACES, SIDE
from cuefuse.errors import InputError, listing

SHEET_SUFFIXES = (".html", ".htm", ".png")
# The recordings in a PNG, in so many columns; and the pixels of a line of its text, and of a margin.
MAX_PICTURED, COLUMNS, LINE, MARGIN = 60, 2, 20, 12


def check_name(path: Path) -> None:
    """Raise `InputError` unless a contact sheet can have this name."""
    if path.suffix.lower() not in SHEET_SUFFIXES:
        raise InputError(
            f"Give the contact sheet of a whole study a name that ends in .html or .png, not {path.name}. "
            "For a film, give one recording's id, or NAME=FILE."
        )


def write(sheet: ContactSheet, path: Path, command: Sequence[str] | None) -> None:
    """Write the sheet in the format of `path`. `command` is the shell's words that, with an id, preview a recording."""
    if path.suffix.lower() == ".png":
        _write_picture(sheet, path)
        return
    environment = Environment(
        loader=PackageLoader("cuefuse._preview"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": _percent,
        "listing": listing,
        "runs": _runs,
        "base64": lambda data: base64.b64encode(data).decode(),
        "command": lambda name: _command(command, name),
    }
    write_text(path, environment.get_template("contact_sheet.html").render(sheet=sheet, MAX_CARDS=MAX_CARDS))


def _percent(share: float) -> str:
    return "–" if math.isnan(share) else f"{share:.0%}"


def _runs(strip: str) -> Iterator[tuple[int, int, float]]:
    """The first cell, the length and the measured share of each run of like cells in which anything was due."""
    first = 0
    for mark, cells in groupby(strip):
        length = len(list(cells))
        if mark != NOT_DUE:
            yield first, length, round(int(mark) / 9, 2)
        first += length


def _command(words: Sequence[str] | None, name: str) -> str:
    if words is None:
        return f"engine.preview({name!r}, 'preview.mp4')"
    return shlex.join([*words, f"id={name}"])


def _lines(card: Card) -> list[str]:
    heading = [card.id, card.label, f"{_percent(card.share)} measured", "subject guessed" if card.guesses else ""]
    lines = [" · ".join(filter(None, heading))]
    lines += [f"{lane.name}: {lane.absent.reason if lane.absent else _percent(lane.share)}" for lane in card.lanes]
    return lines + [text for glimpse in card.glimpses for text in (glimpse.fault, glimpse.words) if text]


def _write_picture(sheet: ContactSheet, path: Path) -> None:
    from PIL import Image, ImageDraw

    from cuefuse._preview.lettering import font_for, wrapped

    width = len(PLACES) * SIDE

    def tile(texts: Sequence[str], jpegs: Sequence[bytes], width: int) -> Image.Image:
        lines = [line for text in texts for line in wrapped(text, width)]
        stills = [Image.open(io.BytesIO(jpeg)) for jpeg in jpegs]
        top = len(lines) * LINE
        image = Image.new("RGB", (width, top + max((still.height for still in stills), default=0) + MARGIN), "white")
        for row, line in enumerate(lines):
            ImageDraw.Draw(image).text((0, row * LINE), line, "black", font_for(line))
        for column, still in enumerate(stills):
            image.paste(still, (column * SIDE, top))
        return image

    cards = sheet.cards[:MAX_PICTURED]
    heading = ["Worst recordings first. This picture may show people: share it only as you would the recordings."]
    heading += ["Synthetic data."] * sheet.synthetic + sheet.sentences()
    if len(cards) < len(sheet.cards):
        heading.append(f"These are the first {len(cards)}. A name that ends in .html gives them all.")
    tiles = []
    for card in cards:
        jpegs = [still.jpeg for glimpse in card.glimpses for still in glimpse.stills]
        tiles.append(tile(_lines(card), jpegs[: len(PLACES)], width))
    rows = [[tile(heading, [], COLUMNS * width)], *(tiles[n : n + COLUMNS] for n in range(0, len(tiles), COLUMNS))]
    heights = [max(each.height for each in row) for row in rows]
    picture = Image.new("RGB", (COLUMNS * (width + MARGIN) + MARGIN, sum(heights) + MARGIN), "white")
    for number, row in enumerate(rows):
        for column, each in enumerate(row):
            picture.paste(each, (MARGIN + column * (width + MARGIN), MARGIN + sum(heights[:number])))
    with atomic(path) as file:
        picture.save(file, "PNG", compress_level=3)
