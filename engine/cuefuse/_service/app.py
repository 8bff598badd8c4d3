"""The routes."""

import asyncio
import logging
import tempfile
import threading
import time
from collections import deque
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from cuefuse._engine import Engine
from cuefuse._service import MAX_BATCH, MAX_WINDOWS
from cuefuse._service.access import check_access
from cuefuse._service.answering import Answer, Kind, Question
from cuefuse._service.fields import Fields
from cuefuse._service.form import TIMELINE_OPTIONS, RequestForm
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

    A mounted application gets no lifespan, and starts its workers at its first request. To start them earlier, enter
    `app.router.lifespan_context(app)` in your own. It times uploads, but the time allowed for headers and responses is
    up to the server that runs it. Plugins' failures go to the logger `cuefuse.serve`.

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
        timeout: Seconds that one prediction, explanation or timeline may take, and in which a batch's may begin.
    """
    if device is not None:
        engine = Engine(engine._trained.study, engine._trained, cache=False, device=device)
    service = _Service(engine, ServiceSettings.checked(**settings))
    token = service.settings.token
    limits = service.settings.model_dump(include={"max_size", "max_duration", "timeout"})
    limits |= {"max_batch": MAX_BATCH, "max_windows": MAX_WINDOWS}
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
        routes = "POST /predict, /explain, /timeline and /batch, and GET /model, /health and /openapi.json"
        return JSONResponse({"detail": f"The routes are {routes}."}, 404)

    @app.post("/predict")
    async def predict(request: Request) -> JSONResponse:
        return await service.respond(request, "predict")

    @app.post("/explain")
    async def explain(request: Request) -> JSONResponse:
        return await service.respond(request, "explain")

    @app.post("/timeline")
    async def timeline(request: Request) -> JSONResponse:
        return await service.respond(request, "timeline")

    @app.post("/batch")
    async def batch(request: Request) -> JSONResponse:
        return await service.respond(request, "predict", batch=True)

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

    async def respond(self, request: Request, kind: Kind, batch: bool = False) -> JSONResponse:
        """Answer a request, or raise `Refusal`. In a batch, a recording's refusal takes the place of its answer."""
        check_access(request, self.settings.token)
        form, answers = await self._receive_and_answer(request, kind, batch)
        results = []
        for inputs, answer in zip(form.recordings, answers, strict=True):
            if not isinstance(answer, Refusal):
                form.reword_answer(answer)
                results.append(answer)
                continue
            detail = form.reworded(answer.detail)
            if not batch:
                raise Refusal(answer.status, detail, answer.cause)
            if answer.cause:
                _log.error("%s", answer.cause)
            results.append({"id": inputs.get("id") or None, "status": answer.status, "detail": detail})
        return JSONResponse(results if batch else results[0])

    async def _receive_and_answer(self, request: Request, kind: Kind, batch: bool) -> tuple[RequestForm, list[Answer]]:
        if not self._places.acquire(blocking=False):
            raise Refusal(503, "The service is full. Try again shortly.")
        try:
            with tempfile.TemporaryDirectory(prefix="cuefuse-", ignore_cleanup_errors=True) as folder:
                form = RequestForm(self.fields, Path(folder), batch, TIMELINE_OPTIONS if kind == "timeline" else ())
                await form.receive(request, self.settings.max_size * MEGABYTE)
                questions = [Question(kind, inputs, form.options) for inputs in form.recordings]
                return form, await self._answers(request, questions)
        except ClientDisconnect:
            raise Refusal(400, "The client went away.") from None
        except asyncio.CancelledError:
            # A server cancels what outlasts its shutdown, and would answer 500.
            raise Refusal(503, STOPPING) from None
        except OSError as error:
            raise Refusal(503, "The service cannot store the upload.", str(error)) from None
        finally:
            self._places.release()

    async def _answers(self, request: Request, questions: list[Question]) -> list[Answer]:
        """No more are queued at a time than there are workers, so that other requests get their turn between them."""
        if not self.workers.started:  # A mounted application gets no lifespan.
            await asyncio.to_thread(self.workers.start)
        late = f"The batch took more than {self.settings.timeout:g} s before this recording's turn. Send it again."
        answers: list[Answer] = [Refusal(413, late)] * len(questions)
        waiting = deque(enumerate(questions))
        running: dict[asyncio.Future[Answer], tuple[int, Future[Answer]]] = {}
        abandoned = threading.Event()
        deadline = time.monotonic() + self.settings.timeout
        # Once the body is read, all that can arrive is word that the client has gone.
        gone = asyncio.ensure_future(request.receive())
        try:
            while waiting or running:
                while waiting and len(running) < self.settings.workers:
                    number, question = waiting.popleft()
                    work = self.workers.submit(question, abandoned)
                    running[asyncio.wrap_future(work)] = number, work
                either: list[asyncio.Future[Any]] = [*running, gone]
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
                if gone.done():
                    abandoned.set()
                    # Work that has begun keeps its files and its place until it ends.
                    await asyncio.gather(*[answer for answer, (_, work) in running.items() if not work.cancel()])
                    raise ClientDisconnect
                for answer in [answer for answer in running if answer.done()]:
                    answers[running.pop(answer)[0]] = answer.result()
                if time.monotonic() > deadline:
                    waiting.clear()
            return answers
        finally:
            abandoned.set()
            gone.cancel()
            for answer in running:
                answer.cancel()
