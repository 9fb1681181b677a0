"""Keep names as text in a spreadsheet, which would run "=SUM(A1)" as a formula."""

import re

# Names that already start with apostrophes get one more, so that `restore` is exact.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def neutralise(name: str) -> str:
    return f"'{name}" if _FORMULA.match(name) else name


def restore(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
