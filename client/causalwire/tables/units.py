"""The unit of a table's times, which its notes record."""

from collections.abc import Iterable

from causalwire.notes import Note

# Months and years are the calendar's mean ones.
SECONDS_IN = {
    "milliseconds": 1e-3,
    "seconds": 1,
    "minutes": 60,
    "hours": 3600,
    "days": 86_400,
    "weeks": 7 * 86_400,
    "months": 2_629_746,
    "years": 12 * 2_629_746,
}
UNIT_CODE = "TIME_UNIT"
_NOTES = {
    size: Note(UNIT_CODE, f"Times are counted in {name}.") for name, size in SECONDS_IN.items()
}


def unit_note(seconds: float) -> Note:
    return _NOTES[seconds]


def noted_unit(notes: Iterable[Note]) -> float | None:
    """The seconds in one unit of the times, if that is known."""
    noted = set(notes)
    return next((size for size, note in _NOTES.items() if note in noted), None)
