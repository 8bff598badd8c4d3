"""The rows in which a spreadsheet sums itself up: totals, means, deviations and the like."""

import re
from typing import TYPE_CHECKING

import numpy as np

from cuefuse.sheets.cells import MISSING, is_date, number, shapes

if TYPE_CHECKING:
    import pandas as pd

# Spreadsheets' words for a sum and a mean, in the languages that they are most often set to.
_SUM = (
    r"(sub|grand)?tota(l|ls|le|les|li|al|lt|ux|is)|sum|sums|summ[ae]|s[ou]ma|somm[ae]|som|(ins)?gesamt(summe|ergebnis)?"
    r"|zwischensumme|razem|ogółem|celkem|součet|összesen|yhteensä|toplam|jumlah|i alt|σύνολο|итого?|всего|сумма|разом"
    r"|合计|合計|总计|總計|小计|小計|총계|합계|المجموع|कुल|รวม|tổng|\u03a3|∑"
)
_MEAN = (
    r"means?|averages?|avg|mittel(wert)?|durchschnitt|moyenne|promedio|m[eé]dia|gemiddelde?|medel(värde)?|gennemsnit"
    r"|gjennomsnitt|keskiarvo|średnia|průměr|átlag|ortalama|среднее|平均[值値]?|평균|المتوسط"
)
_SPREAD = (
    r"s\.?d|std?\.? ?dev(\.[sp])?|std|standard (deviation|error)|sem?|var(iance)?|stabw|standardabweichung"
    r"|[eé]cart[ -]type|desviación( \w+)?|desvio padrão|标准差|標準偏差"
)
# Each statistic's labels. A sum's or a mean's may have words beside it, as in "Grand total" and "P01 Total".
_WORDS = {
    "total": rf"(\w+ )?({_SUM})( \w+){{0,2}}",
    "average": rf"(\w+ )?({_MEAN})( \w+){{0,2}}",
    # The rest are also names and initials, so they need more to go on.
    "centre": "m|mw|ø|all|overall",
    "spread": _SPREAD,
    "count": "n|count|anzahl",
    "quartile": "m[eé]dian[ae]?|(25|50|75)%",
    "least": "min(imum)?",
    "most": "max(imum)?",
}
_ANY_WORD = "|".join(f"(?P<{statistic}>{words})" for statistic, words in _WORDS.items())
_LABEL = re.compile(rf"(?:{_ANY_WORD})(?: ?\(.*\))?[ .:=\uff1a]*", re.I)

# The most rows that a sheet's foot has. pandas' `describe` gives eight.
MAX_FOOT = 10
# Columns enough to tell by, however wide the sheet is.
MAX_COLUMNS = 24
# An unlabelled row is the sum or mean of at least this many.
MIN_BODY = 3
# The chance that a true row fits so well, below which the row is a summary. It may be higher where the row has a
# label in mid-sheet, or an empty id or time.
MAX_CHANCE, MAX_CHANCE_IF_LABELLED, MAX_CHANCE_IF_BLANK = 1e-4, 0.02, 0.9


def without_worded_totals(data: "pd.DataFrame") -> "pd.DataFrame":
    """The sheet without the rows that begin with a word such as "Total" in a column of numbers or times.

    Its columns may still be text, as these are the rows that would keep them from being read as numbers.
    """
    found = np.zeros(len(data), dtype=bool)
    for place, kind in enumerate(data.dtypes.tolist()):
        if kind.kind == "O":
            cells = data.iloc[:, place].tolist()
            labels = {cell for cell in _labels(cells) if number(cell) is None}
            if labels and _are_numbers(set(cells) - labels):
                before = data.iloc[:, :place]
                found |= np.isin(cells, list(labels)) & (before.isna() | (before == "")).all(axis=1).to_numpy()
    return data[~found] if found.any() else data


def _labels(cells: list[str]) -> dict[str, str | None]:
    """The cells that name a statistic, each with that statistic."""
    if not any(shape.startswith("11%") or _LABEL.fullmatch(shape) for shape in shapes(cells)):
        return {}
    return {match.string: match.lastgroup for match in map(_LABEL.fullmatch, set(cells)) if match}


def _are_numbers(cells: set[str]) -> bool:
    filled = [cell for cell in cells if cell.lower() not in MISSING]
    return bool(filled) and all(number(cell) is not None or is_date(cell) for cell in filled)


