"""Cells as the values of a known kind of column. What does not fit is refused, never guessed."""

import datetime as dt
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from bettertrees.cli.data.files import Cells, DataFile, Notation
from bettertrees.cli.data.numbers import MISSING, amounts, parsed
from bettertrees.input import columns
from bettertrees.model.structure import Feature

#: A flag is a boolean that a model takes as the categories "true" and "false".
Kind = columns.Kind | Literal["flag"]

_TRUTH = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True)
_TRUTH |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False)
FLAGS = ("false", "true")


def converted(cells: Cells, kind: Kind, levels: Collection[str] = (), advice: str = "") -> Any:
    """An Arrow array whose type depends on ``kind`` alone. A model's ``levels`` are never missing."""
    if kind == "text":
        return _texts(cells, levels)
    if kind in ("boolean", "flag"):
        flags = _booleans(cells)
        return flags if kind == "boolean" else flags.cast(pa.string()).dictionary_encode()
    return _numbers(cells, advice) if kind in ("number", "code") else _times(cells, kind, advice)


def label_kind(classes: Sequence[object]) -> Kind:
    if classes and isinstance(classes[0], str):
        return "flag" if tuple(classes) == FLAGS else "text"
    return "boolean" if classes and isinstance(classes[0], bool) else "number"


def kind_for(feature: Feature) -> Kind:
    if feature.kind == "text" and feature.levels == FLAGS:
        return "flag"
    return "utc" if feature.utc else feature.kind


def is_text(held: Any) -> bool:
    return bool(pa.types.is_string(held) or pa.types.is_large_string(held))


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _texts(cells: Cells, levels: Collection[str]) -> Any:
    if cells.file.states_types:
        return _as_text(cells).dictionary_encode()

    def level(text: str) -> str | None:
        if text in levels:
            return text
        text = tidy(text)
        return spelled.get(text, None if text in MISSING else text)

    spelled = {tidy(known): known for known in levels}
    found = cells.values.dictionary_encode()
    distinct = pa.array(map(level, found.dictionary.to_pylist()), pa.string())
    return distinct.dictionary_encode().take(found.indices)


def _as_text(cells: Cells) -> Any:
    values = cells.values
    if pa.types.is_nested(values.type):
        raise _mismatch(cells, "text")
    return _without_nan(values).cast(pa.string())


def _booleans(cells: Cells) -> Any:
    if pa.types.is_boolean(cells.values.type):
        return cells.values
    return _by_distinct(cells, lambda text: _TRUTH[text.lower()], pa.bool_(), "which is not true or false")


def _numbers(cells: Cells, advice: str) -> Any:
    values, held = cells.values, cells.values.type
    if is_text(held):
        return parsed(cells, advice)
    if pa.types.is_decimal(held):
        # A direct cast can miss the nearest double.
        return values.cast(pa.string()).cast(pa.float64())
    if pa.types.is_integer(held) or pa.types.is_floating(held) or pa.types.is_boolean(held):
        return values.cast(pa.float64(), safe=False)
    if values.null_count == len(values):
        return pa.nulls(len(values), pa.float64())
    raise _mismatch(cells, "numbers")


def _times(cells: Cells, kind: Kind, advice: str) -> Any:
    values, held = cells.values, cells.values.type
    wanted = pa.timestamp("us", "UTC" if kind == "utc" else None)
    expected = f"dates or times {'with' if kind == 'utc' else 'without'} a time zone"
    if values.null_count == len(values):
        return pa.nulls(len(values), wanted)
    if not is_text(held):
        is_time = pa.types.is_date(held) or pa.types.is_timestamp(held)
        if not is_time or bool(getattr(held, "tz", None)) != (kind == "utc"):
            raise _mismatch(cells, expected)
        return values.cast(wanted, safe=False)
    form = cells.file.notation.date_format
    if form is None:
        with suppress(pa.ArrowInvalid):
            return _iso(amounts(values)).cast(wanted)

    def moment(text: str) -> object:
        try:
            found = dt.datetime.strptime(text, form or "")
        except (ValueError, re.error):
            return _iso(pa.array([text])).cast(wanted)[0].as_py()
        if (found.tzinfo is not None) != (kind == "utc"):
            raise ValueError
        return found

    example = form or ("2024-01-31 09:30:00+01:00" if kind == "utc" else "2024-01-31")
    reason = f"which is not a date like {example}; give its form, as in --date-format %d/%m/%Y{advice}"
    return _by_distinct(cells, moment, wanted, reason)


def _iso(texts: Any) -> Any:
    """Arrow takes no slashes, and no digits beyond the microseconds."""
    texts = pc.replace_substring_regex(texts, r"^(\d{4})/(\d\d)/(\d\d)", r"\1-\2-\3")
    return pc.replace_substring_regex(texts, r"(\.\d{6})\d+", r"\1")


def _by_distinct(cells: Cells, read: Callable[[str], object], held: Any, reason: str) -> Any:
    """``read`` applied once to each distinct text. The first that it cannot read is refused."""
    found, values = amounts(_as_text(cells)).dictionary_encode(), []
    for position, text in enumerate(found.dictionary.to_pylist()):
        try:
            values.append(read(text))
        except (KeyError, ValueError):
            raise cells.refusal(pc.index(found.indices, position).as_py(), reason) from None
    return pa.array(values, held).take(found.indices)


def _without_nan(values: Any) -> Any:
    return pc.if_else(pc.is_nan(values), None, values) if pa.types.is_floating(values.type) else values


def single(name: str, text: str, kind: Kind) -> Any:
    """A value from a data card, converted as its column is."""
    if kind == "text":
        return text
    card = DataFile(Path("the data card"), Notation(decimal="."))
    try:
        return converted(Cells(pa.array([text]), name, card, 0), kind)[0].as_py()
    except ValueError:
        raise ValueError(f"{text!r} is not a value that the {kind} column {name!r} can hold") from None


def filled(values: Any, fill: object) -> Any:
    """``values`` with ``fill`` for every missing one, NaN included. ``None`` makes them all null."""
    if pa.types.is_dictionary(values.type):
        return filled(values.dictionary_decode(), fill)
    values = _without_nan(values)
    return values if fill is None else values.fill_null(fill)


def _mismatch(cells: Cells, expected: str) -> ValueError:
    return ValueError(f"{cells.file.path}: {cells.name!r} holds {cells.values.type}, not {expected}")
