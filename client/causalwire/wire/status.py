"""Errors as gRPC statuses, so that a remote call raises what an embedded one would."""

from datetime import timedelta
from itertools import product
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from google.rpc import error_details_pb2, status_pb2  # type: ignore[import-untyped]
from grpc_status import rpc_status  # type: ignore[import-untyped]

from causalwire import errors
from causalwire.v1 import inference_pb2 as pb

DOMAIN = "causalwire"

_ERROR_OF_CODE: dict[grpc.StatusCode, type[errors.Error]] = {
    grpc.StatusCode.INVALID_ARGUMENT: errors.InvalidInput,
    grpc.StatusCode.RESOURCE_EXHAUSTED: errors.LimitExceeded,
    grpc.StatusCode.DEADLINE_EXCEEDED: errors.DeadlineExceeded,
    grpc.StatusCode.CANCELLED: errors.Cancelled,
    grpc.StatusCode.UNAVAILABLE: errors.Unavailable,
    grpc.StatusCode.UNAUTHENTICATED: errors.Unauthenticated,
    grpc.StatusCode.INTERNAL: errors.InternalError,
}
# A status travels as metadata, which may be refused past 8 KB. It holds the message twice, and
# percent-encoding can triple one copy.
_MAX_MESSAGE_BYTES = 1500


def code_of(error: errors.Error) -> grpc.StatusCode:
    codes = (code for code, kind in _ERROR_OF_CODE.items() if isinstance(error, kind))
    return next(codes, grpc.StatusCode.UNKNOWN)


def encode_failure(error: errors.Error) -> pb.Failure:
    """For a dataset or a window that fails while its call goes on."""
    return pb.Failure(code=code_of(error).name, reason=error.reason, message=_shortened(str(error)))


def decode_failure(failure: pb.Failure) -> errors.Error:
    kinds = (kind for code, kind in _ERROR_OF_CODE.items() if code.name == failure.code)
    return next(kinds, errors.Error)(failure.message, failure.reason)


def encode_error(error: errors.Error, request_id: str) -> grpc.Status:
    status = status_pb2.Status(code=code_of(error).value[0], message=_shortened(str(error)))
    status.details.add().Pack(
        error_details_pb2.ErrorInfo(
            domain=DOMAIN, reason=error.reason, metadata={"request_id": request_id}
        )
    )
    if isinstance(error, errors.Unavailable) and error.retry_seconds:
        delay = timedelta(seconds=error.retry_seconds)
        status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay=delay))
    encoded: grpc.Status = rpc_status.to_status(status)
    return encoded


def decode_error(failure: grpc.RpcError, address: str) -> errors.Error:
    """The server's own error, or else one that explains what gRPC reports."""
    code, details = failure.code(), failure.details() or ""
    kind = _ERROR_OF_CODE.get(code, errors.Error)
    info, retry = error_details_pb2.ErrorInfo(), error_details_pb2.RetryInfo()
    _unpack_details(failure, info, retry)
    if info.domain == DOMAIN:
        error = kind(details, info.reason)
        if isinstance(error, errors.Unavailable):
            error.retry_seconds = retry.retry_delay.ToTimedelta().total_seconds()
        return error
    if kind is errors.DeadlineExceeded:
        return kind(
            f"No answer from {address} within the timeout. Allow more time, or narrow the job "
            "with regulators or targets."
        )
    if kind is errors.Unavailable:
        return kind(
            f"Cannot reach a server at {address}. Check the address, that `causalwire serve` is "
            f"running there, and that both ends agree on TLS. gRPC says: {details}"
        )
    message = f"The call to {address} failed with {code.name}: {details}"
    return kind(message, code.name if kind is errors.Error else None)


def _unpack_details(failure: Any, *messages: Any) -> None:
    try:
        status = rpc_status.from_call(failure)
        for detail, message in product(status.details if status else (), messages):
            detail.Unpack(message)  # Does nothing to a message of another type.
    except ValueError, DecodeError:
        pass  # A proxy has rewritten the status, so only its code can be trusted.


def _shortened(message: str) -> str:
    """Cut out the middle, since the place comes first and the remedy last."""
    encoded = message.encode(errors="replace")
    if len(encoded) > _MAX_MESSAGE_BYTES:
        half = _MAX_MESSAGE_BYTES // 2
        encoded = encoded[:half] + b" ... " + encoded[-half:]
    return encoded.decode(errors="ignore")
