"""Gini trees for any number of classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bettertrees import _core
from bettertrees._splitting import split_rows
from bettertrees.input import settings
from bettertrees.input.tables import Table
from bettertrees.input.targets import Target
from bettertrees.trees import limits
from bettertrees.trees.base import CartClassifier, SingleTree


class FastDecisionTreeClassifier(CartClassifier, SingleTree):
    """A CART tree with native categories and a learned side for missing values.

    Parameters
    ----------
    splitter : "hist" or "exact", default="hist"
        Whether cuts are tried between bins or between all values.
    max_depth : int, optional
        The most cuts on a path.
    min_samples_leaf : int or float, default=1
        The least weight in a leaf, or its least share of all weight. 1 is no limit.
    max_leaf_nodes : int, optional
        The most leaves. With a limit, the leaf that gains most is cut first.
    min_impurity_decrease : float, default=0.0
        The least fall in impurity, times the node's share of all weight, that a cut must bring.
    max_bins : int, default=255
        The most bins per ordered feature, from 2 to 255.
    min_weight_fraction_leaf : float, default=0.0
        The least share of all weight in a leaf.
    max_feature_repeats : int, optional
        The most cuts on one feature along a path.
    monotonic_cst : list or dict, optional
        1, -1 or 0 per feature: the probability of ``classes_[1]`` never falls, never rises, or is
        free as the feature grows. Needs two classes.
    ccp_alpha : float, default=0.0
        The price of a leaf in cost-complexity pruning.
    leaf_smoothing : float, default=0.0
        The weight, distributed like the root's, that is added to every node.
    leaf_shrinkage : float, default=0.0
        Each change from parent to child is divided by ``1 + leaf_shrinkage / parent weight``.
    categorical_features : "auto" or list, default="auto"
        Text, category and enum columns are always categorical. List numeric columns that hold codes.
    class_weight : "balanced" or dict, optional
        Multiplies the sample weights by class.
    n_jobs : int, optional
        The number of threads; by default all cores, or ``OMP_NUM_THREADS``. It never changes the model.
    random_state : int, optional
        Decides between equally good cuts. ``None`` is a fixed choice too.
    verbose : bool, default=False
        Shows a progress bar.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> FastDecisionTreeClassifier(max_leaf_nodes=3).fit(*load_iris(return_X_y=True)).get_depth()
    2
    """

    def __init__(
        self,
        splitter: str = "hist",
        *,
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        max_bins: int = 255,
        min_weight_fraction_leaf: float = 0.0,
        max_feature_repeats: int | None = None,
        monotonic_cst: Any = None,
        ccp_alpha: float = 0.0,
        leaf_smoothing: float = 0.0,
        leaf_shrinkage: float = 0.0,
        categorical_features: Any = "auto",
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self._store(locals())

    def _settings(self, table: Table, classes: NDArray[Any]) -> dict[str, Any]:
        shrinkage = {"shrinkage": settings.real("leaf_shrinkage", self.leaf_shrinkage)}
        return super()._settings(table, classes) | _gini(self, table) | limits.pruning(self) | shrinkage


class FastDecisionTreeClassifierCV(CartClassifier, SingleTree):
    """A :class:`FastDecisionTreeClassifier` whose size and shrinkage are chosen by cross-validation.

    Each fold grows one tree, whose prefixes are all the smaller ones.

    Parameters
    ----------
    leaves_grid : list of int, default=(4, 8, ..., 4096)
        The values of ``max_leaf_nodes`` to try.
    shrinkage_grid : list of float, default=(1, 5, 20, 50, 200, 500, 1000)
        The values of ``leaf_shrinkage`` to try.
    cv : int, splitter or list of (train, test), default=3
        A number gives that many stratified folds, shuffled by ``random_state``.
    min_samples_leaf : int or float, default=5
        This and the other parameters are those of :class:`FastDecisionTreeClassifier`.

    Attributes
    ----------
    cv_scores_ : ndarray of shape (len(leaves_grid), len(shrinkage_grid))
        The mean validation log-loss; lower is better.
    best_params_ : dict
        The winning ``max_leaf_nodes`` and ``leaf_shrinkage``.
    best_estimator_ : FastDecisionTreeClassifier
        The winner, fitted to all rows. It shares its ``model_`` with this estimator.
    """

    def __init__(
        self,
        leaves_grid: Sequence[int] = (4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096),
        shrinkage_grid: Sequence[float] = (1, 5, 20, 50, 200, 500, 1000),
        cv: Any = 3,
        *,
        min_samples_leaf: float = 5,
        splitter: str = "hist",
        max_depth: int | None = None,
        min_impurity_decrease: float = 0.0,
        max_bins: int = 255,
        min_weight_fraction_leaf: float = 0.0,
        max_feature_repeats: int | None = None,
        monotonic_cst: Any = None,
        leaf_smoothing: float = 0.0,
        categorical_features: Any = "auto",
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self._store(locals())

    def _fit(self, table: Table, classes: NDArray[Any], target: Target) -> None:
        sizes = [
            settings.whole("leaves_grid", size, 2)
            for size in settings.listed("leaves_grid", self.leaves_grid)
        ]
        shrinkages = [
            settings.real("shrinkage_grid", value)
            for value in settings.listed("shrinkage_grid", self.shrinkage_grid)
        ]
        chosen = self._settings(table, classes) | _gini(self, table)
        folds = [
            (train.astype(np.uint32), test.astype(np.uint32))
            for train, test in split_rows(self.cv, target.values, chosen["seed"], target.weights)
        ]
        with self._progress(len(folds), "fold") as progress:
            grid = (sizes, shrinkages, folds)
            losses = _core.size_losses(table, target, chosen, grid, self._threads(), progress)
        scores = np.reshape(losses, (len(folds), len(sizes), len(shrinkages))).mean(axis=0)
        size, shrinkage = np.unravel_index(scores.argmin(), scores.shape)
        best = {"max_leaf_nodes": sizes[size], "leaf_shrinkage": shrinkages[shrinkage]}
        winner = self._relative(FastDecisionTreeClassifier, **best, random_state=chosen["seed"])
        winner._fit(table, classes, target)
        self.cv_scores_, self.best_params_, self.best_estimator_ = scores, best, winner
        self.model_ = winner.model_


def _gini(tree: FastDecisionTreeClassifier | FastDecisionTreeClassifierCV, table: Table) -> dict[str, Any]:
    binned = settings.one_of("splitter", tree.splitter, ("hist", "exact")) == "hist"
    return limits.shape(tree) | {
        "criterion": "gini",
        "max_bins": limits.bins(tree.max_bins, binned),
        "max_feature_repeats": settings.optional_whole("max_feature_repeats", tree.max_feature_repeats, 1),
        "monotone": limits.monotone_signs(tree.monotonic_cst, table.feature_names()),
        "smoothing": settings.real("leaf_smoothing", tree.leaf_smoothing),
    }
