"""What the user says in place of a guess."""

from collections.abc import Sequence
from dataclasses import dataclass

from cuefuse.errors import InputError


@dataclass(frozen=True)
class DraftOptions:
    """The options of `cuefuse init`, as they were typed."""

    patterns: Sequence[str] = ()
    tier: str | None = None
    turns: str | None = None
    speaker: str | None = None
    baseline: str | None = None
    synthetic: bool = False
    pretrained: bool = True

    @property
    def baseline_cell(self) -> tuple[str, str] | None:
        """The column and value that baseline rows have, if `baseline` is COLUMN=VALUE."""
        if self.baseline in (None, "subject"):
            return None
        column, _, value = map(str.strip, str(self.baseline).partition("="))
        if not (column and value):
            raise InputError(f"--baseline {self.baseline}: give subject, or a column and a value, as in phase=warmup.")
        return column, value
