"""What both ends need to know about secrets: where they are safe, and how they are read."""

import ipaddress
from pathlib import Path

from causalwire import checks
from causalwire.errors import InvalidInput


def is_loopback(host: str) -> bool:
    """Judged by spelling alone, since what a name resolves to can change."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def read_secret(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.", "UNREADABLE_FILE") from None


def read_tokens(path: Path) -> list[str]:
    lines = read_secret(path).decode("utf-8-sig", "replace").splitlines()
    tokens = [checks.token(f"Each line of {path}", line) for line in lines if line.strip()]
    if not tokens:
        raise InvalidInput(f"{path} holds no token. Write one on a line.", "INVALID_OPTION")
    return tokens
