"""Know the columns with a role, such as the time and the series, by their names."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import pandas as pd

from causalwire.errors import InvalidInput
from causalwire.notes import listing
from causalwire.tables.cells import as_number, column_texts
from causalwire.tables.reading import Reading, SeriesColumns
from causalwire.tables.times import UNIT

_NOTHING = re.compile(r"(?!)")
_MOST_INSPECTED = 2000
# These are also statistics, and in capitals a gene and the heart rate.
_TERSE_TIME = re.compile(r"(?-i:t|h|hrs?|mins?|secs?)")
_ID_HEADING = re.compile(r"|id|Unnamed: 0|row[ _.]?names?", re.IGNORECASE)


@dataclass(frozen=True)
class Axis:
    """The names that mark a column as an axis. A `doubtful` one might also be a variable's."""

    option: str
    usual: re.Pattern[str]
    doubtful: re.Pattern[str] = _NOTHING

    def has_name(self, name: Hashable) -> bool:
        return bool(self.usual.fullmatch(str(name).strip()))

    def is_meant(self, name: str, given: Hashable | None) -> bool:
        return self.has_name(name) if given is None else name.lower() == str(given).strip().lower()

    def columns(self, names: Sequence[str]) -> list[int]:
        return [i for i, name in enumerate(names) if self.has_name(name)]

    def find_all(self, names: Sequence[str], given: SeriesColumns) -> list[int]:
        """The positions of the columns asked for, in a list or between commas."""
        if isinstance(given, str) and given not in names:
            given = given.split(",")
        asked = given if isinstance(given, list) else [] if given is None else [given]
        return [found for each in asked if (found := self.find(names, each)) is not None]

    def find(self, names: Sequence[str], given: Hashable | None) -> int | None:
        """The position of the column that was asked for, or else of the one with a usual name."""
        if given is None:
            found = self.columns(names)
        else:
            wanted = str(given).strip()
            found = [i for i, name in enumerate(names) if name == wanted]
            found = found or [i for i, name in enumerate(names) if name.lower() == wanted.lower()]
            if not found:
                raise InvalidInput(
                    f"There is no column {wanted!r} to take the {self.option} from. "
                    f"The columns are {listing(names)}.",
                    "UNKNOWN_COLUMN",
                )
        if len(found) > 1:
            raise InvalidInput(
                f"{listing(names[i] for i in found)} could each be the {self.option} column. Name "
                f"one with the {self.option} option (--{self.option}), or remove the others.",
                "AMBIGUOUS_COLUMN",
            )
        return found[0] if found else None

    def doubtful_columns(self, names: Sequence[str]) -> list[int]:
        return [i for i, name in enumerate(names) if self.doubtful.fullmatch(name)]


TIME = Axis(
    "time",
    re.compile(
        r"(time[ _.-]?(point|step|stamp)?s?|steps?|date([ _.-]?time)?"
        r"|(\w+_)?pseudotime|latent_time)"
        rf"(\s*[(\[].*[)\]]|[ _./]+(in )?{UNIT}\.?)?",
        re.IGNORECASE,
    ),
    re.compile(
        rf"({_TERSE_TIME.pattern}|[hd]p[ift]|zt|time{UNIT}"
        r"|(elapsed|sampling|sample|collection|harvest|incubation)[ _.-]?time|elapsed"
        r"|(second|minute|hour|day|week|month|year)s?"
        rf"|(time|{UNIT})[ _.-](after|post|since)(?![a-z]).*)"
        rf"(\s*[(\[]{UNIT}[)\]])?",
        re.IGNORECASE,
    ),
)
SERIES = Axis(
    "series",
    re.compile(r"(series|replicates?|trajectory)([ _.-]?(id|no|number))?", re.IGNORECASE),
    # rep and run are also genes.
    re.compile(
        r"(((bio|tech)[a-z]*[ _.-]?)?rep|(bio|tech)[a-z]*[ _.-]?replicate"
        r"|run|trial|subject|patient|experiment|condition)([ _.-]?id)?",
        re.IGNORECASE,
    ),
)


