"""How a client proves itself and checks its server. The command line derives its flags from it."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypedDict

from causalwire import checks
from causalwire.options import _Settings, option


@dataclass(frozen=True, kw_only=True)
class ClientSettings(_Settings):
    token: str | None = option(
        None, checks.token, "A bearer token. Set its variable: others can see flags.", secret=True
    )
    token_file: Path | None = option(None, checks.path, "A file whose first line is the token.")
    tls: bool | None = option(
        None,
        checks.flag,
        "Use TLS. Default: if a TLS option is given, or a token would leave this machine.",
    )
    tls_ca: Path | None = option(
        None, checks.path, "The PEM authority of the server's certificate. Default: public ones."
    )
    tls_name: str | None = option(
        None, checks.text, "The name in the server's certificate. Default: the address's host."
    )
    client_cert: Path | None = option(None, checks.path, "A PEM certificate chain, for mutual TLS.")
    client_key: Path | None = option(None, checks.path, "That certificate's PEM private key.")


class Credentials(TypedDict, total=False):
    """The keywords of a client: the fields of `ClientSettings`."""

    token: str | None
    token_file: str | PathLike[str] | None
    tls: bool | None
    tls_ca: str | PathLike[str] | None
    tls_name: str | None
    client_cert: str | PathLike[str] | None
    client_key: str | PathLike[str] | None
