"""Run in this process what a server would: the one module that reaches for the server package."""

from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from typing import Any, Unpack

from causalwire.batch import Outcome, call_for, items_of
from causalwire.call import Call, Plan
from causalwire.errors import Error
from causalwire.graph import Graph
from causalwire.options import CallOptions, Engine
from causalwire.server_settings import ServerSettings
from causalwire.watching import Update, Watcher


def infer(data: object, engine: Engine | None = None, **options: Unpack[CallOptions]) -> Graph:
    """Infer a causal graph in this process.

    Args:
        data: A `Dataset`, or anything that `Dataset` takes.
        engine: Default: `Auto()`.
        **options: The fields of `Options`; `timeout`, in seconds; `progress`, a function that
            takes a `Progress`, or True to print to standard error; and `scheduler`, the address
            of a Dask cluster to spread the work over.

    Raises:
        InvalidInput: The data or the options cannot be analysed.
        DeadlineExceeded: The timeout ran out.
    """
    return _run(Plan.of(engine, options).call(data))


def compare(
    first: object, second: object, engine: Engine | None = None, **options: Unpack[CallOptions]
) -> Graph:
    """Test which edges are gained, lost or changed from one condition to another.

    Each row of the result is a change, and its confidence is that of the difference. The other
    arguments and the errors are those of `infer`.
    """
    return _run(Plan.of(engine, options).call(first, second))


def infer_many(
    datasets: Any, engine: Engine | None = None, **options: Unpack[CallOptions]
) -> Iterator[Outcome]:
    """Infer a graph for each of many datasets. One that fails gives an outcome with its error.

    Args:
        datasets: A mapping from ids, or an iterable of `(id, data)` or of data, whose id is then
            its path or its position. Data are what `infer` takes, a path, or a function that
            loads them.
        engine: As in `infer`.
        **options: As in `infer`. `timeout` holds for each dataset.
    """
    _require_server_package()
    plan = Plan.of(engine, options)

    def outcome(id: object, data: object) -> Outcome:
        try:
            return Outcome(id, _run(call_for(plan, data)))
        except Error as error:
            return Outcome(id, None, error.with_traceback(None))

    return (outcome(id, data) for id, data in items_of(datasets))


def watch(
    samples: Any,
    engine: Engine | None = None,
    *,
    window: int,
    every: int | None = None,
    variables: Iterable[str] | None = None,
    time: str | None = None,
    **options: Unpack[CallOptions],
) -> Iterator[Update]:
    """Infer a graph for each sliding window of a stream, with the edges that appear and vanish.

    Args:
        samples: An iterable of rows or of blocks of rows, as arrays, mappings or DataFrames.
        engine: As in `infer`.
        window: The samples in a window.
        every: The samples from one window's start to the next. Default: a tenth of a window.
        variables: The names of unnamed columns, or else the named columns to use.
        time: The time column. Default: one with a name such as `Time`.
        **options: As in `infer`. `timeout` holds for each window.
    """
    watcher = Watcher(Plan.of(engine, options), window, every, variables, time)
    return watcher.updates(samples, lambda each: _run(each.call))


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
