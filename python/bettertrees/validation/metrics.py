"""Measures of predictions against outcomes. A measure that the rows cannot give is NaN."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

#: The half-width of a 95% interval, in standard errors.
Z = 1.959963984540054
_EPSILON = float(np.finfo(np.float64).eps)
# A pure leaf predicts 0 or 1, which has no log-odds.
_SUREST = 1e-6


def ratio(above: Any, below: Any) -> Any:
    """NaN where there is nothing to divide by."""
    return above / np.where(below == 0, np.nan, below)


class Curve(NamedTuple):
    """The weight of the events and of the other rows at each distinct score, ascending."""

    scores: Floats
    events: Floats
    others: Floats

    @property
    def auc(self) -> float:
        return float(ratio(self.events @ _placements(self.others), self.events.sum()))

    def passed(self) -> tuple[Floats, Floats]:
        """The shares of the events and of the others at or below each score."""
        return ratio(self.events.cumsum(), self.events.sum()), ratio(self.others.cumsum(), self.others.sum())

    def rates_from(self, score: float) -> tuple[float, float]:
        """The false and the true positive rate of flagging the rows at or above ``score``."""
        flagged = self.scores >= score
        return self.others[flagged].sum() / self.others.sum(), self.events[flagged].sum() / self.events.sum()

    @property
    def ks(self) -> float:
        return float(np.abs(np.subtract(*self.passed())).max())

    @property
    def brier(self) -> float:
        squares = self.events @ (1 - self.scores) ** 2 + self.others @ self.scores**2
        return float(ratio(squares, self.events.sum() + self.others.sum()))

    @property
    def calibration_slope(self) -> float:
        """The slope of a logistic regression of the events on the predicted log-odds."""
        seen = self.events + self.others > 0
        clipped = self.scores[seen].clip(_SUREST, 1 - _SUREST)
        x, events, others = np.log(clipped / (1 - clipped)), self.events[seen], self.others[seen]
        among_events, among_others = x[events > 0], x[others > 0]
        # Unless the classes overlap, the best slope is infinite.
        if among_events.min(initial=np.inf) >= among_others.max(initial=-np.inf):
            return math.nan
        if among_others.min() >= among_events.max():
            return math.nan
        return _logistic_slope(x, events, events + others)


class Ranking:
    """Rows sorted once by a probability, to be measured under any weights."""

    def __init__(self, scores: Floats, happened: NDArray[np.bool_]) -> None:
        self._scores, places = np.unique(scores, return_inverse=True)
        self._cells = 2 * places + happened

    def under(self, weights: Floats) -> Curve:
        others, events = np.bincount(self._cells, weights, 2 * len(self._scores)).reshape(-1, 2).T
        return Curve(self._scores, np.asarray(events, np.float64), np.asarray(others, np.float64))

    def auc_error(self, weights: Floats) -> float:
        """DeLong's standard error, with each row as one draw whatever its weight."""
        curve, squared = self.under(weights), self.under(weights**2)
        sides = (
            (_placements(curve.others), squared.events, curve.events.sum()),
            (1 - _placements(curve.events), squared.others, curve.others.sum()),
        )
        return math.sqrt(
            sum(
                ratio(squares @ (placed - curve.auc) ** 2, max(0.0, total**2 - squares.sum()))
                for placed, squares, total in sides
            )
        )


class Measures:
    """The measures that suit some predictions: a column of numbers, or a probability per class."""

    def __init__(
        self,
        predictions: Floats,
        outcomes: NDArray[Any],
        event: int = 1,
        votes: NDArray[Any] | None = None,
        loss: str | None = None,
    ) -> None:
        self._predictions, self._outcomes, self._votes, self._loss = predictions, outcomes, votes, loss
        width = predictions.shape[1]
        #: By class: of the event, of each of several classes, or of none.
        self.rankings = {
            at: Ranking(predictions[:, at], outcomes == at)
            for at in ([] if width == 1 else [event] if width == 2 else range(width))
        }

    @cached_property
    def decisions(self) -> NDArray[Any]:
        """The class that ``predict`` gives each row."""
        return np.asarray(self._predictions.argmax(axis=1)) if self._votes is None else self._votes

    def auc(self, weights: Floats) -> float:
        """Of several classes, the mean of each against the others."""
        areas = [area for each in self.rankings.values() if not math.isnan(area := each.under(weights).auc)]
        return sum(areas) / len(areas) if areas else math.nan

    def accuracy(self, weights: Floats) -> float:
        return float(ratio(weights @ (self.decisions == self._outcomes), weights.sum()))

    def under(self, weights: Floats) -> dict[str, float]:
        """The measures by name, that of discrimination first."""
        shares = ratio(weights, weights.sum())
        if not self.rankings:
            numbers = self._predictions[:, 0], self._outcomes, shares
            return _of_numbers(*numbers) | _deviance(*numbers, self._loss)
        loss = float(shares @ log_losses(self._predictions, self._outcomes))
        curves = [ranking.under(weights) for ranking in self.rankings.values()]
        if len(curves) == 1:
            (curve,) = curves
            ranks = {"auc": curve.auc, "gini": 2 * curve.auc - 1, "ks": curve.ks}
            return ranks | {
                "brier": curve.brier,
                "log_loss": loss,
                "calibration_slope": curve.calibration_slope,
            }
        return {
            "auc": self.auc(weights),
            "accuracy": self.accuracy(weights),
            "brier": sum(curve.brier for curve in curves),
            "log_loss": loss,
        }


