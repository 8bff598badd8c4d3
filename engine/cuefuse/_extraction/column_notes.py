"""What was done to the user's own columns, and the sentences that say so."""

from dataclasses import dataclass, field

from cuefuse.errors import listing


@dataclass
class ColumnNotes:
    """The decisions about a study's tables. Each attribute is by lane, and lacks the lanes with nothing to note.

    Attributes:
        left_out: By column, what it is in place of a measurement, such as "a running number".
        codes: By column and code for "missing", the number of recordings in which it was taken as unmeasured.
        in_row_order: The columns that were kept and only rise or fall, in a manifest that is ordered by label.
    """

    left_out: dict[str, dict[str, str]] = field(default_factory=dict)
    codes: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)
    in_row_order: dict[str, list[str]] = field(default_factory=dict)

    def sentences(self) -> list[str]:
        """One finding for each lane and kind of note."""
        found = []
        for lane, reasons in self.left_out.items():
            columns = listing(f"{column} ({reason})" for column, reason in reasons.items())
            found.append(
                f"The lane {lane} leaves out {columns}. To keep a true measurement, name it exactly in `include`."
            )
        for lane, by_column in self.codes.items():
            cells = []
            for column, counts in by_column.items():
                cells += [f"{code} in {column} ({_recordings(count)})" for code, count in counts.items()]
            found.append(f'The lane {lane} takes these codes for "missing" as unmeasured: {listing(cells)}.')
        for lane, names in self.in_row_order.items():
            found.append(
                f"The rows are ordered by label, and in the lane {lane} these columns only rise or fall with them: "
                f"{listing(names)}. If one is a clock or a running number and no measurement, the order of the rows "
                "explains the figures: name it in `exclude`."
            )
        return found


def _recordings(count: int) -> str:
    return "1 recording" if count == 1 else f"{count} recordings"
