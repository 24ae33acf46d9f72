"""What the trees and forests share."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bettertrees import _core
from bettertrees.estimator import TreeEstimator, TreeRegressor, WeightedClassifier, hidden
from bettertrees.input import settings
from bettertrees.input.tables import Table, training_table
from bettertrees.input.targets import Target, class_target, number_target
from bettertrees.model import TreeModel
from bettertrees.model.state import State

Self = TypeVar("Self", bound="CartEstimator")


class CartEstimator(TreeEstimator):
    """An estimator that the CART grower fits."""

    random_state: Any
    decision_function = hidden("trees and forests have no margins; use predict_proba or predict")

    def fit(self: Self, X: object, y: object, sample_weight: object = None) -> Self:
        """Fit to a NumPy array, a list of rows, or a pandas, polars or Arrow frame.

        A weight of 0 deletes a row and a weight of 3 makes it three. Weights whose mean is below 1
        are scaled to a mean of 1.
        """
        table = training_table(X)
        self._fit(table, *self._target_of(y, sample_weight))
        return self

    def _fit(self, table: Table, classes: NDArray[Any], target: Target) -> None:
        self._grow(table, classes, target, self._settings(table, classes))

    def _grow(
        self, table: Table, classes: NDArray[Any], target: Target, chosen: dict[str, Any]
    ) -> NDArray[np.float64] | None:
        """Sets ``model_``, and returns the out-of-bag predictions if ``chosen`` asks for them."""
        with self._progress(chosen["forest"][0] if "forest" in chosen else 1, "tree") as progress:
            core, out_of_bag = _core.fit_cart(table, target, chosen, self._threads(), progress)
        self.model_ = TreeModel(State(core, classes))
        return out_of_bag

    def _target_of(self, y: object, sample_weight: object) -> tuple[NDArray[Any], Target]:
        raise NotImplementedError

    def _settings(self, table: Table, classes: NDArray[Any]) -> dict[str, Any]:
        return {"categorical": self._categorical(table), "seed": settings.seed(self.random_state)}


class CartClassifier(WeightedClassifier, CartEstimator):
    def _target_of(self, y: object, sample_weight: object) -> tuple[NDArray[Any], Target]:
        return class_target(y, sample_weight, self.class_weight)


class CartRegressor(TreeRegressor, CartEstimator):
    def _target_of(self, y: object, sample_weight: object) -> tuple[NDArray[Any], Target]:
        return np.array([]), number_target(y, "squared_error", sample_weight)


class SingleTree(CartEstimator):
    def get_depth(self) -> int:
        """The most cuts on a path."""
        return _core.depth(self._model)

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self._structure.n_leaves
