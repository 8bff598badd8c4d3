"""The layout of an Empatica E4's `EDA.csv`: the start as Unix time, the rate in Hz, then a value to a line."""

from pathlib import Path

import numpy as np

import cuefuse
from cuefuse.contracts import HasSuffixes, Reader, SupportsExamples
from cuefuse.sheets import read_text
from cuefuse_skin_conductance.conductance import SkinConductance
from cuefuse_skin_conductance.synthetic import planted, write_e4


class E4Reader(Reader[SkinConductance], HasSuffixes, SupportsExamples):
    """Skin conductance from an Empatica E4's EDA.csv."""

    gives = SkinConductance
    # Matches the end of the name in any case, as in `EDA.csv` and `s01_eda.csv`, and no other CSV file.
    suffixes = ("eda.csv",)

    def read(self, path: Path) -> SkinConductance:
        try:
            _, rate, *values = map(float, read_text(path).split())
        except ValueError:
            raise cuefuse.UnreadableFile(f"{path.name} must hold a start, a rate and values, one to a line") from None
        if not 0 < rate < np.inf:
            raise cuefuse.UnreadableFile(f"the second line of {path.name} must be a rate in Hz, not {rate:g}")
        return SkinConductance(np.array(values), np.arange(len(values)) / rate)

    @classmethod
    def examples(cls, folder: Path) -> list[Path]:
        """For `cuefuse plugins check`, which also tries every extractor of this signal on them."""
        return [write_e4(folder / f"{n}_EDA.csv", planted(2 + n, [10, 30, 45][: n + 1], seed=n)) for n in range(3)]
