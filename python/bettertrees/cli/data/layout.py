"""Where the table stands in a CSV file, judged from its first lines."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

_SEPARATORS = ";\t|,"
_MOST_ROWS_ABOVE = 50


class Layout(NamedTuple):
    separator: str
    #: The lines up to the end of the header.
    lines_above: int
    names: list[str]
    #: The first rows of data.
    rows: list[list[str]]

    @property
    def widest(self) -> int:
        return max(map(len, self.rows), default=0)


def of(lines: list[str], is_expected: Callable[[str], bool]) -> Layout:
    """The header is the first row with an expected name, or else the first that names the columns."""
    lines = [line.removeprefix("\N{BYTE ORDER MARK}") for line in lines]
    found = [_with_separator(lines, separator, is_expected) for separator in _SEPARATORS]
    # Of two that fit equally, such as semicolons and decimal commas, the header tells which it is.
    best = max(found, key=lambda each: (_rank(each, is_expected), each.separator == ","))
    return best._replace(names=[unicodedata.normalize("NFC", name) for name in best.names])


def _rank(found: Layout, is_expected: Callable[[str], bool]) -> tuple[bool, bool, int, int]:
    width = len(found.names)
    fitting = sum(len(row) >= width >= len(_trimmed(row)) for row in found.rows)
    plausible = 2 * fitting >= len(found.rows) and width > 1
    return any(map(is_expected, found.names)), plausible, -found.lines_above, width


def _with_separator(lines: list[str], separator: str, is_expected: Callable[[str], bool]) -> Layout:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        read = [([cell.strip() for cell in row], reader.line_num) for row in reader]
    except csv.Error:
        # With the wrong separator, a quote can swallow the lines.
        read = [([line.strip()], at) for at, line in enumerate(lines, 1)]
    rows, ends = [row for row, _ in read if any(row)], [end for row, end in read if any(row)]
    if not rows:
        return Layout(separator, 0, [], [])
    header = _header(rows, is_expected)
    return Layout(separator, ends[header], _trimmed(rows[header]), rows[header + 1 :])


def _header(rows: list[list[str]], is_expected: Callable[[str], bool]) -> int:
    # A title fills a cell or two. Of a header's cells, only the first is often empty.
    [(usual, _)] = Counter(len(_trimmed(row)) for row in reversed(rows)).most_common(1)
    wide = [at for at, row in enumerate(rows) if len(_trimmed(row)) >= usual]
    full = next((at for at in wide if all(_trimmed(rows[at])[1:])), wide[0])

    def could_be_data(at: int) -> bool:
        """As when a user names a class instead of its column."""
        below = {cell for row in rows[at + 1 :] for cell in row}
        return at > full and any(
            cell in below or re.fullmatch(r"[-+.,\d]+", cell) for cell in rows[at] if cell
        )

    named = [at for at, row in enumerate(rows[:_MOST_ROWS_ABOVE]) if any(map(is_expected, row))]
    named = [at for at in named if sum(map(bool, rows[at])) >= min(usual, 2) and not could_be_data(at)]
    return ([at for at in named if at in wide] or named or [full])[0]


def _trimmed(row: list[str]) -> list[str]:
    return row[: max((at for at, cell in enumerate(row, 1) if cell), default=0)]
