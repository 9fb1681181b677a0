"""The engines and their options.

An option is declared here and, under the same name, in the proto. Its check, its flag, its help
text and its conversion to and from the wire all derive from that declaration.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal, NamedTuple, TypedDict, TypeVar, get_args

from causalwire import checks
from causalwire.errors import InvalidInput
from causalwire.notes import Progress, listing

_Value = TypeVar("_Value")

GrangerMethod = Literal["conditional"]


class Pair(NamedTuple):
    """An ordered pair of variables."""

    source: str
    target: str


def option(default: _Value, check: checks.Check, help: str) -> _Value:
    """Declare an option. One whose default is None may be left at None."""
    return field(default=default, metadata={"check": check, "help": help})


@dataclass(frozen=True)
class _Settings:
    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if value is not None or declared.default is not None:
                plain = declared.metadata["check"](declared.name, value)
                object.__setattr__(self, declared.name, plain)

    def as_dict(self) -> dict[str, Any]:
        """The options by name, without those left at None."""
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class Engine(_Settings):
    """The base of the engines' settings. `name` is the engine's field in the proto."""

    name: ClassVar[str]


@dataclass(frozen=True)
class Auto(Engine):
    """Choose the engine from the data, and say which in a note."""

    name = "auto"


_LAGS = checks.whole_number(1, 1000), "The longest delay, in steps. Default: chosen from the data."


@dataclass(frozen=True)
class Granger(Engine):
    """Test whether each source's past improves the forecast of each target."""

    name = "granger"

    lags: int | None = option(None, *_LAGS)
    method: GrangerMethod = option(
        "conditional", checks.one_of(get_args(GrangerMethod)), "What each test conditions on."
    )
    textbook: bool = option(
        False,
        checks.flag,
        "Turn off the guards against persistence, trends, heavy tails and offsets.",
    )


ENGINES: dict[str, type[Engine]] = {engine.name: engine for engine in (Auto, Granger)}


@dataclass(frozen=True, kw_only=True)
class Options(_Settings):
    """The options that every engine takes."""

    fdr: float = option(
        0.05, checks.fraction, "The false discovery rate at which edges are selected."
    )
    regulators: tuple[str, ...] | None = option(
        None, checks.names, "The only variables that may be sources."
    )
    targets: tuple[str, ...] | None = option(
        None, checks.names, "The only variables that may be targets."
    )
    forbidden: tuple[Pair, ...] = option(
        (), checks.rows_of(Pair), "Ordered pairs that are never scored."
    )
    all_pairs: bool = option(False, checks.flag, "Return every scored pair, selected or not.")
    top: int | None = option(
        None, checks.whole_number(1), "Return the best so many pairs, selected or not."
    )
    seed: int = option(0, checks.whole_number(0, 2**32 - 1), "Seeds the engines that sample.")


class CallOptions(TypedDict, total=False):
    """The keywords of every `infer`: those of `Options`, and two that stay with the caller."""

    fdr: float
    regulators: Iterable[str] | None
    targets: Iterable[str] | None
    forbidden: Iterable[tuple[str, str]] | None
    all_pairs: bool
    top: int | None
    seed: int | None
    timeout: float | None
    progress: Callable[[Progress], object] | bool | None


def build(settings: type[_Value], given: Mapping[str, Any]) -> _Value:
    """Make an engine or `Options` from values by name. None stands for the default."""
    known = [declared.name for declared in fields(settings)]  # type: ignore[arg-type]
    if unknown := [name for name in given if name not in known]:
        raise InvalidInput(
            f"{settings.__name__} has no option {listing(unknown)}. "
            f"It takes {listing(known, most=30) or 'none'}.",
            "INVALID_OPTION",
        )
    return settings(**{name: value for name, value in given.items() if value is not None})
