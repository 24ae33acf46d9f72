"""One column of pandas, polars or Arrow. Of a long one, only the distinct texts become Python objects."""

import sys
from collections.abc import Sized
from typing import Any

import numpy as np

from bettertrees.input.columns import (
    Block,
    Kind,
    absent,
    from_array,
    from_levels,
    from_objects,
    text_block,
    unsupported,
)

#: Up to here, Python finds the distinct texts sooner than a library gets started.
FEW_ROWS = 32


def from_pandas(series: Any, name: str) -> Block:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return from_array(series.to_numpy(), name)
    if hasattr(dtype, "pyarrow_dtype"):
        return from_arrow(series.array.__arrow_array__(), name)
    if dtype.name == "category":
        array = series.array
        array = array.remove_unused_categories() if _mostly_unused(dtype.categories, array) else array
        return from_levels(array.codes, array.categories.tolist(), name, categorical=True)
    if dtype.kind in "fiub":
        numbers = series.to_numpy(dtype=np.float64, na_value=np.nan)
        return Block(numbers, "boolean" if dtype.kind == "b" else "number")
    if getattr(dtype, "tz", None) is not None:
        return from_array(series.dt.tz_convert(None).to_numpy(), name)._replace(kind="utc")
    if len(series) <= FEW_ROWS:
        return from_objects(series.tolist(), name)
    try:
        positions, levels = series.factorize()
    except TypeError as error:
        raise unsupported(name, "values that cannot be compared") from error
    return from_levels(positions, levels.tolist(), name, categorical=False)


def from_arrow(column: Any, name: str) -> Block:
    """A chunked array. NumPy makes the floats, since Arrow refuses to round a large integer."""
    from pyarrow import types

    held = column.type
    if column.null_count == len(column):
        return absent(len(column))
    if types.is_integer(held) or types.is_floating(held):
        return from_array(column.to_numpy(), name)
    is_text = str(held) in ("string", "large_string", "string_view")
    if is_text and len(column) <= FEW_ROWS:
        return from_objects(column.to_pylist(), name)
    if is_text or types.is_dictionary(held):
        return _from_arrow_levels(column, name)
    if types.is_boolean(held):
        numbers = column.cast("float32") if column.null_count else column
        return from_array(numbers.to_numpy(), name)._replace(kind="boolean")
    if types.is_decimal(held):
        # A direct cast can miss the nearest double, and so the side of a threshold.
        return Block(column.cast("string").cast("float64").to_numpy())
    if types.is_date(held) or types.is_timestamp(held):
        kind: Kind = "date" if types.is_date(held) else "utc" if held.tz else "timestamp"
        return from_array(column.to_numpy(), name)._replace(kind=kind)
    raise unsupported(name, held)


def _mostly_unused(levels: Sized, column: Sized) -> bool:
    """A row that was sliced from a table keeps all of the table's levels."""
    return len(levels) > 1000 + 10 * len(column)


def _from_arrow_levels(column: Any, name: str) -> Block:
    dictionaries = [chunk.dictionary for chunk in column.chunks if hasattr(chunk, "dictionary")]
    # Arrow cannot join dictionaries that hold a null.
    if any(levels.null_count or _mostly_unused(levels, column) for levels in dictionaries):
        column = column.cast(column.type.value_type)
    encoded = column.dictionary_encode().combine_chunks()
    positions = encoded.indices.cast("int64").fill_null(-1).to_numpy()
    return from_levels(positions, encoded.dictionary.to_pylist(), name, categorical=True)


def from_polars(series: Any, name: str) -> Block:
    polars, dtype, nulls = sys.modules["polars"], series.dtype, series.null_count()
    if nulls == len(series):
        return absent(len(series))
    if dtype.is_numeric() or dtype == polars.Boolean:
        # NumPy has no nulls, decimals or integers of 128 bits.
        plain = not nulls and not dtype.is_decimal() and not type(dtype).__name__.endswith("128")
        block = from_array((series if plain else series.cast(polars.Float64)).to_numpy(), name)
        return block._replace(kind="boolean") if dtype == polars.Boolean else block
    if dtype in (polars.String, polars.Categorical, polars.Enum):
        if len(series) <= FEW_ROWS:
            return from_objects(series.to_list(), name)
        texts = series.drop_nulls().unique().cast(polars.String).to_list()
        return text_block(series.cast(polars.Enum(texts)).to_physical().to_numpy(), texts, name)
    if dtype in (polars.Date, polars.Datetime):
        zone = getattr(dtype, "time_zone", None)
        kind: Kind = "date" if dtype == polars.Date else "utc" if zone else "timestamp"
        return Block(series.dt.timestamp("us").cast(polars.Float64).to_numpy(), kind)
    if dtype == polars.Object:
        return from_objects(series.to_list(), name)
    raise unsupported(name, dtype)
