"""The function that Dask is given to run."""

from collections.abc import Callable


def entry_point() -> Callable[..., bytes | str]:
    """A function that returns `remote.run`'s outcome, or else what is wrong with the worker.

    Being nested, it is pickled whole rather than by name. So the scheduler needs no causalwire, and
    a worker without it can say so.
    """

    def causalwire_blocks(version: str, order: bytes, *chunks: memoryview) -> bytes | str:
        try:
            from causalwire.version import __version__

            if __version__ != version:
                return f"has causalwire {__version__}"
            from causalwire_server.cluster.remote import run
        except ImportError as error:
            return f"cannot import {error.name or 'causalwire'}"
        return run(order, chunks)

    return causalwire_blocks
