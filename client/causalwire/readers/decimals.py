"""Decimal commas and grouped thousands, decided once for a whole file."""

import re
from collections.abc import Callable

from causalwire.errors import InvalidInput
from causalwire.tables.cells import as_number
from causalwire.tables.reading import DecimalMark

_DECIMAL_COMMA = re.compile(r"[-+\N{MINUS SIGN}]?\d*,\d+([eE][-+]?\d+)?")
_COULD_GROUP = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUPED = {
    mark: re.compile(rf"[-+\N{{MINUS SIGN}}]?[1-9]\d{{0,2}}([{other}'\s]\d{{3}})+([{mark}]\d+)?")
    for mark, other in (".,", ",.")
}


class Decimals:
    """Rewrites numbers with a plain decimal point, and keeps the evidence on what a comma means."""

    def __init__(self, given: DecimalMark | None, is_semicolon_file: bool) -> None:
        self.given = given
        self.saw_point = False
        self._first_comma = ""
        # Semicolons part the cells where the comma is taken for decimals.
        self._comma_is_decimal = is_semicolon_file

    @property
    def mark(self) -> str:
        """The mark to expect in the rows to come."""
        return self.given or ("," if self._first_comma and self._comma_is_decimal else ".")

    def rewrite(self, cells: list[str], place: Callable[[int], str]) -> list[str]:
        """Rewrite a column's distinct cells, unless most of them are words."""
        cells = [cell.strip() for cell in cells]
        if self.given is not None:
            return [self._as_told(cell, self.given) for cell in cells]
        commas = [
            i for i, cell in enumerate(cells) if "," in cell and _DECIMAL_COMMA.fullmatch(cell)
        ]
        if not commas or 2 * (len(commas) + sum(as_number(c) is not None for c in cells)) < len(
            cells
        ):
            return cells
        self._first_comma = self._first_comma or f"{cells[commas[0]]!r} ({place(commas[0])})"
        self.look_for_point(cells)
        for i in commas:
            self._comma_is_decimal |= not _COULD_GROUP.fullmatch(cells[i])
            cells[i] = cells[i].replace(",", ".")
        return cells

    def look_for_point(self, cells: list[str]) -> None:
        self.saw_point = self.saw_point or any(
            "." in cell and as_number(cell) is not None for cell in cells
        )

    @staticmethod
    def _as_told(cell: str, mark: DecimalMark) -> str:
        if _GROUPED[mark].fullmatch(cell):
            return re.sub(rf"(?<=\d)[^\d{mark}]", "", cell).replace(",", ".")
        return cell.replace(",", ".") if mark == "," and _DECIMAL_COMMA.fullmatch(cell) else cell

    def check(self) -> None:
        if self._first_comma and (self.saw_point or not self._comma_is_decimal):
            raise InvalidInput(
                f"The comma in {self._first_comma} could mark decimals or thousands. Name the "
                "decimal mark with --decimal . or --decimal , or write numbers as in 1234.5.",
                "AMBIGUOUS_NUMBER",
            )
