"""A bound on the memory that building a torch network may take, as its sizes come from a config or a model file."""

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

# These make a tensor from sizes alone. On the device "meta" they tell its size without taking memory.
_FACTORIES: set[Callable[..., Any]] = {
    *(torch.empty, torch.zeros, torch.ones, torch.full, torch.eye, torch.arange, torch.linspace),
    *(torch.rand, torch.randn, torch.randint, torch.randperm),
    *(Tensor.new_empty, Tensor.new_zeros, Tensor.new_ones, Tensor.new_full),
}


class TensorBudget(TorchFunctionMode):
    """Within this thread, raises `refusal` rather than hold more than so many tensors, or bytes in them."""

    def __init__(self, max_tensors: int, max_bytes: int, refusal: Exception) -> None:
        super().__init__()
        self._max_tensors = max_tensors
        self._max_bytes = max_bytes
        self._refusal = refusal
        self._storages: set[int] = set()
        self._bytes = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        # `torch.Tensor(rows, columns)` does not pass here, but touches no memory before it is initialised.
        self._count(*args, *kwargs.values())
        if func in _FACTORIES and "out" not in kwargs:
            self._check(func(*args, **kwargs | {"device": "meta"}).nbytes)
        result = func(*args, **kwargs)
        self._count(result)
        return result

    def _count(self, *values: Any) -> None:
        for value in values:
            if type(value) in (Tensor, nn.Parameter) and value.layout == torch.strided:
                storage = value.untyped_storage()
                if id(storage) not in self._storages:
                    self._check(storage.nbytes())
                    self._storages.add(id(storage))
                    self._bytes += storage.nbytes()
                    weakref.finalize(storage, self._release, id(storage), storage.nbytes())

    def _release(self, storage: int, size: int) -> None:
        self._storages.discard(storage)
        self._bytes -= size

    def _check(self, more_bytes: int) -> None:
        if len(self._storages) >= self._max_tensors or self._bytes + more_bytes > self._max_bytes:
            raise self._refusal
