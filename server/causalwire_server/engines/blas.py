"""One thread for BLAS, so that the number of cores never changes a result."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  Loads its own BLAS, which the controller must find.
from threadpoolctl import ThreadpoolController


class _SingleThreadedBlas:
    """Holds BLAS to one thread while any call runs, and then restores the caller's setting.

    Engines spread work over threads themselves, as they do in a server's workers.
    """

    def __init__(self) -> None:
        self._controller = ThreadpoolController()
        self._lock = threading.Lock()
        self._limit = ExitStack()
        self._call_count = 0

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._call_count:
                self._limit.enter_context(self._controller.limit(limits=1, user_api="blas"))
            self._call_count += 1
        try:
            yield
        finally:
            with self._lock:
                self._call_count -= 1
                if not self._call_count:
                    self._limit.close()


single_threaded_blas = _SingleThreadedBlas().held
