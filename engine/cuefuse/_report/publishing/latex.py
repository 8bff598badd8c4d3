"""Tables, figures and the document that gathers them, as LaTeX."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cuefuse._report import formats
from cuefuse._report.publishing.escaping import escape, readable
from cuefuse._report.publishing.items import Column, Table
from cuefuse._report.publishing.spelling import StandIns

# Widths are in ems of the tables' 8-point type. A page of 175 mm has 58.5 in Computer Modern, which is a wide face.
PAGE, GAP = 57.0, 1.0
# The width of a digit or a small letter, and of a capital, on the generous side.
LETTER, CAPITAL = 0.5, 0.75
# A column of text is wrapped at the first of these widths with which the table fits the page.
TEXT_WIDTHS = (40.0, 28.0, 20.0, 14.0, 10.0)
# A heading is wrapped to its column, but not below this many letters. A longer word may be broken anywhere.
MIN_HEADING, MAX_WORD = 10, 16
# A cell or heading is shortened to this, since a row cannot be taller than a page.
MAX_LETTERS = 300
# A table with more lines than this may run over pages, and so cannot float.
MAX_LINES = 40

PREAMBLE = r"""% Compile with: pdflatex main && bibtex main && pdflatex main && pdflatex main
\documentclass[10pt,a4paper]{article}
\usepackage[textwidth=175mm,textheight=250mm]{geometry}
\usepackage{booktabs,longtable,graphicx}
\usepackage{float}
\usepackage[font=small,labelfont=bf]{caption}
\IfFileExists{lmodern.sty}{\usepackage[T1]{fontenc}\usepackage{lmodern}}{%
  % Without Latin Modern, T1 would be set in bitmaps, so it serves only for the letters that OT1 lacks.
  \usepackage[T1,OT1]{fontenc}
  \DeclareTextAccentDefault{\k}{T1}
  \DeclareTextSymbolDefault{\DH}{T1}\DeclareTextSymbolDefault{\dh}{T1}
  \DeclareTextSymbolDefault{\DJ}{T1}\DeclareTextSymbolDefault{\dj}{T1}
  \DeclareTextSymbolDefault{\NG}{T1}\DeclareTextSymbolDefault{\ng}{T1}
  \DeclareTextSymbolDefault{\TH}{T1}\DeclareTextSymbolDefault{\th}{T1}
  \DeclareTextCommand{\textdollar}{OT1}{\textup{\char36}}
  \DeclareTextCommand{\textquotedbl}{OT1}{\texttt{\char34}}
  \DeclareTextCommand{\textasciicircum}{OT1}{\texttt{\char94}}
  \DeclareTextCommand{\textunderscore}{OT1}{\texttt{\char95}}
  \DeclareTextCommand{\textasciigrave}{OT1}{\texttt{\char18}}
  \DeclareTextCommand{\textasciitilde}{OT1}{\texttt{\char126}}}
