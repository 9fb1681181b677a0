"""Give named samples their times and series, from a sample sheet or from the names."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from causalwire.dataset import Table
from causalwire.errors import InvalidInput
from causalwire.notes import Note, listing
from causalwire.tables.axes import SERIES, TIME, headings_of, label_column
from causalwire.tables.cells import as_number, column_texts, with_usual_types
from causalwire.tables.frames import Axes, from_frame, read_axes
from causalwire.tables.headings import Schedule, find_schedule, match_pattern
from causalwire.tables.reading import Place, Reading
from causalwire.tables.stacking import located
from causalwire.tables.times import CLOCK, holds_dates, note_unit, read_times

_ADVICE = (
    "Give a sample sheet (--samples), or the form of the names, as in --pattern '{series}_{time}'; "
    "--pattern '{sample}' says that they hold no time."
)
_MOST_INSPECTED = 200


class Samples(NamedTuple):
    """The positions of the names that are samples, and the axes of those."""

    kept: list[int]
    axes: Axes


def identify_samples(names: Sequence[str], reading: Reading) -> Samples:
    if reading.samples is not None:
        reading.refuse("pattern", why="the sample sheet gives the times")
        with located("In the sample sheet"):
            return _from_sheet(names, reading.samples, reading)
    reading.refuse("time", "series", why="it names a column of a sample sheet (--samples)")
    if reading.pattern is not None:
        return _from_schedule(names, match_pattern(names, reading.pattern), reading)
    schedule = find_schedule(names)
    if schedule.doubt:
        raise InvalidInput(
            f"The time is unclear in the sample names {listing(names)}: {schedule.doubt}. "
            + _ADVICE,
            "AMBIGUOUS_SAMPLES",
        )
    if schedule.stamps:
        return _from_schedule(names, schedule, reading)
    text = (
        f"The sample names ({listing(names, most=4)}) hold no times, so the samples stay in their "
        "order. A sample sheet (--samples) can give times and series."
    )
    # Among GSM101, GSM102 and so on, the odd name without a number is an annotation.
    numbered = [position for position, name in enumerate(names) if any(map(str.isdigit, name))]
    kept = numbered if len(numbered) >= 0.8 * len(names) else list(range(len(names)))
    return Samples(kept, Axes(notes=[Note("NO_TIMES", text)]))


def with_sample_names(frame: pd.DataFrame, reading: Reading, place: Place) -> Table | None:
    """Read variables as columns, if the times are to come from the rows' names."""
    is_asked = reading.samples is not None or reading.pattern is not None
    headings = headings_of(frame)
    if not is_asked and any(
        TIME.is_meant(each, reading.time) or SERIES.has_name(each) or reading.series is not None
        for each in headings
    ):
        return None
    position = label_column(frame)
    if position is None:
        reading.refuse("samples", "pattern", why="no column holds the names of samples")
        return None
    column = frame.iloc[:, position]
    if not is_asked and not _holds_courses(column):
        return None
    names = column_texts(column)
    kept, axes = identify_samples(names, reading)
    others = frame.iloc[kept, [each for each in range(len(headings)) if each != position]]
    table = from_frame(others, Reading(layout="columns"), lambda row: place(kept[row]))
    if table.times is not None:
        reading.refuse("samples", "pattern", why="the table has a time column of its own")
        return None
    table = replace(table, notes=[*table.notes, *left_out(names, kept)])
    return axes.applied_to(table)


def _holds_courses(names: pd.Series[Any]) -> bool:
    """Whether every name has a time. A cell is measured once, and dates are a time column."""
    if re.match(r"cell|barcode", str(names.name), re.IGNORECASE) or holds_dates(names):
        return False
    opening = column_texts(names.iloc[:_MOST_INSPECTED])
    # Times of day may come from many days, and sorting by them would shuffle the rows.
    if all((clock := CLOCK.fullmatch(each)) and not clock["days"] for each in opening):
        return False
    if not find_schedule(opening).sure:
        return False
    schedule = find_schedule(column_texts(names))
    series, times = zip(*schedule.stamps.values(), strict=True) if schedule.stamps else ((), ())
    # id0, id10, id20 is no time course, though wt_0, wt_10 beside ko_0, ko_10 is.
    is_plain = len(set(series)) == 1 and all(as_number(time) is not None for time in times)
    is_complete = len(set(schedule.stamps.values())) == len(names)
    return schedule.sure and is_complete and not (schedule.doubt or is_plain)


def left_out(names: Sequence[str], kept: Sequence[int]) -> list[Note]:
    chosen = set(kept)
    others = [name for position, name in enumerate(names) if position not in chosen]
    text = f"Left out {listing(others)}, as belonging to no series."
    return [Note("SAMPLES_IGNORED", text)] if others else []


