"""The engines' flags, and the engine that a command line asks for."""

import inspect
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from causalwire.cli.flags import Flag, flags_of, given_values
from causalwire.cli.terminal import say
from causalwire.errors import InvalidInput
from causalwire.notes import listing
from causalwire.options import ENGINES, Engine, build


def _flags_by_name() -> dict[str, dict[str, Flag]]:
    """For each option, its flag in every engine that has it."""
    flags: dict[str, dict[str, Flag]] = defaultdict(dict)
    for name, engine in ENGINES.items():
        for flag in flags_of(engine):
            flags[flag.name][name] = flag
    return flags


def engine_parameters(without: str) -> list[inspect.Parameter]:
    """One flag for each option, however many engines share it, but for one declared elsewhere."""
    parameters = []
    for option, by_engine in _flags_by_name().items():
        if option == without:
            continue
        engines_saying = defaultdict(list)
        for name, flag in by_engine.items():
            engines_saying[flag.description].append(name)
        help = " ".join(f"({', '.join(names)}) {text}" for text, names in engines_saying.items())
        parameters.append(flag.parameter("Engine options", help))
    return parameters


def choose_engine(name: str | None, flags: Mapping[str, Any], encoding: str) -> Engine:
    """Build the named engine, or else the first that has every flag that was given."""
    given = {
        next(iter(by_engine.values())).spelling: by_engine
        for option, by_engine in _flags_by_name().items()
        if flags[option] is not None
    }
    able = [each for each in ENGINES if all(each in owners for owners in given.values())]
    if name is None:
        if not able:
            raise InvalidInput(
                f"No engine takes all of {listing(given)}. See causalwire infer --help.",
                "INVALID_OPTION",
            )
        name = able[0]
        if name != next(iter(ENGINES)):
            say(f"Using the {name} engine, which takes {', '.join(given)}.")
    name = name.lower()
    if name not in ENGINES:
        raise InvalidInput(
            f"There is no engine {name!r}. The engines are {listing(ENGINES)}.", "INVALID_OPTION"
        )
    for spelling, owners in given.items():
        if name not in owners:
            raise InvalidInput(
                f"The {name} engine has no {spelling}; it belongs to {listing(owners)}. "
                "Leave it out or change --engine.",
                "INVALID_OPTION",
            )
    return build(ENGINES[name], given_values(ENGINES[name], flags, encoding))
