"""Trees that route a row with a missing value by its other columns."""

from typing import Any

from numpy.typing import NDArray

from bettertrees.input import settings
from bettertrees.input.tables import Table
from bettertrees.trees import limits
from bettertrees.trees.base import CartClassifier, CartEstimator, CartRegressor, SingleTree


class SurrogateEstimator(CartEstimator):
    """The settings that surrogate trees and their forests share."""

    criterion: str
    min_samples_split: float
    max_features: float | str | None
    max_surrogates: int
    min_samples_surrogate: int
    use_histogram: bool
    max_bins: int
    symmetric_tree: bool

    def _settings(self, table: Table, classes: NDArray[Any]) -> dict[str, Any]:
        criteria = ("gini", "entropy", "log_loss") if len(classes) else ("squared_error", "absolute_error")
        chosen = super()._settings(table, classes) | limits.shape(self) | limits.pruning(self)
        return chosen | {
            "criterion": settings.one_of("criterion", self.criterion, criteria),
            "min_split": limits.least_weight("min_samples_split", self.min_samples_split, 2),
            "max_features": limits.feature_count(self.max_features, table.n_columns),
            "max_surrogates": settings.whole("max_surrogates", self.max_surrogates),
            "min_surrogate_weight": settings.whole("min_samples_surrogate", self.min_samples_surrogate),
            "max_bins": limits.bins(self.max_bins, settings.flag("use_histogram", self.use_histogram)),
            "symmetric": settings.flag("symmetric_tree", self.symmetric_tree),
        }


class SurrogateDecisionTreeClassifier(CartClassifier, SurrogateEstimator, SingleTree):
    """A CART tree whose cuts have stand-ins on other columns, for rows that lack the cut's own.

    Where training shows that being missing itself predicts the class, a cut keeps its learned side
    for missing values instead.

    Parameters
    ----------
    criterion : "gini", "entropy" or "log_loss", default="gini"
        The impurity; the last two are the same.
    max_depth : int, optional
        The most cuts on a path.
    min_samples_split : int or float, default=2
        The least weight in a node that is cut, or its least share of all weight. 2 is no limit.
    min_samples_leaf : int or float, default=1
        The least weight in a leaf, or its least share of all weight. 1 is no limit.
    min_weight_fraction_leaf : float, default=0.0
        The least share of all weight in a leaf.
    max_features : int, float, "sqrt" or "log2", optional
        How many features each node draws for its cut. Surrogates come from all of them.
    max_leaf_nodes : int, optional
        The most leaves. With a limit, the leaf that gains most is cut first.
    min_impurity_decrease : float, default=0.0
        The least fall in impurity, times the node's share of all weight, that a cut must bring.
    ccp_alpha : float, default=0.0
        The price of a leaf in cost-complexity pruning.
    max_surrogates : int, default=5
        The most surrogates per cut.
    min_samples_surrogate : int, default=2
        The least weight in a node that gets surrogates.
    use_histogram : bool, default=True
        Whether cuts are tried between bins, or else between all values.
    max_bins : int, default=255
        The most bins per ordered feature, from 2 to 255.
    symmetric_tree : bool, default=False
        Whether all nodes of a level share one cut. A node that cannot take it stays a leaf.
    categorical_features : "auto" or list, default="auto"
        Text, category and enum columns are always categorical. List numeric columns that hold codes.
    class_weight : "balanced" or dict, optional
        Multiplies the sample weights by class.
    n_jobs : int, optional
        The number of threads; by default all cores, or ``OMP_NUM_THREADS``. It never changes the model.
    random_state : int, optional
        Draws the features and decides between equally good cuts. ``None`` is a fixed choice too.
    verbose : bool, default=False
        Shows a progress bar.
    """

    def __init__(
        self,
        criterion: str = "gini",
        *,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        max_surrogates: int = 5,
        min_samples_surrogate: int = 2,
        use_histogram: bool = True,
        max_bins: int = 255,
        symmetric_tree: bool = False,
        categorical_features: Any = "auto",
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self._store(locals())


class SurrogateDecisionTreeRegressor(CartRegressor, SurrogateEstimator, SingleTree):
    """:class:`SurrogateDecisionTreeClassifier` for a numeric target.

    Parameters
    ----------
    criterion : "squared_error" or "absolute_error", default="squared_error"
        Leaves hold means under the first and medians under the second, which is slower.
    """

    def __init__(
        self,
        criterion: str = "squared_error",
        *,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        max_surrogates: int = 5,
        min_samples_surrogate: int = 2,
        use_histogram: bool = True,
        max_bins: int = 255,
        symmetric_tree: bool = False,
        categorical_features: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self._store(locals())
