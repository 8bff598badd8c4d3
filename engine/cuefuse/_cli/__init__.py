"""The command line. It only parses, calls the engine and prints."""

import atexit
import errno
import gc
import io
import logging
import sys
from contextlib import nullcontext

from cuefuse._cli.stopping import stoppable
from cuefuse.errors import CuefuseError


def main() -> None:
    """Run the command in `sys.argv`. An error that a user can mend is printed in a line, with status 2."""
    try:
        # The service answers signals itself, and gives its requests time to finish.
        with nullcontext() if sys.argv[1:2] == ["serve"] else stoppable():
            _run()
    except CuefuseError as error:
        sys.stderr.write(f"Error: {error}\n")
        sys.exit(2)
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        remedy = ". Make room there and run the command again." if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
        sys.stderr.write(f"Error: {error.strerror or error}{where}{remedy}\n")
        sys.exit(2)


def _run() -> None:
    from cuefuse._execution.garbage import collect_rarely

    collect_rarely()
    atexit.register(gc.freeze)  # Python would search every library for garbage once more as it ends.
    from cuefuse._cli.app import app

    # Dask logs a traceback when it loses its scheduler, which the command reports in plain words.
    for name in ("distributed.client", "distributed.batched"):
        logging.getLogger(name).disabled = True
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows is not UTF-8, and an id in another script must not end the run.
        sys.stdout.reconfigure(errors="backslashreplace")
    # On Windows, Click would replace the * of --tier, --speaker or --pattern by the names of files.
    app(prog_name="cuefuse", windows_expand_args=False)
