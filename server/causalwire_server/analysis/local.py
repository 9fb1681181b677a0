"""Run a call in the caller's own process."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  Loads its own BLAS, which the controller must find.
from threadpoolctl import ThreadpoolController

from causalwire.call import Call
from causalwire.errors import Cancelled, DeadlineExceeded
from causalwire.graph import Graph
from causalwire_server.analysis.pipeline import answer
from causalwire_server.machine import available_cores
from causalwire_server.engines.context import Context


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


_BLAS = _SingleThreadedBlas()


def analyse_here(call: Call) -> Graph:
    """Analyse on this process's cores, under the call's timeout."""
    context = Context(available_cores, on_progress=call.plan.report)
    with _BLAS.held(), ExitStack() as cleanup:
        if call.plan.timeout is not None:
            timer = threading.Timer(call.plan.timeout, context.stop.fill, [1])
            timer.start()
            cleanup.callback(timer.cancel)
        try:
            return answer(call.jobs, context)
        except Cancelled:
            raise DeadlineExceeded(
                f"No graph within the timeout of {call.plan.timeout} s. Allow more time, or narrow "
                "the job with regulators or targets."
            ) from None
