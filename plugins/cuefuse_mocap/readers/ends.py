"""A look at both ends of a text file, which tells how long it lasts at a cost that does not grow with it."""

from pathlib import Path

# Bytes at each end: several times the header, or a frame, of a rig with face and fingers.
END_BYTES = 2**17


def ends(path: Path) -> tuple[str, str]:
    """The first and the last `END_BYTES` of a text file, with only its ASCII characters, whatever its encoding."""
    with path.open("rb") as file:
        head = file.read(END_BYTES)
        file.seek(max(path.stat().st_size - END_BYTES, 0))
        tail = file.read()
    return head.replace(b"\0", b"").decode("ascii", "ignore"), tail.replace(b"\0", b"").decode("ascii", "ignore")


def filled_lines(text: str) -> list[str]:
    """The lines that are not blank."""
    # A file from DOS may end in Ctrl-Z.
    return [line for line in text.rstrip("\x1a").splitlines() if line and not line.isspace()]
