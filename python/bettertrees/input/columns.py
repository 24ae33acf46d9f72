"""One column of NumPy or Python values as an array of numbers and what they stand for."""

import datetime as dt
import sys
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Kind = Literal["number", "boolean", "date", "timestamp", "utc", "code", "text"]

EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)


class Block(NamedTuple):
    """A column, or a matrix of columns of one kind. NaN is missing.

    Times are microseconds since 1970. Text is positions in ``texts``, negative where missing.
    """

    values: NDArray[Any]
    kind: Kind = "number"
    texts: tuple[str, ...] | list[str] = ()

    @property
    def width(self) -> int:
        return int(self.values.shape[1]) if self.values.ndim == 2 else 1


def microseconds(moment: dt.date) -> float:
    """A date or time as the core holds it; a time with a zone is taken in UTC."""
    if not isinstance(moment, dt.datetime):
        moment = dt.datetime.combine(moment, dt.time())
    epoch = EPOCH if moment.tzinfo is None else EPOCH.replace(tzinfo=dt.timezone.utc)
    return float((moment - epoch) // _MICROSECOND)


def is_missing(value: object) -> bool:
    """Whether a single value is ``None``, NaN, NaT or pandas' NA."""
    if value is None or value is getattr(sys.modules.get("pandas"), "NA", None):
        return True
    return isinstance(value, (Real, Decimal, dt.date, np.datetime64)) and bool(value != value)


def from_array(array: NDArray[Any], name: str) -> Block:
    """A NumPy column, or a matrix unless it holds text or objects. Real numbers are not copied."""
    dtype = array.dtype
    if isinstance(array, np.ma.MaskedArray):
        return _from_masked(array, name)
    if dtype.kind in "fiu":
        borrowable = dtype.isnative and dtype.char not in "eg" and array.flags.aligned
        return Block(array if borrowable else array.astype(np.float64))
    if dtype.kind == "b":
        return Block(array.view(np.uint8), "boolean")
    if dtype.kind == "M":
        times = np.where(np.isnat(array), np.nan, array.astype("datetime64[us]").view(np.int64))
        return Block(times, _kind_of_time(dtype))
    if dtype.kind in "OUT":
        return from_objects(array.tolist(), name)
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported, but column {name!r} holds some")
    raise unsupported(name, dtype)


def absent(rows: int) -> Block:
    """A column of missing values that takes no memory."""
    return Block(np.broadcast_to(np.nan, rows))


def from_levels(positions: NDArray[Any], levels: list[Any], name: str, *, categorical: bool) -> Block:
    """A column given as positions in its distinct values, -1 being missing."""
    if not levels:
        return absent(len(positions))
    if set(map(type, levels)) == {str}:
        return text_block(positions, levels, name)
    if categorical and all(hasattr(level, "closed") for level in levels):
        # The intervals of pandas.cut are labels.
        return Block(positions, "text", [str(level) for level in levels])
    distinct = from_objects([*levels, None], name)
    kind = "code" if categorical and distinct.kind == "number" else distinct.kind
    return Block(distinct.values[positions], kind, distinct.texts)


def text_block(positions: NDArray[Any], texts: list[str], name: str) -> Block:
    try:
        "".join(texts).encode()
    except UnicodeEncodeError as error:
        raise ValueError(f"column {name!r} holds text that is not valid Unicode: {error}") from None
    return Block(positions, "text", texts)


def _from_masked(array: "np.ma.MaskedArray[Any, Any]", name: str) -> Block:
    if array.dtype.kind in "OUT":
        return from_objects(array.tolist(), name)
    block = from_array(array.data, name)
    return block._replace(values=np.where(np.ma.getmaskarray(array), np.nan, block.values))


def from_objects(values: list[Any], name: str) -> Block:
    """A column of Python values."""
    types = set(map(type, values)) - {type(None)}
    if types <= {float, int}:
        return Block(_floats(values, name))
    if types == {str}:
        return _from_texts(values, name)
    present = [None if is_missing(value) else value for value in values]
    examples = {_kind_of(value, name): value for value in present if value is not None}
    if set(examples) <= {"number", "boolean"}:
        return Block(_floats(present, name), "boolean" if set(examples) == {"boolean"} else "number")
    if set(examples) == {"text"}:
        return _from_texts(present, name)
    if len(examples) > 1 and set(examples) != {"date", "timestamp"}:
        first, second, *_ = examples.values()
        raise ValueError(f"column {name!r} mixes values such as {first!r} and {second!r}; give it one type")
    moments = (
        value.astype("datetime64[us]").item() if isinstance(value, np.datetime64) else value
        for value in present
    )
    return Block(
        np.array([np.nan if moment is None else microseconds(moment) for moment in moments]), max(examples)
    )


def _from_texts(texts: list[str | None], name: str) -> Block:
    known: dict[str, int] = {}
    positions = [-1 if text is None else known.setdefault(text, len(known)) for text in texts]
    return text_block(np.array(positions), list(known), name)


def _floats(values: list[Any], name: str) -> NDArray[np.float64]:
    try:
        return np.array(values, dtype=np.float64)
    except OverflowError:
        raise ValueError(f"column {name!r} holds a whole number that is too large for float64") from None


def _kind_of(value: object, name: str) -> Kind:
    if isinstance(value, str):
        return "text"
    if isinstance(value, (bool, np.bool_)):
        return "boolean"
    if isinstance(value, (Real, Decimal)) and not isinstance(value, np.timedelta64):
        return "number"
    if isinstance(value, np.datetime64):
        return _kind_of_time(value.dtype)
    if isinstance(value, dt.datetime):
        return "timestamp" if value.tzinfo is None else "utc"
    if isinstance(value, dt.date):
        return "date"
    raise unsupported(name, type(value).__name__)


def _kind_of_time(dtype: np.dtype[Any]) -> Kind:
    return "date" if np.datetime_data(dtype)[0] in ("Y", "M", "W", "D") else "timestamp"


def unsupported(name: str, held: object) -> TypeError:
    return TypeError(
        f"column {name!r} holds {held}, but each argument must be a string, a number, a boolean or a date; "
        "convert the column or drop it"
    )
