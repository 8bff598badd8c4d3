"""Running the application on a socket until Ctrl-C or SIGTERM."""

import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import uvicorn
from fastapi import FastAPI

from cuefuse._service.deadlines import Deadlines
from cuefuse.errors import InputError

# Seconds that requests have to finish at shutdown. Container runtimes kill a process ten seconds after SIGTERM.
GRACE = 5


def bind(host: str, port: int) -> socket.socket:
    """Make a socket that holds the address, and refuses connections until `listen`."""
    try:
        # Given its protocol, asyncio turns off the delay on small writes. IPv4 comes first.
        family, kind, protocol, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        held = socket.socket(family, kind, protocol)
        if os.name == "posix":  # On Windows this would share a port that is in use.
            held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            held.bind(address)
        except OSError:
            held.close()
            raise
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port.") from None
    return held


def server(app: FastAPI) -> uvicorn.Server:
    """A server for the application that drops clients who keep it waiting."""
    watched = Deadlines(app)
    config = uvicorn.Config(
        watched,
        http=cast(Any, watched.protocol),
        proxy_headers=False,
        lifespan="off",
        ws="none",
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=GRACE,
    )
    return uvicorn.Server(config)


def listen(app: FastAPI, held: socket.socket, announce: Callable[[str], None]) -> None:
    """Warm the workers, call `announce` with the URL, and serve."""
    # Once it has shut down, uvicorn passes the signal on to the handler that it found.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            app.state.workers.start()
            held.listen()
            host, port = held.getsockname()[:2]
            if ":" in host:  # IPv6
                host = f"[{host}]"
            announce(f"http://{host}:{port}")
            server(app).run([held])
    finally:
        app.state.workers.stop()
        signal.signal(signal.SIGTERM, before)
