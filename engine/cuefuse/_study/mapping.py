"""A corpus's own sheet made into a manifest's columns, by the config's `[columns]`."""

from collections.abc import Callable, Collection, Iterator, Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, Protocol

from cuefuse._study import templates
from cuefuse._study.config import ColumnConfig
from cuefuse._study.recording import ManifestColumns
from cuefuse._study.spelling import label_key
from cuefuse.errors import InputError, choices, listing
from cuefuse.signals import Text
from cuefuse.signals.table import stem

if TYPE_CHECKING:
    import pandas as pd

STANDARD = ("id", "subject", "label")
# A heading this like one in the config, by difflib's ratio, is that heading or a slip of one letter in five.
MISSPELT = 0.8


class Cells(Protocol):
    """What a `Mapper` reads of a manifest. `Manifest` describes each member."""

    @property
    def cells(self) -> "pd.DataFrame": ...
    @property
    def name(self) -> str: ...
    @property
    def folder(self) -> Path: ...
    def has(self, name: str) -> bool: ...
    def column(self, name: str) -> list[str]: ...
    def inputs(self, name: str) -> list[Any]: ...


class Mapper:
    """Makes the columns that the config defines, as they are asked for.

    Args:
        sheet: The corpus's own sheet.
        columns: The columns that the study needs, with the config's rules for them.
        names_file: Says whether a cell is the path of a file.

    Attributes:
        held: The values of the columns that are more than their text.
        problems: A line for each row that a column could not be made for.
    """

    def __init__(self, sheet: Cells, columns: ManifestColumns, names_file: Callable[[str], bool]) -> None:
        self._sheet, self._columns, self._names_file = sheet, columns, names_file
        self._layout = columns.layout
        self._rules = {_spelt(name, columns.files): rule for name, rule in self._layout.columns.items()}
        # By each further field that a pattern gives, the column whose pattern it is.
        self._fields: dict[str, str] = {}
        defined = {name.casefold() for name in (*self._rules, *columns.files)}
        for name, rule in self._rules.items():
            parser = rule.parser(name)
            for field in parser.names if parser else ():
                if field.casefold() not in defined and not sheet.has(field):
                    self._fields[_spelt(field, ())] = name
        self._sources: dict[str, list[str]] = {}
        self._made: dict[str, list[str]] = {}
        self._folder = templates.Folder(sheet.folder / self._layout.root)
        self.held: dict[str, list[Any]] = {}
        self.problems: list[str] = []

    @cached_property
    def _as_given(self) -> set[str]:
        """The defined columns that the sheet has ready, where it is not the config's own and not like it."""
        sheet = self._sheet
        known = {name.casefold() for name in (*STANDARD, *self._rules, *self._columns.files)}
        peculiar = set(map(str.casefold, sheet.cells)) - known
        sources = {source.casefold() for name in self._rules for source in self.sources(name)} - known
        if self._layout.own or any(get_close_matches(source, peculiar, cutoff=MISSPELT) for source in sources):
            return set()
        return {
            name
            for name in filter(sheet.has, self._rules)
            if self.lacking(name)
            or (self._lists_files(name) if name in self._columns.files else not self._reads(name, name))
        }

    @cached_property
    def plain(self) -> bool:
        """Whether the sheet is an ordinary manifest, which lists its files itself."""
        files = self._columns.files
        return bool(self._as_given & set(files)) or ("id" in self._as_given and any(map(self._sheet.has, files)))

    @cached_property
    def names(self) -> list[str]:
        """The columns to make."""
        kept = [name for name in self._rules if name not in self._as_given]
        if self.plain:
            kept = [name for name in kept if name not in self._columns.files and not self.lacking(name)]
        return kept + [field for field, name in self._fields.items() if name in kept]

    def _is_itself(self, name: str) -> bool:
        """Whether the template is just the sheet's own column, which names its files as any manifest does."""
        return self._rules[name].template.casefold() == f"{{{name.casefold()}}}"

    def _lists_files(self, name: str) -> bool:
        given = [cell for cell in self._sheet.inputs(name) if not isinstance(cell, str) or cell]
        if not all(isinstance(cell, str) for cell in given):
            return not self._rules[name].text
        return not self._is_itself(name) and 2 * sum(map(self._names_file, given)) >= len(given)

    def _reads(self, name: str, heading: str) -> bool:
        return heading.casefold() in map(str.casefold, self.sources(name))

    def _is_made(self, source: str, user: str) -> bool:
        """Whether a name in braces, or after `from`, means a column that the config defines, not the sheet's."""
        if source == user or not (source in self._rules or source in self._fields):
            return False
        if source not in self._sheet.cells:
            return True
        return source not in self._columns.files and all(map(self._sheet.has, self._rules[source].reads))

    def sources(self, name: str, within: tuple[str, ...] = ()) -> list[str]:
        """The headings of the sheet that a column is made from."""
        name = self._fields.get(name, name)
        if name in within:
            raise InputError(f"columns: {listing(within)} are made from each other. Name a column of the sheet.")
        if name not in self._sources:
            rule = self._rules[name]
            found = []
            for source in rule.reads:
                made = not (rule.text or rule.heading) and self._is_made(source, name)
                found += self.sources(source, (*within, name)) if made else [source]
            self._sources[name] = list(dict.fromkeys(found))
        return self._sources[name]

    def lacking(self, name: str) -> str | None:
        """Why this sheet cannot give the column, if it cannot."""
        name = self._fields.get(name, name)
        sheet = self._sheet
        rule = self._rules[name]
        for source in self.sources(name):
            if not sheet.has(source):
                hint = ""
                if rule.heading and PurePath(source).suffix:
                    hint = f' For a file, write {{path = "{source}"}}.'
                if source == name and rule.source and "{" in rule.source:
                    hint = f' To take it from the id, write {{pattern = "{rule.source}"}}.'
                return f"columns.{name}: there is no column '{source}'. {choices(source, sheet.cells)}{hint}"
        for glob in rule.features or ():
            if not self._features(name, glob):
                if sheet.has(glob):
                    return f"columns.{name}: '{glob}' tells a row's label or whose it is, so it cannot be a feature."
                return f"columns.{name}: no column matches '{glob}'. {choices(glob, sheet.cells)}"
        return None

    def column(self, name: str, lenient: Collection[int] = (), partial: bool = False) -> list[str]:
        """Make a column's text, a cell for each row.

        Args:
            name: One of `names`.
            lenient: The numbers of the rows that may lack their files.
            partial: Whether an optional column may lead to no file at all.
        """
        if name not in self._made:
            rule = self._rules[self._fields.get(name, name)]
            if rule.parser(name):
                if name in self._columns.files:  # A piece of a cell could be any path.
                    raise InputError(f"columns.{name}: a pattern gives a field, not a file. Use it in a template.")
                self._parse(self._fields.get(name, name), rule)
            elif rule.features:
                self._made[name] = self._table(name, rule.features)
            elif rule.text or rule.heading:
                self._made[name] = self._copied(name, rule)
            elif name in self._columns.files:
                self._made[name] = self._paths(name, rule, lenient, partial)
            else:
                self._made[name] = [templates.filled(rule.template, row) for row in self._rows(name, rule)]
        return self._made[name]

    def _source(self, source: str, user: str) -> list[str]:
        made = self._is_made(source, user) and self._fields.get(source, source) in self.names
        return self.column(source) if made else self._sheet.column(source)

    def _rows(self, name: str, rule: ColumnConfig) -> list[dict[str, str]]:
        sources = {source: self._source(source, name) for source in rule.reads}
        return [{source: cells[row] for source, cells in sources.items()} for row in range(len(self._sheet.cells))]

    def _copied(self, name: str, rule: ColumnConfig) -> list[str]:
        (source,) = rule.reads
        values = self._sheet.inputs(source)
        self.held[name] = [_text(cell) if rule.text and isinstance(cell, str) and cell else cell for cell in values]
        return self._sheet.column(source)

    def _parse(self, name: str, rule: ColumnConfig) -> None:
        parser = rule.parser(name)
        cells = self._source(rule.reads[0], name)
        assert parser
        try:
            parsed = parser.parse(cells)
        except InputError as error:
            raise InputError(f"columns.{name}: {error}") from None
        results = [parsed[cell] for cell in cells]
        for row, cell, result in zip(self._sheet.cells.index, cells, results, strict=True):
            if isinstance(result, str):
                self.problems.append(f"row {row}, {name}: '{cell[:80]}' {result} {rule.pattern or rule.regex}")
        for field in parser.names:
            own = name if field.casefold() == name.casefold() else _spelt(field, ())
            if own == name or self._fields.get(own) == name:
                self._made[own] = ["" if isinstance(result, str) else result[field] for result in results]

    def _paths(self, name: str, rule: ColumnConfig, lenient: Collection[int], partial: bool) -> list[str]:
        root = self._layout.root
        paths, missing = [], []
        for row, cells in zip(self._sheet.cells.index, self._rows(name, rule), strict=True):
            spellings = list(dict.fromkeys(templates.filled(rule.template, each) for each in self._spellings(cells)))
            found = []
            if any(map(templates.escapes, spellings)) and not self._is_itself(name):
                self.problems.append(f"row {row}, {name}: {spellings[0][:200]} leads out of the corpus's folder")
            elif spellings[0]:
                found = next(filter(None, map(self._find, spellings)), [])
                if not found and row not in lenient:
                    plainest = spellings[0] if rule.template.endswith("}") else spellings[-1]
                    missing.append(f"row {row}, {name}: there is no file {(root / plainest).as_posix()[:200]}")
            if len(found) > 1:
                self.problems.append(f"row {row}, {name}: several files fit: {listing(found)}")
            paths.append((root / found[0]).as_posix() if found else "")
        if missing and not any(paths) and not (rule.optional and partial):
            self.problems.append(f"columns.{name}: {rule.template} leads to no file in any row, as in {missing[0]}")
        elif missing and not rule.optional:
            remedy = f'if the corpus lacks some, write {name} = {{path = "{rule.template}", optional = true}}'
            self.problems += [f"{missing[0]} ({remedy})", *missing[1:]]
        return paths

    def _find(self, path: str) -> list[str]:
        if templates.escapes(path):
            return [path] if self._names_file(str(self._layout.root / path)) else []
        return self._folder.find(path)

    def _spellings(self, cells: dict[str, str]) -> Iterator[dict[str, str]]:
        """A row as written, with its label's class, and both without endings such as .mp4."""
        mapped = self._layout.classes.get(label_key(cells.get("label", "")))
        named = cells | {"label": mapped} if mapped and "label" in cells else cells
        yield from (cells, named)
        yield from ({key: stem(cell) for key, cell in each.items()} for each in (cells, named))

    def _features(self, name: str, glob: str) -> list[str]:
        """Never the columns that tell a row's label or whose it is, and only by name those with another job."""
        defined = (each for each in STANDARD if each in self._rules or each in self._fields)
        telling = [*STANDARD, *(source for each in defined for source in self.sources(each))]
        busy = [*self._columns.files, *self._columns.times, *self._columns.persons]
        busy += [*self._layout.design, *self._layout.unused]
        busy += [source for other in self._rules if other != name for source in self.sources(other)]
        named_exactly = self._sheet.has(glob)
        barred = {heading.casefold() for heading in (telling if named_exactly else telling + busy)}
        return [heading for heading in self._sheet.cells if heading.casefold() not in barred and _fits(heading, glob)]

    def _table(self, name: str, globs: list[str]) -> list[str]:
        chosen = list(dict.fromkeys(heading for glob in globs for heading in self._features(name, glob)))
        ids = self.column("id") if "id" in self.names else self._sheet.column("id")
        table = self._sheet.cells[chosen].assign(id=ids)
        table.attrs["cuefuse.sheet"] = self._sheet.name
        self.held[name] = [table] * len(ids)
        return ["<DataFrame>"] * len(ids)


def expected(rules: Mapping[str, ColumnConfig]) -> list[str]:
    """Headings by which to know the corpus's sheet."""
    return [source for rule in rules.values() for source in rule.reads]


def _text(cell: str) -> Text:
    return Text(cell.replace("_x000D_", "\r"))  # As Excel stores a carriage return.


def _spelt(name: str, inputs: Collection[str]) -> str:
    """Headings are in any case, so `Label` is `label`."""
    alike = (known for known in (*inputs, *STANDARD) if known.casefold() == name.casefold())
    return name if name in inputs else next(alike, name)


def _fits(heading: str, glob: str) -> bool:
    return heading.casefold() == glob.casefold() or fnmatchcase(heading.casefold(), glob.casefold())
