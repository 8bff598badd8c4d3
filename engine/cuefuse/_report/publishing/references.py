"""The works that the methods paragraph cites, as BibTeX and as plain text.

A plugin's entry is read down to plain text and written anew, so that nothing in it can stop BibTeX or LaTeX.
"""

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import bibtexparser
from bibtexparser.middlewares.names import parse_single_name_into_parts, split_multiple_persons_names
from pylatexenc.latex2text import LatexNodes2Text

STATISTICS = {
    "bootstrap": """@book{efron1993bootstrap, author = {Efron, B. and Tibshirani, R. J.},
        title = {An Introduction to the Bootstrap}, publisher = {Chapman & Hall/CRC}, year = {1993}}""",
    "wilson": """@article{wilson1927probable, author = {Wilson, E. B.},
        title = {Probable inference, the law of succession, and statistical inference},
        journal = {Journal of the American Statistical Association}, volume = {22}, pages = {209--212},
        year = {1927}}""",
    "permutation": """@article{ojala2010permutation, author = {Ojala and Garriga},
        title = {Permutation Tests for Studying Classifier Performance},
        journal = {Journal of Machine Learning Research}, volume = {11}, year = {2010}}""",
    "hedges": """@article{hedges1981distribution, author = {Hedges, Larry V.},
        title = {Distribution theory for Glass's estimator of effect size and related estimators},
        journal = {Journal of Educational Statistics}, volume = {6}, number = {2}, pages = {107--128},
        year = {1981}}""",
    "holm": """@article{holm1979simple, author = {Holm, Sture},
        title = {A simple sequentially rejective multiple test procedure},
        journal = {Scandinavian Journal of Statistics}, volume = {6}, number = {2}, pages = {65--70}, year = {1979}}""",
    "concordance": """@article{lin1989concordance, author = {Lin, Lawrence I-Kuei},
        title = {A concordance correlation coefficient to evaluate reproducibility},
        journal = {Biometrics}, volume = {45}, number = {1}, pages = {255--268}, year = {1989}}""",
}
# As in CITATION.cff.
TITLE = "cuefuse: Multimodal fusion with calibrated decisions and subject-disjoint evaluation"
AUTHOR = "The cuefuse developers"
# BibTeX's own kinds of entry. Any other, such as biblatex's `software`, becomes `misc`.
KINDS = {"article", "book", "inbook", "incollection", "inproceedings", "manual", "mastersthesis", "phdthesis"}
KINDS |= {"proceedings", "techreport", "unpublished"}
NAMES, ADDRESSES = ("author", "editor"), ("doi", "url", "eprint")
# Where a work appeared, in the order of a reference. With the above and the title, these are the fields that are kept.
SOURCE = (
    "journal",
    "booktitle",
    "howpublished",
    "school",
    "institution",
    "organization",
    "publisher",
    "address",
    "series",
    "edition",
    "chapter",
    "volume",
    "number",
    "pages",
    "month",
    "year",
    "note",
)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reference:
    """One work, in plain text. Each person in `people` is a family name, and then any suffix and given names."""

    kind: str
    fields: dict[str, str]
    people: dict[str, list[list[str]]]

    def bibtex(self, key: str, escape: Callable[[str], str]) -> str:
        """The entry, with its text as `escape` writes it."""
        lines = {role: " and ".join(_name(each, escape) for each in own) for role, own in self.people.items()}
        for name, value in self.fields.items():
            lines[name] = value if name in ADDRESSES else escape(value).replace(escape("–"), "--")
        lines["title"] = f"{{{lines['title']}}}"  # Or a style would lower the capitals of names in it.
        if not self.people:
            lines["key"] = key  # Styles sort by this where there is no author.
        return f"@{self.kind}{{{key},\n" + "".join(f"  {name} = {{{text}}},\n" for name, text in lines.items()) + "}\n"

    def plain(self) -> str:
        """The entry for a list of references."""
        people = self.people.get("author") or self.people.get("editor") or []
        names = ", ".join("et al" if name == ["others"] else " ".join([*name[:0:-1], name[0]]) for name in people)
        fields = dict(self.fields)
        if "volume" in fields and "number" in fields:
            fields["volume"] += f"({fields.pop('number')})"
        source = ", ".join(fields[name] for name in SOURCE if name in fields)
        address = f"doi:{self.fields['doi']}" if "doi" in self.fields else self.fields.get("url")
        return ". ".join(filter(None, [names, self.fields["title"], source, address])) + "."


