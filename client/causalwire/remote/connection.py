"""A channel to one server or to many replicas, with its credentials."""

import json
import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import grpc

from causalwire.client_settings import ClientSettings, Credentials
from causalwire.credentials import is_loopback, read_secret, read_tokens
from causalwire.errors import Cancelled, InvalidInput
from causalwire.options import build
from causalwire.v1.inference_pb2_grpc import InferenceServiceStub
from causalwire.wire import limits

DEFAULT_ADDRESS = "localhost:50051"

_CHANNEL_OPTIONS: dict[str, Any] = {
    # Spread calls over every address behind the name, such as the pods of a headless Service.
    "grpc.service_config": json.dumps({"loadBalancingConfig": [{"round_robin": {}}]}),
    # gRPC would look for new replicas at most twice a minute.
    "grpc.dns_min_time_between_resolutions_ms": 2000,
    # A summary repeats the header's names, and adds notes.
    "grpc.max_receive_message_length": 2 * limits.MAX_MESSAGE_BYTES,
    # Notice a vanished server during a long, silent computation.
    "grpc.keepalive_time_ms": limits.KEEPALIVE_MS,
    "grpc.http2.max_pings_without_data": 0,
    # Reconnect as often as calls are replayed; gRPC would back off for up to two minutes.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    # Despite its name, this is how long one attempt to connect may take.
    "grpc.min_reconnect_backoff_ms": 3000,
}
_SCHEME = re.compile(r"^(dns|ipv4|ipv6):(///)?(?!\d+$)")
_HOST_AND_PORT = re.compile(r"\[?(.*?)\]?(?::(\d+))?")


class Connection:
    """Connects at the first call. Every call must carry its `metadata`."""

    def __init__(self, address: str | Sequence[str], credentials: Credentials) -> None:
        self.address = _checked(address)
        self._is_closed = False
        settings = build(ClientSettings, credentials)
        self._places = [_host_and_port(each) for each in _SCHEME.sub("", self.address).split(",")]
        is_local = self.address.startswith(("unix:", "unix-abstract:")) or all(
            is_loopback(host) for host, _ in self._places
        )
        if settings.token and settings.token_file:
            raise InvalidInput(
                "Both token and token_file are given, perhaps one of them by CAUSALWIRE_TOKEN or "
                "CAUSALWIRE_TOKEN_FILE. Keep one.",
                "INVALID_OPTION",
            )
        self._token_file = settings.token_file
        self._token = read_tokens(self._token_file)[0] if self._token_file else settings.token

        target, options = self.address, dict(_CHANNEL_OPTIONS)
        if is_local:
            options["grpc.enable_http_proxy"] = 0  # A proxy would take a token off the machine.
        if len(self._places) > 1 and not _SCHEME.match(target):
            target = self._as_numbers()
            options["grpc.ssl_target_name_override"] = self._places[0][0]
        if settings.tls_name:
            options["grpc.ssl_target_name_override"] = settings.tls_name
        if tls := _tls(settings, needed=bool(self._token) and not is_local):
            self._channel = grpc.secure_channel(target, tls, list(options.items()))
        else:
            self._channel = grpc.insecure_channel(target, list(options.items()))
        self.stub = InferenceServiceStub(self._channel)  # type: ignore[no-untyped-call]

    def metadata(self) -> tuple[tuple[str, str], ...]:
        """For a call that is about to start."""
        self.require_open()
        # A batch or a service outlives its token. A pipe can be read only once.
        with suppress(InvalidInput, OSError):
            if self._token_file and self._token_file.is_file():
                self._token = read_tokens(self._token_file)[0]
        return (("authorization", f"Bearer {self._token}"),) if self._token else ()

    def require_open(self) -> None:
        if self._is_closed:
            raise Cancelled("The client was closed.") from None

    def replica_count(self) -> int:
        """How many addresses are behind the name at present. A proxy counts as one."""
        return max(1, len(self._resolved()))

    def close(self) -> None:
        self._is_closed = True
        self._channel.close()

    def _resolved(self) -> list[tuple[str, str]]:
        """IPv4 addresses, or IPv6 ones if there are no others, so that no replica counts twice."""
        for family in (socket.AF_INET, socket.AF_INET6):
            found = [(ip, port) for host, port in self._places for ip in _look_up(host, family)]
            if found:
                break
        return found

    def _as_numbers(self) -> str:
        """gRPC takes a list of addresses only in numbers."""
        if not (found := self._resolved()):
            raise InvalidInput(f"No host in {self.address!r} is known.", "INVALID_OPTION")
        if ":" in found[0][0]:
            return "ipv6:" + ",".join(f"[{ip}]:{port}" for ip, port in found)
        return "ipv4:" + ",".join(f"{ip}:{port}" for ip, port in found)


def _checked(address: object) -> str:
    if isinstance(address, list | tuple) and all(isinstance(each, str) for each in address):
        address = ",".join(address)
    if not isinstance(address, str) or not address or address.startswith(("http://", "https://")):
        raise InvalidInput(
            f"The server's address must be a host and port such as {DEFAULT_ADDRESS!r}, not "
            f"{address!r}.",
            "INVALID_OPTION",
        )
    return address


def _host_and_port(place: str) -> tuple[str, str]:
    parts = _HOST_AND_PORT.fullmatch(place.strip())
    return (parts[1], parts[2] or "443") if parts else (place, "443")


def _look_up(host: str, family: socket.AddressFamily) -> list[str]:
    try:
        return sorted({str(found[4][0]) for found in socket.getaddrinfo(host, None, family)})
    except OSError, UnicodeError:
        return []


def _tls(settings: ClientSettings, needed: bool) -> grpc.ChannelCredentials | None:
    files = (settings.tls_ca, settings.client_key, settings.client_cert)
    if bool(settings.client_key) != bool(settings.client_cert):
        raise InvalidInput("Give client_cert and client_key together.", "INVALID_OPTION")
    asked_for = any(files) or settings.tls_name
    if settings.tls is False and (needed or asked_for):
        cause = "A token never leaves this machine without TLS" if needed else "TLS files are given"
        raise InvalidInput(f"{cause}, yet tls is off. Turn it on.", "TLS_REQUIRED")
    if not (settings.tls or needed or asked_for):
        return None
    return grpc.ssl_channel_credentials(*(read_secret(path) if path else None for path in files))
