"""One row, in whatever form a user holds it, and where the model sends it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from bettertrees.input.tables import Table, by_name
from bettertrees.model.structure import Feature, Structure
from bettertrees.model.wording import with_symbols


def as_rows(x: Any) -> object:
    """A single row as a table of one row; a table stays as it is."""
    x = by_name(x)
    if isinstance(x, Mapping):
        return np.array([tuple(x.values())], dtype=[(str(name), object) for name in x])
    if isinstance(x, np.void) or (isinstance(x, np.ndarray) and x.ndim == 1 and not x.dtype.names):
        return np.reshape(x, 1 if x.dtype.names else (1, -1))
    if hasattr(x, "columns") or isinstance(x, np.ndarray):
        return x
    return np.array(x, dtype=object, ndmin=2)


class Row:
    def __init__(self, structure: Structure, table: Table) -> None:
        if table.rows != 1:
            raise ValueError(f"x must be one row, but it has {table.rows}")
        self._structure = structure
        self._encoded: list[float] = structure.core.encode(table, 1)[0].tolist()
        self.leaves: list[int] = structure.core.leaves(table, 1)[0].tolist()
        self.margins: tuple[float, ...] = tuple(structure.core.margins(table, 1)[0].tolist())

    def lacks(self, feature: int) -> bool:
        return math.isnan(self._encoded[feature])

    def value(self, feature: Feature) -> str:
        """The row's value of a feature that the model reads, in words."""
        value = self._encoded[feature.index]
        if math.isnan(value):
            return "missing or unknown" if feature.is_categorical else "missing"
        if feature.kind == "boolean":
            return "true" if value else "false"
        if value in feature.special:
            return with_symbols(f"code {self._structure.show(feature.index, value)}")
        if feature.kind == "number" and self._rounds_safely(feature, value):
            value = _rounded(value)
        return with_symbols(self._structure.show(feature.index, value))

    def _rounds_safely(self, feature: Feature, value: float) -> bool:
        """Whether the rounded value would be on the same side of each threshold."""
        rounded = _rounded(value)
        return all((value <= at) == (rounded <= at) for at in self._structure.core.thresholds(feature.index))


def _rounded(value: float) -> float:
    return value if value.is_integer() else float(f"{value:.6g}")
