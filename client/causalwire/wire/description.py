"""What a server says of itself."""

from dataclasses import dataclass

from causalwire.v1 import inference_pb2 as pb


@dataclass(frozen=True)
class Description:
    """A server's version, engines and limits. A job past a limit raises `LimitExceeded`."""

    version: str
    engines: tuple[str, ...]
    cores: int
    max_cells: int
    max_variables: int
    max_message_bytes: int
    max_lags: int
    max_resamples: int
    max_job_bytes: int
    max_queued: int
    max_open_calls: int
    max_stall_seconds: float


_FIELD_OF_LIMIT = {
    "max_cells": "max_cell_count",
    "max_variables": "max_variable_count",
    "max_message_bytes": "max_message_bytes",
    "max_lags": "max_lag_count",
    "max_resamples": "max_resample_count",
    "max_job_bytes": "max_job_bytes",
    "max_queued": "max_queued_count",
    "max_open_calls": "max_open_call_count",
    "max_stall_seconds": "max_stall_seconds",
}


def encode_description(description: Description) -> pb.DescribeResponse:
    limits = {field: getattr(description, name) for name, field in _FIELD_OF_LIMIT.items()}
    return pb.DescribeResponse(
        version=description.version,
        engines=description.engines,
        core_count=description.cores,
        limits=pb.Limits(**limits),
    )


def decode_description(message: pb.DescribeResponse) -> Description:
    limits = {name: getattr(message.limits, field) for name, field in _FIELD_OF_LIMIT.items()}
    return Description(message.version, tuple(message.engines), message.core_count, **limits)
