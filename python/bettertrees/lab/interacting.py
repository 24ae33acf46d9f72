"""Product terms between trees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from bettertrees.input import settings
from bettertrees.lab.base import LabClassifier
from bettertrees.lab.pieces import Piece, Place, copy_cut, roots, treeless
from bettertrees.model import TreeModel


@dataclass(eq=False, repr=False, kw_only=True)
class InteractingFIGSClassifier(LabClassifier):
    """A sum of trees, plus up to ``n_products`` products of two trees' values with one weight each.

    A product is stored as a tree: one factor below each leaf of the other. It asks no new question,
    but it repeats cuts, so ``n_splits_`` can exceed ``max_splits``.
    """

    n_products: int = 2
    max_depth: int | None = None

    def _compose(self, X: object, y: NDArray[Any], positive: NDArray[np.float64]) -> TreeModel:
        count = settings.whole("n_products", self.n_products)
        plain = self._sum().fit(X, y).model_
        values, margin = plain.predict_contributions(X), plain.decision_function(X)
        terms: list[tuple[int, ...]] = [(tree,) for tree in range(values.shape[1])]
        weights = None
        for _ in range(count):
            if (pair := _best_pair(values, margin, positive)) is None or pair in terms:
                break
            terms.append(pair)
            columns = np.column_stack([values[:, list(term)].prod(axis=1) for term in terms])
            joint = LogisticRegression(solver="newton-cholesky").fit(columns, positive)
            weights, margin = joint.coef_[0], joint.decision_function(columns)
        if weights is None:
            return plain
        model, trees = treeless(plain), roots(plain, X)
        for term, weight in zip(terms, weights, strict=True):
            _graft(model, None, [trees[tree] for tree in term], trees[0].rows, weight)
        model.merge_duplicates()
        return model.refit_leaves(X, y, trees=[])


def _best_pair(
    values: NDArray[np.float64], margin: NDArray[np.float64], positive: NDArray[np.float64]
) -> tuple[int, ...] | None:
    """The two trees whose product explains most of the residuals, if that is more than chance would."""
    p, trees = expit(margin), values.shape[1]
    if trees < 2:
        return None
    hessian = p * (1 - p)
    centred = values - hessian @ values / hessian.sum()
    pulls, curvatures = (centred.T * (positive - p)) @ centred, (centred.T**2 * hessian) @ centred**2
    gains = np.triu(pulls**2 / (curvatures + 1), 1)
    return divmod(int(gains.argmax()), trees) if gains.max() > 2 * np.log(2 * trees**2) else None


def _graft(model: TreeModel, place: Place, factors: list[Piece], rows: NDArray[np.bool_], by: float) -> None:
    """Grow ``by`` times the product of ``factors`` at ``place``, which holds ``rows``."""
    if not factors:
        if place:
            model.set_leaf_value(*place, by)
        return
    piece, *rest = factors
    if piece.split is None:
        return _graft(model, place, rest, rows, by * piece.value)
    # The cuts above may have settled this one already.
    reached = [child for child in piece.children if (rows & child.rows).any()]
    places = copy_cut(piece, model, place) if len(reached) == 2 else [place]
    for child, below in zip(reached, places, strict=True):
        _graft(model, below, [child, *rest], rows & child.rows, by)
