"""A tree that looks for segments of high precision."""

from typing import Any

from numpy.typing import NDArray

from bettertrees.input import settings
from bettertrees.input.tables import Table
from bettertrees.trees.fast import FastDecisionTreeClassifier


class PrecisionTreeClassifier(FastDecisionTreeClassifier):
    """A tree whose cuts earn the precision that their better child adds over the parent.

    Parameters
    ----------
    positive_class : label, optional
        The class whose share in a node is its precision; by default the last of ``classes_``.
    min_precision : float, default=0.9
        A node this precise is not cut.
    min_support : float, default=1.0
        The least weight in the better child of a cut.

    The other parameters are those of :class:`FastDecisionTreeClassifier`. ``min_impurity_decrease``
    and ``ccp_alpha`` are measured in added precision.
    """

    def __init__(
        self,
        positive_class: Any = None,
        *,
        min_precision: float = 0.9,
        min_support: float = 1.0,
        splitter: str = "hist",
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
        labels = classes.tolist()
        positive = labels[-1] if self.positive_class is None else self.positive_class
        if positive not in labels:
            raise ValueError(f"positive_class is {positive!r}, but the classes are {labels}")
        goal = settings.real("min_precision", self.min_precision)
        precision = (labels.index(positive), goal, settings.real("min_support", self.min_support))
        return super()._settings(table, classes) | {"criterion": "precision", "precision": precision}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # The tree makes no effort to tell the other classes apart.
        tags.classifier_tags.poor_score = True
        return tags
