"""The flags that say what to compute and where, for every command that infers graphs."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import causalwire as cw
from causalwire.cli.engines import choose_engine, engine_parameters
from causalwire.cli.flags import flags_of, given_values, keyword
from causalwire.cli.inputs import engine_flags
from causalwire.client_settings import ClientSettings
from causalwire.options import ENGINES, Options, build


def analysis_parameters() -> list[inspect.Parameter]:
    engines = f"One of: {', '.join(ENGINES)}. Default: the first that takes the flags given."
    return [
        keyword("engine", str, "NAME", engines),
        keyword("timeout", float, "SECONDS", "Give up on a graph after so long."),
        keyword(
            "server",
            str,
            "ADDRESS",
            "Run on the server at HOST:PORT, or on several between commas.",
        ),
        keyword("scheduler", str, "ADDRESS", "Spread the work over this Dask cluster."),
        *(flag.parameter("Server", from_environment=True) for flag in flags_of(ClientSettings)),
        *(flag.parameter("Edges") for flag in flags_of(Options)),
        *engine_parameters(without="levels"),
    ]


class Analysis:
    """The engine and the options that a command line asks for.

    Attributes:
        side_files: What the flags may have named as files, and no output may replace.
    """

    def __init__(self, flags: Mapping[str, Any]) -> None:
        encoding = flags["encoding"]
        self.engine = choose_engine(flags["engine"], engine_flags(flags), encoding)
        self.options = build(Options, given_values(Options, flags, encoding))
        self.side_files = [
            Path(file)
            for declared in (Options, type(self.engine))
            for flag in flags_of(declared)
            for file in flag.files(flags[flag.name])
        ]
        self._flags = flags

    @property
    def keywords(self) -> dict[str, Any]:
        return self.options.as_dict() | {
            name: self._flags[name] for name in ("timeout", "scheduler")
        }

    @contextmanager
    def runner(self) -> Iterator[Any]:
        """A client, or else the package itself, whose functions bear the same names."""
        if self._flags["server"] is None:
            yield cw
            return
        with cw.Client(
            self._flags["server"], **given_values(ClientSettings, self._flags)
        ) as client:
            yield client
