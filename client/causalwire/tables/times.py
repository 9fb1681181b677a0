"""Times as people write them: numbers, durations and dates."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalwire.errors import InvalidInput
from causalwire.notes import Note
from causalwire.tables.cells import as_number, factorise
from causalwire.tables.reading import Dates, Place
from causalwire.tables.units import SECONDS_IN, unit_note

_MOST_INSPECTED = 100
# hpi and the like count from an infection, a fertilisation or a treatment.
_SECONDS_PER_UNIT = {
    "ms": SECONDS_IN["milliseconds"],
    "seconds?|secs?|s": SECONDS_IN["seconds"],
    "months?": SECONDS_IN["months"],
    "minutes?|mins?|m": SECONDS_IN["minutes"],
    "hours?|hrs?|hp[ift]|h": SECONDS_IN["hours"],
    "days?|dp[ift]|d": SECONDS_IN["days"],
    "weeks?|wks?": SECONDS_IN["weeks"],
    "years?": SECONDS_IN["years"],
}
UNIT = f"(?:{'|'.join(_SECONDS_PER_UNIT)})"
NUMBER = r"\d+(?:\.\d+)?"
# A hyphen after a letter or digit only joins words.
_SIGN = r"(?:(?<![^\W_])-)?"
_AMOUNT = re.compile(rf"({NUMBER})[ _]?({UNIT})(?![a-z])", re.IGNORECASE)
# 4h, 30 min, 1h30min.
DURATION = re.compile(
    rf"{_SIGN}(?<!\d){NUMBER}[ _]?{UNIT}(?: ?{NUMBER} ?{UNIT})*(?![a-z\d])", re.IGNORECASE
)
# t0, ZT4, day 3.
TIME_WORD = re.compile(
    r"(?<![a-z])(t|tp|time|timepoint|zt|ct|min|hour|hr|day|week|month|d)"
    rf"[ _.=-]?({_SIGN}{NUMBER})(?![a-z\d])",
    re.IGNORECASE,
)
ISO_DATE = re.compile(r"\d{4}[-/]\d\d?\b.*")
LOCAL_DATE = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)([ ,].*)?")
_NAMED_MONTH = re.compile(r"(\d\d?[ -]+[a-z]{3,9}\.?|[a-z]{3,9}\.? \d\d?)[ ,-]+\d{4}( .*)?", re.I)
# Also as pandas and Python print durations, where only the days carry the sign: -1 days +23:00:00.
CLOCK = re.compile(r"(?:(?P<days>-?\d+) days?,? \+?)?(\d+):(\d\d):(\d\d(?:\.\d+)?)")
# Hours and minutes, or minutes and seconds: either way in steps of sixty.
_SHORT_CLOCK = re.compile(r"(\d+):([0-5]\d)")
# In 1,200 the comma might group thousands.
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d\d?(?!\d))|(?<=(?<!\d)0),(?=\d)")
_HEADING_UNIT = re.compile(rf"(?:.*[^a-z]|time(?!s$))?({UNIT})\W*", re.IGNORECASE)


def _unit_seconds(unit: str) -> float | None:
    sizes = _SECONDS_PER_UNIT.items()
    return next((size for spellings, size in sizes if re.fullmatch(spellings, unit.lower())), None)


def with_decimal_points(text: str) -> str:
    return _DECIMAL_COMMA.sub(".", text)


def written_time(text: str) -> tuple[float, bool] | None:
    """The time that a text such as 4h, day 3, t2 or 15 gives, and whether that is in seconds."""
    text = re.sub(r"^(-?)\.", r"\g<1>0.", with_decimal_points(text))
    if (number := as_number(text)) is not None:
        return number, False
    if match := CLOCK.fullmatch(text):
        days, hours, minutes, rest = map(float, match.groups("0"))
        return ((24 * days + hours) * 60 + minutes) * 60 + rest, True
    if match := _SHORT_CLOCK.fullmatch(text):
        return 60 * float(match[1]) + float(match[2]), False
    if DURATION.fullmatch(text):
        parts = [float(size) * (_unit_seconds(unit) or 1) for size, unit in _AMOUNT.findall(text)]
        return -sum(parts) if text.startswith("-") else sum(parts), True
    if match := TIME_WORD.fullmatch(text):
        seconds = _unit_seconds(match[1])
        return float(match[2]) * (seconds or 1), seconds is not None
    return None


def holds_dates(column: pd.Series[Any]) -> bool:
    if column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        return True
    # By index, since iterating over a pandas categorical first copies all of it.
    cells = map(column.array.__getitem__, range(len(column)))
    return column.dtype.kind == "O" and all(is_date(str(cell).strip()) for cell in cells)


def is_date(text: str) -> bool:
    local = LOCAL_DATE.fullmatch(text)
    # With a year of two digits it might be a version or an enzyme's number.
    return bool(
        ISO_DATE.fullmatch(text) or _NAMED_MONTH.fullmatch(text) or (local and len(local[4]) == 4)
    )


def read_times(column: pd.Series[Any], place: Place, dates: Dates | None) -> NDArray[np.float64]:
    """Numbers stay as they are, and dates and durations become seconds. NaN is a missing time."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    # As text, dates would lose their time zone, and with it the even steps across summer time.
    column = column.infer_objects()
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        return _seconds_since_first(pd.DatetimeIndex(column))
    if column.dtype.kind == "m":
        return np.asarray(column.to_numpy() / np.timedelta64(1, "s"), np.float64)
    if column.dtype.kind in "iuf":
        return column.to_numpy(np.float64, na_value=np.nan, copy=True)
    codes, texts = factorise(column)
    times = np.append(_parse_times(texts, dates) if texts else [], np.nan)[codes]
    if (unread := np.isnan(times) & (codes >= 0)).any():
        row = int(unread.argmax())
        raise InvalidInput(
            f"The time {texts[codes[row]]!r} in {place(row)} of column {column.name!r} is not "
            "readable. Write all times as numbers, as durations such as '30 min', or as dates in "
            "the form 2024-01-31 14:00.",
            "INVALID_TIME",
        )
    return times


