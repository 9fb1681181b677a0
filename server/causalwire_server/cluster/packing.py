"""Work, items and results as bytes that Dask cannot look into, and that unpack to exact copies."""

import hashlib
import io
import pickle
from collections.abc import Mapping
from typing import Any, TypeGuard

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.context import Context

Octets = NDArray[np.uint8]

_LEAST_SHARED_BYTES = 2**16
_CONTEXT, _STOP = "context", "stop"


def pack(value: object) -> bytes:
    """An item or a result: plain data, which `pickle.loads` unpacks."""
    stream = io.BytesIO()
    _DataPickler(stream, pickle.HIGHEST_PROTOCOL).dump(value)
    return stream.getvalue()


def pack_work(work: object, context: Context) -> dict[bytes, Octets]:
    """Parcels by their digests: first the work, then each large array that it refers to.

    An array that has not changed since an earlier map has the same digest, and need not be resent.
    """
    stream = io.BytesIO()
    pickler = _WorkPickler(stream, context)
    pickler.dump(work)
    pickled = np.frombuffer(stream.getvalue(), np.uint8)
    return {_digest(pickled): pickled} | pickler.arrays


def unpack_work(pickled: Octets, arrays: Mapping[bytes, Octets], context: Context) -> Any:
    """The work, with `context` and its stop flag in place of those that it was packed with."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, reference: Any) -> object:
            if isinstance(reference, str):
                return context if reference == _CONTEXT else context.stop
            digest, dtype, shape, order, is_writeable = reference
            array = arrays[digest].view(dtype).reshape(shape, order=order)
            # numba compiles anew for an array that differs in this.
            array.flags.writeable = is_writeable
            return array

    return Unpickler(io.BytesIO(pickled.data)).load()


class _DataPickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        return _reduced_view(value) or NotImplemented


class _WorkPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: io.BytesIO, context: Context) -> None:
        super().__init__(stream)
        self._stop = context.stop
        self.arrays: dict[bytes, Octets] = {}
        # Holding each array keeps its id from being reused.
        self._seen: dict[int, tuple[object, bytes]] = {}

    def reducer_override(self, value: object) -> Any:
        return _reduced_view(value) or super().reducer_override(value)

    def persistent_id(self, value: object) -> object:
        if isinstance(value, Context):
            return _CONTEXT
        if value is self._stop:
            return _STOP
        if not (_is_numeric(value) and value.flags.forc and value.nbytes >= _LEAST_SHARED_BYTES):
            return None
        if id(value) not in self._seen:
            octets = value.ravel("K").view(np.uint8)
            self._seen[id(value)] = value, (digest := _digest(octets))
            self.arrays[digest] = octets
        order = "C" if value.flags.c_contiguous else "F"
        return self._seen[id(value)][1], value.dtype, value.shape, order, value.flags.writeable


def _is_numeric(value: object) -> TypeGuard[NDArray[Any]]:
    return type(value) is np.ndarray and value.dtype.kind in "biufc"


def _digest(octets: Octets) -> bytes:
    return hashlib.sha256(octets.data).digest()


def _reduced_view(value: object) -> tuple[object, ...] | None:
    """Pickle would lose a view's layout, which decides the order of sums and so their last bits."""
    if _is_numeric(value) and not value.flags.forc:
        return _laid_out, (np.ascontiguousarray(value), _narrowed_strides(value))
    return None


def _narrowed_strides(view: NDArray[Any]) -> list[int]:
    """The view's strides with each gap cut to one element, so that a thin slice stays small."""
    strides = list(view.strides)
    extent = narrowed_extent = view.itemsize
    for axis in np.argsort(np.abs(strides), kind="stable"):
        stride, length = view.strides[axis], view.shape[axis]
        if stride and length > 1:
            narrowed = narrowed_extent + view.itemsize * (abs(stride) != extent)
            strides[axis] = narrowed if stride > 0 else -narrowed
            extent, narrowed_extent = abs(stride) * length, narrowed * length
    return strides


def _laid_out(values: NDArray[Any], strides: list[int]) -> NDArray[Any]:
    reaches = [stride * (length - 1) for stride, length in zip(strides, values.shape, strict=True)]
    memory = np.empty(sum(map(abs, reaches)) + values.itemsize, np.uint8)
    start = -sum(reach for reach in reaches if reach < 0)
    view: NDArray[Any] = np.ndarray(values.shape, values.dtype, memory, start, strides)
    view[...] = values
    return view
