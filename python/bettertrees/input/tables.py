"""Matrices and frames as the core's tables."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from bettertrees.input.columns import Block, absent, from_array, from_objects
from bettertrees.input.series import FEW_ROWS, from_arrow, from_pandas, from_polars

_MANY_COLUMNS = 8


class Table(NamedTuple):
    rows: int
    names: list[str] | None
    blocks: list[Block]

    @property
    def n_columns(self) -> int:
        return sum([block.width for block in self.blocks])

    def kinds(self) -> list[str]:
        return [block.kind for block in self.blocks for _ in range(block.width)]

    def feature_names(self) -> list[str]:
        return self.names or [f"x{position}" for position in range(self.n_columns)]

    def columns(self) -> list[Block]:
        """A block for each column."""
        return [
            block._replace(values=values)
            for block in self.blocks
            for values in (block.values.T if block.values.ndim == 2 else [block.values])
        ]

    def take(self, rows: NDArray[np.integer[Any]]) -> "Table":
        """The rows at these positions."""
        blocks = [block._replace(values=block.values[rows]) for block in self.blocks]
        return Table(len(rows), self.names, blocks)

    def in_order(self, names: Sequence[str] | None) -> "Table":
        """The columns as a model with these feature names was fitted to them."""
        if names is None or self.names is None:
            return self._replace(names=None if names is None else list(names))
        if lacking := [name for name in names if name not in self.names]:
            raise ValueError(f"the model was fitted to a column named {lacking[0]!r}, which X lacks")
        if repeated := [name for name, count in Counter(self.names).items() if count > 1 and name in names]:
            raise ValueError(f"two columns are named {repeated[0]!r}")
        places = {name: at for at, name in enumerate(self.names)}
        return Table(self.rows, list(names), [self.blocks[places[name]] for name in names])


class Wanted(NamedTuple):
    """The columns that a model reads. No other is converted, so no other can be at fault."""

    positions: Collection[int]
    names: Collection[str] | None


def as_table(X: object, wanted: Wanted | None = None) -> Table:
    if isinstance(X, Table):
        return X
    if isinstance(X, np.ndarray):
        return _from_matrix(X, wanted)
    if (pandas := nw.dependencies.get_pandas()) and isinstance(X, pandas.DataFrame):
        return _from_pandas_frame(X, wanted)
    if (polars := nw.dependencies.get_polars()) and isinstance(X, polars.DataFrame):
        return _from_frame(len(X), X.columns, lambda at, name: from_polars(X.to_series(at), name), wanted)
    if (arrow := nw.dependencies.get_pyarrow()) and isinstance(X, (arrow.Table, arrow.RecordBatch)):
        table = X if isinstance(X, arrow.Table) else arrow.table(X)
        return _from_frame(
            len(X), X.schema.names, lambda at, name: from_arrow(table.column(at), name), wanted
        )
    if isinstance(X, (list, tuple)):
        return _from_rows(X, wanted)
    if hasattr(X, "tocsr"):
        raise TypeError("sparse input is not supported; pass X.toarray()")
    if isinstance(X, Mapping):
        raise TypeError("X is a dict; pass [X] for one row, or make a frame of its columns")
    if nw.dependencies.is_narwhals_dataframe(X):
        return as_table(X.to_native(), wanted)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame; collect it first")
    if isinstance(frame, nw.DataFrame):
        return _from_pandas_frame(frame.to_pandas(), wanted)
    return _from_matrix(np.asarray(X), wanted)


def outline(X: object) -> Table:
    """The size and the names of ``X``, without converting a column."""
    return as_table(X, Wanted((), None))


def training_table(X: object) -> Table:
    table = as_table(X)
    shape = (table.rows, table.n_columns)
    for count, noun in zip(shape, ("sample", "feature"), strict=True):
        if count == 0:
            raise ValueError(f"X has 0 {noun}(s) (shape={shape}) while a minimum of 1 is required.")
    return table


def _from_pandas_frame(frame: Any, wanted: Wanted | None) -> Table:
    labels, rows = frame.columns.tolist(), len(frame)
    # pandas takes as long to hand out two columns as to copy a few rows of numbers whole.
    is_row = wanted is not None and rows <= FEW_ROWS and len(wanted.positions) >= _MANY_COLUMNS
    if is_row and all(
        isinstance(held, np.dtype) and held.kind in "fiu" for held in set(frame.dtypes.tolist())
    ):
        columns = frame.to_numpy(np.float64).T
        return _from_frame(rows, labels, lambda at, name: from_array(columns[at], name), wanted)

    def column(position: int, name: str) -> Block:
        # By label is twice as fast, but a repeated label would give several columns.
        return from_pandas(
            frame[labels[position]] if frame.columns.is_unique else frame.iloc[:, position], name
        )

    return _from_frame(rows, labels, column, wanted)


def by_name(row: Any) -> Any:
    """A named tuple or a pandas Series of names as a dict. Any other row stays as it is."""
    if (pandas := nw.dependencies.get_pandas()) and isinstance(row, pandas.Series):
        return row.to_dict() if any(isinstance(label, str) for label in row.index) else row.tolist()
    return row._asdict() if isinstance(row, tuple) and hasattr(row, "_asdict") else row


def _from_rows(rows: Sequence[Any], wanted: Wanted | None) -> Table:
    if rows and by_name(rows[0]) is not rows[0]:
        rows = list(map(by_name, rows))
    if rows and all(isinstance(row, Mapping) for row in rows):
        keys = list(dict.fromkeys(key for row in rows for key in row))

        def column(position: int, name: str) -> Block:
            return from_objects([row.get(keys[position]) for row in rows], name)

        return _from_frame(len(rows), keys, column, wanted)
    try:
        matrix = np.asarray(rows)
    except ValueError as error:
        raise ValueError("every row of X must hold the same number of single values") from error
    # NumPy would turn numbers that stand beside text into text, and booleans beside numbers into numbers.
    if matrix.ndim == 2 and (matrix.dtype.kind == "U" or any(isinstance(value, bool) for value in rows[0])):
        matrix = np.array(rows, dtype=object)
    return _from_matrix(matrix, wanted)


def _from_frame(
    rows: int, labels: list[Any], convert: Callable[[int, str], Block], wanted: Wanted | None
) -> Table:
    # Columns that are only numbered have no names.
    names = [str(label) for label in labels] if any(isinstance(label, str) for label in labels) else None
    if names and wanted and wanted.names is not None:
        found = [(position, name) for position, name in enumerate(names) if name in wanted.names]
        if len(found) < len(wanted.names):
            # LightGBM stores names with underscores for spaces.
            lacking, respelled = set(wanted.names).difference(names), [n.replace(" ", "_") for n in names]
            found += [(position, name) for position, name in enumerate(respelled) if name in lacking]
        return Table(rows, [name for _, name in found], [convert(at, names[at]) for at, _ in found])
    unread = absent(rows)
    blocks = [
        convert(position, name) if wanted is None or position in wanted.positions else unread
        for position, name in enumerate(names or [f"x{position}" for position in range(len(labels))])
    ]
    return Table(rows, names, blocks)


def _from_matrix(matrix: NDArray[Any], wanted: Wanted | None) -> Table:
    if matrix.dtype.names:
        fields = list(matrix.dtype.names)
        return _from_frame(len(matrix), fields, lambda _, name: from_array(matrix[name].copy(), name), wanted)
    if matrix.ndim != 2:
        raise ValueError(
            f"X must be a table of rows and columns, but it has {matrix.ndim} dimension(s). "
            "Reshape your data: X.reshape(1, -1) is one row, X.reshape(-1, 1) one column."
        )
    if matrix.dtype.kind not in "OUT":
        return Table(len(matrix), None, [from_array(matrix, "x0")])
    columns = (matrix if np.ma.isMaskedArray(matrix) else np.asarray(matrix)).T
    return _from_frame(
        len(matrix), list(range(len(columns))), lambda at, name: from_array(columns[at], name), wanted
    )
