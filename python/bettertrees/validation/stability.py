"""What bootstrap refits say about a model."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bettertrees._extras import require
from bettertrees.input.settings import real
from bettertrees.model import TreeModel
from bettertrees.model.row import as_rows
from bettertrees.model.scoring import checked_offsets, predictions_of
from bettertrees.plot.score import Score
from bettertrees.validation import recurrence
from bettertrees.validation.metrics import Floats
from bettertrees.validation.page import Page
from bettertrees.validation.rows import Rows, chunks
from bettertrees.validation.sections import refits as section

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Refit(NamedTuple):
    """A refitted model, with its measures on its own sample, on all rows, and on those it did not draw."""

    model: TreeModel
    own: dict[str, float]
    whole: dict[str, float]
    out_of_bag: dict[str, float]


class Estimate(NamedTuple):
    """One measure of a model, and what to expect of it on new rows from the same population."""

    #: On the training rows.
    apparent: float
    #: ``apparent - corrected``.
    optimism: float
    corrected: float
    #: The mean over the refits, each on the rows that it did not draw. It is a little pessimistic.
    out_of_bag: float


class Interval(NamedTuple):
    prediction: Any
    low: Any
    high: Any


class Stability:
    """The result of ``model.stability``. Later edits of the model do not change it.

    Attributes
    ----------
    features : list of dict
        ``feature``, ``feature_name``, ``in_model``, and the ``share`` of the refits that use it.
    cuts : list of dict
        For each cut of the model: ``tree``, ``node``, ``feature``, ``feature_name``, ``condition``,
        the ``share`` of the refits that have a cut like it, and ``thresholds``, between which the
        nearest cut lies in 80% of the refits that have one. Empty above 1,024 cuts.
    performance : dict of Estimate
        By measure, such as ``"auc"`` and ``"calibration_slope"``.
    correction : "optimism" or "out_of_bag"
        Harrell's correction subtracts the mean of how much better a refit does on its sample than on
        all rows. It fails for a model that memorises its rows, so where it ends above 97.5% of the
        refits' out-of-bag results, those take its place.
    refits : tuple of TreeModel
    """

    def __init__(self, model: TreeModel, rows: Rows, refits: list[Refit], *, searched: bool) -> None:
        self.model, self.n_rows, self.searched = model, len(rows), searched
        self.refits = tuple(refit.model for refit in refits)
        structures = [refit._structure for refit in self.refits]
        # Cuts that are kept recur by definition.
        self.features = recurrence.of_features(rows.structure, structures) if searched else []
        self.cuts = recurrence.of_cuts(rows, structures) if searched else []
        self.correction, self.performance = _corrected(rows.measures.under(rows.weights), refits)

    def interval(self, X: object, level: float = 0.95, *, offset: object = None) -> Interval:
        """The model's prediction, and the ends of the central share ``level`` of the refits'.

        The prediction is the risk of ``classes_[1]``, the probability of each of more classes, or
        the number. A table gives arrays; one row, as ``plot_contributions`` takes it, plain numbers.
        """
        tails = [(1 - _level(level)) / 2, (1 + level) / 2]
        is_table = hasattr(X, "columns") or np.ndim(X) == 2 or _is_records(X)  # type: ignore[arg-type]
        table = self.model._table(X if is_table else as_rows(X), every_feature=self.searched)
        shifts = checked_offsets(self.model._structure, offset, table.rows)
        own = predictions_of(self.model._structure, table, shifts, None)
        ends = np.empty((2, *own.shape))
        for part, some in chunks(table, len(self.refits) * own.shape[1]):
            moved = None if shifts is None else shifts[part]
            spread = [predictions_of(refit._structure, some, moved, None) for refit in self.refits]
            ends[:, part] = np.quantile(spread, tails, axis=0)
        columns = [each[:, -1] if own.shape[1] <= 2 else each for each in (own, *ends)]
        return Interval._make(each if is_table else each[0].tolist() for each in columns)

    def plot_shapes(
        self, features: Iterable[int | str] | None = None, *, level: float = 0.95, for_class: Any = None
    ) -> "Figure":
        """The model's ``plot_shapes``, with a band for the central share ``level`` of the refits."""
        require("matplotlib", "plot")
        from bettertrees.plot import bands, shapes

        structure = self.model._structure
        refits = bands.Refits([refit._structure for refit in self.refits], for_class, _level(level))
        return shapes.draw(structure, Score(structure, for_class), features, refits)

    def __repr__(self) -> str:
        name, first = next(iter(self.performance.items()))
        figures = f"{name} {first.apparent:.4f}, corrected {first.corrected:.4f}"
        return f"<Stability: {len(self.refits)} refits, {figures}>"

    def _repr_html_(self) -> str:
        return Page(section.TITLE, section.content(self), [])._repr_html_()


def _is_records(X: object) -> bool:
    if isinstance(X, np.ndarray):
        return bool(X.dtype.names)
    return isinstance(X, list) and bool(X) and isinstance(X[0], dict)


def _level(level: object) -> float:
    if not 0 < (share := real("level", level)) < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    return share


def _corrected(apparent: dict[str, float], refits: list[Refit]) -> tuple[str, dict[str, Estimate]]:
    def known(values: Iterable[float]) -> Floats:
        return np.array([value for value in values if not math.isnan(value)] or [math.nan])

    unseen = {name: known(refit.out_of_bag[name] for refit in refits) for name in apparent}
    corrected = {
        name: value - float(known(refit.own[name] - refit.whole[name] for refit in refits).mean())
        for name, value in apparent.items()
    }
    out_of_bag, first = {name: float(values.mean()) for name, values in unseen.items()}, next(iter(apparent))
    memorises = corrected[first] > np.quantile(unseen[first], 0.975)
    best = out_of_bag if memorises else corrected
    return "out_of_bag" if memorises else "optimism", {
        name: Estimate(value, value - best[name], best[name], out_of_bag[name])
        for name, value in apparent.items()
    }
