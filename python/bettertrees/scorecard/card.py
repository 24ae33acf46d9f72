"""The scorecard."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bettertrees import _core
from bettertrees._extras import require
from bettertrees.input.labels import as_labels, positions_among
from bettertrees.input.settings import one_of, real, whole
from bettertrees.input.weights import checked_weights
from bettertrees.model.state import Holder, State
from bettertrees.scorecard import printout, tables
from bettertrees.scorecard.frames import Coded, frame
from bettertrees.scorecard.parts import Baseline, Characteristic, Scale, read_card
from bettertrees.scorecard.sql import Ranking, scorecard_query

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BASELINES = ("mean", "best", "best_ordinary")
_MOST_REASONS = 100
_ALL = slice(None)


class Scorecard(Holder):
    """A model as whole points: a row's score is the base plus one bin of each characteristic.

    ``model.scorecard()`` makes one. Frames come back in the library of ``X``; without such an ``X``, in
    the first of pandas, polars and pyarrow that is installed, or else as a dict of arrays.
    """

    def __init__(
        self, state: State, points: float, odds: float, pdo: float, bad: Any, n_jobs: int | None
    ) -> None:
        self._snapshot, self._n_jobs = state, n_jobs
        numbers = real("points", points), real("odds", odds), real("pdo", pdo)
        classes = state.classes.tolist()
        # The core goes first, so that a model without a card is not asked for its bad class.
        self._bad = 0 if bad is not None and classes[:1] == [bad] else 1
        self._card = _core.Scorecard(self._model, *numbers, self._bad)
        if bad is None and classes != [0, 1]:
            raise ValueError(f"say which class is the bad outcome: bad={classes[0]!r} or bad={classes[1]!r}")
        if bad is not None and bad not in classes:
            raise ValueError(f"bad must be one of the classes {classes}, not {bad!r}")
        self._scale = Scale(*numbers, classes[self._bad])
        self._base, self._characteristics = read_card(self._card, self._structure.names, self._scale.pdo)
        self._prepared: dict[str, _core.Reasons] = {}

    @property
    def scale(self) -> Scale:
        """The ``points``, ``odds``, ``pdo`` and ``bad`` class."""
        return self._scale

    @property
    def base(self) -> int:
        """The points that every row starts with."""
        return self._base

    @property
    def characteristics(self) -> tuple[Characteristic, ...]:
        """The features that have trees of their own, in training order, and then the interactions."""
        return self._characteristics

    def table(self, X: object = None, y: object = None, *, sample_weight: object = None) -> Any:
        """A frame with a row for the base and for each bin: ``characteristic``, ``bin`` and ``points``.

        ``odds_ratio`` is the model's odds of the bad outcome against the characteristic's safest bin of
        ordinary values, all else being equal. ``X`` adds ``count`` and ``share``. ``y`` adds ``bad_rate``,
        the weight of evidence ``woe`` (positive where safe) and the bin's information value ``iv``.
        """
        columns = tables.points_table(self.base, self.characteristics)
        if _has_data(X, y, sample_weight):
            bins = self.bins(X).T
            columns |= tables.bin_counts(
                self.characteristics, bins, self._outcomes(bins.shape[1], y, sample_weight)
            )
        return frame(columns, X)

    def score(self, X: object) -> NDArray[np.int64]:
        """The score of each row: what adding up :meth:`table` by hand gives."""
        scores: NDArray[np.int64] = self._card.scores(self._table(X), self._n_jobs)[0]
        return scores

    def risk(self, score: ArrayLike) -> Any:
        """The probability of the bad outcome at a score, or at each of an array of them."""
        scores = np.asarray(score, dtype=np.float64)
        distinct, positions = np.unique(scores, return_inverse=True)
        return np.array(self._card.risks(distinct.tolist()))[positions].reshape(scores.shape)[()]

    def risk_table(
        self, X: object = None, y: object = None, *, step: int | None = None, sample_weight: object = None
    ) -> Any:
        """A frame with a row for each band of ``step`` scores, by default ``pdo``.

        A band runs from ``score`` to ``up_to``; ``risk`` and ``odds`` hold at ``score``. ``X`` limits the
        bands to the range of its scores and adds ``count``, ``share`` and ``mean_risk``. ``y`` adds
        ``bad_rate``.
        """
        width = max(1, round(self.scale.pdo)) if step is None else whole("step", step, 1)
        scores = self.score(X) if _has_data(X, y, sample_weight) else None
        limits = self.base, self.base + sum(int(each.points.max()) for each in self.characteristics)
        if scores is not None and len(scores):
            limits = int(scores.min()), int(scores.max())
        columns = tables.risk_bands(self.scale, limits, width, self.risk)
        if scores is not None:
            outcomes = self._outcomes(len(scores), y, sample_weight)
            columns |= tables.band_counts(columns, scores, self.risk(scores), outcomes)
        return frame(columns, X)

    def bins(self, X: object) -> NDArray[np.uint32]:
        """The position of each row's bin, with a column for each of :attr:`characteristics`."""
        return self._card.bins(self._table(X), self._n_jobs).T

    def segments(self, X: object) -> Any:
        """A frame of each row's ``score``, the ``base``, and ``<name>_bin`` and ``<name>_points`` for
        each characteristic."""
        return frame(self._segments(self.bins(X)), X, rows=_ALL)

    def profiles(self, X: object) -> Any:
        """The :meth:`segments` of the best, the median and the worst row, with its position and risk."""
        rows, bins = self._profiles(X)
        segments = self._segments(bins)
        leading = {"profile": ["best", "median", "worst"], "row": rows, "risk": self.risk(segments["score"])}
        return frame(leading | segments, X, rows=rows)

    def plot_profiles(self, X: object) -> "Figure":
        """The bins and points of the best, the median and the worst row, against the mean points."""
        require("matplotlib", "plot")
        from bettertrees.scorecard.plot import draw

        return draw(self, *self._profiles(X))

    def reasons(self, X: object, top: int = 4, baseline: str = "mean") -> Any:
        """A frame of the ``top`` features that cost each row most points against a baseline.

        Its columns are ``score``, ``baseline``, ``reason_1``, ``lost_1``, ``reason_2``, … and
        ``lost_other``. The lost points add up to ``baseline - score``. A feature that costs nothing is
        no reason, so the last ones may be missing. Of two that cost the same, the earlier column of
        the training table comes first.

        Parameters
        ----------
        baseline : str, default="mean"
            ``"mean"`` is the mean training score, ``"best"`` a row with the highest score possible,
            and ``"best_ordinary"`` the best row without special codes and missing values.
        """
        reasons, table, count = self._reasons(baseline), self._table(X), _count_of_reasons(top, 1)
        scores, slots, lost = reasons.rank(table, (table.rows, count), self._n_jobs)
        columns: dict[str, Any] = {"score": scores[0], "baseline": np.full(table.rows, reasons.baseline())}
        for rank in range(count):
            columns |= {
                f"reason_{rank + 1}": Coded(slots[rank], self._features),
                f"lost_{rank + 1}": lost[rank],
            }
        return frame(columns | {"lost_other": lost[count]}, X, rows=_ALL)

    def points_lost(self, X: object, baseline: str = "mean") -> Any:
        """A frame of the points that each feature costs each row against a baseline; gains are negative."""
        lost = self._reasons(baseline).points_lost(self._table(X), self._n_jobs)
        return frame(dict(zip(self._features, lost, strict=True)), X, rows=_ALL)

    def baseline(self, baseline: str = "mean") -> Baseline:
        """The ``score`` of a baseline of :meth:`reasons`, and the ``values`` of its row if it is one."""
        reasons = self._reasons(baseline)
        words = reasons.reference()
        return Baseline(
            reasons.baseline(), None if words is None else dict(zip(self._features, words, strict=True))
        )

    def to_sql(
        self,
        table: str | Sequence[str] = "input",
        dialect: str = "duckdb",
        keep_columns: bool | Iterable[str] = True,
        *,
        top: int = 4,
        baseline: str = "mean",
        column_names: Mapping[Any, str] | None = None,
    ) -> str:
        """One query that gives each row of a table exactly its score and reasons.

        Its columns are ``score``, ``risk``, the others of :meth:`reasons`, the points of each
        characteristic (``c1_income``), and then the kept columns. ``top=0`` leaves the reasons out.
        The other parameters are those of the model's ``to_sql``.
        """
        count = _count_of_reasons(top, 0)
        return scorecard_query(
            self._structure,
            self.scale,
            self.base,
            self.characteristics,
            Ranking(self._reasons(baseline), baseline, count) if count else None,
            table=table,
            dialect=dialect,
            keep_columns=keep_columns,
            column_names=column_names,
        )

    def __repr__(self) -> str:
        return printout.text(self.scale, self.base, self.characteristics)

    def _repr_html_(self) -> str:
        return printout.table(self.scale, self.base, self.characteristics)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorecard, (self._snapshot, *self.scale, self._n_jobs)

    @property
    def _state(self) -> State:
        return self._snapshot

    @property
    def _features(self) -> list[str]:
        return [feature.name for feature in self._structure.used]

    def _reasons(self, baseline: object) -> _core.Reasons:
        baseline = one_of("baseline", baseline, _BASELINES)
        if baseline not in self._prepared:
            self._prepared[baseline] = self._card.reasons(baseline)
        return self._prepared[baseline]

    def _outcomes(self, rows: int, y: object, sample_weight: object) -> tables.Outcomes:
        is_bad = None
        if y is not None:
            is_bad = positions_among(self._state.classes, as_labels(y)) == self._bad
            if len(is_bad) != rows:
                raise ValueError(f"X has {rows} rows, but y has {len(is_bad)}")
        weights = None if sample_weight is None else checked_weights(sample_weight, rows)
        return tables.Outcomes(is_bad, weights)

    def _segments(self, bins: NDArray[np.uint32]) -> dict[str, Any]:
        base = np.full(len(bins), self.base, dtype=np.int64)
        columns: dict[str, Any] = {"score": base.copy(), "base": base}
        for each, positions in zip(self.characteristics, bins.T, strict=True):
            points = each.points[positions]
            columns["score"] += points
            columns |= {
                f"{each.name}_bin": Coded(positions.view(np.int32), each.labels),
                f"{each.name}_points": points,
            }
        return columns

    def _profiles(self, X: object) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
        """The positions and bins of the first rows with the highest, lower median and lowest score."""
        scores = self.score(X)
        if len(scores) == 0:
            raise ValueError("X has no rows, so none is the best")
        middle = np.quantile(scores, 0.5, method="lower")
        rows = np.array([scores.argmax(), (scores == middle).argmax(), scores.argmin()])
        return rows, self.bins(X)[rows]


def _has_data(X: object, y: object, sample_weight: object) -> bool:
    if X is None and (y is not None or sample_weight is not None):
        raise ValueError("y and sample_weight need X")
    return X is not None


def _count_of_reasons(top: object, least: int) -> int:
    count = whole("top", top, least)
    if count > _MOST_REASONS:
        raise ValueError(f"top must be at most {_MOST_REASONS}, not {count}; points_lost gives every feature")
    return count
