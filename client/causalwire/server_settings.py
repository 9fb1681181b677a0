"""The settings of a server. `causalwire serve` derives its flags and variables from them."""

from dataclasses import dataclass
from pathlib import Path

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
    health_port: int | None = option(
        None, _port, "A further port for health checks alone, without TLS. Default: none."
    )
    tls_cert: Path | None = option(None, checks.path, "Serve TLS with this PEM certificate chain.")
    tls_key: Path | None = option(None, checks.path, "The certificate's PEM private key.")
    tls_client_ca: Path | None = option(
        None, checks.path, "Admit only callers with a certificate from this PEM authority."
    )
    token_file: Path | None = option(
        None, checks.path, "Admit only callers with one of this file's bearer tokens, one a line."
    )
    token: str | None = option(
        None, checks.token, "A bearer token. Set its variable: others can see flags.", secret=True
    )
    allow_anonymous: bool = option(
        False, checks.flag, "Listen beyond loopback without a token or client certificates."
    )
    scheduler: str | None = option(
        None, checks.text, "Spread large jobs over the Dask cluster with this scheduler."
    )
    cores: int | None = option(
        None,
        checks.whole_number(1, 1024),
        "The cores to compute on. Default: all that this process may use.",
    )
    memory_mib: int | None = option(
        None,
        checks.whole_number(512),
        "The memory to keep within, in MiB. Default: the container's limit, or the machine's.",
    )
    max_cells: int = option(
        100_000_000,
        checks.whole_number(1, 2**63 - 1),
        "The most values, rows times variables, in one table.",
    )
    max_variables: int = option(100_000, checks.whole_number(2), "The most variables in one table.")
    max_lags: int = option(1000, checks.whole_number(1), "The most lags that a job may ask for.")
    max_resamples: int = option(
        10_000, checks.whole_number(0), "The most resamples, bootstrap draws or shuffles of a job."
    )
    max_queued: int = option(
        128, checks.whole_number(0), "The most jobs that may wait, of the small and the large each."
    )
    max_open_calls: int = option(1024, checks.whole_number(1), "The most open calls of each RPC.")
    stall_seconds: float = option(
        30.0, checks.positive_number, "How long a caller may stall within a table or an answer."
    )
    grace_seconds: float = option(
        25.0, checks.positive_number, "How long running calls may take to finish after SIGTERM."
    )
    reflection: bool = option(True, checks.flag, "Serve gRPC reflection, for tools like grpcurl.")
    log_level: str = option(
        "info", checks.one_of(("debug", "info", "warning", "error")), "The least severe log level."
    )
