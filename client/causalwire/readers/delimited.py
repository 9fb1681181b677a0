"""CSV and TSV tables, as programs and people save them."""

from collections.abc import Iterator
from importlib.util import find_spec
from io import StringIO
from itertools import chain, compress, islice

import numpy as np

from causalwire.extras import require
from causalwire.notes import Note
from causalwire.readers.body import Body
from causalwire.readers.decimals import Decimals
from causalwire.readers.header import split_header
from causalwire.readers.text import FilePath, find_delimiter, open_text, opening_lines, records
from causalwire.tables.cells import MISSING
from causalwire.tables.long import repetitive_columns
from causalwire.tables.reading import Reading

_OPENING_LINES = 12
_OPENING_CHARACTERS = 2**16
_BLOCK_CHARACTERS = 2**21
# Each block costs some time for each column, so wide tables take longer blocks.
_CHARACTERS_PER_COLUMN = 350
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
        lines = [*chain.from_iterable(StringIO(record.text) for record in taken), *unread]
        line = taken[0].line
        while lines:
            _close_quotation(lines, file)
            if not body.row_count or not _add_with_arrow(body, lines, delimiter, line):
                body.add_records(records(lines, delimiter, line))
            line += len(lines)
            lines.clear()
            lines = file.readlines(size)
    return body, notes


def _close_quotation(lines: list[str], file: Iterator[str]) -> None:
    """Read on to the end of a quoted cell that has line breaks in it."""
    text = "".join(lines)
    if '"' in text and text.count('"') % 2:
        for line in islice(file, _MOST_LINES_IN_A_CELL):
            lines.append(line)
            if line.count('"') % 2:
                return


def _add_with_arrow(body: Body, lines: list[str], delimiter: str, line: int) -> bool:
    """Add a block that holds no surprise, much faster. Any other is left to `add_records`."""
    if find_spec("pyarrow") is None:
        return False
    arrow, csv = require("pyarrow"), require("pyarrow.csv")
    filled = ~np.fromiter(map(str.isspace, lines), np.bool_, len(lines))
    text = "".join(lines if filled.all() else compress(lines, filled)).encode()
    if b'"' in text and f'{delimiter} "'.encode() in text:
        return False
    names = list(map(str, range(len(body.header))))
    types = dict.fromkeys(names, arrow.float64())
    types |= {names[i]: arrow.dictionary(arrow.int32(), arrow.string()) for i in body.text_columns}
    try:
        table = csv.read_csv(
            arrow.py_buffer(text),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(delimiter=delimiter),
            csv.ConvertOptions(
                column_types=types, null_values=list(MISSING), decimal_point=body.decimals.mark
            ),
            memory_pool=arrow.system_memory_pool(),
        )
    except arrow.ArrowInvalid:
        return False
    del text
    if table.num_rows != filled.sum():
        return False
    numbers = np.full((len(names), table.num_rows), np.nan)
    texts = {}
    for position, column in enumerate(table.to_batches()[0].columns):
        if position in body.text_columns:
            texts[position] = (column.indices.to_numpy(), column.dictionary.to_pylist())
        else:
            numbers[position] = column.to_numpy(zero_copy_only=False)
    is_blank = np.isnan(numbers).all(axis=0)
    for codes, cells in texts.values() if is_blank.any() else ():
        is_blank &= np.array([not cell.strip() for cell in cells])[codes]
    if is_blank.any():
        return False
    if body.decimals.mark == "." and not body.decimals.saw_point:
        body.decimals.saw_point = bool((np.floor(numbers) < numbers).any())
    blanks = np.cumsum(filled)[~filled].tolist()
    body.add_block(numbers.T, texts, line + np.flatnonzero(filled), blanks)
    return True
