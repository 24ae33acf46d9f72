"""A sum of trees whose cuts may add several features."""

from collections.abc import Mapping
from typing import Any, Literal

from bettertrees.input import settings
from bettertrees.input.roles import SpecialValues
from bettertrees.input.tables import Table
from bettertrees.sums.classifiers import InterleavedTreeClassifier


class ObliqueFIGSClassifier(InterleavedTreeClassifier):
    """A sum of trees that may also cut a weighted sum, as in ``income - 2.5 * debt <= 10``.

    Only numeric and boolean columns without special codes or a monotone constraint are added up.

    Parameters
    ----------
    max_oblique_features : int, default=2
        The most features in one cut, up to 16.
    n_subsets : int, default=6
        The groups of its most promising features that each leaf tries, up to 1000.
    oblique_cost : int, default=1
        How much of ``max_splits`` an oblique cut spends.

    The other parameters are those of :class:`~bettertrees.InterleavedTreeClassifier`.
    """

    def __init__(
        self,
        max_splits: int = 16,
        *,
        max_oblique_features: int = 2,
        n_subsets: int = 6,
        oblique_cost: int = 1,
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
        names = ("max_oblique_features", "n_subsets", "oblique_cost")
        oblique = tuple(settings.whole(name, getattr(self, name), 1) for name in names)
        return super()._settings(table) | {"oblique": oblique}
