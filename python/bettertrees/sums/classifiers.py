"""Classifiers that are sums of small trees under a budget of cuts."""

from collections.abc import Mapping
from typing import Any, Literal

from bettertrees.input import settings
from bettertrees.input.roles import SpecialValues
from bettertrees.input.tables import Table
from bettertrees.sums.base import Budgeted, SumClassifier


class BudgetClassifier(Budgeted, SumClassifier):
    """The most accurate sum of small trees that a budget of cuts allows, with nothing to tune.

    The log-odds of ``classes_[1]`` is ``base_margin_`` plus one leaf value from each tree. With more
    than two classes, the base and each leaf hold a value per class, and a cut serves them all.

    Parameters
    ----------
    max_splits : int, default=16
        The most cuts in all trees together, up to 1024. The fit stops earlier when no further cut
        is better than noise.
    max_depth : int, optional
        The most cuts on a path. 1 gives an additive model.
    monotone : dict, optional
        ``{feature: 1 or -1}``: the score never falls (1) or never rises (-1) as the feature grows.
        For two classes only.
    special_values : list or dict of lists, optional
        Codes such as -9 that lie off the scale, in every numeric column or by column. Each learns
        its own side at each cut.
    categorical_features : "auto" or list, default="auto"
        Text, category and enum columns are always categorical. List numeric columns that hold codes.
    class_weight : "balanced" or dict, optional
        Multiplies the sample weights by class.
    n_jobs : int, optional
        The number of threads; by default all cores, or ``OMP_NUM_THREADS``. It never changes the model.
    random_state : int, optional
        Picks the rows that the search samples. ``None`` is a fixed choice too.
    verbose : bool, default=False
        Shows a progress bar.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> BudgetClassifier(4).fit(X, y).n_splits_
    4
    """

    def __init__(
        self,
        max_splits: int = 16,
        *,
        max_depth: int | None = None,
        monotone: Mapping[Any, int] | None = None,
        special_values: SpecialValues = None,
        categorical_features: Any = "auto",
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self._store(locals())

    def _takes_many_classes(self) -> bool:
        return True


class InterleavedTreeClassifier(BudgetClassifier):
    """:class:`BudgetClassifier` with every setting exposed, and with the published stepwise search.

    Parameters
    ----------
    max_trees : int, optional
        The most trees.
    lam : float or "auto", default="auto"
        The ridge penalty. "auto" follows the budget; ``lam_`` holds the value used.
    min_weight : float, default=20.0
        The least sample weight in a child.
    max_bins : int or "auto", default="auto"
        The most bins per ordered feature, from 2 to 255.
    search : "auto", "corrective" or "stepwise", default="auto"
        The corrective search scores each cut by what it gains after all leaves are refitted. The
        stepwise search is that of the Interleaved Tree Model, for two classes. "auto" is corrective
        unless one of the next three settings is given.
    learning_rate : float, optional
        Stepwise: the share of each Newton step taken; by default 1 up to 8 cuts and 0.3 above.
    backfit_sweeps : int, optional
        Stepwise: how often every tree is stepped after each cut; by default once.
    max_delta_step : float, optional
        Stepwise: the largest Newton step of a leaf; by default 4.

    The other parameters are those of :class:`BudgetClassifier`.
    """

    def __init__(
        self,
        max_splits: int = 16,
        *,
        max_trees: int | None = None,
        max_depth: int | None = None,
        lam: float | Literal["auto"] = "auto",
        min_weight: float = 20.0,
        max_bins: int | Literal["auto"] = "auto",
        search: Literal["auto", "corrective", "stepwise"] = "auto",
        learning_rate: float | None = None,
        backfit_sweeps: int | None = None,
        max_delta_step: float | None = None,
        monotone: Mapping[Any, int] | None = None,
        special_values: SpecialValues = None,
        categorical_features: Any = "auto",
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self._store(locals())

    def _settings(self, table: Table) -> dict[str, Any]:
        settings.one_of("search", self.search, ("auto", "corrective", "stepwise"))
        rule = (
            settings.optional_real("learning_rate", self.learning_rate),
            settings.optional_whole("backfit_sweeps", self.backfit_sweeps),
            settings.optional_real("max_delta_step", self.max_delta_step),
        )
        has_rule = rule != (None, None, None)
        if has_rule and self.search == "corrective":
            raise ValueError("learning_rate, backfit_sweeps and max_delta_step need search='stepwise'")
        return super()._settings(table) | {
            "max_trees": settings.optional_whole("max_trees", self.max_trees, 1),
            "lam": settings.optional_real("lam", settings.unless_auto(self.lam)),
            "min_weight": settings.real("min_weight", self.min_weight),
            "max_bins": settings.optional_whole("max_bins", settings.unless_auto(self.max_bins), 2),
            "stepwise": rule if has_rule or self.search == "stepwise" else None,
        }

    def _takes_many_classes(self) -> bool:
        rule = (self.learning_rate, self.backfit_sweeps, self.max_delta_step)
        return self.search != "stepwise" and all(setting is None for setting in rule)
