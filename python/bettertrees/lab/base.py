"""What the lab's classifiers share."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from bettertrees.estimator import TreeEstimator
from bettertrees.input import settings
from bettertrees.input.labels import as_labels, two_classes
from bettertrees.input.tables import training_table
from bettertrees.lab.pieces import unedited
from bettertrees.model import TreeModel
from bettertrees.sums import BudgetClassifier

Self = TypeVar("Self", bound="LabClassifier")


@dataclass(eq=False, repr=False)
class LabClassifier(ClassifierMixin, TreeEstimator):  # type: ignore[misc]
    """A two-class sum that is put together from fits of :class:`BudgetClassifier`, whose settings it has."""

    max_splits: int = 16
    _: KW_ONLY
    special_values: Any = None
    categorical_features: Any = "auto"
    n_jobs: int | None = None
    random_state: Any = None

    def fit(self: Self, X: object, y: object) -> Self:
        settings.whole("max_splits", self.max_splits, 1)
        training_table(X)
        labels = as_labels(y)
        _, positive = two_classes(labels)
        self.model_ = unedited(self._compose(X, labels, positive.astype(float)))
        return self

    def _compose(self, X: object, y: NDArray[Any], positive: NDArray[np.float64]) -> TreeModel:
        raise NotImplementedError

    def _sum(self, **changed: Any) -> BudgetClassifier:
        return self._relative(BudgetClassifier, **changed)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
