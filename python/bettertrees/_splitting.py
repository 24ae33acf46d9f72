"""What a ``cv`` setting means, for every estimator that has one."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from bettertrees.input import settings

Positions = NDArray[np.intp]


def split_rows(
    cv: Any,
    y: NDArray[Any],
    seed: int,
    weights: NDArray[np.float64] | None = None,
    groups: object = None,
    X: object = None,
) -> list[tuple[Positions, Positions]]:
    """The training and test rows of each fold, less those without weight.

    A number gives shuffled, stratified folds. ``X`` is for a splitter of the user's own that reads columns.
    """
    rows = np.arange(len(y))
    has_weight = np.full(len(y), True) if weights is None else weights > 0
    if cv is None or isinstance(cv, Integral):
        kind = StratifiedKFold if groups is None else StratifiedGroupKFold
        count = settings.whole("cv", 5 if cv is None else cv, 2)
        splitter, rows = kind(count, shuffle=True, random_state=seed % 2**32), rows[has_weight]
        pairs = splitter.split(rows, y[rows], None if groups is None else np.asarray(groups)[rows])
    else:
        pairs = check_cv(cv).split(X if hasattr(X, "shape") else rows, y, groups)
    folds = [(rows[train], rows[test]) for train, test in pairs]
    if not folds:
        raise ValueError("cv gives no folds; a generator of folds can be used only once")
    return [(train[has_weight[train]], test[has_weight[test]]) for train, test in folds]
