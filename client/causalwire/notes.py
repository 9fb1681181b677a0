"""What an analysis says to people: notes on its result, and progress while it runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


class Note(str):
    """A sentence on what was assumed, changed or dropped, with a stable `code` for programs."""

    code: str

    def __new__(cls, code: str, text: str) -> Self:
        note = super().__new__(cls, text)
        note.code = code
        return note

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        return type(self), (self.code, str(self))


@dataclass(frozen=True)
class Progress:
    """`done` of the `total` units of work in the present `stage` are finished."""

    stage: str
    done: int
    total: int


def listing(names: Iterable[object], most: int = 6) -> str:
    """Quote some names for a message: "'a', 'b' and 3 more"."""
    quoted = [repr(str(name)) for name in names]
    if len(quoted) > most:
        quoted[most - 1 :] = [f"{len(quoted) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def counted(count: int, noun: str) -> str:
    """Count a regular noun for a message: "1 lag", "2 lags"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
