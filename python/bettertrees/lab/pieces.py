"""Taking cuts out of one model and putting them into another."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bettertrees.model import TreeModel
from bettertrees.model.state import State
from bettertrees.model.structure import Split

#: ``(tree, leaf)``, or ``None`` for the root of a new tree.
Place = tuple[int, int] | None


class Piece(NamedTuple):
    """A node of a fitted model, with all that is below it."""

    #: Which training rows reach it.
    rows: NDArray[np.bool_]
    value: float
    split: Split | None
    children: tuple["Piece", ...]
    #: The arguments that make its cut again.
    cut: dict[str, Any]


def roots(model: TreeModel, X: object) -> list[Piece]:
    leaves = model.apply(X)

    def piece(tree: int, index: int) -> Piece:
        node = model.trees_[tree].nodes[index]
        split = node.split
        if split is None:
            return Piece(leaves[:, tree] == index, node.value[0], None, (), {})
        left, right = (piece(tree, child) for child in split.children)
        cut = split.arguments(model._structure.features)
        return Piece(left.rows | right.rows, node.value[0], split, (left, right), cut)

    return [piece(tree, 0) for tree in range(leaves.shape[1])]


def copy_cut(piece: Piece, model: TreeModel, place: Place) -> tuple[tuple[int, int], tuple[int, int]]:
    """Make the cut of ``piece`` at ``place``, and return the places of its two children."""
    cut = piece.cut
    if piece.split and piece.split.test["type"] == "categories":
        # A fit to other rows can know levels that are too rare for this model, and so count as missing.
        known = cut["threshold"].intersection(model._structure.features[cut["feature"]].levels)
        cut = cut | ({"threshold": known} if known else {"threshold": np.nan, "missing": "left"})
    if place is None:
        tree, _ = model.add_stump(**cut)
        return (tree, 1), (tree, 2)
    left, right, _ = model.split_leaf(*place, **cut)
    return (place[0], left), (place[0], right)


def treeless(model: TreeModel) -> TreeModel:
    """The features and the base of ``model``, to add cuts to."""
    return TreeModel(State(model._model.without_trees(), model.classes_))


def unedited(model: TreeModel) -> TreeModel:
    """``model`` with an empty log, because its edits were the steps of a fit."""
    return TreeModel(State(model._model.without_edits(), model.classes_))