class Bibliography:
    """Gathers the works of an evaluation, whose `metrics` it is given, as they are cited.

    Attributes:
        references: By key, in the order of their first citation.
    """

    def __init__(self, metrics: Mapping[str, Any]) -> None:
        self._metrics = metrics
        self._keys: dict[str, list[str]] = {}
        self.references: dict[str, Reference] = {}
        self.keys("cuefuse")

    def keys(self, topic: str) -> list[str]:
        """The keys of the works for one of the topics of `methods.paragraph`, which are cited from now on."""
        if topic not in self._keys:
            self._keys[topic] = list(dict.fromkeys(self._add(*work) for work in self._works(topic)))
        return self._keys[topic]

    def _works(self, topic: str) -> list[tuple[str, Reference]]:
        kind, _, name = topic.partition(" ")
        if topic == "cuefuse":
            fields = {"title": TITLE, "note": f"Version {self._metrics['versions']['cuefuse']}"}
            return [("cuefuse", Reference("misc", fields, {"author": [[AUTHOR]]}))]
        if kind == "model":
            model, _, revision = name.partition("@")
            url = f"https://huggingface.co/{model}/tree/{revision}"
            fields = {"title": model, "howpublished": "Hugging Face Hub", "note": f"Revision {revision}", "url": url}
            return [(model, Reference("misc", fields, {}))]
        if kind != "component":
            return _parse(STATISTICS[topic]) if topic in STATISTICS else []
        works = []
        for text in self._metrics["citations"].get(name, {}).get("bibtex", []):
            try:
                works += _parse(text)
            except Exception as error:  # The parsers name no errors of their own for odd markup.
                _log.warning("A citation of '%s' is left out of references.bib: %s", name, error)
        return works

    def _add(self, wanted: str, reference: Reference) -> str:
        """The key of a work. One work has one key, and two never share one, even in another case."""
        for key, known in self.references.items():
            if _identity(known) == _identity(reference):
                return key
        stem = re.sub(r"[^A-Za-z0-9:_.-]+", "-", wanted).strip("-") or "work"
        taken = {key.lower() for key in self.references}
        choices = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        key = next(choice for choice in choices if choice.lower() not in taken)
        self.references[key] = reference
        return key


def _identity(reference: Reference) -> list[str]:
    return [reference.fields.get(name, "").casefold() for name in ("title", "year", "note")]


def _parse(text: str) -> list[tuple[str, Reference]]:
    library = bibtexparser.parse_string(text)
    if library.failed_blocks or not library.entries:
        raise ValueError("it is not a BibTeX entry, such as @article{key, title = {...}}.")
    works = []
    for entry in library.entries:
        given = {field.key.lower(): " ".join(str(field.value).split()) for field in entry.fields}
        fields = {name: _plain(given[name]) for name in ("title", *SOURCE) if name in given}
        fields |= {name: re.sub(r"[^!-~]|[{}\\]", "", given[name]) for name in ADDRESSES if name in given}
        if not fields.get("title"):
            raise ValueError("it has no title.")
        people = {
            role: list(map(_person, split_multiple_persons_names(given[role]))) for role in NAMES if given.get(role)
        }
        kind = entry.entry_type.lower()
        fields = {name: value for name, value in fields.items() if value}
        works.append((entry.key, Reference(kind if kind in KINDS else "misc", fields, people)))
    return works


def _person(name: str) -> list[str]:
    parts = parse_single_name_into_parts(name)
    return [_plain(" ".join(words)) for words in (parts.von + parts.last, parts.jr, parts.first) if words]


def _name(parts: list[str], escape: Callable[[str], str]) -> str:
    """In BibTeX's form. Braces keep whole a group's name, and any part that BibTeX would divide."""
    divisible = r"\s|," if len(parts) == 1 else r",|\band\b"
    return ", ".join(f"{{{escape(part)}}}" if re.search(divisible, part, re.I) else escape(part) for part in parts)


def _plain(latex: str) -> str:
    literal = re.sub(r"(?<!\\)([%&])", r"\\\1", latex)  # In a reference these are never a comment or a column.
    return " ".join(LatexNodes2Text().latex_to_text(literal).split())
