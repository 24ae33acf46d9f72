"""Training data that is converted once, and then split and scored many times."""

import copy
import math
from functools import partial, update_wrapper
from numbers import Integral
from typing import Any

import numpy as np
from narwhals.dependencies import is_pyarrow_table
from numpy.typing import NDArray
from sklearn.metrics import get_scorer
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import _safe_indexing

from bettertrees.estimator import TreeEstimator
from bettertrees.input import settings
from bettertrees.input.columns import absent
from bettertrees.input.labels import as_labels
from bettertrees.input.tables import Table, training_table
from bettertrees.input.targets import class_target
from bettertrees.input.weights import checked_weights
from bettertrees.model.scoring import checked_offsets, predictions_of
from bettertrees.sums.classifiers import BudgetClassifier
from bettertrees.validation.metrics import Floats, Measures, log_losses

Positions = NDArray[np.intp]


class Folds:
    def __init__(
        self, X: object, y: object, per_row: dict[str, object], class_weight: object, scoring: Any
    ) -> None:
        self._X, self.table, self.labels = X, training_table(X), as_labels(y)
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise ValueError(f"scoring must be None, the name of a scorer or a callable, not {scoring!r}")
        self._scorer, self._class_weight = get_scorer(scoring), class_weight
        weights = checked_weights(per_row["sample_weight"], self.table.rows)
        #: The other arguments of ``fit``, by name.
        self.extras = {name: np.asarray(values) for name, values in per_row.items() if values is not None}
        if "sample_weight" in self.extras:
            self.extras["sample_weight"] = weights
        if "offset" in self.extras and self.extras["offset"].ndim == 0:
            self.extras["offset"] = np.full(self.table.rows, self.extras["offset"])
        for name, values in {"y": self.labels, **self.extras}.items():
            self._check_length(name, values)
        self._classes, target = class_target(self.labels, weights / weights.max(), class_weight)
        self._positions, self._weights = target.values.astype(np.intp), np.asarray(target.weights)
        self._held_out: tuple[int, Table] | None = None

    def split(self, cv: Any, groups: object, seed: int) -> list[tuple[Positions, Positions]]:
        """The training and test rows of each fold, less those without weight."""
        rows, has_weight = np.arange(self.table.rows), self._weights > 0
        if groups is not None:
            self._check_length("groups", np.asarray(groups))
        if cv is None or isinstance(cv, Integral):
            kind = StratifiedKFold if groups is None else StratifiedGroupKFold
            count = settings.whole("cv", 5 if cv is None else cv, 2)
            splitter, rows = kind(count, shuffle=True, random_state=seed % 2**32), rows[has_weight]
            pairs = splitter.split(
                rows, self._positions[rows], None if groups is None else np.asarray(groups)[rows]
            )
        else:
            # A splitter of the user's own may read the columns.
            pairs = check_cv(cv).split(self._X if hasattr(self._X, "shape") else rows, self.labels, groups)
        folds = [(rows[train], rows[test]) for train, test in pairs]
        folds = [(train[has_weight[train]], test[has_weight[test]]) for train, test in folds]
        if not folds:
            raise ValueError("cv gives no folds; a generator of folds can be used only once")
        for fold, (train, _) in enumerate(folds):
            if np.count_nonzero(np.bincount(self._positions[train])) < 2:
                raise ValueError(f"the training rows of fold {fold} hold only one class; a fit needs two")
        return folds

    def part(self, rows: Positions) -> tuple[Table, NDArray[Any], dict[str, Any]]:
        """The arguments of ``fit`` for some rows."""
        return (
            self.table.take(rows),
            self.labels[rows],
            {name: each[rows] for name, each in self.extras.items()},
        )

    def scores(self, model: TreeEstimator, fold: int, test: Positions) -> tuple[float, float, float]:
        """The score, AUC and log-loss on the test rows of the classes that the model knows."""
        test = self._known(model, test)
        if len(test) == 0:
            return math.nan, math.nan, math.nan
        if self._held_out is None or self._held_out[0] != fold:
            self._held_out = fold, self.table.take(test)
        probabilities, classes, loss = self._loss(model, self._held_out[1], test)
        area = Measures(probabilities, classes).auc(self._weights[test])
        if self._scorer is None:
            return -loss, area, loss
        weighted = {name: each[test] for name, each in self.extras.items() if name == "sample_weight"}
        scored = _with_offset(model, self._offset(test))
        return float(self._scorer(scored, _rows(self._X, test), self.labels[test], **weighted)), area, loss

    def evidence(self, losses: NDArray[Any], folds: list[tuple[Positions, Positions]]) -> NDArray[Any]:
        """By budget, the held-out log-likelihood gained over a model without cuts, from each fold's loss."""
        gains, tested = np.zeros(len(losses)), []
        for loss, (train, test) in zip(losses.T, folds, strict=True):
            extras = {name: each[train] for name, each in self.extras.items()}
            blind = BudgetClassifier(1, class_weight=self._class_weight, n_jobs=1)
            test = self._known(blind.fit(_blank(train), self.labels[train], **extras), test)
            if len(test):
                gains += self._weights[test].sum() * (self._loss(blind, _blank(test), test)[2] - loss)
                tested.append(test)
        # A row that several folds test is evidence only once.
        every = np.concatenate(tested)
        return np.asarray(gains / self._weights[every].sum() * self._size(np.unique(every)))

    def _size(self, rows: Positions) -> float:
        """How many rows these count as in a fit."""
        return max(
            len(rows),
            float(self.extras["sample_weight"][rows].sum()) if "sample_weight" in self.extras else 0,
        )

    def _offset(self, rows: Positions) -> NDArray[Any] | None:
        return self.extras["offset"][rows] if "offset" in self.extras else None

    def _known(self, model: TreeEstimator, rows: Positions) -> Positions:
        return np.asarray(rows[np.isin(self._classes, model.classes_)[self._positions[rows]]])

    def _loss(self, model: TreeEstimator, table: Table, rows: Positions) -> tuple[Floats, Positions, float]:
        """The probabilities, the positions of the rows' classes among them, and the mean log-loss."""
        offset = checked_offsets(model._structure, self._offset(rows), len(rows))
        probabilities = predictions_of(model._structure, table, offset, 1)
        classes = (np.isin(self._classes, model.classes_).cumsum() - 1)[self._positions[rows]]
        return (
            probabilities,
            classes,
            float(np.average(log_losses(probabilities, classes), weights=self._weights[rows])),
        )

    def _check_length(self, name: str, values: NDArray[Any]) -> None:
        if values.shape[:1] != (self.table.rows,):
            raise ValueError(f"{name} has the shape {values.shape}, but X has {self.table.rows} rows")


def _blank(rows: Positions) -> Table:
    """A table with nothing to cut."""
    return Table(len(rows), None, [absent(len(rows))])


def _with_offset(model: TreeEstimator, offset: NDArray[Any] | None) -> TreeEstimator:
    """The model as a scorer must see it, which knows nothing of offsets."""
    if offset is None:
        return model
    twin = copy.copy(model)
    for method in (model.predict, model.predict_proba, model.decision_function):
        setattr(twin, method.__name__, update_wrapper(partial(method, offset=offset), method))
    return twin


def _rows(X: Any, positions: Positions) -> Any:
    """In the form of ``X``, as a scorer expects them."""
    # scikit-learn 1.6 cannot index an Arrow table.
    if is_pyarrow_table(X):
        return X.take(positions)
    return _safe_indexing(X if hasattr(X, "shape") or isinstance(X, list) else np.asarray(X), positions)
