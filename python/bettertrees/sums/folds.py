"""Training data that is converted once, and then split and scored many times."""

import copy
import math
from collections.abc import Mapping
from functools import partial, update_wrapper
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from narwhals.dependencies import is_pyarrow_table
from numpy.typing import NDArray
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing

from bettertrees._splitting import Positions, split_rows
from bettertrees.estimator import TreeEstimator
from bettertrees.input import settings
from bettertrees.input.columns import absent
from bettertrees.input.labels import any_classes, as_labels
from bettertrees.input.tables import Table, training_table
from bettertrees.input.targets import class_target
from bettertrees.input.weights import as_counts, checked_weights, class_weighted
from bettertrees.model.scoring import checked_offsets, predictions_of
from bettertrees.sums.classifiers import BudgetClassifier
from bettertrees.validation.metrics import Floats, Measures, log_losses


class Part(NamedTuple):
    """Some rows, as a fit that knows only their classes takes them."""

    table: Table
    labels: NDArray[Any]
    #: The other arguments of ``fit``, by name.
    extras: dict[str, Any]
    class_weight: object

    def fit(self, estimator: BudgetClassifier) -> BudgetClassifier:
        estimator.class_weight = self.class_weight
        return estimator.fit(self.table, self.labels, **self.extras)


class Folds:
    def __init__(
        self, X: object, y: object, extras: dict[str, object], class_weight: object, scoring: Any
    ) -> None:
        self._X, self._table, self._labels = X, training_table(X), as_labels(y)
        self._scorer, self._class_weight = get_scorer(settings.scorer(scoring)), class_weight
        self._check_length("y", self._labels)
        self.whole = Part(self._table, self._labels, extras, class_weight)
        self._classes, positions = any_classes(self._labels)
        self._positions = positions.astype(np.intp)
        self._sample_weight = checked_weights(extras["sample_weight"], self._table.rows)
        relative = self._sample_weight / self._sample_weight.max()
        #: Of the scores, so with the classes' weights.
        self._weights = np.asarray(class_weighted(self._positions, self._classes, relative, class_weight))
        #: The classes that ``y_soft`` and ``offset`` speak of, and those two with a row per row.
        self._columns, target = class_target(
            self._labels, self._sample_weight, None, extras["y_soft"], extras["offset"]
        )
        self._offsets = None if target.offsets is None else target.offsets.reshape(self._table.rows, -1)
        self._soft = None if extras["y_soft"] is None else target.values.reshape(self._table.rows, -1)
        self._held_out: tuple[int, Table] | None = None

    def split(self, cv: Any, groups: object, seed: int) -> list[tuple[Positions, Positions]]:
        """The training and test rows of each fold."""
        if groups is not None:
            self._check_length("groups", np.asarray(groups))
        y = self._positions if cv is None or isinstance(cv, Integral) else self._labels
        folds = split_rows(cv, y, seed, self._weights, groups, self._X)
        for fold, (train, _) in enumerate(folds):
            if len(self._classes_in(train)) < 2:
                raise ValueError(f"the training rows of fold {fold} hold only one class; a fit needs two")
        return folds

    def part(self, rows: Positions, table: Table | None = None) -> Part:
        """The rows of a fold, with ``table`` in place of their own columns."""
        classes, class_weight = self._classes_in(rows), self._class_weight
        if isinstance(class_weight, Mapping):
            class_weight = {label: class_weight.get(label, 1) for label in classes.tolist()}
        extras = self._weighting(rows) | {"offset": self._offset(rows, classes)}
        if self._soft is not None:
            extras["y_soft"] = self._shares(self._soft[rows], self._labels[rows], classes)
        return Part(table or self._table.take(rows), self._labels[rows], extras, class_weight)

    def scores(self, model: TreeEstimator, fold: int, test: Positions) -> tuple[float, float, float]:
        """The score, AUC and log-loss on the test rows of the classes that the model knows."""
        test = self._known(model, test)
        if len(test) == 0:
            return math.nan, math.nan, math.nan
        if self._held_out is None or self._held_out[0] != fold:
            self._held_out = fold, self._table.take(test)
        probabilities, classes, loss = self._loss(model, self._held_out[1], test)
        area = Measures(probabilities, classes).auc(self._weights[test])
        if self._scorer is None:
            return -loss, area, loss
        scored = _with_offset(model, self._offset(test, model.classes_))
        try:
            score = self._scorer(scored, _rows(self._X, test), self._labels[test], **self._weighting(test))
        except ValueError:
            # Many of scikit-learn's scorers refuse test rows that lack a class.
            if len(self._classes_in(test)) == len(model.classes_):
                raise
            score = math.nan
        return float(score), area, loss

    def evidence(self, losses: NDArray[Any], folds: list[tuple[Positions, Positions]]) -> NDArray[Any]:
        """By budget, the held-out log-likelihood gained over a model without cuts, from each fold's loss."""
        gains, tested = np.zeros(len(losses)), []
        for loss, (train, test) in zip(losses.T, folds, strict=True):
            blind = self.part(train, _blank(train)).fit(BudgetClassifier(1, n_jobs=1))
            if len(test := self._known(blind, test)):
                gains += self._weights[test].sum() * (self._loss(blind, _blank(test), test)[2] - loss)
                tested.append(test)
        # A row that several folds test is evidence only once.
        every = np.concatenate(tested)
        size = as_counts(self._sample_weight[np.unique(every)]).sum()
        return np.asarray(gains / self._weights[every].sum() * size)

    def _classes_in(self, rows: Positions) -> NDArray[Any]:
        return np.asarray(self._classes[np.flatnonzero(np.bincount(self._positions[rows]))])

    def _known(self, model: TreeEstimator, rows: Positions) -> Positions:
        return np.asarray(rows[np.isin(self._classes, model.classes_)[self._positions[rows]]])

    def _weighting(self, rows: Positions) -> dict[str, Any]:
        return (
            {} if self.whole.extras["sample_weight"] is None else {"sample_weight": self._sample_weight[rows]}
        )

    def _offset(self, rows: Positions, classes: NDArray[Any]) -> Floats | None:
        """The rows' offsets for a model of these classes."""
        if self._offsets is None:
            return None
        if len(classes) == len(self._columns):
            return self._offsets[rows]
        kept: Floats = self._offsets[rows][:, np.isin(self._columns, classes)]
        # Two classes share one margin.
        return np.diff(kept) if len(classes) == 2 else kept

    def _shares(self, soft: Floats, labels: NDArray[Any], classes: NDArray[Any]) -> Floats:
        """The probabilities given that a row has one of these classes, or its label if it cannot."""
        if len(classes) == len(self._columns):
            return soft
        kept = soft[:, np.isin(self._columns, classes)]
        kept = np.where(kept.any(axis=1, keepdims=True), kept, labels[:, None] == classes)
        return np.asarray(kept / kept.sum(axis=1, keepdims=True))

    def _loss(self, model: TreeEstimator, table: Table, rows: Positions) -> tuple[Floats, Positions, float]:
        """The probabilities, the positions of the rows' classes among them, and the mean log-loss."""
        offset = checked_offsets(model._structure, self._offset(rows, model.classes_), len(rows))
        probabilities = predictions_of(model._structure, table, offset, 1)
        classes = (np.isin(self._classes, model.classes_).cumsum() - 1)[self._positions[rows]]
        loss = np.average(log_losses(probabilities, classes), weights=self._weights[rows])
        return probabilities, classes, float(loss)

    def _check_length(self, name: str, values: NDArray[Any]) -> None:
        if values.shape[:1] != (self._table.rows,):
            raise ValueError(f"{name} has the shape {values.shape}, but X has {self._table.rows} rows")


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
