"""Find the series and the time in names of samples, such as alpha14, cdc15_30 and WT_rep2_4h."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from causalwire.errors import InvalidInput
from causalwire.notes import listing
from causalwire.tables.cells import as_number
from causalwire.tables.times import (
    CLOCK,
    DURATION,
    NUMBER,
    TIME_WORD,
    UNIT,
    is_date,
    with_decimal_points,
    written_time,
)

# The lookbehinds pass over the numbers of replicates and of archived samples.
_BARE_NUMBER = re.compile(
    r"(?:(?<![^_ ])-)?(?<!\d)(?<!rep)(?<!rep[ _.-])(?<!replicate)(?<!replicate[ _.-])"
    rf"(?<![ _.\d-]r)(?<!gsm)(?<![sed]rr)(?<!sample)(?<!sample[ _.-]){NUMBER}",
    re.IGNORECASE,
)
_FIELDS = {
    "{time}": rf"(?P<time>-?{NUMBER}(?:[ _]?{UNIT})?)",
    "{series}": "(.+?)",
    "{sample}": "(.+?)",
    "*": ".*?",
}
_FEWEST_POINTS = 3
# IL2, IL4, IL6 and IL8 rise evenly too, but few families of genes go on for longer.
_FEWEST_SURE_POINTS = 6


class Stamp(NamedTuple):
    series: str
    time: str


@dataclass(frozen=True)
class Schedule:
    """The stamps of the headings that have one, by position.

    `sure` means that the names cannot well be those of variables, and `doubt` is why the stamps
    must not be used.
    """

    stamps: dict[int, Stamp]
    sure: bool = False
    doubt: str = ""


def match_pattern(headings: Sequence[str], pattern: str) -> Schedule:
    """Stamp the headings that fit a pattern such as {series}_t{time}_*."""
    parts = re.split(r"(\{\w*\}|\*)", pattern)
    if parts.count("{time}") + parts.count("{sample}") != 1 or set(parts[1::2]) - set(_FIELDS):
        raise InvalidInput(
            f"The pattern {pattern!r} needs one {{time}} or one {{sample}}, and may hold "
            "{series} and *, as in '{series}_t{time}_*'.",
            "INVALID_OPTION",
        )
    form = re.compile("".join(_FIELDS.get(part) or re.escape(part) for part in parts), re.I)
    fields = [part for part in parts[1::2] if part != "*"]
    stamps = {}
    for position, heading in enumerate(headings):
        if match := form.fullmatch(with_decimal_points(heading)):
            found = zip(fields, match.groups(), strict=True)
            series = "_".join(text for field, text in found if field == "{series}")
            stamps[position] = Stamp(series, match.groupdict().get("time", ""))
    if not stamps:
        raise InvalidInput(
            f"The pattern {pattern!r} fits none of {listing(headings)}. Correct it.",
            "INVALID_OPTION",
        )
    return Schedule(stamps, sure=True)


def find_schedule(headings: Sequence[str]) -> Schedule:
    """Stamp the headings by dates or clocks, else by times with a unit or word, else by numbers."""
    dated = {
        i: Stamp("", heading)
        for i, heading in enumerate(headings)
        if is_date(heading) or CLOCK.fullmatch(heading)
    }
    if 2 * len(dated) > len(headings):
        return Schedule(dated, sure=True)
    headings = list(map(with_decimal_points, headings))
    numbered = sum(any(map(str.isdigit, heading)) for heading in headings)
    for mark in (DURATION, TIME_WORD):
        found = {i: list(mark.finditer(heading)) for i, heading in enumerate(headings)}
        if 2 * sum(map(bool, found.values())) > numbered:
            return _marked(headings, {i: marks for i, marks in found.items() if marks})
    plain = {i: Stamp("", each) for i, each in enumerate(headings) if as_number(each) is not None}
    if 2 * len(plain) > numbered:
        times = [as_number(stamp.time) or 0 for stamp in plain.values()]
        # 0, 1, 2 is how pandas heads columns that have no names.
        starts_at_zero = times[0] == 0 and times != list(range(len(times)))
        sure = times == sorted(times) and len(times) > 2 and (starts_at_zero or _are_sure([times]))
        return Schedule(plain, sure, _doubt_about_suffixes(plain))
    return _numbered(headings)


def _stamp(match: re.Match[str]) -> Stamp:
    around = (match.string[: match.start()], match.string[match.end() :])
    return Stamp("_".join(filter(None, (part.strip(" _.-=()") for part in around))), match[0])


def _time(stamp: Stamp) -> float:
    return (written_time(stamp.time) or (0,))[0]


def _courses(stamps: dict[int, Stamp]) -> dict[str, list[float]]:
    courses = defaultdict(list)
    for stamp in stamps.values():
        courses[stamp.series].append(_time(stamp))
    return {series: sorted(times) for series, times in courses.items()}


def _marked(headings: Sequence[str], marks: dict[int, list[re.Match[str]]]) -> Schedule:
    stamps = {i: _stamp(found[-1]) for i, found in marks.items()}
    doubt = _doubt_about_suffixes(stamps)
    if twice := [headings[i] for i, found in marks.items() if len(found) > 1]:
        doubt = f"{twice[0]!r} holds two times"
    known = set(_courses(stamps))
    for position in [i for i in range(len(headings)) if i not in marks]:
        for stamp in map(_stamp, _BARE_NUMBER.finditer(headings[position])):
            if stamp.series in known and not _time(stamp):
                stamps[position] = stamp
            elif stamp.series in known:
                doubt = f"{headings[position]!r} has no unit, unlike the others"
    if _numbered([each for i, each in enumerate(headings) if i not in stamps]).stamps:
        doubt = "only some of the series mark their times with a unit or word"
    courses = _courses(stamps)
    # A shared baseline, such as untreated_0h, may stand alone.
    if alone := [i for i, each in stamps.items() if courses[each.series] == [_time(each)] != [0]]:
        doubt = f"{headings[alone[0]]!r} would be a series of its own"
    # T1, T2 and D1, D2 may be tumours, thermometers or donors.
    is_terse = all(re.fullmatch(r"[td]\W?\d+", each.time, re.I) for each in stamps.values())
    if is_terse and all(map(_is_counting, courses.values())):
        if all(each.time[0] in "dD" for each in stamps.values()):
            return _numbered(headings)
        return Schedule(dict(sorted(stamps.items())), doubt=doubt)
    return Schedule(dict(sorted(stamps.items())), not alone or len(courses) < len(stamps), doubt)


def _numbered(headings: Sequence[str]) -> Schedule:
    """Try each number from the end as the time. One that only counts 1, 2, 3 is no time."""
    numbers = [list(_BARE_NUMBER.finditer(heading)) for heading in headings]
    readings, counts = [], False
    for place in (1, 2, 3):
        stamps = {i: _stamp(found[-place]) for i, found in enumerate(numbers) if found[place - 1 :]}
        courses = {k: v for k, v in _courses(stamps).items() if len(set(v)) >= _FEWEST_POINTS}
        stamps = {i: stamp for i, stamp in stamps.items() if stamp.series in courses}
        if 2 * len(stamps) <= sum(map(bool, numbers)):
            continue
        if all(map(_is_counting, courses.values())):
            counts |= len(courses) > 1
        elif any(times[0] == 0 or _usual_step(times) > 1 for times in courses.values()):
            sure = _are_sure(list(courses.values()))
            readings.append(Schedule(stamps, sure, _doubt_about_suffixes(stamps)))
        else:
            readings.append(Schedule(stamps, doubt="their numbers could be times or identifiers"))
    if len(readings) > 1:
        return Schedule(readings[0].stamps, doubt="more than one of their numbers could be it")
    doubt = "their numbers could count time points or replicates" if counts else ""
    return readings[0] if readings else Schedule({}, doubt=doubt)


def _is_counting(times: Sequence[float]) -> bool:
    """As in S1, S2, S4, of which S3 failed. 1, 2, 4, 8 does not count."""
    return times[0] > 0 and times[-1] - times[0] < 1.5 * len(times) and _usual_step(times) <= 1


def _usual_step(times: Sequence[float]) -> float:
    """The step between most neighbours, or 0 if there is none."""
    steps = Counter(later - earlier for earlier, later in pairwise(times))
    step, count = steps.most_common(1)[0] if steps else (0, 0)
    return step if 2 * count > steps.total() else 0


def _are_sure(courses: list[list[float]]) -> bool:
    """Times rise in even steps other than 1, or from zero and alike in several series."""
    for times in courses:
        step, from_zero = _usual_step(times), times[0] == 0
        is_even = step != 0 and (from_zero or len(times) >= _FEWEST_SURE_POINTS)
        if step != 1 and (is_even or (from_zero and courses.count(times) > 1)):
            return True
    return False


def _doubt_about_suffixes(stamps: dict[int, Stamp]) -> str:
    """R and pandas tell repeated headings apart as 10, 10.1 and 10.2."""
    tenths = defaultdict(set)
    for stamp in stamps.values():
        whole, _, fraction = stamp.time.partition(".")
        tenths[whole].add(fraction)
    if len(tenths) > 1 and all("1" in each and "9" not in each for each in tenths.values()):
        return "endings such as .1 could be decimals or number the replicates"
    return ""
