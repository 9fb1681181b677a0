"""The engine that is made of other engines."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, get_args

from causalwire import checks
from causalwire.errors import InvalidInput
from causalwire.notes import listing
from causalwire.options.declaration import option
from causalwire.options.engines import SINGLE_ENGINES, Engine, Granger, GrangerMethod

_BY_NAME: dict[str, Engine] = {kind.name: kind() for kind in SINGLE_ENGINES} | {
    method: Granger(method=method) for method in get_args(GrangerMethod)
}
_MOST_VOTERS = 16
# These change the data for one engine alone, or ask for what a vote cannot carry.
_ONLY_ALONE = ("weights", "parameters", "bootstrap")


def _voter(name: str, value: Any) -> Engine:
    engine = _BY_NAME.get(value.lower()) if isinstance(value, str) else value
    if not isinstance(engine, SINGLE_ENGINES):
        names = listing(_BY_NAME, most=len(_BY_NAME))
        checks.refuse(f"Each entry of {name}", value, f"one of {names}, or such an engine")
    if given := [each for each in _ONLY_ALONE if getattr(engine, each, None)]:
        raise InvalidInput(
            f"An engine in a consensus cannot take {listing(given)}. Leave that out, or run the "
            f"{engine.name} engine alone.",
            "INVALID_OPTION",
        )
    return engine


def _voters(name: str, value: Any) -> tuple[Engine, ...]:
    given = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else ()
    if not 2 <= len(given) <= _MOST_VOTERS:
        checks.refuse(name, value, f"a list of 2 to {_MOST_VOTERS} engines")
    return tuple(_voter(name, each) for each in given)


@dataclass(frozen=True, init=False)
class Consensus(Engine):
    """Run several engines, select what most of them select, and show where they disagree."""

    name = "consensus"

    engines: tuple[Engine, ...] | None = option(
        None, _voters, "The engines or Granger methods that vote. Default: granger, dbn and miic."
    )

    # Written out, since it takes names as well as the engines that it keeps.
    def __init__(self, engines: Iterable[Engine | str] | None = None) -> None:
        object.__setattr__(self, "engines", engines)
        self.__post_init__()
