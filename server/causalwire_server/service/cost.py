"""What a job will need, told from its header and its size before any of it is decoded."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from causalwire.options import ENGINES, Auto
from causalwire.v1 import inference_pb2 as pb

# Measured by benchmarks/memory.py. A job that outgrows its estimate is watched by the pool.
_BYTES_PER_CELL, _BYTES_PER_LAGGED_CELL, _BYTES_PER_EDGE_SENT = 32, 14, 100
_USUAL_LAGS = 2
# The slowest engine does so much work in about two seconds.
_MOST_SMALL_WORK = 3_000_000
# On fewer rows than this, samplers are no quicker.
_LEAST_ROWS_COUNTED = 200


@dataclass(frozen=True)
class Cost:
    """`work` orders jobs by size, and has no unit."""

    work: int
    bytes: int

    @property
    def is_small(self) -> bool:
        return self.work <= _MOST_SMALL_WORK


class Demand:
    """What a header asks for.

    Attributes:
        lags: The most that any engine is given; 0 if they are to be chosen.
        repeats: The most resamples, bootstrap draws or shuffles.
    """

    def __init__(self, header: pb.Header) -> None:
        options, named = header.options, list(_engines(header.engine))
        engines = [message for _, message in named]
        self.lags = _largest(engines, "lags")
        self.repeats = _largest([options, *engines], "resamples", "bootstrap", "shuffles")
        self._kinds = [ENGINES[name] for name, _ in named] or [Auto]
        self._variables = len(header.variables)
        sources, targets = (
            min(len(names) or self._variables, self._variables)
            for names in (options.regulators, options.targets)
        )
        self._shape, self._pairs = (sources, targets), sources * targets
        self._edges_sent = min(self._pairs, max(options.top, options.candidates, 0))
        if options.all_pairs and not options.top:
            self._edges_sent = self._pairs

    def cost(self, rows: int) -> Cost:
        lags, given = max(self.lags, _USUAL_LAGS), min(self.lags, rows)
        cells = rows * self._variables
        return Cost(
            work=self._pairs * max(rows, _LEAST_ROWS_COUNTED) * (1 + self.repeats) * (lags // 2),
            bytes=cells * (_BYTES_PER_CELL + _BYTES_PER_LAGGED_CELL * min(lags, rows))
            + max(kind.bytes_needed(*self._shape, rows, given) for kind in self._kinds)
            + self._edges_sent * _BYTES_PER_EDGE_SENT,
        )


def _engines(engine: pb.Engine) -> Iterator[tuple[str, Any]]:
    if kind := engine.WhichOneof("kind"):
        yield kind, getattr(engine, kind)
        for voter in engine.consensus.engines:
            yield from _engines(voter)


def _largest(messages: list[Any], *names: str) -> int:
    return max([0, *(getattr(message, name, 0) for message in messages for name in names)])
