"""A data card's ``missing_value``, made part of the model.

The training rows were filled on reading. Afterwards each cut is told to send missing values where it
sends the fill, so that the saved model, its printouts and its exports need nothing beside them.
"""

from collections.abc import Mapping

from bettertrees.cli.data.values import kind_for, single
from bettertrees.input.columns import is_missing
from bettertrees.model import TreeModel
from bettertrees.model.state import State


def with_fills(model: TreeModel, fills: Mapping[str, str]) -> TreeModel:
    """For a model that met no missing value in the columns of ``fills``."""
    structure = model._structure
    values = {
        feature: value
        for feature in structure.used
        if feature.name in fills
        and not is_missing(value := single(feature.name, fills[feature.name], kind_for(feature)))
    }
    if not values:
        return model
    row = dict.fromkeys(structure.names) | {feature.name: value for feature, value in values.items()}
    [encoded_row] = model.encode([row])
    # A fill that is none of the levels is NaN here.
    encoded = {feature.index: float(encoded_row[feature.index]) for feature in values}
    try:
        return TreeModel(State(model._model.with_fills(encoded)))
    except ValueError as error:
        raise ValueError(
            f"{error}; take that missing_value out of the data card, and the model learns from the gaps"
        ) from None
