"""What the user says in place of a guess."""

from collections.abc import Sequence
from dataclasses import dataclass

from cuefuse.errors import InputError


@dataclass(frozen=True)
class Wishes:
    """`baseline` is "subject" or COLUMN=VALUE."""

    patterns: Sequence[str] = ()
    tier: str | None = None
    turns: str | None = None
    speaker: str | None = None
    baseline: str | None = None
    synthetic: bool = False

    @property
    def mark(self) -> tuple[str, str] | None:
        """The column and value of baseline rows."""
        column, _, value = (part.strip() for part in (self.baseline or "").partition("="))
        if self.baseline not in (None, "subject") and not (column and value):
            raise InputError(f"--baseline {self.baseline}: give subject, or a column and a value, as in phase=warmup.")
        return (column, value) if value else None