\floatplacement{table}{H}
\floatplacement{figure}{H}
\setlength{\LTcapwidth}{\textwidth}
\sloppy
\raggedbottom
"""


class _Layout(NamedTuple):
    """Whether intervals are `stacked` under their values, and the ems at which a column of text is wrapped."""

    stacked: bool
    text_width: float


@dataclass(frozen=True)
class _Printed:
    """A column as it will read. Each cell is a value and its interval, which may be empty."""

    heading: str
    cells: list[tuple[str, str]]
    numeric: bool

    def width(self, layout: _Layout) -> float:
        """In ems, with its heading wrapped."""
        lines = [line for cell in self.cells for line in (cell if layout.stacked else [" ".join(cell)])]
        own = max(map(_width, lines))
        own = own if self.numeric else min(own, layout.text_width)
        return max(own, *map(_width, self.heading_lines(own)))

    def heading_lines(self, width: float) -> list[str]:
        """The heading, wrapped to about so many ems."""
        longest = min(max(map(len, self.heading.split()), default=0), MAX_WORD)
        return textwrap.wrap(self.heading, max(int(width / LETTER) - 1, MIN_HEADING, longest)) or [""]


class Typesetter:
    """Writes LaTeX, with one set of `stand_ins` for all that pdflatex cannot set."""

    def __init__(self, stand_ins: StandIns) -> None:
        self.stand_ins = stand_ins

    def text(self, text: str) -> str:
        """Plain text as LaTeX."""
        return escape(text, self.stand_ins)

    def table(self, table: Table, marks: Sequence[str]) -> str:
        """A table that fits the page's width. Columns that do not fit go into further tables, after the first."""
        rows = table.rows[: table.printed]
        shown = [column for column in table.columns if any(row.get(column.key) is not None for row in rows)]
        columns = [self._printed(column, rows) for column in shown or table.columns]
        caption = table.caption + formats.first_of(len(rows), len(table.rows), "rows")
        layouts = [_Layout(stacked, width) for width in TEXT_WIDTHS for stacked in (False, True)]
        layout = next((each for each in layouts if _total(columns, each) <= PAGE), _Layout(True, TEXT_WIDTHS[-2]))
        parts = [columns[:1]]
        for column in columns[1:]:
            if len(parts[-1]) > 1 and _total([*parts[-1], column], layout) > PAGE:
                parts.append(columns[:1])
            parts[-1].append(column)
        texts = [self._part(parts[0], layout, self._caption(caption, marks), f"tab:{table.name}")]
        for number, part in enumerate(parts[1:], start=2):
            further = rf"Further columns of Table~\ref{{tab:{table.name}}}. {self._caption('', marks)}"
            texts.append(self._part(part, layout, further, f"tab:{table.name}:{number}"))
        return "\n".join(texts)

    def figure(self, name: str, caption: str, marks: Sequence[str]) -> str:
        """A figure at its own size."""
        lines = [
            r"\begin{figure}",
            r"\centering",
            rf"\includegraphics{{figures/{name}.pdf}}",
            rf"\caption{{{self._caption(caption, marks)}}}",
            rf"\label{{fig:{name}}}",
            r"\end{figure}",
        ]
        return "\n".join(lines) + "\n"

    def document(self, title: str, marks: Sequence[str], tables: Iterable[str], figures: Iterable[str]) -> str:
        """The document that takes in the methods, and the `tables` and `figures` of these names."""
        lines = [
            rf"\title{{{self.text(title)}}}",
            r"\author{}",
            rf"\date{{{self._caption('', marks)}}}",
            r"\begin{document}",
            r"\maketitle",
            r"\section*{Methods}",
            r"\input{methods}",
            r"\bibliographystyle{unsrt}",
            r"\bibliography{references}",
            r"\section*{Tables}",
            *(rf"\input{{tables/{name}}}" for name in tables),
            r"\clearpage",
            r"\section*{Figures}",
            *(rf"\input{{figures/{name}}}" for name in figures),
            r"\end{document}",
        ]
        return PREAMBLE + "\n".join(lines) + "\n"

    def _caption(self, caption: str, marks: Sequence[str]) -> str:
        return " ".join([self.text(caption), *(rf"\textbf{{{mark}.}}" for mark in marks)]).strip()

    def _printed(self, column: Column, rows: Sequence[Mapping[str, Any]]) -> _Printed:
        show, cells = column.show or str, []
        for row in rows:
            value, low, high = (row.get(column.key + end) for end in ("", "_low", "_high"))
            bounded = column.bounded and column.show and None not in (value, low, high)
            interval = f"[{show(low)}, {show(high)}]" if bounded else ""
            missing = "–" if column.show else ""
            cells.append((self._readable(missing if value is None else show(value)), interval))
        return _Printed(self._readable(column.heading), cells, numeric=column.show is not None)

    def _readable(self, text: str) -> str:
        return formats.short(readable(text, self.stand_ins), MAX_LETTERS)

    def _part(self, columns: list[_Printed], layout: _Layout, caption: str, label: str) -> str:
        widths = [column.width(layout) for column in columns]
        stacked = layout.stacked
        headings, cells, line_counts = [], [], []
        for column, width in zip(columns, widths, strict=True):
            headings.append(self._stack(column.heading_lines(width), "b", "r" if column.numeric else "l"))
            cells.append([self._cell(cell, column.numeric, stacked, width) for cell in column.cells])
            line_counts.append([_line_count(cell, stacked, width) for cell in column.cells])
        alignment = "@{}" + "".join("r" if column.numeric else "l" for column in columns) + "@{}"
        head = [r"\toprule", " & ".join(headings) + r" \\", r"\midrule"]
        body = [" & ".join(row) + r" \\" for row in zip(*cells, strict=True)]
        if stacked and any(interval for column in columns for _, interval in column.cells):
            body = [row + r"\addlinespace[2pt]" for row in body[:-1]] + body[-1:]
        style = rf"\footnotesize\setlength{{\tabcolsep}}{{{GAP / 2}em}}\renewcommand{{\arraystretch}}{{1.15}}"
        title = rf"\caption{{{caption}}}\label{{{label}}}"
        if sum(map(max, zip(*line_counts, strict=True))) > MAX_LINES:
            lines = [r"\begingroup" + style, rf"\begin{{longtable}}{{{alignment}}}", title + r" \\", *head]
            lines += [r"\endfirsthead", rf"\caption[]{{Continued. {caption}}} \\", *head, r"\endhead"]
            lines += [r"\bottomrule", r"\endfoot", *body, r"\end{longtable}", r"\endgroup"]
        else:
            # In a narrower page than ours, it shrinks to fit.
            shrink = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
            lines = [r"\begin{table}", r"\centering", title, style, shrink, rf"\begin{{tabular}}{{{alignment}}}"]
            lines += [*head, *body, r"\bottomrule", r"\end{tabular}}", r"\end{table}"]
        return "\n".join(lines) + "\n"

    def _cell(self, cell: tuple[str, str], numeric: bool, stacked: bool, width: float) -> str:
        value, interval = cell
        if numeric:
            return self._stack(cell, "t", "r") if stacked and interval else self.text(" ".join(cell).strip())
        if _width(value) <= width:
            return self.text(value)
        words = [r"\allowbreak{}".join(map(self.text, _pieces(word))) for word in value.split()]
        return rf"\parbox[t]{{{width:.1f}em}}{{\raggedright {' '.join(words)}\strut}}"

    def _stack(self, lines: Sequence[str], anchor: str, side: str) -> str:
        if len(lines) == 1:
            return self.text(lines[0])
        stack = r"\\".join(map(self.text, lines))
        return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{stack}\end{{tabular}}"


def _line_count(cell: tuple[str, str], stacked: bool, width: float) -> int:
    """About how many lines a cell takes in a column of `width` ems."""
    value, interval = cell
    wrapped = int(_width(value) // (width + LETTER)) + 1
    return wrapped + 1 if stacked and interval else wrapped


def _pieces(word: str) -> list[str]:
    """The parts between which a word may be broken: after a joining sign, and anywhere in what is still too long."""
    parts = re.split(r"(?<=[_./:])(?=[^\W\d])", word) if len(word) > MAX_WORD else [word]
    return [piece for part in parts for piece in (part if len(part) > MAX_WORD else [part])]


def _width(text: str) -> float:
    """An estimate in ems."""
    narrow = sum(character in " .,:;[]'il" for character in text)
    wide = sum(character.isupper() or character in "%+−<>mw#&@" for character in text)
    return LETTER * (len(text) - wide - narrow / 3) + CAPITAL * wide


def _total(columns: Sequence[_Printed], layout: _Layout) -> float:
    return sum(column.width(layout) + GAP for column in columns) - GAP
