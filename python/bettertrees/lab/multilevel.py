"""One deep tree, stacked from optimal blocks of depth 2."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bettertrees.input import settings
from bettertrees.input.targets import class_target
from bettertrees.lab.pieces import Piece, Place, copy_cut, roots, treeless, unedited
from bettertrees.model import TreeModel
from bettertrees.sums import SumOfOptimalTrees

# A full tree of this depth has as many cuts as a refit takes.
_MAX_DEPTH = 10


def fit_multilevel_tree(
    X: object, y: object, sample_weight: object = None, *, depth: int = 4, **block_settings: Any
) -> TreeModel:
    """A tree for two classes in which each leaf of a block grows the best block for its own rows.

    ``block_settings`` are those of :class:`SumOfOptimalTrees`. The leaves are refitted at the end.
    """
    if settings.whole("depth", depth, 1) > _MAX_DEPTH:
        raise ValueError(f"depth must be from 1 to {_MAX_DEPTH}, not {depth}")
    _, target = class_target(y, sample_weight, block_settings.pop("class_weight", None), only_two=True)
    weights = np.ones(len(target.values)) if target.weights is None else target.weights

    def block(rows: NDArray[np.bool_], levels: int) -> TreeModel:
        return SumOfOptimalTrees(1, min(levels, 2), **block_settings).fit(X, y, weights * rows).model_

    def stack(piece: Piece, place: Place, rows: NDArray[np.bool_], levels: int) -> None:
        """Copies the cuts of ``piece`` to ``place``, and puts a new block under each of its leaves."""
        if piece.split:
            for child, below in zip(piece.children, copy_cut(piece, model, place), strict=True):
                stack(child, below, rows & child.rows, levels - 1)
        elif levels and len(np.unique(target.values[rows])) == 2:
            for root in roots(block(rows, levels), X):
                stack(root, place, rows, levels)

    top = block(weights != 0, depth)
    model = treeless(top)
    for root in roots(top, X):
        stack(root, None, weights != 0, depth)
    return unedited(model.refit_leaves(X, y, weights))
