"""Run in this process what a server would: the one module that reaches for the server package."""

from importlib.util import find_spec
from typing import Unpack

from causalwire.call import Call
from causalwire.errors import Error
from causalwire.graph import Graph
from causalwire.options import CallOptions, Engine
from causalwire.server_settings import ServerSettings


def infer(data: object, engine: Engine | None = None, **options: Unpack[CallOptions]) -> Graph:
    """Infer a causal graph in this process.

    Args:
        data: A `Dataset`, or anything that `Dataset` takes.
        engine: Default: `Auto()`.
        **options: The fields of `Options`; `timeout`, in seconds; and `progress`, a function that
            takes a `Progress`, or True to print to standard error.

    Raises:
        InvalidInput: The data or the options cannot be analysed.
        DeadlineExceeded: The timeout ran out.
    """
    return _run(Call.of([data], engine, options))


def compare(
    first: object, second: object, engine: Engine | None = None, **options: Unpack[CallOptions]
) -> Graph:
    """Test which edges are gained, lost or changed from one condition to another.

    Each row of the result is a change, and its confidence is that of the difference. The other
    arguments and the errors are those of `infer`.
    """
    return _run(Call.of([first, second], engine, options))


def _run(call: Call) -> Graph:
    _require_server_package()
    from causalwire_server.analysis.local import analyse_here

    return call.finish(analyse_here(call))


def serve(settings: ServerSettings) -> None:
    """Run a server until SIGTERM or Ctrl-C. Call it from the main thread.

    Raises:
        Error: A port is taken, or the workers cannot start.
    """
    _require_server_package()
    from causalwire_server.service import server

    server.serve(settings)


def _require_server_package() -> None:
    if find_spec("causalwire_server") is None:
        raise Error(
            "Only causalwire-client is installed, and it has no engines. Call a server with "
            "cw.Client or --server, or install the full causalwire package.",
            "ENGINES_NOT_INSTALLED",
        )
