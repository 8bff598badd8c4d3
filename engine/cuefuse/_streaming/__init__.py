"""Predicting window by window, on signals as they arrive or on whole files."""

from cuefuse._streaming.stream import Stream
from cuefuse._streaming.timeline import timeline

__all__ = ["Stream", "timeline"]
