"""A data card's ``missing_value``, made part of the model.

The training rows were filled on reading. Afterwards each cut is told to send missing values where it
sends the fill, so that the saved model, its printouts and its exports need nothing beside them.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping
from typing import Any

import numpy as np

from bettertrees.cli.data.values import kind_for, single
from bettertrees.input.columns import is_missing
from bettertrees.model import TreeModel, from_dict
from bettertrees.model.structure import Structure
from bettertrees.model.structure.membership import admits

#: An object of the file format.
Json = dict[str, Any]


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
    document = model.to_dict()
    for tree, nodes in enumerate(document["trees"]):
        unreached = set()
        for node, split in enumerate(each.get("split") for each in nodes):
            if split and split["test"]["type"] == "joint":
                unreached |= _fill_joint(split, encoded)
            elif split:
                _fill_two_way(structure, (tree, node), split, encoded)
        if unreached:
            document["trees"][tree] = _without(nodes, sorted(unreached))
    return from_dict(document)


def _fill_two_way(
    structure: Structure, handle: tuple[int, int], split: Json, fills: dict[int, float]
) -> None:
    """The first test that reads a filled feature can always tell, so no surrogate after it is asked."""
    for feature, _ in split["test"].get("terms", ()):
        if feature in fills:
            raise ValueError(
                f"an oblique cut adds {structure.names[feature]!r}, and cannot state its missing_value; "
                "take that out of the data card, and the model learns from the gaps"
            )
    surrogates = split.get("surrogates", [])
    for rank, each in enumerate([split, *surrogates]):
        feature = each["test"].get("feature")
        if not math.isnan(fill := fills.get(feature, math.nan)):
            left, _ = structure.sides(*handle)[rank]
            goes_left = admits(structure.features[feature], left, np.array(fill))
            split.update(missing="left" if goes_left else "right", surrogates=surrogates[:rank])
            return


def _fill_joint(split: Json, fills: dict[int, float]) -> set[int]:
    """Gives the cells of missing values the fill's branches. Returns the leaf that no cell leads to then."""
    test = split["test"]
    cells = np.reshape(test["branches"], [_bin(axis, None) + 1 for axis in test["axes"]])
    for at, axis in enumerate(test["axes"]):
        if axis["feature"] in fills:
            by_bin = np.moveaxis(cells, at, 0)
            by_bin[-1] = by_bin[_bin(axis, fills[axis["feature"]])]
    test["branches"] = cells.ravel().tolist()
    # The unmatched branch is the last, and has the missing values of features that had none in training.
    if "unmatched" in test and test["unmatched"] not in cells:
        return {split["first_child"] + test.pop("unmatched")}
    return set()


def _bin(axis: Json, value: float | None) -> int:
    """As the file format defines it. ``None`` is missing, and NaN an unknown level."""
    if axis["type"] == "edges":
        return len(axis["edges"]) + 1 if value is None else bisect_left(axis["edges"], value)
    if axis["type"] == "groups":
        return int(max(axis["bins"]) + 1 if value is None or math.isnan(value) else axis["bins"][int(value)])
    listed: dict[float, int] = dict(axis["listed"])
    others: int = axis["others"]
    return max([others, *listed.values()]) + 1 if value is None else listed.get(value, others)


def _without(nodes: list[Json], leaves: list[int]) -> list[Json]:
    for split in filter(None, (node.get("split") for node in nodes)):
        split["first_child"] -= bisect_left(leaves, split["first_child"])
    dropped = set(leaves)
    return [node for at, node in enumerate(nodes) if at not in dropped]
