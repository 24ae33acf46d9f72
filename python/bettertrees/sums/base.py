"""What all sums of trees share: one ``fit``, and the settings of a budget."""

from collections.abc import Mapping
from typing import Any, TypeVar

from sklearn.metrics import accuracy_score

from bettertrees import _core
from bettertrees.estimator import TreeEstimator, WeightedClassifier
from bettertrees.input import settings
from bettertrees.input.roles import SpecialValues, column_roles
from bettertrees.input.tables import Table, training_table
from bettertrees.input.targets import Target, class_target
from bettertrees.model import TreeModel
from bettertrees.model.state import State

Self = TypeVar("Self", bound="SumClassifier")


class SumClassifier(WeightedClassifier):
    """A classifier whose margins are a base plus one leaf from each tree. Subclasses give ``_grow``."""

    def fit(
        self: Self,
        X: object,
        y: object,
        sample_weight: object = None,
        y_soft: object = None,
        offset: object = None,
    ) -> Self:
        """Fit to a NumPy array, a list of rows, or a pandas, polars or Arrow frame.

        Parameters
        ----------
        sample_weight : array, optional
            A weight of 0 deletes a row and a weight of 3 makes it three. Weights whose mean is below 1
            are scaled to a mean of 1.
        y_soft : array, optional
            Probabilities to fit in place of the labels: of the second class, or a column per class.
            ``y`` still names the classes.
        offset : array, optional
            A fixed margin per row, with a column per class if there are more than two. Scoring then
            needs one too.
        """
        table, only_two = training_table(X), not self._takes_many_classes()
        classes, target = class_target(y, sample_weight, self.class_weight, y_soft, offset, only_two=only_two)
        self.model_ = TreeModel(State(self._grow(table, target), classes))
        return self

    def score(self, X: object, y: object, sample_weight: object = None, offset: object = None) -> float:
        """The share of rows that ``predict`` gets right."""
        return float(accuracy_score(y, self.predict(X, offset), sample_weight=sample_weight))

    def _grow(self, table: Table, target: Target) -> _core.Model:
        raise NotImplementedError

    def _takes_many_classes(self) -> bool:
        return False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._takes_many_classes()
        return tags


class Budgeted(TreeEstimator):
    """An estimator that the search under a budget of cuts fits."""

    max_splits: int
    max_depth: int | None
    monotone: Mapping[Any, int] | None
    special_values: SpecialValues
    random_state: Any

    def _grow(self, table: Table, target: Target) -> _core.Model:
        chosen = self._settings(table)
        with self._progress(chosen["max_splits"], "cut") as progress:
            return _core.fit_sum(table, target, chosen, self._threads(), progress)

    def _settings(self, table: Table) -> dict[str, Any]:
        return {
            "max_splits": settings.whole("max_splits", self.max_splits, 1),
            "max_depth": settings.optional_whole("max_depth", self.max_depth, 1),
            "monotone": settings.monotone_signs(self.monotone, table.feature_names()),
            **column_roles(table, self.categorical_features, self.special_values),
            "seed": settings.seed(self.random_state),
        }
