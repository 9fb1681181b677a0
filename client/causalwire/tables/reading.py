"""What a caller may say about how a table is to be read."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from causalwire.errors import InvalidInput
from causalwire.notes import listing

if TYPE_CHECKING:
    import pandas as pd

Layout = Literal["columns", "rows", "long"]
Duplicates = Literal["mean", "sum", "keep"]
Repeats = Literal["mean"]
Dates = Literal["day-first", "month-first"]
DecimalMark = Literal[".", ","]
SeriesColumns = Hashable | Sequence[str] | None

# Words a row's place for a message, from its index: "row 3" or "line 4".
Place = Callable[[int], str]

_CHOICES = {
    "layout": Layout,
    "duplicates": Duplicates,
    "repeats": Repeats,
    "dates": Dates,
    "decimal": DecimalMark,
}


def row_number(row: int) -> str:
    return f"row {row + 1}"


@dataclass(frozen=True)
class Reading:
    """The options of `cw.read`, which documents them. None leaves the choice to the table."""

    time: Hashable | None = None
    series: SeriesColumns = None
    encoding: str = "utf-8"
    layout: Layout | None = None
    samples: pd.DataFrame | None = None
    pattern: str | None = None
    names: str | None = None
    values: str | None = None
    layer: str | None = None
    duplicates: Duplicates | None = None
    repeats: Repeats | None = None
    dates: Dates | None = None
    decimal: DecimalMark | None = None

    def __post_init__(self) -> None:
        if self.samples is not None and not hasattr(self.samples, "iloc"):
            raise InvalidInput(
                "samples must be a DataFrame. cw.read also takes a file.", "INVALID_OPTION"
            )
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *get_args(choices)):
                raise InvalidInput(
                    f"{name} cannot be {value!r}. The choices are {listing(get_args(choices))}.",
                    "INVALID_OPTION",
                )

    def refuse(self, *names: str, why: str) -> None:
        """Refuse options that would have no effect."""
        for name in names:
            if getattr(self, name) is not None:
                raise InvalidInput(
                    f"The {name} option (--{name}) does not apply: {why}. Leave it out.",
                    "INVALID_OPTION",
                )
