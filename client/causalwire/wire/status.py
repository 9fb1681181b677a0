"""Errors as gRPC statuses, so that a remote call raises what an embedded one would."""

from typing import Any

import grpc
from google.protobuf.message import DecodeError
from google.rpc import error_details_pb2, status_pb2  # type: ignore[import-untyped]
from grpc_status import rpc_status  # type: ignore[import-untyped]

from causalwire import errors

DOMAIN = "causalwire"

_ERROR_OF_CODE: dict[grpc.StatusCode, type[errors.Error]] = {
    grpc.StatusCode.INVALID_ARGUMENT: errors.InvalidInput,
    grpc.StatusCode.RESOURCE_EXHAUSTED: errors.LimitExceeded,
    grpc.StatusCode.DEADLINE_EXCEEDED: errors.DeadlineExceeded,
    grpc.StatusCode.CANCELLED: errors.Cancelled,
    grpc.StatusCode.UNAVAILABLE: errors.Unavailable,
    grpc.StatusCode.INTERNAL: errors.InternalError,
}
# A status travels as metadata, which may be refused past 8 KB. It holds the message twice, and
# percent-encoding can triple one copy.
_MAX_MESSAGE_BYTES = 1500


def encode_error(error: errors.Error, request_id: str) -> grpc.Status:
    codes = (code for code, kind in _ERROR_OF_CODE.items() if isinstance(error, kind))
    code = next(codes, grpc.StatusCode.UNKNOWN)
    status = status_pb2.Status(code=code.value[0], message=_shortened(str(error)))
    status.details.add().Pack(
        error_details_pb2.ErrorInfo(
            domain=DOMAIN, reason=error.reason, metadata={"request_id": request_id}
        )
    )
    encoded: grpc.Status = rpc_status.to_status(status)
    return encoded


def decode_error(failure: grpc.RpcError, address: str) -> errors.Error:
    """The server's own error, or else one that explains what gRPC reports."""
    code, details = failure.code(), failure.details() or ""
    kind = _ERROR_OF_CODE.get(code, errors.Error)
    if reason := _reason(failure):
        return kind(details, reason)
    if kind is errors.DeadlineExceeded:
        return kind(
            f"No answer from {address} within the timeout. Allow more time, or narrow the job "
            "with regulators or targets."
        )
    if kind is errors.Unavailable:
        return kind(
            f"Cannot reach a server at {address}. Check the address, and that `causalwire serve` "
            f"is running there. gRPC says: {details}"
        )
    message = f"The call to {address} failed with {code.name}: {details}"
    return kind(message, code.name if kind is errors.Error else None)


def _reason(failure: Any) -> str | None:
    info = error_details_pb2.ErrorInfo()
    try:
        status = rpc_status.from_call(failure)
        for detail in status.details if status else ():
            if detail.Unpack(info) and info.domain == DOMAIN:
                return str(info.reason)
    except (ValueError, DecodeError):
        pass  # A proxy has rewritten the status, so only its code can be trusted.
    return None


def _shortened(message: str) -> str:
    """Cut out the middle, since the place comes first and the remedy last."""
    encoded = message.encode(errors="replace")
    if len(encoded) > _MAX_MESSAGE_BYTES:
        half = _MAX_MESSAGE_BYTES // 2
        encoded = encoded[:half] + b" ... " + encoded[-half:]
    return encoded.decode(errors="ignore")
