"""Tables with a row for each variable and a column for each sample."""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import pandas as pd

from causalwire.dataset import Table, check_finite
from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted, listing
from causalwire.tables.axes import GROUP, NAMES, SERIES, STATISTIC, TIME, headings_of, label_column
from causalwire.tables.cells import (
    Cells,
    as_number,
    column_texts,
    gather,
    note_missing_spellings,
    read_cells,
    variable_names,
)
from causalwire.tables.frames import UNNAMED, read_axes
from causalwire.tables.reading import Place, Reading
from causalwire.tables.samples import Samples, identify_samples, left_out
from causalwire.tables.times import DURATION, TIME_WORD

_ANNOTATION = re.compile(
    r"(.*[ _.]|gene|transcript|tx|exon|cds|eff(ective)?)?"
    r"(chr|chrom|chromosome|start|end|stop|strand|length|width|id"
    r"|gc([ _.]content)?|entrez(gene)?"
    r"|cluster|module|rank|index|no\.?|nr|#|gweight|gorder|position|pos|tss|mw|score|total|sum"
    r"|basemean|aveexpr|log2?f(old)?c(hange)?|logcpm|lfcse|stat|mean|average|median|variance)",
    re.IGNORECASE,
)
# HTSeq and STAR count the reads that they could not assign in rows of their own.
_TALLY = re.compile(r"__[a-zA-Z_]+|N_(unmapped|multimapping|noFeature|ambiguous)")


def axis_rows(labels: Sequence[str]) -> int:
    """How many of the opening rows give the samples' times and series, and are no variables."""
    opening = list(takewhile(_names_an_axis, labels))
    return len(opening) if any(map(TIME.has_name, opening)) else 0


def _names_an_axis(label: str) -> bool:
    return TIME.has_name(label) or SERIES.has_name(label) or bool(GROUP.fullmatch(label))


def from_rows(frame: pd.DataFrame, reading: Reading, place: Place) -> Table:
    headings = headings_of(frame)
    position = label_column(frame) if reading.names is None else NAMES.find(headings, reading.names)
    position = position or 0
    labels = column_texts(frame.iloc[:, position])
    _refuse_odd_header(headings, position, labels, place)
    skipped = axis_rows(labels)
    rows = [row for row in range(skipped, len(labels)) if not _TALLY.fullmatch(labels[row])]
    body = frame if len(rows) == len(frame) else frame.iloc[rows]

    def body_place(row: int) -> str:
        return place(rows[row])

    measured, parsed, annotations = _sort_columns(body, headings, position, body_place, skipped > 0)
    names = [headings[column] for column in measured]
    if skipped and reading.samples is None:
        about = frame.iloc[:skipped, measured].T.set_axis(labels[:skipped], axis=1)
        if _names_an_axis(headings[position]):
            about[headings[position]] = names
        axes = read_axes(about, reading, lambda sample: f"column {measured[sample] + 1}")
        samples = Samples(list(range(len(measured))), axes)
    else:
        samples = identify_samples(names, reading)

    variables, notes = variable_names([labels[row] for row in rows], body_place)
    title = (
        "the unnamed column" if UNNAMED.fullmatch(headings[position]) else repr(headings[position])
    )
    notes.insert(0, Note("LAYOUT", f"Each row is read as a variable, named in {title}."))
    if annotations:
        text = f"Left out {listing(annotations)}, as annotation rather than samples."
        notes.append(Note("COLUMN_IGNORED", text))
    if tallies := len(labels) - skipped - len(rows):
        notes.append(
            Note("ROWS_IGNORED", f"Left out {counted(tallies, 'row')} of unassigned reads.")
        )
    notes += left_out(names, samples.kept) + note_missing_spellings(parsed.values())
    columns = [measured[sample] for sample in samples.kept]
    values = gather(body, columns, parsed).T
    check_finite(values, variables, lambda sample: f"column {headings[columns[sample]]!r}")
    return samples.axes.applied_to(Table(values, variables, notes=notes))


def _refuse_odd_header(headings: list[str], position: int, labels: list[str], place: Place) -> None:
    if NAMES.has_name(labels[0]) or (not labels[0] and not headings[position]):
        raise InvalidInput(
            f"The header goes on in {place(0)}. Join its rows into names such as WT_4h, or start "
            "them with Series and Time.",
            "MALFORMED_FILE",
        )
    numbers = [as_number(heading) for heading in headings[position + 1 :]]
    times = [number for number in numbers if number is not None]
    is_titled = TIME.has_name(headings[position]) or NAMES.has_name(headings[position])
    if (
        len(times) == len(numbers)
        and times != sorted(times)
        and not (is_titled or UNNAMED.fullmatch(headings[position]) or axis_rows(labels))
    ):
        raise InvalidInput(
            f"The first row ({listing(headings, most=4)}) looks like data. Add a header that names "
            "each sample. If these are times, write Time in its first cell.",
            "NO_HEADER",
        )


def _sort_columns(
    frame: pd.DataFrame, headings: list[str], names_at: int, place: Place, may_be_unnamed: bool
) -> tuple[list[int], dict[int, Cells], list[str]]:
    """The columns of measurements, the cells of those that are text, and the others' names."""
    measured, parsed, annotations = [], {}, []
    for column, (heading, dtype) in enumerate(zip(headings, frame.dtypes, strict=True)):
        if column == names_at:
            continue
        is_unnamed = bool(UNNAMED.fullmatch(heading))
        if is_unnamed and (column < names_at or frame.iloc[:, column].isna().all()):
            continue
        if _is_annotation(heading) or dtype.kind in "mMbc":
            annotations.append(heading)
            continue
        if dtype.kind == "O":
            cells = _read_text(frame.iloc[:, column].rename(heading), place)
            if cells is None:
                annotations.append(heading)
                continue
            parsed[column] = cells
        if is_unnamed and not may_be_unnamed:
            raise InvalidInput(f"Column {column + 1} has no name. Name or remove it.", "EMPTY_NAME")
        measured.append(column)
    if not measured:
        raise InvalidInput(
            f"None of the columns {listing(headings)} holds measurements. With variables as rows, "
            "each sample is a column of numbers.",
            "TOO_FEW_POINTS",
        )
    return measured, parsed, annotations


def _is_annotation(heading: str) -> bool:
    if NAMES.has_name(heading) or STATISTIC.fullmatch(heading):
        return True
    is_timed = DURATION.search(heading) or TIME_WORD.search(heading)
    return bool(_ANNOTATION.fullmatch(heading)) and not is_timed


def _read_text(column: pd.Series[str], place: Place) -> Cells | None:
    """The numbers of a column of text, or None for an annotation."""
    cells = read_cells(column, place)
    return cells if cells.categories is None and not np.isnan(cells.values).all() else None
