"""Our own faults: the stack goes to the log, and only an id to the caller."""

import logging

from causalwire.errors import InternalError, LimitExceeded
from causalwire_server.service import logs


def internal_error(error: Exception, request_id: str) -> InternalError:
    logs.log(logging.ERROR, "internal_error", error, request_id=request_id)
    return InternalError(
        f"The server failed unexpectedly. Its log has the details under request id {request_id}."
    )


def out_of_memory(request_id: str, error: MemoryError | None = None) -> LimitExceeded:
    logs.log(logging.ERROR, "out_of_memory", error, request_id=request_id)
    return LimitExceeded(
        "The job does not fit in memory. Narrow it with regulators or targets, or give the server "
        "more memory.",
        "OUT_OF_MEMORY",
    )
