"""What kind of column the training files hold, judged from every row."""

import datetime as dt
import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bettertrees.cli.data.files import Cells
from bettertrees.cli.data.numbers import GRAMMARS, amounts
from bettertrees.cli.data.values import FLAGS, Kind, is_text
from bettertrees.cli.terminal import note

_NUMBER = "|".join(GRAMMARS.values())
_DIGITS = r"[-+\x{2212}]?\p{Nd}[\p{Nd}.,\x{FF0E}\pZ]*"
#: Such as $1,200, 12%, (35) and 35-. They count as numbers so that they are refused, not made categories.
_ADORNED = rf"^[-+(]?\p{{Sc}}?\pZ?{_DIGITS}(?:%|\p{{Sc}})?[-)]?$"
_WITH_UNIT = rf"^{_DIGITS}[\pL°][\pL/²³]{{0,7}}$|^[A-Z]{{3}} {_DIGITS}$"
#: A few values such as "36 months" are fairly taken for categories.
_MOST_LEVELS_WITH_UNIT = 10
_DATE = r"^(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](?:\d\d?|\pL{3,9})[-/. ](?:\d\d){1,2})(?:[ T]\d.*)?$"
_ZONED = r":\d\d(?:\.\d+)?(?:Z|[-+]\d\d(?::?\d\d)?)$"
#: A code with leading zeros, or with more digits than a double holds, stays text.
_PLAIN_CODE = r"^-?(?:0|[1-9]\d{0,14})(?:\.\d+)?$"
#: A little under 2**53, as a cast from a decimal can miss the nearest double.
_EXACT_BELOW = 9e15


def kind_of(column: Sequence[Cells], *, categorical: bool = False) -> Kind:
    """Parquet states its types. Text that is mostly numbers or dates must be so throughout."""
    for cells in column:
        if cells.file.states_types and cells.values.null_count < len(cells.values):
            return _stated(column, cells, categorical)
    if not categorical and all(cells.doubles is not None for cells in column):
        return "number"
    texts = amounts(pa.chunked_array([cells.values.cast(pa.string()) for cells in column])).drop_null()
    if categorical:
        return "code" if pc.all(pc.match_substring_regex(texts, _PLAIN_CODE)).as_py() else "text"
    return _written(texts.value_counts(), column[0].file.notation.date_format)


def _stated(column: Sequence[Cells], cells: Cells, categorical: bool) -> Kind:
    held, types = cells.values.type, pa.types
    if is_text(held) or types.is_dictionary(held):
        texts = amounts(cells.values.cast(pa.string())).drop_null()
        if not categorical and len(texts) and _written(texts.value_counts(), None) == "number":
            note(
                f"{cells.file.path} stores the numbers of {cells.name!r} as text, so they count as categories"
            )
        return "text"
    if types.is_boolean(held):
        return "flag" if categorical else "boolean"
    if types.is_integer(held) or types.is_floating(held) or types.is_decimal(held):
        if not categorical:
            return "number"
        return "code" if all(first_inexact(each) is None for each in column) else "text"
    if types.is_date(held) or types.is_timestamp(held):
        return "text" if categorical else "date" if types.is_date(held) else "utc" if held.tz else "timestamp"
    if categorical and types.is_time(held):
        return "text"
    raise ValueError(f"{cells.file.path}: {cells.name!r} holds {held}, which no model reads; --drop it")


def _written(counted: Any, date_format: str | None) -> Kind:
    texts, counts = counted.field("values"), counted.field("counts")

    def most(found: Any) -> bool:
        rows = pc.sum(counts.filter(found), min_count=0).as_py()
        return bool(2 * found.true_count > len(texts) or 2 * rows > pc.sum(counts).as_py())

    def like(pattern: str) -> Any:
        return pc.match_substring_regex(texts, pattern)

    if pc.all(pc.is_in(pc.utf8_lower(texts), pa.array(FLAGS))).as_py():
        return "boolean"
    if most(like(_DATE)) or (date_format and _has_format(texts[0].as_py(), date_format)):
        return "utc" if most(like(_ZONED)) else "timestamp" if like(":").true_count else "date"
    units = [_WITH_UNIT] if len(texts) > _MOST_LEVELS_WITH_UNIT else []
    return "number" if most(like("|".join([_NUMBER, _ADORNED, *units]))) else "text"


def _has_format(text: str, date_format: str) -> bool:
    try:
        dt.datetime.strptime(text, date_format)
    except (ValueError, re.error):
        return False
    return True


def first_inexact(cells: Cells) -> int | None:
    """The position of a whole number that a double would round, such as a long id."""
    values = cells.values
    if not (is_text(values.type) or pa.types.is_integer(values.type) or pa.types.is_decimal(values.type)):
        return None
    rounded = cells.doubles if is_text(values.type) else values.cast(pa.float64(), safe=False)
    if rounded is not None and not pc.greater_equal(pc.abs(rounded), _EXACT_BELOW).true_count:
        return None
    texts = values.cast(pa.string())
    for at in pc.indices_nonzero(pc.match_substring_regex(texts, r"^\s*[-+]?\d{16,300}\s*$")).to_pylist():
        if (number := int(texts[at].as_py())) != float(number):
            return int(at)
    return None
