"""Random forests of surrogate trees."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score, r2_score

from bettertrees import _core
from bettertrees.input import settings
from bettertrees.input.tables import Table
from bettertrees.input.targets import Target
from bettertrees.model import TreeModel
from bettertrees.model.state import State
from bettertrees.trees import limits
from bettertrees.trees.base import CartClassifier, CartEstimator, CartRegressor
from bettertrees.trees.surrogate import (
    SurrogateDecisionTreeClassifier,
    SurrogateDecisionTreeRegressor,
    SurrogateEstimator,
)


class SurrogateForest(SurrogateEstimator):
    n_estimators: int
    bootstrap: bool
    max_samples: float | None
    oob_score: bool
    _tree_class: type[CartEstimator]

    @property
    def estimators_(self) -> list[CartEstimator]:
        """A fitted copy of each tree. Editing a copy leaves the forest as it is."""
        state = self._state
        trees = [self._relative(self._tree_class) for _ in range(self._structure.n_trees)]
        for index, tree in enumerate(trees):
            tree.model_ = TreeModel(State(_core.single_tree(state.current.core, index), state.classes))
        return trees

    def _fit(self, table: Table, classes: NDArray[Any], target: Target) -> None:
        forest = (
            settings.whole("n_estimators", self.n_estimators, 1),
            self._draws(table.rows if target.weights is None else int(np.count_nonzero(target.weights))),
            settings.flag("oob_score", self.oob_score),
        )
        out_of_bag = self._grow(table, classes, target, self._settings(table, classes) | {"forest": forest})
        for stale in ("oob_score_", "oob_decision_function_", "oob_prediction_"):
            self.__dict__.pop(stale, None)
        if out_of_bag is not None:
            self._score_out_of_bag(out_of_bag.reshape(table.rows, -1), target)

    def _draws(self, rows: int) -> int | None:
        if not settings.flag("bootstrap", self.bootstrap):
            if self.max_samples is not None:
                raise ValueError("max_samples needs bootstrap=True")
            return None
        limit = 1.0 if self.max_samples is None else limits.count_or_share("max_samples", self.max_samples)
        return max(1, round(limit * rows)) if isinstance(limit, float) else limit

    def _score_out_of_bag(self, predictions: NDArray[np.float64], target: Target) -> None:
        weights = np.ones(len(predictions)) if target.weights is None else target.weights
        scored = ~np.isnan(predictions[:, 0])
        if unscored := np.count_nonzero(weights[~scored]):
            warnings.warn(
                f"{unscored} rows were drawn by every tree; oob_score_ leaves them out", stacklevel=4
            )
        if predictions.shape[1] > 1:
            self.oob_decision_function_ = predictions
            metric, predicted = accuracy_score, predictions[scored].argmax(axis=1)
        else:
            self.oob_prediction_ = predictions[:, 0]
            metric, predicted = r2_score, predictions[scored, 0]
        truth, weights = target.values[scored], weights[scored]
        self.oob_score_ = float(metric(truth, predicted, sample_weight=weights)) if scored.any() else np.nan


class SurrogateRandomForestClassifier(CartClassifier, SurrogateForest):
    """A random forest that stays accurate when values go missing after training.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        How many features each node draws for its cut. Surrogates come from all of them.
    min_samples_surrogate : int, default=30
        The least weight in a node that gets surrogates. Lighter nodes are the great majority, and
        their surrogates cost much time and memory for little accuracy.
    bootstrap : bool, default=True
        Whether each tree draws its rows with replacement, or else sees all.
    max_samples : int or float, optional
        The number of draws, or their share of the rows; by default as many as there are rows.
    oob_score : bool, default=False
        Whether to score each row by the trees that did not draw it.

    The other parameters are those of :class:`SurrogateDecisionTreeClassifier`.

    Attributes
    ----------
    oob_score_ : float
        The weighted out-of-bag accuracy.
    oob_decision_function_ : ndarray of shape (rows, classes)
        The out-of-bag probabilities; NaN for a row that every tree drew or that has no weight.
    """

    _tree_class = SurrogateDecisionTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        max_surrogates: int = 5,
        min_samples_surrogate: int = 30,
        use_histogram: bool = True,
        max_bins: int = 255,
        symmetric_tree: bool = False,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool = False,
        categorical_features: Any = "auto",
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self._store(locals())


class SurrogateRandomForestRegressor(CartRegressor, SurrogateForest):
    """:class:`SurrogateRandomForestClassifier` for a numeric target.

    Attributes
    ----------
    oob_score_ : float
        The weighted out-of-bag R².
    oob_prediction_ : ndarray of shape (rows,)
        The out-of-bag predictions; NaN for a row that every tree drew or that has no weight.
    """

    _tree_class = SurrogateDecisionTreeRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        max_surrogates: int = 5,
        min_samples_surrogate: int = 30,
        use_histogram: bool = True,
        max_bins: int = 255,
        symmetric_tree: bool = False,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool = False,
        categorical_features: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self._store(locals())