def _from_schedule(names: Sequence[str], schedule: Schedule, reading: Reading) -> Samples:
    kept = list(schedule.stamps)
    series, texts = zip(*schedule.stamps.values(), strict=True)
    codes, labels = pd.factorize(np.array([each or "1" for each in series], object))
    axes = Axes(series=codes, labels=list(labels), averages=reading.repeats is not None)
    if not texts[0]:
        return Samples(kept, axes)
    column = pd.Series(texts, name="sample names")
    times = read_times(column, lambda row: repr(names[kept[row]]), reading.dates)
    repeated = pd.MultiIndex.from_arrays([codes, times]).duplicated()
    if repeated.any() and reading.repeats is None:
        raise InvalidInput(
            f"Sample {names[kept[repeated.argmax()]]!r} has the time of another in its series. "
            "Name replicates apart, as in r1_4h and r2_4h, or average them with --repeats mean.",
            "REPEATED_TIME",
        )
    text = "The sample names give the times."
    if series[-1]:
        text += f" {names[kept[-1]]!r} is time {texts[-1]} of series {series[-1]!r}."
    if len(labels) > 1:
        text += f" The series are {listing(labels)}."
    notes = [Note("TIME_FROM_NAMES", text), *note_unit(column)]
    return Samples(kept, replace(axes, times=times, notes=notes))


def _key(name: str) -> str:
    """What is left of a name after featureCounts or R's make.names has had its way with it."""
    name = re.sub(r"^.*/(?=.*\.bam$)|(\.sorted)?\.bam$|^X(?=\d)", "", name)
    return re.sub(r"\W", ".", name.lstrip("0") if name.isdecimal() else name).casefold()


def _listed_names(names: Sequence[str], sheet: pd.DataFrame) -> list[str]:
    """The sheet's column that holds most of these names."""
    keys = set(map(_key, names))
    columns = [column_texts(sheet.iloc[:, position]) for position in range(sheet.shape[1])]
    if sheet.index.inferred_type == "string":
        columns.append(list(sheet.index))
    return max(columns, key=lambda column: len(keys & set(map(_key, column))), default=[])


def count_listed(names: Sequence[str], sheet: pd.DataFrame) -> int:
    listed = _listed_names(names, with_usual_types(sheet))
    return len(set(map(_key, names)) & set(map(_key, listed)))


def _from_sheet(names: Sequence[str], sheet: pd.DataFrame, reading: Reading) -> Samples:
    sheet = with_usual_types(sheet)
    listed = _listed_names(names, sheet)
    # Names that differ only in case or punctuation must match to the letter.
    is_loose = all(len(set(map(_key, each))) == len(set(each)) for each in (names, listed))
    keys, listed_keys = (
        pd.Index(list(map(_key, each)) if is_loose else each) for each in (names, listed)
    )
    kept = np.flatnonzero(keys.isin(listed_keys)).tolist()
    if not kept:
        raise InvalidInput(
            f"No column holds the table's sample names, such as {listing(names[:3])}. Add one.",
            "UNKNOWN_SAMPLE",
        )
    for spelled, each in ((listed, listed_keys), (names, keys)):
        if each.has_duplicates:
            raise InvalidInput(
                f"The name {spelled[int(each.duplicated().argmax())]!r} belongs to two samples. "
                "Give each a name of its own, in the sheet and in the table.",
                "DUPLICATE_NAME",
            )
    absent = [listed[row] for row in np.flatnonzero(~listed_keys.isin(keys))]
    unlisted = [names[position] for position in np.flatnonzero(~keys.isin(listed_keys)).tolist()]
    if absent and unlisted:
        raise InvalidInput(
            f"The table lacks {listing(absent)}, and the sheet lacks {listing(unlisted)}. Spell "
            "them alike, or remove from the sheet the samples that the table lacks.",
            "UNKNOWN_SAMPLE",
        )
    rows = listed_keys.get_indexer(keys[kept])
    axes = read_axes(sheet.iloc[rows], reading, lambda row: f"sample {names[kept[row]]!r}")
    if axes.times is None:
        raise InvalidInput(
            f"None of {listing(headings_of(sheet))} is known as a time. Name the time column with "
            "the time option (--time).",
            "UNKNOWN_COLUMN",
        )
    text = f"The table lacks {listing(absent)} of the sample sheet."
    notes = [Note("SAMPLES_IGNORED", text)] if absent else []
    return Samples(kept, replace(axes, notes=[*axes.notes, *notes]))
