"""The options of every call."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

from causalwire import checks
from causalwire.notes import Progress
from causalwire.options.declaration import _Settings, option


class Pair(NamedTuple):
    """An ordered pair of variables."""

    source: str
    target: str


@dataclass(frozen=True, kw_only=True)
class Options(_Settings):
    """The options that every engine takes."""

    fdr: float = option(
        0.05, checks.fraction, "The false discovery rate at which edges are selected."
    )
    regulators: tuple[str, ...] | None = option(
        None, checks.names, "The only variables that may be sources."
    )
    targets: tuple[str, ...] | None = option(
        None, checks.names, "The only variables that may be targets."
    )
    forbidden: tuple[Pair, ...] = option(
        (), checks.rows_of(Pair), "Ordered pairs that are never scored."
    )
    all_pairs: bool = option(False, checks.flag, "Return every scored pair, selected or not.")
    top: int | None = option(
        None, checks.whole_number(1), "Return the best so many pairs, selected or not."
    )
    candidates: int | None = option(
        None,
        checks.whole_number(1),
        "Return the selected edges and the best so many of the rest.",
    )
    resamples: int = option(
        0,
        checks.whole_number(0, 10_000),
        "Also give the share of so many resamples of the data in which each edge is selected.",
    )
    seed: int = option(0, checks.whole_number(0, 2**32 - 1), "Seeds the engines that sample.")

    @property
    def selected_only(self) -> bool:
        """Whether the edge table holds the selected edges and no others."""
        return not (self.all_pairs or self.top or self.candidates)


class CallOptions(TypedDict, total=False):
    """The keywords of every `infer`: those of `Options`, and three that stay with the caller."""

    fdr: float
    regulators: Iterable[str] | None
    targets: Iterable[str] | None
    forbidden: Iterable[tuple[str, str]] | None
    all_pairs: bool
    top: int | None
    candidates: int | None
    resamples: int
    seed: int | None
    timeout: float | None
    scheduler: str | None
    progress: Callable[[Progress], object] | bool | None
