"""Information terms in tables that have continuous nodes."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.miic import counting
from causalwire_server.engines.miic.binning import Binning
from causalwire_server.engines.miic.counting import NO_NODE, Counter, corrected
from causalwire_server.engines.miic.table import MISSING, Table
from causalwire_server.engines.problem import Flags, Indices

Term = tuple[float, float, float]
# The two ends, the contributors, and the nodes whose holes decide the rows.
_Key = tuple[int, int, tuple[int, ...], tuple[int, ...]]

_corrected: Callable[[float, float], float] = corrected.py_func  # type: ignore[attr-defined]


class MixedTerms:
    """Works out each term once, since many edges ask for the same ones."""

    def __init__(
        self, table: Table, counter: Counter, use_mdl: bool, stop: NDArray[np.uint8]
    ) -> None:
        self.table, self.counter, self.binning = table, counter, Binning(table, use_mdl, stop)
        self._known: dict[_Key, Term] = {}

    def __getstate__(self) -> dict[str, object]:
        """Another process starts afresh: sending all known terms costs more than redoing a few."""
        return vars(self) | {"_known": {}}

    def workspace(self) -> "MixedWorkspace":
        return MixedWorkspace(self)

    def with_holes(self, *nodes: int) -> tuple[int, ...]:
        return tuple(sorted(node for node in nodes if self.counter.has_holes[node]))

    def rows(self, with_holes: tuple[int, ...]) -> Flags:
        return np.asarray((self.table.codes[list(with_holes)] != MISSING).all(axis=0))

    def term(self, x: int, y: int, given: tuple[int, ...], with_holes: tuple[int, ...]) -> Term:
        key = min(x, y), max(x, y), tuple(sorted(given)), with_holes
        if key not in self._known:
            self._known[key] = self._work_out(*key)
        return self._known[key]

    def _work_out(self, x: int, y: int, given: tuple[int, ...], holes: tuple[int, ...]) -> Term:
        if not self.table.is_continuous[[x, y, *given]].any():
            extra = next((node for node in holes if node not in (x, y, *given)), NO_NODE)
            return counting.term(self.counter, x, y, np.array(given, np.int64), extra)
        rows = self.rows(holes) if holes else None
        count = self.table.codes.shape[1] if rows is None else int(rows.sum())
        return (*self.binning.term(x, y, given, rows), count) if count > 2 else (0, 0, count)


class MixedWorkspace:
    """One edge at a time, for `ranking.assess`, whose functions document these."""

    def __init__(self, terms: MixedTerms) -> None:
        self._terms = terms

    def focus(self, x: int, y: int, contributors: Indices) -> None:
        self._x, self._y = int(x), int(y)
        self._given = tuple(contributors[contributors != NO_NODE].tolist())

    def _holes(self, *extra: int) -> tuple[int, ...]:
        return self._terms.with_holes(self._x, self._y, *self._given, *extra)

    def sides(self, z: int) -> Term:
        holes = self._holes(z)

        def side(first: int, second: int) -> float:
            return _corrected(*self._terms.term(first, second, self._given, holes)[:2])

        base = side(self._x, self._y)
        # The end that shares less with Z is the likelier to rule it out.
        weaker, stronger = sorted((self._x, self._y), key=self._terms.counter.pairwise[z].item)
        first = side(weaker, z) if base else 0.0
        return base, first, side(stronger, z) if first > base else 0.0

    def given(self, z: int) -> Term:
        extra = () if z == NO_NODE else (int(z),)
        return self._terms.term(self._x, self._y, self._given + extra, self._holes(*extra))

    def is_unbiased(self, z: int) -> bool:
        terms, x, y = self._terms, self._x, self._y
        if not terms.counter.has_holes[z]:
            return True
        kept, among = terms.rows(self._holes(z)), terms.rows(self._holes())
        if (count := int(kept.sum())) == among.sum() or count <= 2:
            return count > 2
        if terms.table.is_continuous[[x, y]].any():
            return bool(terms.binning.divergence(x, y, kept, among) <= np.log(count))
        return counting.pair_is_unbiased(
            terms.counter, x, y, np.array(self._given, np.int64), int(z)
        )
