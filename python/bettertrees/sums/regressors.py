"""The regressor that is a sum of small trees under a budget of cuts."""

from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from sklearn.metrics import r2_score

from bettertrees.estimator import TreeRegressor
from bettertrees.input import settings
from bettertrees.input.roles import SpecialValues
from bettertrees.input.tables import training_table
from bettertrees.input.targets import number_target
from bettertrees.model import TreeModel
from bettertrees.model.state import State
from bettertrees.sums.base import Budgeted

Self = TypeVar("Self", bound="BudgetRegressor")


class BudgetRegressor(TreeRegressor, Budgeted):
    """:class:`BudgetClassifier` for a number: the best sum of small trees that a budget allows.

    Parameters
    ----------
    loss : "squared_error", "poisson" or "gamma", default="squared_error"
        Under squared error, the prediction is ``base_margin_`` plus one leaf value from each tree.
        Poisson (counts and rates) and gamma (positive amounts) predict the exponential of that sum,
        so each leaf is a factor.

    The other parameters are those of :class:`BudgetClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> BudgetRegressor(4).fit(X, y).n_splits_
    4
    """

    def __init__(
        self,
        max_splits: int = 16,
        *,
        loss: Literal["squared_error", "poisson", "gamma"] = "squared_error",
        max_depth: int | None = None,
        monotone: Mapping[Any, int] | None = None,
        special_values: SpecialValues = None,
        categorical_features: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self._store(locals())

    def fit(self: Self, X: object, y: object, sample_weight: object = None, offset: object = None) -> Self:
        """Fit to a NumPy array, a list of rows, or a pandas, polars or Arrow frame.

        Parameters
        ----------
        sample_weight : array, optional
            A weight of 0 deletes a row and a weight of 3 makes it three. Weights whose mean is below 1
            are scaled to a mean of 1.
        offset : array, optional
            A fixed margin per row, such as the logarithm of an exposure. Scoring then needs one too.
        """
        loss = settings.one_of("loss", self.loss, ("squared_error", "poisson", "gamma"))
        table, target = training_table(X), number_target(y, loss, sample_weight, offset)
        self.model_ = TreeModel(State(self._grow(table, target)))
        return self

    def score(self, X: object, y: object, sample_weight: object = None, offset: object = None) -> float:
        """The share of the variance that ``predict`` explains (R²)."""
        return float(r2_score(y, self.predict(X, offset), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss != "squared_error"
        return tags
