"""Sums of trees that an exhaustive search finds."""

from typing import Any, Literal

from bettertrees import _core
from bettertrees.input import settings
from bettertrees.input.roles import SpecialValues, column_roles
from bettertrees.input.tables import Table
from bettertrees.input.targets import Target
from bettertrees.sums.base import SumClassifier


class OptimalTrees(SumClassifier):
    """The settings that every sum of optimal trees hands to the core."""

    depth: int
    lam: float
    min_weight: float
    max_bins: int
    max_features_d2: int
    #: Unused by an estimator that stops at depth 2, and so lacks the setting.
    max_features_d3: int = 1
    special_values: SpecialValues
    random_state: Any

    def _boost(
        self, table: Table, target: Target, own: dict[str, Any], total: int, unit: str
    ) -> tuple[_core.Model, int, list[tuple[float, float, int]]]:
        shared = {
            "depth": settings.whole("depth", self.depth, 1),
            "lam": settings.real("lam", self.lam),
            "min_weight": settings.real("min_weight", self.min_weight),
            "max_bins": settings.whole("max_bins", self.max_bins, 2),
            "max_features": (
                settings.whole("max_features_d2", self.max_features_d2, 1),
                settings.whole("max_features_d3", self.max_features_d3, 1),
            ),
            **column_roles(table, self.categorical_features, self.special_values),
            "seed": settings.seed(self.random_state),
        }
        with self._progress(total, unit) as progress:
            return _core.fit_boost(table, target, shared | own, self._threads(), progress)


class SumOfOptimalTrees(OptimalTrees):
    """A few trees of depth 1 to 3, each the best of all such trees given those before it. For two classes.

    Unlike a greedy search, this finds cuts that gain nothing alone and much together, as in XOR.

    Parameters
    ----------
    n_trees : int, default=2
        The number of trees, up to 1000. The fit stops earlier when no cut gains anything.
    depth : 1, 2 or 3, default=2
        The most cuts on a path.
    learning_rate : float or "auto", default="auto"
        The share of each Newton step that is taken. "auto" is ``1 / (1 + 0.1 * n_trees)``.
    lam : float, default=2.0
        The ridge penalty on each leaf's step.
    max_bins : int, default=16
        The most bins per column, up to 255, or 64 at depth 3. A chosen threshold then moves to the
        best place within the bins beside it.
    backfit_sweeps : int, default=2
        How often every tree takes a step after each new one.
    max_features_d2 : int, default=128
        The most columns searched at depth 2 or more: those with the best single cuts.
    max_features_d3 : int, default=24
        The most columns searched at depth 3: those that add most to a pair.
    search : "optimal" or "greedy", default="optimal"
        A greedy tree grows cut by cut.
    extra_stumps : int, default=0
        The number of trees of one cut that follow the others.
    min_weight : float, default=20.0
        The least sample weight in a leaf.

    The other parameters are those of :class:`BudgetClassifier`.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(1000, 20))
    >>> y = (X[:, 3] > 0) != (X[:, 11] > 0)
    >>> SumOfOptimalTrees(n_trees=1).fit(X, y).score(X, y)
    1.0
    """

    def __init__(
        self,
        n_trees: int = 2,
        depth: int = 2,
        *,
        learning_rate: float | Literal["auto"] = "auto",
        lam: float = 2.0,
        max_bins: int = 16,
        backfit_sweeps: int = 2,
        max_features_d2: int = 128,
        max_features_d3: int = 24,
        search: Literal["optimal", "greedy"] = "optimal",
        extra_stumps: int = 0,
        min_weight: float = 20.0,
        special_values: SpecialValues = None,
        categorical_features: Any = "auto",
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self._store(locals())

    def _grow(self, table: Table, target: Target) -> _core.Model:
        n_trees = settings.whole("n_trees", self.n_trees, 1)
        stumps = settings.whole("extra_stumps", self.extra_stumps)
        rate = settings.optional_real("learning_rate", settings.unless_auto(self.learning_rate))
        own = {
            "n_trees": n_trees,
            "extra_stumps": stumps,
            "backfit_sweeps": settings.whole("backfit_sweeps", self.backfit_sweeps),
            "greedy": settings.one_of("search", self.search, ("optimal", "greedy")) == "greedy",
            "learning_rate": 1 / (1 + 0.1 * n_trees) if rate is None else rate,
        }
        return self._boost(table, target, own, n_trees + stumps, "tree")[0]