PSEUDOTIME = re.compile(r".*pseudo[ _.-]?time.*|latent_time", re.IGNORECASE)
# These tell series apart as well, though a treatment may also be a variable.
GROUP = re.compile(
    r"(condition|genotype|treatment|strain|group|donor|batch|tissue|(cell[ _.-]?)?line"
    r"|animal|mouse|individual|well)([ _.-]?id)?",
    re.IGNORECASE,
)
BRANCH = re.compile(r"(lineage|branch)([ _.-]?id)?", re.IGNORECASE)
NAMES = Axis(
    "names",
    re.compile(
        r"((ensembl|entrez|hgnc|external)[ _.]?)?"
        r"(gene|entrez|orf|probe|probe[ _]?set|transcript|feature|variable|symbol)s?"
        r"[ _.]?(id|name|symbol)?|id_ref|(protein|target|tracking)[ _.]?ids?|locus[ _.]tag",
        re.IGNORECASE,
    ),
)
VALUES = Axis(
    "values",
    re.compile(r"values?|expr(ession)?|counts?|tpm|[fr]pkm|cpm|abundance|intensity", re.IGNORECASE),
)
# In capitals, SD is also a medium and a day length.
STATISTIC = re.compile(
    r"(.*[ _.])?(p[ _.-]?val(ue)?|padj|q[ _.-]?val(ue)?|fdr|(?-i:sd|se)|sem|stdev|std)([ _.].*)?",
    re.IGNORECASE,
)
SAMPLE = Axis(
    "sample",
    re.compile(r"(barcode|cell|sample|patient|subject)s?[ _.]?(id|name|barcode)?", re.IGNORECASE),
)


def headings_of(frame: pd.DataFrame) -> list[str]:
    return [str(name).strip() for name in frame.columns.tolist()]


def axis_columns(headings: Sequence[str], reading: Reading) -> list[int]:
    """The columns whose names suggest a time or a series, and those asked for as such."""
    suggestive = (TIME.usual, TIME.doubtful, SERIES.usual, SERIES.doubtful, GROUP, BRANCH)
    try:
        asked = SERIES.find_all(headings, reading.series)
    except InvalidInput:
        # It may be a sample sheet's. If not, it is refused where the series is read.
        asked = []
    timed = [i for i, heading in enumerate(headings) if TIME.is_meant(heading, reading.time)]
    return [
        i
        for i, heading in enumerate(headings)
        if i in asked
        or i in timed
        or (
            any(pattern.fullmatch(heading) for pattern in suggestive)
            and not (timed and _TERSE_TIME.fullmatch(heading))
        )
    ]


def label_column(frame: pd.DataFrame) -> int | None:
    """The first column that names the rows: by its heading, or by its mostly distinct cells."""
    headings = headings_of(frame)
    if not headings:
        return None
    if NAMES.has_name(headings[0]):
        return 0
    is_indexed = bool(_ID_HEADING.fullmatch(headings[0]))
    opening = frame.iloc[:_MOST_INSPECTED]
    textual = [position for position, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]
    # A heading such as gene or name counts for more than coming first.
    titled = [i for i in textual if NAMES.has_name(headings[i]) or headings[i].lower() == "name"]
    for position in [i for i in textual if i == 0 and is_indexed] + titled + textual:
        may_be_numbers = is_indexed and position == 1 and NAMES.has_name(headings[1])
        cells = column_texts(opening.iloc[:, position].drop_duplicates())
        words = [cell for cell in cells if may_be_numbers or as_number(cell) is None]
        if len(words) > max(1, 0.6 * len(opening)):
            return position
    if is_indexed:
        # Entrez identifiers, as opposed to row numbers.
        cells = column_texts(opening.iloc[:, 0])
        if all(map(str.isdecimal, cells)) and int(cells[-1]) - int(cells[0]) != len(cells) - 1:
            return 0
    return None
