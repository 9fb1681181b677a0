"""The settings of a server. `causalwire serve` derives its flags and variables from them."""

from dataclasses import dataclass

from causalwire import checks
from causalwire.errors import InvalidInput
from causalwire.options import _Settings, option

_port = checks.whole_number(0, 65535)


def _host(name: str, value: object) -> str:
    # An empty host would mean every interface, which must be asked for outright.
    if not isinstance(value, str) or not value.strip("[] "):
        raise InvalidInput(
            f"{name} must be a name or address such as 127.0.0.1, not {value!r}.", "INVALID_OPTION"
        )
    return value.strip("[] ")


@dataclass(frozen=True, kw_only=True)
class ServerSettings(_Settings):
    """Where a server listens, what it computes on and what it refuses."""

    host: str = option("127.0.0.1", _host, "The address to listen on; 0.0.0.0 for every interface.")
    port: int = option(50051, _port, "The gRPC port; 0 picks a free one.")
    metrics_port: int = option(9090, _port, "The port of Prometheus metrics; 0 picks a free one.")
    cores: int | None = option(
        None,
        checks.whole_number(1, 1024),
        "The cores to compute on. Default: all that this process may use.",
    )
    max_cells: int = option(
        100_000_000,
        checks.whole_number(1, 2**63 - 1),
        "The most values, rows times variables, in one table.",
    )
    max_variables: int = option(100_000, checks.whole_number(2), "The most variables in one table.")
    max_queued: int = option(
        128, checks.whole_number(0), "The most calls that may wait for a core at once."
    )
    grace_seconds: float = option(
        25.0, checks.positive_number, "How long running calls may take to finish after SIGTERM."
    )
    reflection: bool = option(True, checks.flag, "Serve gRPC reflection, for tools like grpcurl.")
    log_level: str = option(
        "info", checks.one_of(("debug", "info", "warning", "error")), "The least severe log level."
    )