def log_losses(probabilities: Floats, classes: NDArray[Any]) -> Floats:
    return np.asarray(-np.log(probabilities[np.arange(len(classes)), classes].clip(_EPSILON)))


def wilson(rates: Floats, draws: Floats) -> tuple[Floats, Floats]:
    """The ends of Wilson's 95% interval."""
    spread = Z * np.sqrt(draws * (rates * (1 - rates)).clip(0) + Z**2 / 4)
    middle = draws * rates + Z**2 / 2
    return (middle - spread) / (draws + Z**2), (middle + spread) / (draws + Z**2)


def equal_bins(values: Floats, weights: Floats, count: int = 10) -> Floats:
    """Upper ends, the last left out, that part the values into about equal weights. Ties stay together."""
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) <= count:
        return distinct[:-1]
    passed = np.bincount(places, weights).cumsum()[:-1] / weights.sum()
    return np.asarray(distinct[np.unique([np.abs(passed - at / count).argmin() for at in range(1, count)])])


def _placements(weights: Floats) -> Floats:
    """The share of the weight below each score, with ties counting half."""
    return np.asarray(ratio(weights.cumsum() - weights / 2, weights.sum()))


def _logistic_slope(x: Floats, events: Floats, totals: Floats) -> float:
    design = np.column_stack([np.ones(len(x)), x - np.average(x, weights=totals)])

    def loss(line: Floats) -> float:
        margins = design @ line
        return float(totals @ np.logaddexp(0, margins) - events @ margins)

    line = np.array([math.log(events.sum() / (totals - events).sum()), 0.0])
    least = loss(line)
    for _ in range(100):
        p = 0.5 + 0.5 * np.tanh(design @ line / 2)
        curvature = design.T * (totals * p * (1 - p)) @ design
        step = np.linalg.lstsq(curvature, design.T @ (events - totals * p), rcond=None)[0]
        while np.abs(step).max() > 1e-6 and (tried := loss(line + step)) > least:
            step /= 2
        if np.abs(step).max() <= 1e-6:
            return float(line[1] + step[1])
        line, least = line + step, tried
    return math.nan


def _of_numbers(predicted: Floats, observed: Floats, shares: Floats) -> dict[str, float]:
    def centred(values: Floats) -> Floats:
        # The first subtraction makes a constant exactly zero.
        shifted = values - values[0]
        return np.asarray(shifted - shares @ shifted)

    errors, x, y = observed - predicted, centred(predicted), centred(observed)
    return {
        "r2": float(1 - ratio(shares @ errors**2, shares @ y**2)),
        "rmse": math.sqrt(shares @ errors**2),
        "mae": float(shares @ np.abs(errors)),
        "calibration_slope": float(ratio(shares @ (x * y), shares @ x**2)),
    }


def _deviance(predicted: Floats, observed: Floats, shares: Floats, loss: str | None) -> dict[str, float]:
    """The mean deviance, for the losses where it is not the squared error."""
    if loss not in ("poisson", "gamma"):
        return {}
    if observed.min() < 0 or (loss == "gamma" and observed.min() == 0):
        return {"deviance": math.nan}
    ratios = observed / predicted
    logs = np.log(np.where(ratios > 0, ratios, 1))
    halves = observed * logs - observed + predicted if loss == "poisson" else ratios - 1 - logs
    return {"deviance": float(2 * shares @ halves)}
