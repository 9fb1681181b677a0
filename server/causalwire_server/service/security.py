"""Who may call: TLS, client certificates and bearer tokens. Their files may change as we run."""

import hashlib
import hmac
import logging
import ssl
import time
from collections.abc import Callable

import grpc

from causalwire.credentials import is_loopback, read_secret, read_tokens
from causalwire.errors import InvalidInput, Unauthenticated
from causalwire.server_settings import ServerSettings
from causalwire_server.service import logs

_SECONDS_BETWEEN_READS = 1.0


def check_exposure(settings: ServerSettings) -> None:
    """Refuse settings that would let strangers in unasked."""
    if bool(settings.tls_cert) != bool(settings.tls_key):
        raise InvalidInput("Give --tls-cert and --tls-key together.", "INVALID_OPTION")
    if settings.tls_client_ca and not settings.tls_cert:
        raise InvalidInput("--tls-client-ca needs --tls-cert and --tls-key.", "INVALID_OPTION")
    knows_callers = settings.token or settings.token_file or settings.tls_client_ca
    if not (knows_callers or settings.allow_anonymous or is_loopback(settings.host)):
        raise InvalidInput(
            f"On {settings.host}, anyone who can reach this machine could call the server. Give "
            "it --token-file or --tls-client-ca, or say --allow-anonymous.",
            "NO_CREDENTIALS",
        )


class _Reloading[Value]:
    """A value from files that are rotated. While they are unusable, the last good one holds."""

    def __init__(self, read: Callable[[], Value]) -> None:
        self._read = read
        self._value = read()
        self._read_at = time.monotonic()

    def get(self) -> Value:
        if time.monotonic() - self._read_at > _SECONDS_BETWEEN_READS:
            self._read_at = time.monotonic()
            try:
                self._value = self._read()
            except InvalidInput as error:
                logs.log(logging.ERROR, "credentials_not_reloaded", reason=error.reason)
        return self._value


class Tokens:
    """The bearer tokens that admit a caller. Without any, all callers are admitted."""

    def __init__(self, settings: ServerSettings) -> None:
        def read() -> list[bytes]:
            tokens = read_tokens(settings.token_file) if settings.token_file else []
            return [_digest(token) for token in (*tokens, settings.token) if token]

        self._digests = _Reloading(read)

    def check(self, authorization: str) -> None:
        if not (digests := self._digests.get()):
            return
        scheme, _, token = authorization.partition(" ")
        given = _digest(token.strip())
        # Digests hide a token's length, and the sum which token it was.
        matches = sum(hmac.compare_digest(given, digest) for digest in digests)
        if scheme.lower() != "bearer" or not matches:
            fault = "The token is not valid here" if authorization else "The server needs a token"
            raise Unauthenticated(
                f"{fault}. Give token= to the client, set CAUSALWIRE_TOKEN for the command line, "
                "or send the metadata 'authorization: Bearer TOKEN'."
            )


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()


def tls_credentials(settings: ServerSettings) -> grpc.ServerCredentials | None:
    cert, key, authority = settings.tls_cert, settings.tls_key, settings.tls_client_ca
    if cert is None or key is None:
        return None

    def read() -> grpc.ServerCertificateConfiguration:
        pair = read_secret(key), read_secret(cert)
        roots = read_secret(authority) if authority else None
        # gRPC would only say that it cannot bind the port.
        try:
            trial = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            trial.load_cert_chain(cert, key, password="")
            if authority:
                trial.load_verify_locations(authority)
        except OSError as error:
            raise InvalidInput(
                f"The TLS files cannot be used: {error.strerror}. They must be PEM, and the key "
                "must be the certificate's own and not encrypted.",
                "INVALID_CERTIFICATE",
            ) from None
        return grpc.ssl_server_certificate_configuration([pair], roots)

    configuration = _Reloading(read)
    return grpc.dynamic_ssl_server_credentials(
        configuration.get(), configuration.get, require_client_authentication=bool(authority)
    )