def total_rows(data: "pd.DataFrame") -> np.ndarray:
    """Find the rows that sum up others.

    A row may say so and have numbers that agree, or say so at the foot of the sheet, or just have numbers that agree
    too well for chance.

    Args:
        data: Columns of numbers, with NaN where empty, and of text, with "" where empty.

    Returns:
        A mask of shape (rows,).
    """
    found = np.zeros(len(data), dtype=bool)
    if len(data) < 2:
        return found
    kinds = [kind.kind for kind in data.dtypes.tolist()]
    numeric = [place for place, kind in enumerate(kinds) if kind == "f"][:MAX_COLUMNS]
    numbers = (data if len(numeric) == len(kinds) else data.iloc[:, numeric]).to_numpy(np.float64)
    if np.isinf(numbers).any():
        numbers = np.where(np.isinf(numbers), np.nan, numbers)
    texts = [data.iloc[:, place].to_numpy(object) for place, kind in enumerate(kinds) if kind == "O"]
    labels = np.broadcast_to(np.array("", dtype=object), len(data))
    is_labelled = False
    for cells in texts:
        if named := _labels(cells.tolist()):
            is_labelled = True
            labels = np.array([label or named.get(cell, "") for label, cell in zip(labels, cells, strict=True)], object)
    with np.errstate(all="ignore"):
        foot = _foot(numbers, texts, labels)
        found[foot:] = True
        if is_labelled:
            found[:foot] = _subtotals(numbers[:foot], labels[:foot])
    return found


def _foot(numbers: np.ndarray, texts: list[np.ndarray], labels: np.ndarray) -> int:
    """The first of the summary rows at the end of a sheet, or its length. `labels` has the statistic that rows name."""
    rows = len(numbers)
    first = max(rows - MAX_FOOT, 1)
    hopeful = (labels[first:] != "") | _near_running_statistics(numbers, first)
    for row in first + np.flatnonzero(hopeful):
        body = numbers[:row]
        follows = (labels[later] or _continues_foot(numbers, body, texts, later) for later in range(row + 1, rows))
        if all(follows) and _begins_foot(numbers[row], body, [cells[: row + 1] for cells in texts], labels[row]):
            return int(row)
    return rows


