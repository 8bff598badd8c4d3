"""Figures at a journal's size, as PDF and SVG."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from cuefuse._report.publishing.spelling import StandIns, one_line

# In inches: the usual 85 and 175 mm of one and two columns, and the 215 mm that leave a page room for a caption.
ONE_COLUMN, TWO_COLUMNS, MAX_HEIGHT = 85 / 25.4, 175 / 25.4, 215 / 25.4
# In points: the sizes of lettering that journals ask for.
SMALL, NORMAL, LARGE = 7, 8, 9
# Inches above a figure for its marks, and by which it may be too wide.
MARK_HEIGHT, SLACK = 0.16, 0.02
# Each try at narrowing a figure leaves a fraction of the excess.
MAX_LAYOUTS = 4
# Dots per inch of any picture within a figure, as journals ask for where pictures meet lines.
DPI = 600
# It comes with matplotlib, so every machine gives the same file, and it has Greek and Cyrillic.
FONT = "DejaVu Sans"
STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": [FONT, "Verdana", "Arial"],
    "font.size": NORMAL,
    "axes.titlesize": NORMAL,
    "xtick.labelsize": SMALL,
    "ytick.labelsize": SMALL,
    "legend.fontsize": SMALL,
    "legend.frameon": False,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.0,
    "pdf.fonttype": 42,  # TrueType, in place of Type 3.
    "svg.fonttype": "none",  # Text stays text.
    "svg.hashsalt": "cuefuse",  # In place of random ids.
}


@contextmanager
def journal_style(mathematics: bool = False) -> Iterator[None]:
    """Settings for drawing and saving, whatever the user's own. Without `mathematics`, `$x$` is text like any other."""
    with matplotlib.style.context(["default", STYLE, {"text.parse_math": mathematics}]), warnings.catch_warnings():
        # An SVG's viewer brings its own fonts, and a PDF gets stand-ins.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        yield


def save(figure: Figure, stem: Path, marks: Sequence[str], stand_ins: StandIns) -> None:
    """Write the figure, with its `marks` above it, to `stem` with the suffixes .svg and .pdf. This changes it."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    width = figure.get_figwidth()
    _reword(figure, lambda text: "\n".join(map(one_line, text.split("\n"))))  # XML has no control characters.
    with _fitted(figure, width, marks) as box:
        figure.savefig(f"{stem}.svg", dpi=DPI, bbox_inches=box, metadata={"Date": None})
    _reword(figure, lambda text: stand_ins.apply(text, _drawable))
    with _fitted(figure, width, marks) as box:
        figure.savefig(f"{stem}.pdf", dpi=DPI, bbox_inches=box, metadata={"CreationDate": None})


@contextmanager
def _fitted(figure: Figure, width: float, marks: Sequence[str]) -> Iterator[Bbox]:
    """Lay the figure out, hold it still, and give the box in inches that has all of it and the marks."""
    for attempt in range(1, MAX_LAYOUTS + 1):
        figure.draw_without_rendering()
        box = Bbox.union([figure.bbox_inches, figure.get_tightbbox() or figure.bbox_inches])
        if box.width < width + SLACK or attempt == MAX_LAYOUTS:
            break
        figure.set_figwidth(figure.get_figwidth() * width / box.width)  # Its lettering juts out.
    if box.width < width + SLACK:
        box = box.padded((width - box.width) / 2, 0)
    engine = figure.get_layout_engine()
    figure.set_layout_engine("none")
    # Or these would move to the edge of the box.
    loose = [legend for legend in figure.legends if legend.get_bbox_to_anchor() is figure.bbox]
    for legend in loose:
        legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
    corner = (box.x1 - SLACK) / figure.get_figwidth(), (box.y1 + MARK_HEIGHT / 2) / figure.get_figheight()
    label = figure.text(*corner, " · ".join(marks), ha="right", va="center", size=SMALL, weight="bold")
    yield Bbox.from_extents(box.x0, box.y0, box.x1, box.y1 + (MARK_HEIGHT if marks else 0))
    label.remove()
    for legend in loose:
        legend.set_bbox_to_anchor(None)
    figure.set_layout_engine(engine)


def _reword(figure: Figure, change: Callable[[str], str]) -> None:
    for axis in figure.findobj(Axis):
        # The labels of ticks are made anew at each drawing, so a change to them alone would not last.
        labels = [label.get_text() for label in axis.get_ticklabels()]
        changed = list(map(change, labels))
        if changed != labels:
            axis.set_ticks(axis.get_ticklocs(), changed)
    for text in figure.findobj(Text):
        text.set_text(change(text.get_text()))


def _drawable(word: str) -> bool:
    return all(ord(character) in _glyphs() for character in word)


@cache
def _glyphs() -> frozenset[int]:
    return frozenset(get_font(findfont(FONT)).get_charmap())
