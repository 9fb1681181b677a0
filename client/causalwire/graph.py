"""The result of an analysis."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from causalwire.dataset import Dataset
from causalwire.errors import InvalidInput
from causalwire.extras import require
from causalwire.model import Model
from causalwire.notes import Note, counted, listing
from causalwire.options import Engine, Options
from causalwire.version import __version__

if TYPE_CHECKING:
    import pandas as pd

Columns = dict[str, NDArray[Any]]
# Where to draw some of the variables, as x and y, with y pointing up.
Positions = Mapping[str, tuple[float, float]]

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


def row_count(columns: Columns) -> int:
    return len(next(iter(columns.values()), ()))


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
        model: The fitted parameters, if the engine was given `parameters=True`.
        tables: The engine's further outputs by name, as they travel. Most callers want `table`.
        datasets: The caller's data, for the time courses in a report: one, or the two conditions
            of a comparison. They are not saved, so a loaded graph has none.
        requested: The engine as the caller gave it, which repeats the run exactly. It is not saved.
    """

    variables: tuple[str, ...]
    columns: Columns
    notes: list[Note]
    engine: Engine
    options: Options
    version: str = __version__
    model: Model | None = None
    tables: dict[str, Columns] = field(default_factory=dict)
    datasets: tuple[Dataset, ...] = ()
    requested: Engine | None = None

    @cached_property
    def edges(self) -> pd.DataFrame:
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

    def table(self, name: str) -> pd.DataFrame:
        """One of the engine's further outputs, such as MIIC's `"triples"`."""
        import pandas as pd

        if name not in self.tables:
            raise InvalidInput(
                f"This graph has no table {name!r}. Besides its edges, the {self.engine.name} "
                f"engine gave {listing(self.tables) or 'none'}.",
                "UNKNOWN_TABLE",
            )
        return pd.DataFrame(self.tables[name])

    def predict(self, data: object) -> pd.DataFrame:
        """Forecast each target in each row of `data` from the rows before it.

        `data` is anything that `Dataset` takes. The result has its rows, in its order, with NaN
        where a value that the forecast needs is missing, in another series or beyond a gap in time.
        A discrete model gives the most probable level.
        """
        from causalwire.model import frames

        return frames.predict(self._fitted(), data)

    def predict_next(self, data: object) -> pd.DataFrame:
        """Forecast each target one step after the end of `data`, with a row for each series."""
        from causalwire.model import frames

        return frames.predict_next(self._fitted(), data)

    def to_pgmpy(self, targets: Iterable[str] | None = None) -> Any:
        """The fitted model, or its part for some targets, as a pgmpy network.

        That is a `LinearGaussianBayesianNetwork` or a `DiscreteBayesianNetwork`, with nodes such as
        `a[t]` and `a[t-1]`.
        """
        from causalwire.model import network

        return network.to_pgmpy(self._fitted().only(targets))

    def pgmpy_inputs(self, data: object, targets: Iterable[str] | None = None) -> pd.DataFrame:
        """What `to_pgmpy(targets).predict` takes, for the rows of `data` with a whole history."""
        from causalwire.model import frames

        return frames.pgmpy_inputs(self._fitted().only(targets), data)

    def _fitted(self) -> Model:
        if self.model is None:
            raise InvalidInput(
                "This graph has no fitted model. Infer it with cw.DBN(parameters=True) or "
                "cw.FModel(parameters=True).",
                "NO_PARAMETERS",
            )
        return self.model

    def to_networkx(self) -> Any:
        """A `DiGraph` of every variable, with an edge and its columns for each row of `edges`."""
        from causalwire.export.networks import to_networkx

        return to_networkx(self)

    def adjacency(self, value: str = "weight") -> pd.DataFrame:
        """One column of `edges` as a matrix, with sources as rows and targets as columns.

        Pairs that are not in `edges` hold 0. An edge that is not directed fills both its cells.
        """
        from causalwire.export.matrices import adjacency

        return adjacency(self, value)

    def to_scenic(self) -> pd.DataFrame:
        """The columns `TF`, `target` and `importance`, which pySCENIC calls adjacencies."""
        from causalwire.export.matrices import regulations

        return regulations(self)

    def plot(
        self, ax: Any = None, *, positions: Positions | None = None, top: int | None = None
    ) -> Any:
        """Draw the network, or its `top` best edges, on matplotlib axes, and return those."""
        require("matplotlib")
        from causalwire.drawing.figure import plot

        return plot(self, ax, positions=positions, top=top)

    def save(self, path: str | PathLike[str], *, positions: Positions | None = None) -> None:
        """Write the graph, whole or not at all, in the format that the extension names."""
        from causalwire import export

        export.save(self, path, positions)

    @staticmethod
    def load(path: str | PathLike[str]) -> Graph:
        """Read a graph that was saved as `.json`."""
        from causalwire import export

        return export.load(path)

    def __repr__(self) -> str:
        counts = {"edge": self.edge_count, "variable": len(self.variables), "note": len(self.notes)}
        return (
            f"<Graph by {self.engine.name}: {', '.join(counted(n, k) for k, n in counts.items())}>"
        )

    def _repr_html_(self) -> str:
        from causalwire.report.notebook import html_summary

        return html_summary(self)