def _near_running_statistics(numbers: np.ndarray, first: int) -> np.ndarray:
    """For each row from `first`, whether any cell is the sum, mean or deviation of those above. A quick screen."""
    centre = np.nan_to_num(numbers[0])
    above_first = np.empty((3, 1, len(centre)))
    for place, column in enumerate(numbers[:first].T):
        shifted = column - centre[place]
        if np.isnan(shifted.sum()):
            shifted = shifted[~np.isnan(shifted)]
        above_first[:, 0, place] = len(shifted), shifted.sum(), shifted @ shifted
    shifted = numbers[first:] - centre
    terms = np.array([~np.isnan(shifted), np.nan_to_num(shifted), np.nan_to_num(shifted) ** 2])
    count, total, squares = above_first + terms.cumsum(axis=1) - terms
    scatter = squares - total**2 / count
    statistics = [total + count * centre, total / count + centre, (scatter / (count - 1)) ** 0.5]
    cells = numbers[first:]
    near = (np.abs(np.array(statistics) - cells) <= _rounding(cells)).any(axis=0)
    constant = (squares == 0) & (cells == centre)
    informative = ~np.isnan(cells) & ~constant
    # Some cells of a true summary are a time or a running number, but not most.
    return (near & informative).sum(axis=1) >= np.maximum(informative.sum(axis=1) // 2, 1)


def _begins_foot(cells: np.ndarray, body: np.ndarray, texts: list[np.ndarray], label: str) -> bool:
    """Each of `texts` is a column down to this row."""
    always_filled = [column for column in texts if (column[:-1] != "").all()]
    blanks = sum(column[-1] == "" for column in always_filled)
    if not label:
        no_time = cells.size > 0 and np.isnan(cells[0]) and (np.diff(body[:, 0]) > 0).all()
        nameless = blanks == len(always_filled) and (blanks or no_time)
        limit = MAX_CHANCE_IF_BLANK if nameless else MAX_CHANCE
        return len(body) >= MIN_BODY and _chance(cells, body, "total", "spread") < limit
    column = next(column for column in texts if _LABEL.fullmatch(column[-1]))
    is_total = label in ("total", "average")
    if column[-1] in column[:-1]:  # A category, or the last of some subtotals.
        return False
    chance = _chance(cells, body, label)
    others = [other for other in always_filled if other is not column]
    if others:
        return blanks >= (1 if is_total else len(others)) or chance < MAX_CHANCE_IF_LABELLED
    if chance < (1 if is_total else MAX_CHANCE_IF_BLANK):
        return True
    # The numbers may be out of date, or leave some rows out. Among rows that each have a name, the word is enough.
    names = [name for name in column[:-1] if name]
    return is_total and not np.isnan(cells).all() and len(set(names)) == len(names) and _are_numbered(names)


def _continues_foot(numbers: np.ndarray, body: np.ndarray, texts: list[np.ndarray], row: int) -> bool:
    """Whether an unlabelled row is one more statistic of `body`. With a name of its own, it must fit closely."""
    named = any(cells[row] for cells in texts)
    return _chance(numbers[row], body, *_WORDS) < (MAX_CHANCE_IF_LABELLED if named else 1)


def _are_numbered(names: list[str]) -> bool:
    """As Q1 and clip_07 are, unlike the words of a list, in which "total" may be one more."""
    return all(any(map(str.isdigit, name)) for name in names)


def _subtotals(numbers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The labelled rows above the foot, if each sums up the rows since the last such, or all the others."""
    labelled = labels != ""
    none = np.zeros_like(labelled)
    plain = numbers[~labelled]
    if not labelled.any() or len(plain) < 2:
        return none
    chances = []
    begin = 0
    block = plain
    are_sums = True
    for row in np.flatnonzero(labelled).tolist():
        block = numbers[begin:row] if row > begin else block
        begin = row + 1
        chance = _chance(numbers[row], block, labels[row])
        chances.append(chance if chance < 1 else _chance(numbers[row], plain, labels[row]))
        # A category such as "average" agrees with the rows above it now and then, and a subtotal always.
        if chances[-1] == 1:
            return none
        are_sums &= labels[row] == "total" and min(_chance(numbers[row], rows, "sum") for rows in (block, plain)) < 1
    return labelled if are_sums or np.prod(chances) < MAX_CHANCE_IF_LABELLED else none


def _rounding(cells: np.ndarray) -> np.ndarray:
    """Half a unit of each number's last decimal, and at least the error of single precision."""
    scales = 10.0 ** np.arange(7)
    scaled = cells[..., None] * scales
    decimals = (np.abs(scaled - np.round(scaled)) > 1e-6).sum(axis=-1)
    return np.maximum(0.5001 / 10.0**decimals, 1e-6 * np.abs(cells))


def _statistics(values: np.ndarray, name: str) -> list[float]:
    """What a row with this kind of label may hold. A total row often has the mean of what cannot be summed."""
    if name == "spread":
        deviation = values.std(ddof=min(1, len(values) - 1))
        return [deviation, values.std(), deviation**2, deviation / np.sqrt(len(values))]
    if name == "quartile":
        return list(np.quantile(values, [0.25, 0.5, 0.75]))
    single = {"sum": values.sum(), "average": values.mean(), "count": len(values)}
    single |= {"least": values.min(), "most": values.max()}
    return [single[name]] if name in single else [values.sum(), values.mean()]


def _chance(cells: np.ndarray, body: np.ndarray, *statistics: str) -> float:
    """Roughly how likely a true row is to agree with these statistics of `body` as `cells` do; 1 if they do not."""
    chance = 1.0
    agreeing = differing = 0
    for cell, rounding, column in zip(cells, _rounding(cells), body.T, strict=True):
        values = column[~np.isnan(column)]
        if np.isnan(cell) or not len(values):
            continue
        if not any(abs(each - cell) <= rounding for name in statistics for each in _statistics(values, name)):
            differing += 1
            continue
        agreeing += bool((values != cell).any())
        if abs(cell - values.sum()) <= rounding and abs(cell) > 2 * np.abs(values).max():
            chance *= MAX_CHANCE / 10
        else:
            # A value that the column has had before may well come again.
            repeats = np.mean(np.abs(values - cell) <= rounding)
            chance *= min(max(2 * rounding / max(values.std(), rounding), repeats), 0.9999)
    # A summary's time and running number need not agree.
    may_differ = agreeing + 1 if chance < MAX_CHANCE else agreeing / 2
    return chance if differing <= may_differ else 1.0
