"""The result of an analysis."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from causalwire.notes import Note, counted
from causalwire.options import Engine, Options
from causalwire.version import __version__

if TYPE_CHECKING:
    import pandas as pd

Columns = dict[str, NDArray[Any]]

# The columns that every engine gives, in order. Engines add their own after them.
EDGE_COLUMNS: dict[str, type[np.generic]] = {
    "source": np.int32,
    "target": np.int32,
    "kind": np.int32,
    "lag": np.int32,
    "sign": np.int32,
    "weight": np.float64,
    "score": np.float64,
    "confidence": np.float64,
    "selected": np.bool_,
}

# Indexed by the proto's EdgeKind.
EDGE_KINDS = ("", "directed", "undirected", "bidirected")
DIRECTED, UNDIRECTED, BIDIRECTED = 1, 2, 3


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Scored edges between variables, and how they came about.

    Attributes:
        variables: Every variable of the data, in its order.
        columns: The edge table as it travels: `source` and `target` index `variables`, and
            `kind` indexes `EDGE_KINDS`. Most callers want `edges`.
        notes: Whatever was assumed, changed or dropped, and why.
        engine: The engine that ran, with the settings that it chose from the data filled in.
        options: The options of the call.
        version: The version of causalwire that computed the graph.
    """

    variables: tuple[str, ...]
    columns: Columns
    notes: list[Note]
    engine: Engine
    options: Options
    version: str = __version__

    @cached_property
    def edges(self) -> "pd.DataFrame":
        """The edge table, best edge first."""
        import pandas as pd

        names = pd.Index(self.variables).array
        labelled = {
            "source": names.take(self.columns["source"]),
            "target": names.take(self.columns["target"]),
            "kind": pd.Index(EDGE_KINDS).array.take(self.columns["kind"]),
        }
        return pd.DataFrame(self.columns | labelled)

    @property
    def edge_count(self) -> int:
        return len(self.columns["source"])

    def save(self, path: str | PathLike[str]) -> None:
        """Write the graph, whole or not at all, in the format that the extension names."""
        from causalwire import export

        export.save(self, path)

    @staticmethod
    def load(path: str | PathLike[str]) -> "Graph":
        """Read a graph that was saved as `.json`."""
        from causalwire import export

        return export.load(path)

    def __repr__(self) -> str:
        counts = {"edge": self.edge_count, "variable": len(self.variables), "note": len(self.notes)}
        return (
            f"<Graph by {self.engine.name}: {', '.join(counted(n, k) for k, n in counts.items())}>"
        )
