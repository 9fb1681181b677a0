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


def encode_description(description: Description) -> pb.DescribeResponse:
    return pb.DescribeResponse(
        version=description.version,
        engines=description.engines,
        core_count=description.cores,
        limits=pb.Limits(
            max_cell_count=description.max_cells,
            max_variable_count=description.max_variables,
            max_message_bytes=description.max_message_bytes,
        ),
    )


def decode_description(message: pb.DescribeResponse) -> Description:
    return Description(
        version=message.version,
        engines=tuple(message.engines),
        cores=message.core_count,
        max_cells=message.limits.max_cell_count,
        max_variables=message.limits.max_variable_count,
        max_message_bytes=message.limits.max_message_bytes,
    )
