"""Where networks run. Like the number of workers, this is a setting of the run, and no part of a model."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from typing import Literal

from cuefuse.errors import InputError

__all__ = ["device", "on_device"]

_requested: ContextVar[str] = ContextVar("device", default="auto")


def device() -> Literal["cpu", "cuda"]:
    """The device that the run asks for, on the machine that does the work. Outside a run, that of "auto".

    Returns:
        "cuda" or "cpu", as `torch.device` takes them. "auto" is "cuda" where there is a usable GPU.

    Raises:
        InputError: The run asks for "cuda", and this machine has none.
    """
    requested = _requested.get()
    if requested != "cpu" and _has_cuda():
        return "cuda"
    if requested == "cuda":
        lack = "its PyTorch was built without CUDA" if _count_gpus() else "it has no NVIDIA GPU with a working driver"
        raise InputError(f'The device is "cuda", but this machine cannot use one: {lack}. Choose "auto" or "cpu".')
    return "cpu"


@contextmanager
def on_device(requested: str) -> Iterator[None]:
    """Within the block, and in this thread, `device` answers for a run that `requested` "auto", "cpu" or "cuda"."""
    if requested not in ("auto", "cpu", "cuda"):
        raise InputError(f'device must be "auto", "cpu" or "cuda", not {requested!r}.')
    token = _requested.set(requested)
    try:
        yield
    finally:
        _requested.reset(token)


def _has_cuda() -> bool:
    # Importing torch takes seconds, so it is asked only where it is imported already or the driver reports a GPU.
    if sys.modules.get("torch") is None:
        if not _count_gpus():
            return False
        if not find_spec("torch"):
            return True
    import torch

    return torch.cuda.is_available()


@cache
def _count_gpus() -> int:
    """The GPUs that NVIDIA's driver shows to this process."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if failed else count.value
