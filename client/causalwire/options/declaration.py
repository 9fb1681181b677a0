"""How an option is declared, and how settings are built from their options."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from causalwire import checks
from causalwire.errors import InvalidInput
from causalwire.notes import listing


def option[Value](default: Value, check: checks.Check, help: str, *, secret: bool = False) -> Value:
    """Declare an option. One whose default is None may be left at None."""
    return field(default=default, repr=not secret, metadata={"check": check, "help": help})


@dataclass(frozen=True)
class _Settings:
    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if value is not declared.default:
                plain = declared.metadata["check"](declared.name, value)
                object.__setattr__(self, declared.name, plain)

    def as_dict(self) -> dict[str, Any]:
        """The options by name, without those left at None."""
        return {name: value for name, value in vars(self).items() if value is not None}


def build[Value](settings: type[Value], given: Mapping[str, Any]) -> Value:
    """Make an engine or `Options` from values by name. None stands for the default."""
    known = [declared.name for declared in fields(settings)]  # type: ignore[arg-type]
    if unknown := [name for name in given if name not in known]:
        raise InvalidInput(
            f"{settings.__name__} has no option {listing(unknown)}. "
            f"It takes {listing(known, most=30) or 'none'}.",
            "INVALID_OPTION",
        )
    return settings(**{name: value for name, value in given.items() if value is not None})
