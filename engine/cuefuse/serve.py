"""A model as an ASGI application. It needs the `serve` extra."""

from cuefuse._service.app import create_app

__all__ = ["create_app"]
