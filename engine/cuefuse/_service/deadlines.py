"""Closing connections whose client keeps the server waiting, which uvicorn does only between requests."""

import asyncio
from typing import Any, cast

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from cuefuse._service import form


class Deadlines:
    """Wraps an application, and gives uvicorn the `protocol` that watches its connections.

    From its start, and from each response, a connection has `form.PATIENCE` seconds to bring a request's headers,
    beyond the time that the response takes at the slowest pace. No deadline runs while the application has a
    request: it times the body itself. A request is matched to its connection by address, so uvicorn must not take
    that from a proxy's headers.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._connections: dict[tuple[Any, ...], _Connection] = {}

    def protocol(self, **options: Any) -> asyncio.Protocol:
        """Make the protocol of one connection. Give this method to uvicorn's option `http`."""
        return _Connection(cast(Any, AutoHTTPProtocol)(**options), self._connections)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = self._connections.get((scope["client"], scope["server"]))
        if connection is None:  # The client has gone already.
            return await self._app(scope, receive, send)

        async def send_in_time(message: Message) -> None:
            # Sending itself waits, if the client has not read what was sent before.
            connection.allow(form.PATIENCE + len(message.get("body", b"")) / form.SLOWEST)
            await send(message)

        connection.allow(None)
        return await self._app(scope, receive, send_in_time)


class _Connection(asyncio.Protocol):
    """Passes everything on to uvicorn's own protocol, and keeps the deadline."""

    def __init__(self, http: asyncio.Protocol, connections: dict[tuple[Any, ...], "_Connection"]) -> None:
        self._http = http
        self._connections = connections
        self._transport: asyncio.Transport | None = None
        self._timer: asyncio.TimerHandle | None = None

    def allow(self, seconds: float | None) -> None:
        """Drop the connection after so many seconds, or with None, not at all."""
        if self._timer is not None:
            self._timer.cancel()
        if seconds is not None and self._transport is not None:
            # `close` would wait until the client had read everything.
            self._timer = asyncio.get_running_loop().call_later(seconds, self._transport.abort)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._ends = tuple((transport.get_extra_info(end) or ())[:2] for end in ("peername", "sockname"))
        self._connections[self._ends] = self
        self.allow(form.PATIENCE)
        self._http.connection_made(transport)

    def connection_lost(self, error: Exception | None) -> None:
        self.allow(None)
        self._transport = None
        if self._connections.get(self._ends) is self:
            del self._connections[self._ends]
        self._http.connection_lost(error)

    def data_received(self, data: bytes) -> None:
        self._http.data_received(data)

    def eof_received(self) -> bool | None:
        return self._http.eof_received()

    def pause_writing(self) -> None:
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._http.resume_writing()
