"""The cross-validated figures that ``fit`` prints."""

import warnings
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import KFold, StratifiedKFold

from bettertrees.cli.data.training import Labelled, Task
from bettertrees.model.text import counted
from bettertrees.validation.rows import Rows

#: With this many held-out rows, further folds would only take time.
_ENOUGH_ROWS = 100_000


def folds(y: NDArray[Any], task: Task, count: int, seed: int) -> list[NDArray[Any]]:
    """The rows that each fold holds out. A class of one row is in none, so that every fit has every class."""
    rows, is_number = np.arange(len(y)), task == "regression"
    classes = np.zeros_like(rows) if is_number else np.unique(y, return_inverse=True)[1]
    sizes = np.bincount(classes)
    count = min(count, len(rows) // 2 if is_number else np.sort(sizes)[-2])
    if count < 2:
        return []
    splitter = (KFold if is_number else StratifiedKFold)(count, shuffle=True, random_state=seed)
    shared = rows[sizes[classes] > 1]
    with warnings.catch_warnings():
        # It warns of classes with fewer rows than folds, which only some folds then measure.
        warnings.simplefilter("ignore")
        splits = islice(splitter.split(shared, classes[shared]), -(-_ENOUGH_ROWS * count // len(rows)))
        return [shared[held] for _, held in splits]


def measured(estimator: Any, data: Labelled, held: NDArray[Any]) -> tuple[float, float]:
    """AUC and accuracy, or R2 and RMSE, on the rows ``held`` of a fit to the others."""
    model, unseen = data.take(np.delete(np.arange(len(data.y)), held)).fit(clone(estimator)), data.take(held)
    rows = Rows(model._structure, model._table(unseen.X), unseen.y, unseen.weights, unseen.offset, None)
    if rows.n_classes:
        return rows.measures.auc(rows.weights), rows.measures.accuracy(rows.weights)
    figures = rows.measures.under(rows.weights)
    return figures["r2"], figures["rmse"]


def verdict(figures: list[tuple[float, float]], rows: int, n_classes: int) -> str:
    if not figures:
        return "too few rows to hold any out"
    first, second = np.mean(figures, axis=0)
    if n_classes:
        each = " (mean of each class against the rest)" if n_classes > 2 else ""
        shown = f"held-out AUC {first:.4f}{each}, accuracy {second:.4f}"
    else:
        shown = f"held-out R2 {first:.4f}, RMSE {second:.6g}"
    extent = f"{rows:,} rows in {counted(len(figures), 'fold')}"
    return f"{shown}\n(cross-validated: {extent}; the model above is fitted on all rows)"
