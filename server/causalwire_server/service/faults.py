"""Our own faults: the stack goes to the log, and only an id to the caller."""

import logging

from causalwire.errors import InternalError
from causalwire_server.service import logs


def internal_error(error: Exception, request_id: str) -> InternalError:
    logs.log(logging.ERROR, "internal_error", error, request_id=request_id)
    return InternalError(
        f"The server failed unexpectedly. Its log has the details under request id {request_id}."
    )
