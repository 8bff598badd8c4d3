"""The server drops clients that keep it waiting. Each test talks to a server of its own, on loopback."""

import asyncio
import socket
from contextlib import suppress

import pytest
from fastapi import FastAPI, Response

from cuefuse._service import form
from cuefuse._service.listening import bind, server

pytestmark = pytest.mark.slow

PATIENCE = 0.3
# Only a failing test waits this long. It is less than the 5 s for which uvicorn itself keeps an idle connection.
GIVE_UP = 4
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\nX-Forwarded-For: localhost\r\n\r\n"
LARGE = 2**24


@pytest.fixture
def talk(monkeypatch):
    """Runs `client(connection)` against a server, and returns once the server holds no connection."""
    monkeypatch.setattr(form, "PATIENCE", PATIENCE)
    monkeypatch.setattr(form, "SLOWEST", 10**12)
    app = FastAPI()
    app.get("/health")(lambda: "well")
    app.get("/large")(lambda: Response(bytes(LARGE)))

    @app.get("/slow")
    async def slow():
        await asyncio.sleep(3 * PATIENCE)
        return "worth the wait"

    async def run(client):
        with bind("127.0.0.1", 0) as held:
            held.listen()
            running = server(app)
            serving = asyncio.create_task(running.serve([held]))
            try:
                with socket.create_connection(held.getsockname(), timeout=GIVE_UP) as connection:
                    async with asyncio.timeout(GIVE_UP):
                        result = await asyncio.to_thread(client, connection)
                        while running.server_state.connections:
                            await asyncio.sleep(0.01)
                    return result
            finally:
                running.should_exit = True
                await serving

    return lambda client: asyncio.run(run(client))


def read_until_closed(connection):
    received = bytearray()
    with suppress(ConnectionError):
        while chunk := connection.recv(2**20):
            received += chunk
    return bytes(received)


def drip_until_closed(connection):
    """Sends a byte whenever the server has been quiet for a moment, and gives what it answered."""
    connection.settimeout(PATIENCE / 10)
    received = b""
    with suppress(ConnectionError):
        while True:
            try:
                if not (chunk := connection.recv(4096)):
                    break
                received += chunk
            except TimeoutError:
                connection.send(b"a")
    return received


def test_a_client_that_sends_nothing_is_dropped(talk):
    assert talk(read_until_closed) == b""


@pytest.mark.parametrize("wait", [read_until_closed, drip_until_closed])
@pytest.mark.parametrize("answered", [0, 2])
def test_headers_that_never_finish_are_dropped_also_after_other_requests(talk, answered, wait):
    def client(connection):
        connection.sendall(HEALTH * answered + b"GET /health HTTP/1.1\r\nX-Long: ")
        return wait(connection)

    assert talk(client).count(b"200 OK") == answered


@pytest.mark.parametrize("path", [b"/health", b"/nowhere"])
def test_a_body_that_nobody_reads_cannot_drip_for_ever(talk, path):
    def client(connection):
        connection.sendall(b"GET %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999\r\n\r\n" % path)
        return drip_until_closed(connection)

    assert talk(client).startswith(b"HTTP/1.1")


@pytest.mark.parametrize("requests", [1, 3])
def test_a_client_that_never_reads_its_response_is_dropped(talk, requests):
    def client(connection):
        connection.sendall(HEALTH.replace(b"health", b"large") * requests)
        return connection.recv(15)

    assert talk(client) == b"HTTP/1.1 200 OK"


def test_waiting_for_the_application_does_not_count(talk):
    def client(connection):
        connection.sendall(HEALTH + HEALTH.replace(b"health", b"slow") + HEALTH)
        return read_until_closed(connection)

    received = talk(client)
    assert b"worth the wait" in received
    assert received.count(b"200 OK") == 3
