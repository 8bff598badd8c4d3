"""Figures as text. One that is None or NaN is a dash."""

import numpy as np

PERCENTAGES = ("accuracy", "balanced_accuracy", "decided", "accuracy_when_decided")


def figure(value: float | None, name: str = "auc", signed: bool = False, *, digits: int) -> str:
    """Format one figure.

    Args:
        value: The figure.
        name: Its key in the metrics. Those in `PERCENTAGES` are shown as such.
        signed: Whether a positive value gets a plus, as a difference does.
        digits: Decimals of the value as a fraction: with 2, 0.857 is "0.86" or "86%".
    """
    if value is None or np.isnan(value):
        return "–"
    style = f".{digits - 2}%" if name in PERCENTAGES else f".{digits}f"
    sign = "+" if signed else ""
    return f"{value:{sign}{style}}".replace("-", "−")


def count(value: float) -> str:
    """Format a count, with a decimal only where a mean over repeats needs one."""
    decimals = 1 if value < 100 else 0
    return f"{value:,.{decimals}f}".removesuffix(".0")


def counted(value: float, noun: str) -> str:
    """A count with its noun, such as "1 fold" or "5 folds"."""
    return f"{count(value)} {noun}{'' if value == 1 else 's'}"


def first_of(shown: int, total: int, plural: str) -> str:
    """A sentence, after a space, for the caption of a table that was cut short. It is empty if nothing was cut."""
    return f" These are the first {shown} of {total:,} {plural}." if total > shown else ""


def p_value(value: float | None) -> str:
    """Format a p-value to three decimals."""
    if value is None:
        return "–"
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def short(name: str, letters: int) -> str:
    """Shorten a name to `letters` by leaving out its middle, since long names often differ only at the end."""
    return name if len(name) <= letters else f"{name[: letters // 2]}…{name[1 - letters // 2 :]}"


def points(x: np.ndarray, y: np.ndarray) -> str:
    """Pixels as the points of an SVG polyline."""
    return " ".join(dict.fromkeys(f"{a:.1f},{b:.1f}" for a, b in zip(x.tolist(), y.tolist(), strict=True)))