def note_unit(column: pd.Series[Any]) -> list[Note]:
    """Say in what unit `read_times` gives this column, if its cells or its heading show that."""
    texts = [] if column.dtype.kind in "iuf" else factorise(column.iloc[:_MOST_INSPECTED])[1]
    if column.dtype.kind in "mM" or any(map(_is_in_seconds, texts)):
        return [unit_note(1)]
    if any(map(_SHORT_CLOCK.fullmatch, texts)):
        return []
    match = _HEADING_UNIT.fullmatch(str(column.name))
    return [unit_note(size)] if match and (size := _unit_seconds(match[1])) else []


def _is_in_seconds(text: str) -> bool:
    is_dated = is_date(text) or LOCAL_DATE.fullmatch(text)
    return bool(is_dated or (written_time(text) or (0, False))[1])


def _parse_times(texts: list[str], dates: Dates | None) -> NDArray[np.float64]:
    """Read texts in the form of the first. Those that do not fit it become NaN."""
    if ISO_DATE.fullmatch(texts[0]):
        parsed = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    elif LOCAL_DATE.fullmatch(texts[0]):
        parsed = _local_dates(texts, dates)
    elif _NAMED_MONTH.fullmatch(texts[0]):
        parsed = _spelled_dates([each if _NAMED_MONTH.fullmatch(each) else "" for each in texts])
    else:
        written = [written_time(text) or (np.nan, False) for text in texts]
        times, in_seconds = np.array(written).T
        for clock, day in ((CLOCK, 86_400), (_SHORT_CLOCK, 1440)):
            if all(map(clock.fullmatch, texts)):
                return _past_midnight(times, day)
        # Among durations, the only number that needs no unit is zero.
        return np.where((in_seconds == in_seconds.max()) | (times == 0), times, np.nan)
    return _seconds_since_first(parsed)


def _past_midnight(times: NDArray[np.float64], day: float) -> NDArray[np.float64]:
    """Let 23:00, 00:00, 01:00 go on into the next day, unless the night is a pause."""
    steps = np.diff(times)
    if times.min() < 0 or times.max() >= day or np.count_nonzero(steps < 0) != 1:
        return times
    pause, overnight = times[0] - times[-1], steps.min() + day
    if overnight >= pause or overnight > 2 * steps.max():
        return times
    return times + day * (np.arange(len(times)) > steps.argmin())


def _spelled_dates(texts: list[str]) -> pd.DatetimeIndex:
    return pd.to_datetime(texts, format="mixed", errors="coerce", utc=True)


def _local_dates(texts: list[str], order: Dates | None) -> pd.DatetimeIndex:
    """Read dates such as 13/02/2024, if they leave no doubt about which number is the day."""
    matches = [LOCAL_DATE.fullmatch(text) for text in texts]
    if order is None:
        day_first = any(match and (int(match[1]) > 12 or match[2] == ".") for match in matches)
        month_first = any(match and int(match[3]) > 12 for match in matches)
        if day_first == month_first or any(match and len(match[4]) < 4 for match in matches):
            raise InvalidInput(
                f"Dates such as {texts[0]!r} could start with the day or the month. Say which with "
                "--dates day-first or --dates month-first, or write them as 2024-01-31.",
                "INVALID_TIME",
            )
        order = "day-first" if day_first else "month-first"
    day, month = (1, 3) if order == "day-first" else (3, 1)
    return _spelled_dates(
        [
            f"{_year(match[4])}-{match[month]}-{match[day]} {(match[5] or '').lstrip(', ')}"
            if match and int(match[month]) <= 12
            else ""
            for match in matches
        ]
    )


def _year(digits: str) -> int:
    """Two digits stand for 1969 to 2068, as in POSIX."""
    return int(digits) if len(digits) == 4 else 1969 + (int(digits) - 69) % 100


def _seconds_since_first(dates: pd.DatetimeIndex) -> NDArray[np.float64]:
    """Calendar steps stay even, though months differ in length and clocks change in summer."""
    if dates.hasnans:
        return np.where(dates.isna(), np.nan, 0.0)
    if dates.is_normalized:
        dates = dates.tz_localize(None)
        if dates.is_month_end.all() or dates.day.nunique() == 1:
            months = np.asarray(12 * dates.year + dates.month, np.float64)
            return np.asarray((months - months.min()) * SECONDS_IN["months"])
    return np.asarray((dates - dates.min()).total_seconds(), np.float64)
