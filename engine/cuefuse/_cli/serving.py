"""The command that serves a model over HTTP."""

from importlib.util import find_spec
from typing import Annotated

import typer

import cuefuse
from cuefuse._cli.options import Device, ModelArgument, Plugins
from cuefuse._service import MAX_DURATION, MAX_MEMORY, MAX_SIZE, QUEUE, TIMEOUT
from cuefuse.errors import InputError

TOKEN = "CUEFUSE_TOKEN"


def serve(
    model: ModelArgument,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any that others can reach needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 for any that is free.")] = 8000,
    token: Annotated[str | None, typer.Option(envvar=TOKEN, help="The bearer token that clients must send.")] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=0, help="The number of worker processes; 0 for none. [default: one per core, up to 4]"),
    ] = None,
    queue: Annotated[int, typer.Option(min=0, help="How many requests may wait. More get status 503.")] = QUEUE,
    max_size: Annotated[float, typer.Option(help="The largest request, in megabytes.")] = MAX_SIZE,
    max_duration: Annotated[float, typer.Option(help="The longest recording, in seconds.")] = MAX_DURATION,
    max_memory: Annotated[float, typer.Option(help="Megabytes that one prediction may take.")] = MAX_MEMORY,
    timeout: Annotated[float, typer.Option(help="Seconds that one prediction may take.")] = TIMEOUT,
    device: Device = "auto",
    plugin: Plugins = None,
) -> None:
    """Serve a model over HTTP.

    It answers POST at /predict, /explain, /timeline and /batch, and GET at /model, /health and /openapi.json.
    """
    if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart"))):
        raise InputError('Serving needs FastAPI, uvicorn and python-multipart: pip install "cuefuse[serve]"')
    from cuefuse._service.access import is_loopback
    from cuefuse._service.listening import bind, listen
    from cuefuse.serve import create_app

    if token is None and not is_loopback(host):
        raise InputError(f"To listen on '{host}', where others can reach it, set {TOKEN} or give --token.")
    with bind(host, port) as held:
        app = create_app(
            cuefuse.Engine.load(model, plugin or (), device=device),
            token=token,
            jobs=jobs,
            queue=queue,
            max_size=max_size,
            max_duration=max_duration,
            max_memory=max_memory,
            timeout=timeout,
        )
        listen(app, held, lambda url: typer.echo(f"Serving {model} at {url} (Ctrl-C stops it)"))
