"""Tell a table whose rows are named genes from one whose rows are named samples."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from causalwire.errors import InvalidInput
from causalwire.notes import listing
from causalwire.tables.axes import UNIT

GENE_HEADING = re.compile(
    r"(gene|entrez|orf|probe|probeset|transcript)s?[ _.]?(id|name|symbol)?", re.IGNORECASE
)
_SAMPLE_HEADING = re.compile(
    r"(barcode|cell|sample|patient|subject)s?[ _.]?(id|name|barcode)?", re.IGNORECASE
)
_NUMBER = r"\d+(\.\d+)?"
# 30, 2024-01-31, t0, wt_4h, day3.rep1, sample_7, GSM1234.
_OCCASION = re.compile(
    rf"[-\d.:/ ]+|(.*[ _.-])?({_NUMBER}[ _]?{UNIT}"
    rf"|(t|tp|time|timepoint|zt|hour|day|week|rep|sample|gsm|srr)[ _.=-]?{_NUMBER})([ _.-].*)?",
    re.IGNORECASE,
)
_STEM_AND_NUMBER = re.compile(rf"(.*?)({_NUMBER})")


def looks_transposed(heading: str, other_headings: Sequence[str]) -> bool:
    """Whether the column of row names under `heading` names variables."""
    if _SAMPLE_HEADING.fullmatch(heading):
        return False
    occasions = {*filter(_OCCASION.fullmatch, other_headings), *_time_courses(other_headings)}
    return bool(GENE_HEADING.fullmatch(heading)) or 2 * len(occasions) > len(set(other_headings))


def _time_courses(headings: Iterable[str]) -> list[str]:
    """The names such as alpha0, alpha7, alpha14, as opposed to those that count: g1, g2, g3."""
    courses: dict[str, dict[str, float]] = defaultdict(dict)
    for match in filter(None, map(_STEM_AND_NUMBER.fullmatch, headings)):
        courses[match[1]][match[0]] = float(match[2])
    schedules = Counter(tuple(course.values()) for course in courses.values())
    timed = {times for times, count in schedules.items() if _are_times(times, shared=count > 1)}
    return [name for each in courses.values() if tuple(each.values()) in timed for name in each]


def _are_times(numbers: Sequence[float], shared: bool) -> bool:
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    if len(steps) < 2 or min(steps) <= 0:
        return False
    usual, count = Counter(steps).most_common(1)[0]
    is_regular = 2 * count > len(steps)
    if usual == 1 and is_regular:
        return shared and numbers[0] == 0
    return is_regular or numbers[0] == 0


def rows_have_names(title: str, examples: Iterable[object]) -> InvalidInput:
    return InvalidInput(
        f"{title} gives the rows names, such as {listing(examples)}. If those are the variables, "
        "transpose the table so that each is a column. If they only label the samples, remove "
        "the column.",
        "VARIABLES_AS_ROWS",
    )
