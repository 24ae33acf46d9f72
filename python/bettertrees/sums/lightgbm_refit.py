"""A sum whose cuts LightGBM finds, and whose leaves are solved together."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bettertrees import _core
from bettertrees._extras import require
from bettertrees.importers import lightgbm
from bettertrees.importers.builder import with_trees
from bettertrees.importers.source import Nodes
from bettertrees.input import settings
from bettertrees.input.roles import categorical_positions
from bettertrees.input.tables import Table
from bettertrees.input.targets import Target
from bettertrees.input.weights import as_counts
from bettertrees.model.structure import Structure
from bettertrees.sums.base import SumClassifier

_MOST_ROUNDS = 100_000
#: LightGBM's threads do not survive a fork, and a child that asks for them waits for ever.
_PROCESS = os.getpid()


class LightGBMRefitClassifier(SumClassifier):
    """Train LightGBM, import its trees, merge the duplicates, and solve for all leaves at once.

    Needs the ``lightgbm`` extra. The fitted ``lgbm_`` takes the matrix that :meth:`encode` gives, and
    knows the classes by their positions.

    Parameters
    ----------
    max_splits : int, optional
        A budget of cuts. It gives ``max_splits // (num_leaves - 1)`` trees in place of ``n_estimators``
        rounds, and smaller trees where not one round would fit.
    n_estimators : int, default=100
        The rounds of boosting: a tree each, or a tree per class if there are more than two.
    num_leaves, learning_rate, reg_lambda, min_child_samples
        LightGBM's settings of these names.
    refit_lam : float, default=10.0
        The ridge penalty of the refit.

    The other parameters are those of :class:`BudgetClassifier`.
    """

    def __init__(
        self,
        max_splits: int | None = None,
        n_estimators: int = 100,
        num_leaves: int = 4,
        learning_rate: float = 0.1,
        reg_lambda: float = 1.0,
        min_child_samples: int = 20,
        refit_lam: float = 10.0,
        *,
        categorical_features: Any = "auto",
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self._store(locals())

    def _takes_many_classes(self) -> bool:
        return True

    def _grow(self, table: Table, target: Target) -> _core.Model:
        threads, lam = self._threads(), _amount("refit_lam", self.refit_lam)
        categorical = categorical_positions(self.categorical_features, table)
        empty, encoded = _core.empty_sum(table, target, categorical, threads)
        known = Structure(empty)
        booster, values = self._boosted(encoded.reshape(-1, table.rows), target, known)
        source = lightgbm.read(booster, None)
        views = [(list(map(float, range(len(feature.levels)))), list[float]()) for feature in known.features]
        imported = with_trees(empty, views, [_readable(tree, values) for tree in source.trees], None)
        refit: dict[str, Any] = {"lam": lam, "trees": None, "frozen": [], "keep_base": False, "monotone": []}
        refitted = imported.merge_duplicates().refit_leaves(table, target, refit, threads)
        self.lgbm_ = booster
        # Merging and refitting were steps of the fit, not edits.
        return refitted.without_edits()

    def _boosted(
        self, encoded: NDArray[np.float64], target: Target, known: Structure
    ) -> tuple[Any, list[NDArray[np.float64]]]:
        """The fitted LightGBM, and the distinct values that it saw of each feature."""
        count = encoded.shape[1]
        rows, labels, weights = _examples(target, count, len(known.classes))
        columns = encoded.take(rows, axis=1)
        offsets = None if target.offsets is None else target.offsets.reshape(count, -1)[rows].squeeze()
        booster = require("lightgbm", "lightgbm").LGBMClassifier(**self._settings(len(known.base)))
        with self._progress(booster.n_estimators, "round") as progress:
            booster.fit(
                columns.T,
                labels,
                sample_weight=weights,
                init_score=offsets,
                categorical_feature=[feature.index for feature in known.features if feature.is_categorical],
                callbacks=[lambda state: progress(state.iteration + 1)] if progress else None,
            )
        return booster, list(map(np.unique, columns))

    def _settings(self, outputs: int) -> dict[str, Any]:
        leaves = settings.whole("num_leaves", self.num_leaves, 2)
        rounds = settings.whole("n_estimators", self.n_estimators, 1)
        if rounds > _MOST_ROUNDS:
            raise ValueError(f"n_estimators must be at most {_MOST_ROUNDS}, not {rounds}")
        if self.max_splits is not None:
            per_class = settings.whole("max_splits", self.max_splits, outputs) // outputs
            leaves = min(leaves, per_class + 1)
            rounds = per_class // (leaves - 1)
        if _amount("learning_rate", self.learning_rate) == 0:
            raise ValueError("learning_rate must be positive, not 0")
        return {
            "n_estimators": rounds,
            "num_leaves": leaves,
            "learning_rate": float(self.learning_rate),
            "reg_lambda": _amount("reg_lambda", self.reg_lambda),
            "min_child_samples": settings.whole("min_child_samples", self.min_child_samples, 1),
            # LightGBM's 0 follows OMP_NUM_THREADS.
            "n_jobs": (self._threads() or 0) if os.getpid() == _PROCESS else 1,
            "random_state": settings.seed(self.random_state) % 2**31,
            "deterministic": True,
            "force_col_wise": True,
            "verbose": -1,
        }


def _amount(name: str, value: object) -> float:
    amount = settings.real(name, value)
    if not 0 <= amount < np.inf:
        raise ValueError(f"{name} must be finite and not negative, not {value!r}")
    return amount


def _examples(target: Target, rows: int, classes: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Rows, classes and weights. LightGBM takes no probabilities, so a row stands once for each class."""
    # LightGBM keeps weights in single precision, and its penalty must mean what the core's does.
    weights = np.ones(rows) if target.weights is None else as_counts(target.weights)
    if target.values.dtype.kind != "f":
        kept = np.flatnonzero(weights)
        return kept, target.values[kept].astype(int), weights[kept]
    shares = target.values.reshape(rows, -1)
    amounts = weights[:, None] * (np.hstack([1 - shares, shares]) if classes == 2 else shares)
    kept, labels = np.nonzero(amounts)
    return kept, labels, amounts[kept, labels]


def _readable(tree: Nodes, values: list[NDArray[np.float64]]) -> Nodes:
    """The same cuts of the training rows, with this package's short thresholds and side for unseen NaN."""
    left, right, weights = np.asarray(tree.left), np.asarray(tree.right), np.asarray(tree.weights)
    thresholds, missing_left = np.array(tree.thresholds), np.array(tree.missing_left)
    for node in np.flatnonzero(left >= 0).tolist():
        seen = values[np.asarray(tree.features)[node]]
        if not np.isnan(seen[-1]):
            missing_left[node] = weights[left[node]] >= weights[right[node]]
        above = int(np.searchsorted(seen, thresholds[node], "right"))
        if 0 < above < len(seen) and not np.isnan(seen[above]):
            low, high = seen[above - 1 : above + 1].tolist()
            thresholds[node] = low if low.is_integer() and high.is_integer() else _core.between(low, high)
    return tree._replace(thresholds=thresholds, missing_left=missing_left)
