"""Figures as text. One that is None or NaN is a dash."""

import numpy as np

PERCENTAGES = ("accuracy", "balanced_accuracy", "decided", "accuracy_when_decided")


def figure(value: float | None, name: str = "auc", signed: bool = False, *, digits: int) -> str:
    """`name` is the figure's key in the metrics."""
    if value is None or np.isnan(value):
        return "–"
    style = f".{digits - 2}%" if name in PERCENTAGES else f".{digits}f"
    return f"{value:{'+' if signed else ''}{style}}".replace("-", "−")


def count(value: float) -> str:
    """With a decimal only where a mean over repeats needs one."""
    return f"{value:,.{int(value < 100)}f}".removesuffix(".0")


def counted(value: float, noun: str) -> str:
    return f"{count(value)} {noun}{'' if value == 1 else 's'}"


def p_value(value: float | None) -> str:
    return "–" if value is None else "< 0.001" if value < 0.001 else f"{value:.3f}"


def short(name: str, letters: int) -> str:
    """Without its middle, since long names often differ only at the end."""
    return name if len(name) <= letters else f"{name[: letters // 2]}…{name[1 - letters // 2 :]}"


def points(x: np.ndarray, y: np.ndarray) -> str:
    """Pixels as the points of an SVG polyline."""
    return " ".join(dict.fromkeys(f"{a:.1f},{b:.1f}" for a, b in zip(x.tolist(), y.tolist(), strict=True)))
