"""CSV and TSV tables, as programs and people save them."""

from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from io import StringIO
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalwire.extras import require
from causalwire.notes import Note
from causalwire.readers.body import Body, Texts
from causalwire.readers.decimals import Decimals
from causalwire.readers.header import split_header
from causalwire.readers.text import FilePath, find_delimiter, open_text, opening_lines, records
from causalwire.tables.cells import MISSING
from causalwire.tables.long import repetitive_columns
from causalwire.tables.reading import Reading

_OPENING_LINES = 12
_OPENING_CHARACTERS = 2**16
_BLOCK_CHARACTERS = 2**22
# Each block costs some time for each column, so wide tables take longer blocks.
_CHARACTERS_PER_COLUMN = 700
_MOST_LINES_IN_A_CELL = 100


def read_delimited(path: FilePath, reading: Reading) -> tuple[Body, list[Note]]:
    with open_text(path, reading.encoding) as file:
        opening = opening_lines(file, _OPENING_LINES) + file.readlines(_OPENING_CHARACTERS)
        delimiter = find_delimiter(opening)
        unread = iter(opening)
        header, taken, notes = split_header(records(chain(unread, file), delimiter))
        decimals = Decimals(reading.decimal, delimiter == ";")
        body = Body(header, decimals, "line", repetitive_columns(header, reading))
        size = max(_BLOCK_CHARACTERS, _CHARACTERS_PER_COLUMN * len(header))
        # The opening lines show which columns hold text, which Arrow must be told.
        text, line = "".join([*(record.text for record in taken), *unread]), taken[0].line
        while text:
            text += _rest_of_quotation(text, file)
            line_count = text.count("\n") + (text[-1] != "\n")
            lines = range(line, line + line_count)
            if not body.row_count or not _add_with_arrow(body, text, delimiter, lines):
                body.add_records(records(StringIO(text), delimiter, line))
            line += line_count
            del text
            text = file.read(size)
            text += file.readline()
    return body, notes


def _rest_of_quotation(text: str, file: Iterator[str]) -> str:
    """Read on to the end of a quoted cell that has line breaks in it."""
    rest = ""
    if '"' in text and text.count('"') % 2:
        for line in islice(file, _MOST_LINES_IN_A_CELL):
            rest += line
            if line.count('"') % 2:
                break
    return rest


def _add_with_arrow(body: Body, text: str, delimiter: str, lines: range) -> bool:
    """Add a block that holds no surprise, much faster. Any other is left to `add_records`."""
    if find_spec("pyarrow") is None or ('"' in text and f'{delimiter} "' in text):
        return False
    if (batch := _parse(body, text, delimiter)) is None:
        return False
    filled, blanks = np.arange(lines.start, lines.stop), []
    if batch.num_rows != len(lines):
        # Arrow passes over empty lines, and joins those of a quoted cell.
        is_filled = np.fromiter(map(bool, text.split("\n")), np.bool_, len(lines))
        filled, blanks = filled[is_filled], np.cumsum(is_filled)[~is_filled].tolist()
        if batch.num_rows != len(filled):
            return False
    texts = {}
    for position in sorted(body.text_columns):
        column = batch.column(position)
        texts[position] = (column.indices.to_numpy(), column.dictionary.to_pylist())
    numbers = _numbers_in(batch, body)
    if _has_blank_row(numbers, texts):
        return False
    if body.decimals.mark == "." and not body.decimals.saw_point:
        body.decimals.saw_point = bool((np.floor(numbers) < numbers).any())
    body.add_rows(texts, filled, blanks)
    body.add_numbers(numbers)
    return True


def _parse(body: Body, text: str, delimiter: str) -> Any:
    """One batch of Arrow's, or None if some cell or row does not fit those so far."""
    arrow, csv = require("pyarrow"), require("pyarrow.csv")
    names, data = list(map(str, range(len(body.header)))), text.encode()
    types = dict.fromkeys(names, arrow.float64())
    types |= {names[i]: arrow.dictionary(arrow.int32(), arrow.string()) for i in body.text_columns}
    try:
        table = csv.read_csv(
            arrow.py_buffer(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(delimiter=delimiter),
            csv.ConvertOptions(
                column_types=types, null_values=list(MISSING), decimal_point=body.decimals.mark
            ),
            memory_pool=arrow.system_memory_pool(),
        )
    except arrow.ArrowInvalid:
        return None
    return table.to_batches()[0] if table.num_rows else None


def _numbers_in(batch: Any, body: Body) -> NDArray[np.float64]:
    """The buffered columns, with NaN in those that have turned to text."""
    if not body.buffered:
        return np.empty((batch.num_rows, 0))
    arrow = require("pyarrow")
    for position in body.text_columns.intersection(body.buffered):
        batch = batch.set_column(position, "", arrow.nulls(batch.num_rows, arrow.float64()))
    pool = arrow.system_memory_pool()
    return np.asarray(batch.select(body.buffered).to_tensor(null_to_nan=True, memory_pool=pool))


def _has_blank_row(numbers: NDArray[np.float64], texts: Mapping[int, Texts]) -> bool:
    # The first column rules out nearly all rows.
    rows = np.flatnonzero(np.isnan(numbers[:, :1]).all(axis=1))
    rows = rows[np.isnan(numbers[rows]).all(axis=1)]
    for codes, cells in texts.values() if rows.size else ():
        rows = rows[np.array([not cell.strip() for cell in cells])[codes[rows]]]
    return bool(rows.size)
