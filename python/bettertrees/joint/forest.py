"""The estimator."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from bettertrees import _core
from bettertrees.estimator import TreeEstimator, hidden
from bettertrees.input import settings
from bettertrees.input.tables import training_table
from bettertrees.input.targets import class_target
from bettertrees.joint.settings import core_settings
from bettertrees.model import TreeModel
from bettertrees.model.state import State

Self = TypeVar("Self", bound="JointSplitForestClassifier")


class JointSplitForestClassifier(ClassifierMixin, TreeEstimator):  # type: ignore[misc]
    """For each class, trees that tell it from the rest by the cells of several binned features at once.

    Each node samples the rows of its class (the *target*) and of the rest. Part of the sample defines
    a few bins per feature, and the other part is counted in the cells of each combination of features.

    Parameters
    ----------
    n_estimators : int, default=40
        The trees per class.
    max_depth : int, default=100
        The most splits on a path.
    max_eval_fit : int, default=500
        The most target rows, and the most other rows, that a node samples.
    min_eval_fit : int, default=2
        The rows of each side that a node needs to be split.
    frac_eval_cat : float, default=0.75
        The share of the sample that is counted. The other rows define the bins.
    n_rep : int, default=1
        How often the sample is dealt anew. A candidate scores the median.
    adaptive_n_rep : bool, default=True
        Whether large nodes take fewer repetitions.
    n_cat : int, default=3
        The bins per feature, besides that for missing values.
    n_dims : int, default=2
        The most features per split. ``(n_cat + 1) ** n_dims`` may be up to 65,535.
    calcs_per_dim : int or None, default=2000
        The most combinations of each size that a node tries; ``None`` or 0 for all.
    score_method : str, default="hellinger"
        ``"hellinger"``, or ``"diff_all_"``, ``"diff_dir_"`` or ``"lift_dir_"`` with 1.0, 1.5 or 2.0.
    smoothing : float, default=2.0
        The pseudo-count of each cell when candidates are scored.
    min_split_improvement : float, default=0.1
        The share by which a combination must beat the best candidate so far.
    pair_corr_filter : bool, default=False
        Whether to discard a combination in which the other members all but fix the bin of one.
        That also describes a noiseless XOR of flags.
    pair_corr_min_main : float, default=0.9
        The share of both sides above which they do; lower discards more.
    pair_corr_max_features : int, optional
        How many of the best features may form pairs.
    spore_diff : float, default=1.0
        Cells closer than this share a branch: 0 keeps all apart, and 1 leaves two groups.
    leaf_score : {"log_odds", "weakened_diff"}, default="log_odds"
        How a leaf's counts become its score.
    leaf_alpha : float, default=0.5
        The pseudo-count of each side in ``"log_odds"``.
    max_parallel_where : int, default=100
        The most ``WHEN`` clauses per ``CASE`` in :meth:`to_sql`. It has no part in training.
    tree_combination : {"mean", "max"}, default="mean"
        How the trees of a class are combined.
    class_combination : {"softmax", "max", "youden"}, default="softmax"
        How :meth:`predict` picks a class.
    categorical_features : list or "auto", default="auto"
        Numeric columns whose values are codes. Text and categorical columns need no listing.
    n_jobs : int, optional
        The number of threads; by default all. The model does not depend on it.
    random_state : int, optional
        Fixes every draw; ``None`` is 0.
    verbose : bool, default=False
        Whether to show a progress bar. Needs the ``progress`` extra.
    """

    max_parallel_where: int
    decision_function = hidden(
        "scikit-learn expects scores whose largest is the prediction; "
        "model_.decision_function gives each class's own score"
    )

    def __init__(
        self,
        n_estimators: int = 40,
        *,
        max_depth: int = 100,
        max_eval_fit: int = 500,
        min_eval_fit: int = 2,
        frac_eval_cat: float = 0.75,
        n_rep: int = 1,
        adaptive_n_rep: bool = True,
        n_cat: int = 3,
        n_dims: int = 2,
        calcs_per_dim: int | None = 2000,
        score_method: str = "hellinger",
        smoothing: float = 2.0,
        min_split_improvement: float = 0.1,
        pair_corr_filter: bool = False,
        pair_corr_min_main: float = 0.9,
        pair_corr_max_features: int | None = None,
        spore_diff: float = 1.0,
        leaf_score: str = "log_odds",
        leaf_alpha: float = 0.5,
        max_parallel_where: int = 100,
        tree_combination: str = "mean",
        class_combination: str = "softmax",
        categorical_features: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool | int = False,
    ) -> None:
        self._store(locals())

    def fit(self: Self, X: object, y: object) -> Self:
        """Fit afresh to a NumPy array, a list of rows, or a pandas, polars or Arrow frame."""
        grower, classes = self._grower(X, y)
        with self._progress(len(classes) * self.n_estimators, "tree") as progress:
            core = grower.fit(progress)
        self.model_ = TreeModel(State(core, classes))
        return self

    def grow_trees(
        self, X: object, y: object, wanted: Iterable[tuple[int, int]]
    ) -> Iterator[tuple[int, int, TreeModel]]:
        """Grow some trees, and yield ``(class position, tree index, model)`` for each as it is finished.

        ``wanted`` has pairs of a position among the ascending classes and an index within that class.
        Each model holds the one tree that a whole fit would have there; :func:`pool` joins them. The
        estimator itself stays as it is.
        """
        pairs = [
            (settings.whole("a class position", at), settings.whole("a tree index", i)) for at, i in wanted
        ]
        grower, classes = self._grower(X, y)

        def grown(at_once: int) -> Iterator[tuple[int, int, TreeModel]]:
            for start in range(0, len(pairs), at_once):
                batch = pairs[start : start + at_once]
                for (position, index), core in zip(batch, grower.grow(batch), strict=True):
                    yield position, index, TreeModel(State(core, classes))

        return grown(grower.threads())

    def _grower(self, X: object, y: object) -> tuple[_core.JointGrower, NDArray[Any]]:
        table = training_table(X)
        classes, target = class_target(y)
        chosen = core_settings(self.get_params()) | {"categorical": self._categorical(table)}
        return _core.JointGrower(table, target, chosen, self._threads()), classes

    def _most_whens(self) -> int:
        return self.max_parallel_where
