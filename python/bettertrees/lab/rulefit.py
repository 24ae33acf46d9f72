"""A lasso over the rules of a larger sum."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.linear_model import lasso_path

from bettertrees.input import settings
from bettertrees.lab.base import LabClassifier
from bettertrees.lab.pieces import Piece, Place, copy_cut, roots, treeless
from bettertrees.model import TreeModel


class _Rule(NamedTuple):
    #: Each cut on the way, and the side to take there.
    path: tuple[tuple[Piece, int], ...]
    rows: NDArray[np.bool_]


@dataclass(eq=False, repr=False, kw_only=True)
class RuleFitLasso(LabClassifier):
    """Rules with one weight each, which have ``max_splits`` conditions in all.

    The candidates are the nodes of a sum of ``n_candidates`` cuts and depth ``max_depth``. They are taken
    in the order in which a lasso admits them, and refitted. Each is a tree whose other leaves are 0.
    """

    n_candidates: int = 128
    max_depth: int = 3

    def _compose(self, X: object, y: NDArray[Any], positive: NDArray[np.float64]) -> TreeModel:
        size = settings.whole("n_candidates", self.n_candidates, 1)
        source = self._sum(max_splits=size).fit(X, y).model_
        rules = [rule for root in roots(source, X) for rule in _rules(root, ())]
        model, zeros = treeless(source), []
        for index in _lasso_order(rules, source.decision_function(X), positive, self.max_splits):
            if model.n_splits_ + len(rules[index].path) <= self.max_splits:
                place: Place = None
                for piece, side in rules[index].path:
                    places = copy_cut(piece, model, place)
                    place = places[side]
                    zeros.append(places[1 - side])
        return model.refit_leaves(X, y, lam=1, frozen=zeros)


def _rules(piece: Piece, path: tuple[tuple[Piece, int], ...]) -> Iterator[_Rule]:
    for side, child in enumerate(piece.children):
        # The two sides of a root say the same.
        if path or side:
            yield _Rule((*path, (piece, side)), child.rows)
        yield from _rules(child, (*path, (piece, side)))


def _lasso_order(
    rules: list[_Rule], margin: NDArray[np.float64], positive: NDArray[np.float64], budget: int
) -> list[int]:
    """The rules by their weight, at the first point of the lasso's path that spends ``budget``.

    The lasso fits the quadratic model of the log-loss at ``margin``. A rule's penalty grows with its length.
    """
    if not rules:
        return []
    p = np.clip(expit(margin), 1e-3, 1 - 1e-3)
    hessian = p * (1 - p)
    columns = np.array([*(rule.rows for rule in rules), margin + (positive - p) / hessian]).T
    columns -= hessian @ columns / hessian.sum()
    columns *= np.sqrt(hessian)[:, None]
    lengths = np.array([len(rule.path) for rule in rules])
    design, response = columns[:, :-1], columns[:, -1]
    design /= np.linalg.norm(design, axis=0) * np.sqrt(lengths)
    # One lasso spreads an effect over near copies of a rule. Easing the penalty of the heavy ones gathers it.
    for allowance in (4 * budget, 2 * budget, budget):
        path = lasso_path(design, response, eps=1e-3, precompute=True, tol=1e-3)[1].T
        weights = abs(next((point for point in path if lengths @ (point != 0) >= allowance), path[-1]))
        design *= weights / (weights.max() or 1)
    return [int(index) for index in np.argsort(-weights, kind="stable") if weights[index]]
