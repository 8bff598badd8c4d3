"""Any text as LaTeX that pdflatex sets with its standard fonts."""

import re

from pylatexenc.latexencode import get_builtin_uni2latex_dict

from cuefuse._report.publishing.spelling import StandIns, one_line

_LIBRARY = get_builtin_uni2latex_dict()
# Of all that the library can write, this needs no further package. Its forms of the letters left out are not faithful.
_LATIN = {chr(code) for code in range(0xC0, 0x17F)} - set("×÷ĦħĸĿŀŉŦŧŰű")
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_SIGNS = "–—\u2018’“”…¡¿±−≤≥≠≈∞"
# What the library leaves to act as markup, or takes from fonts that many installations have only as bitmaps.
_OWN = {
    "[": "{[}",  # At the start of a row, this and the star would be arguments of the line break before it.
    "]": "{]}",
    "*": "{*}",
    "{": r"\textbraceleft{}",  # BibTeX counts braces even after a backslash.
    "}": r"\textbraceright{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "Ű": r"{\H{U}}",
    "ű": r"{\H{u}}",
} | {
    character: rf"\ensuremath{{{command}}}"
    for character, command in {
        "⟨": r"\langle",
        "⟩": r"\rangle",
        "×": r"\times",
        "÷": r"\div",
        "·": r"\cdot",
        "→": r"\rightarrow",
        "←": r"\leftarrow",
        "µ": r"\mu",
        "°": r"{}^\circ",
        "²": "{}^2",
        "³": "{}^3",
    }.items()
}
ESCAPES = (
    {character: _LIBRARY[ord(character)] for character in "#$%&_<>"}
    | {character: f"{{{_LIBRARY[ord(character)]}}}" for character in (*"\\^~", *_LATIN, *_GREEK, *_SIGNS)}
    | _OWN
)
_TRANSLATION = str.maketrans(ESCAPES)
# A Greek letter or two are symbols, which mathematics has. More are a word.
_GREEK_WORD = re.compile(f"[{_GREEK}]{{3}}")


def readable(text: str, stand_ins: StandIns) -> str:
    """The text as it will read once set: on one line, and with stand-ins."""
    return stand_ins.apply(one_line(text), _settable)


def escape(text: str, stand_ins: StandIns) -> str:
    """LaTeX that shows the text, and in which nothing of it acts as markup."""
    escaped = readable(text, stand_ins).translate(_TRANSLATION)
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # Doubled, these would be joined into another sign.


def _settable(word: str) -> bool:
    return all(character.isascii() or character in ESCAPES for character in word) and not _GREEK_WORD.search(word)
