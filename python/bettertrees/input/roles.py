"""The settings that say how a search is to read each column."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from bettertrees.input import settings
from bettertrees.input.tables import Table

SpecialValues = Iterable[float] | Mapping[Any, Iterable[float]] | None


def column_roles(table: Table, categorical_features: object, special_values: object) -> dict[str, Any]:
    """Both settings as the core takes them."""
    categorical = categorical_positions(categorical_features, table)
    return {"categorical": categorical, "special_values": _special_codes(special_values, table, categorical)}


def categorical_positions(categorical_features: object, table: Table) -> list[int]:
    """The positions of the columns that ``categorical_features`` names."""
    if settings.unless_auto(categorical_features) is None:
        return []
    features = settings.listed("categorical_features", categorical_features)
    names = table.feature_names()
    if len(features) == len(names) and all(isinstance(flag, (bool, np.bool_)) for flag in features):
        return [position for position, flag in enumerate(features) if flag]
    return [settings.feature_position("categorical_features", feature, names) for feature in features]


def _special_codes(
    special_values: object, table: Table, categorical: list[int]
) -> list[tuple[int, list[float]]]:
    def codes(values: object) -> list[float]:
        return [settings.real("special_values", code) for code in settings.listed("special_values", values)]

    if special_values is None:
        return []
    if isinstance(special_values, Mapping):
        by_column = settings.by_feature("special_values", special_values, table.feature_names())
        return [(position, codes(values)) for position, values in by_column.items()]
    shared = codes(special_values)
    return [
        (at, shared) for at, kind in enumerate(table.kinds()) if kind == "number" and at not in categorical
    ]
