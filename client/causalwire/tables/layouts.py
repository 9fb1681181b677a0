"""Tell which way round a table lies, and read it that way."""

import re
from collections.abc import Iterable

import pandas as pd

from causalwire.dataset import Table
from causalwire.errors import InvalidInput
from causalwire.notes import listing
from causalwire.tables.axes import NAMES, SAMPLE, TIME, headings_of, label_column
from causalwire.tables.cells import as_number, column_texts
from causalwire.tables.frames import from_frame, require_rows
from causalwire.tables.headings import find_schedule
from causalwire.tables.long import from_long, is_long
from causalwire.tables.merging import merge_duplicates
from causalwire.tables.reading import Layout, Place, Reading, row_number
from causalwire.tables.rows import axis_rows, from_rows
from causalwire.tables.samples import count_listed, with_sample_names
from causalwire.tables.times import DURATION, TIME_WORD, is_date, written_time

_GENE_ID = re.compile(
    r"ENS[A-Z]*[GT]\d{6,}.*|Y[A-P][LR]\d{3}[WC].*|AT[1-5CM]G\d{5}.*|[NX][MR]_\d+.*|.*\d_(\w_)?at"
    r"|FBgn\d+|WBGene\d+|ILMN_\d+|(gene|probe|orf)[ _.-]?\d+",
    re.IGNORECASE,
)
_GENE_SYMBOL = re.compile(r"[A-Z][A-Za-z]{1,6}\d{1,3}([A-Za-z]\d?)?|[a-z]{3}[A-Z]{1,2}|[Gg]\d+")
_SAMPLE_NAME = re.compile(
    r"(.*[ _.-])?((rep|replicate|sample|cell|patient|gsm|[sed]rr)[ _.-]?\d+|[ACGT]{10,})"
    r"([ _.-].*)?",
    re.IGNORECASE,
)
_STEM_AND_NUMBER = re.compile(r"(\D*)(\d+)")
_MOST_INSPECTED = 2000


def arrange(frame: pd.DataFrame, reading: Reading, place: Place = row_number) -> Table:
    """Read a table in any layout. An index of text counts as a first column of names."""
    require_rows(frame)
    labelled = frame
    if frame.index.inferred_type == "string" or NAMES.has_name(frame.index.name):
        labelled = frame.copy(deep=False)
        if frame.index.name not in frame.columns:
            labelled.insert(0, frame.index.name or "", frame.index, allow_duplicates=True)
    layout = reading.layout or _find_layout(labelled, reading)
    if layout == "long":
        table = from_long(labelled, reading, place)
    elif layout == "rows":
        reading.refuse("values", why="the variables are rows")
        table = from_rows(labelled, reading, place)
    else:
        reading.refuse("names", "values", why="the variables are columns")
        table = with_sample_names(labelled, reading, place) or from_frame(frame, reading, place)
    return merge_duplicates(table, reading.duplicates)


def _find_layout(frame: pd.DataFrame, reading: Reading) -> Layout:
    if reading.values is not None or is_long(frame, reading):
        return "long"
    if reading.names is not None:
        return "rows"
    headings = headings_of(frame)
    named = [i for i, heading in enumerate(headings) if NAMES.has_name(heading)]
    position = label_column(frame)
    if reading.samples is not None:
        labels = [] if position is None else column_texts(frame.iloc[:, position])
        in_rows, in_header = (count_listed(each, reading.samples) for each in (labels, headings))
        return "columns" if in_rows > in_header else "rows"
    if position is None:
        return "columns"
    labels = column_texts(frame.iloc[:_MOST_INSPECTED, position])
    others = [each for each in headings[:position] + headings[position + 1 :] if each]
    del others[_MOST_INSPECTED:]
    if (axis_rows(labels) or NAMES.has_name(labels[0])) and not TIME.columns(headings):
        return "rows"
    if timed := [i for i, each in enumerate(headings) if TIME.is_meant(each, reading.time)]:
        # "time (min)" may head the times to its right instead of those below.
        heads_the_row = timed == [position] and _most(
            [_is_time(each) or _is_occasion(each) for each in others]
        )
        return "rows" if heads_the_row and not any(map(_is_time, labels)) else "columns"
    if SAMPLE.has_name(headings[position]) and not named:
        return "columns"
    return _weigh_names(labels, others, position in named)


def _weigh_names(labels: list[str], headings: list[str], gene_title: bool) -> Layout:
    """Decide from the names along the two edges of a table that has no time column."""
    schedule = find_schedule(headings)
    has_times = 2 * len(schedule.stamps) > len(headings)
    are_measured = any("." in each and as_number(each) is not None for each in labels)
    if gene_title and not are_measured and (has_times or 2 * len(set(labels)) > len(labels)):
        return "rows"
    labels_are_genes = _most(map(_GENE_ID.fullmatch, labels))
    for_rows = (
        labels_are_genes
        or (has_times and schedule.sure)
        or _most(map(_SAMPLE_NAME.fullmatch, headings))
    )
    for_columns = _most(map(_GENE_ID.fullmatch, headings)) or (
        not labels_are_genes and _most(map(_is_occasion, labels))
    )
    # P01, P02 beside glucose_0h, glucose_2h may well be patients.
    if for_rows and not for_columns and (labels_are_genes or not _are_numbered(labels)):
        return "rows"
    # x0, x1, x2 and Hoxa5, Hoxa9 are everyday names of variables.
    could_be_times = (
        has_times
        and not labels[0].isdecimal()
        and (
            as_number(headings[-1]) is not None
            or not (schedule.doubt or _are_numbered(headings, 0))
        )
    )
    if not headings or (
        not for_rows and (for_columns or not (gene_title or could_be_times or _are_symbols(labels)))
    ):
        return "columns"
    raise InvalidInput(
        f"The variables could be the rows ({listing(labels[:3])}) or the columns "
        f"({listing(headings[:3])}). Say which with the layout option: --layout rows or "
        "--layout columns.",
        "VARIABLES_AS_ROWS",
    )


def _most(marks: Iterable[object]) -> bool:
    found = list(map(bool, marks))
    return 2 * sum(found) > len(found)


def _are_numbered(names: list[str], first: int | None = None) -> bool:
    """Whether the names are one stem and a number, counting on from `first` if that is given."""
    parts = list(filter(None, map(_STEM_AND_NUMBER.fullmatch, names)))
    stems = {part[1].lower() for part in parts}
    counts = first is None or [int(part[2]) for part in parts[:2]] == [first, first + 1]
    return len(stems) == 1 and stems != {"g"} and 2 * len(parts) > len(names) and counts


def _is_time(text: str) -> bool:
    return is_date(text) or (written_time(text) is not None and text.lower() != "nan")


def _is_occasion(name: str) -> bool:
    return is_date(name) or any(
        (_SAMPLE_NAME.fullmatch(name), DURATION.search(name), TIME_WORD.search(name))
    )


def _are_symbols(labels: list[str]) -> bool:
    """Names of samples share a few stems, and those of genes do not, unless they are g1, g2."""
    symbols = list(filter(_GENE_SYMBOL.fullmatch, labels))
    stems = {re.sub(r"\d.*", "", symbol).lower() for symbol in symbols}
    return 3 * len(symbols) >= len(labels) and (5 * len(stems) > len(symbols) or stems == {"g"})
