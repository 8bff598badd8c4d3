"""The routes."""

import asyncio
import logging
import tempfile
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from cuefuse._engine import Engine
from cuefuse._service.access import check_access
from cuefuse._service.answering import Answer
from cuefuse._service.fields import Fields
from cuefuse._service.form import RequestForm
from cuefuse._service.refusal import Refusal
from cuefuse._service.schema import openapi
from cuefuse._service.settings import MEGABYTE, ServiceSettings
from cuefuse._service.workers import STOPPING, Workers
from cuefuse._storage.outputs import plain

# FastAPI can export traces on the word of an environment variable.
_NO_TELEMETRY: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)
_log = logging.getLogger("cuefuse.serve")


def create_app(engine: Engine, *, device: str | None = None, **settings: Any) -> FastAPI:
    """Make the application that serves a model. Its workers start and stop with its lifespan.

    Args:
        engine: Fitted or loaded.
        device: Where networks run: "auto", "cpu" or "cuda". By default, where the engine's do.
        settings: Any of those below.
        token: What clients must send as `Authorization: Bearer`. Without one, only this machine is served.
        jobs: Worker processes; by default one per core, up to four. With 0, predictions run in threads of this
            process, which `timeout` and `max_memory` cannot stop.
        queue: Requests that may be uploading or waiting, beyond those being predicted.
        max_size: Megabytes in a request.
        max_duration: Seconds in a file.
        max_memory: Megabytes by which one prediction may grow its worker.
        timeout: Seconds that one prediction may take.
    """
    if device is not None:
        engine = Engine(engine._trained.study, engine._trained, cache=False, device=device)
    service = _Service(engine, ServiceSettings.checked(**settings))
    token = service.settings.token
    limits = service.settings.model_dump(include={"max_size", "max_duration", "timeout"})
    model = plain(engine.describe()) | {"limits": limits}
    schema = openapi(engine, service.fields, secured=token is not None)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        await asyncio.to_thread(service.workers.start)
        try:
            yield
        finally:
            await asyncio.to_thread(service.workers.stop)

    # Without `openapi_url` there are no documentation pages, which would load scripts from elsewhere.
    app = FastAPI(lifespan=lifespan, openapi_url=None, redirect_slashes=False, telemetry=_NO_TELEMETRY)
    app.state.workers = service.workers
    app.openapi_schema = schema

    @app.exception_handler(Refusal)
    async def refuse(request: Request, refusal: Refusal) -> JSONResponse:
        if refusal.cause:
            _log.error("%s", refusal.cause)
        return JSONResponse({"detail": refusal.detail}, refusal.status, refusal.headers)

    @app.exception_handler(404)
    async def point(request: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": "The routes are POST /predict, and GET /model, /health and /openapi.json."}, 404)

    @app.post("/predict")
    async def predict(request: Request) -> JSONResponse:
        check_access(request, token)
        return JSONResponse(await service.predict(request))

    @app.get("/model")
    async def describe(request: Request) -> JSONResponse:
        check_access(request, token)
        return JSONResponse(model)

    @app.get("/openapi.json")
    async def interface(request: Request) -> JSONResponse:
        check_access(request, token)
        return JSONResponse(schema)

    @app.get("/health")
    async def health() -> JSONResponse:
        return JSONResponse({"status": "ok"})

    return app


class _Service:
    """A request holds one of a fixed number of places from its first byte, and a worker only while it is predicted."""

    def __init__(self, engine: Engine, settings: ServiceSettings) -> None:
        self.settings = settings
        self.fields = Fields.of(engine._trained.study)
        self.workers = Workers(engine, settings)
        self._places = threading.BoundedSemaphore(settings.workers + settings.queue)

    async def predict(self, request: Request) -> dict[str, Any]:
        """Receive a request's form and answer it, or raise `Refusal`."""
        if not self._places.acquire(blocking=False):
            raise Refusal(503, "The service is full. Try again shortly.")
        try:
            with tempfile.TemporaryDirectory(prefix="cuefuse-", ignore_cleanup_errors=True) as folder:
                form = RequestForm(self.fields, Path(folder))
                await form.receive(request, self.settings.max_size * MEGABYTE)
                answer = await self._answer(request, form)
        except ClientDisconnect:
            raise Refusal(400, "The client went away.") from None
        except asyncio.CancelledError:
            # A server cancels what outlasts its shutdown, and would answer 500.
            raise Refusal(503, STOPPING) from None
        except OSError as error:
            raise Refusal(503, "The service cannot store the upload.", str(error)) from None
        finally:
            self._places.release()
        if isinstance(answer, Refusal):
            raise Refusal(answer.status, form.reworded(answer.detail), answer.cause)
        for lane in answer["modalities"].values():
            lane["absent"] = lane["absent"] and form.reworded(lane["absent"])
        return answer

    async def _answer(self, request: Request, form: RequestForm) -> Answer:
        if not self.workers.started:  # A mounted application gets no lifespan.
            await asyncio.to_thread(self.workers.start)
        abandoned = threading.Event()
        work = self.workers.submit(form.inputs, abandoned)
        answer = asyncio.wrap_future(work)
        # Once the body is read, all that can arrive is word that the client has gone.
        gone = asyncio.ensure_future(request.receive())
        either: list[asyncio.Future[Any]] = [answer, gone]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            abandoned.set()
            if work.cancel():
                raise ClientDisconnect
            # Work that has begun keeps its files and its place until it ends.
            return await answer
        finally:
            abandoned.set()
            answer.cancel()
            gone.cancel()
