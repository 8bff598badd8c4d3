"""The command line. It only parses, calls the engine and prints."""

import sys

from cuefuse.errors import CuefuseError


def main() -> None:
    from cuefuse.cli.commands import app

    try:
        app(prog_name="cuefuse")
    except CuefuseError as error:
        sys.stderr.write(f"Error: {error}\n")
        sys.exit(2)
    except OSError as error:
        sys.stderr.write(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}\n")
        sys.exit(2)
