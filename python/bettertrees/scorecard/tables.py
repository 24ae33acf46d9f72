"""The table of points and the table of risks, with the counts of some data beside them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bettertrees.scorecard.parts import Bin, Characteristic, Scale

BASE = "(base)"


class Outcomes(NamedTuple):
    """What is known of each row besides its features."""

    is_bad: NDArray[np.bool_] | None
    weights: NDArray[np.float64] | None

    def total(self, groups: NDArray[Any], size: int, values: NDArray[Any] | None = None) -> NDArray[Any]:
        """The weighted sum of ``values`` in each group; without them, its rows."""
        if values is not None and self.weights is not None:
            values = values * self.weights
        return np.bincount(groups, self.weights if values is None else values, size)


def points_table(base: int, characteristics: Sequence[Characteristic]) -> dict[str, Any]:
    rows = [(BASE, Bin("always", base, np.nan, ()))]
    rows += [(each.name, one) for each in characteristics for one in each.bins]
    return {
        "characteristic": [name for name, _ in rows],
        "bin": [one.label for _, one in rows],
        "points": np.array([one.points for _, one in rows], dtype=np.int64),
        "odds_ratio": np.array([one.odds_ratio for _, one in rows]),
    }


def bin_counts(
    characteristics: Sequence[Characteristic], bins: NDArray[np.uint32], outcomes: Outcomes
) -> dict[str, Any]:
    """More columns for :func:`points_table`, from the ``bins`` of some rows in each characteristic."""
    groups = [np.zeros(bins.shape[1], np.uint32), *bins]
    sizes = [1, *(len(each.bins) for each in characteristics)]

    def totals(values: NDArray[Any] | None) -> NDArray[Any]:
        return np.concatenate([outcomes.total(*each, values) for each in zip(groups, sizes, strict=True)])

    count = totals(None)
    columns = {"count": count, "share": _ratio(count, count[0])}
    if outcomes.is_bad is None:
        return columns
    bad, good = totals(outcomes.is_bad), totals(~outcomes.is_bad)
    woe, iv = evidence(good, bad, (good[0], bad[0]), count[0] / max(1, bins.shape[1]))
    return columns | {"bad_rate": _ratio(bad, count), "woe": woe, "iv": iv}


def evidence(
    good: NDArray[Any], bad: NDArray[Any], totals: tuple[float, float], row_weight: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each bin's weight of evidence and information value, from the weights of the two classes in it."""
    # Half a row more of each class keeps the evidence of a pure bin finite.
    extra = ((bad == 0) != (good == 0)) * 0.5 * row_weight
    of_good, of_bad = _ratio(good + extra, totals[0]), _ratio(bad + extra, totals[1])
    woe = np.log(_ratio(of_good, of_bad))
    return woe, (of_good - of_bad) * woe


def risk_bands(
    scale: Scale, limits: tuple[int, int], step: int, risk: Callable[[Any], Any]
) -> dict[str, Any]:
    """Bands of ``step`` scores that cover ``limits``, one of which starts at the scale's ``points``."""
    first = limits[0] - (limits[0] - round(scale.points)) % step
    starts = np.arange(first, limits[1] + 1, step, dtype=np.int64)
    with np.errstate(over="ignore"):
        odds = scale.odds * np.exp2((starts - scale.points) / scale.pdo)
    return {"score": starts, "up_to": starts + (step - 1), "risk": risk(starts), "odds": odds}


def band_counts(
    bands: dict[str, Any], scores: NDArray[np.int64], risks: NDArray[np.float64], outcomes: Outcomes
) -> dict[str, Any]:
    """More columns for :func:`risk_bands`, from the ``scores`` of some rows."""
    groups, size = np.searchsorted(bands["up_to"], scores), len(bands["up_to"])
    count = outcomes.total(groups, size)
    columns = {"count": count, "share": _ratio(count, count.sum())}
    for name, values in {"mean_risk": risks, "bad_rate": outcomes.is_bad}.items():
        if values is not None:
            columns[name] = _ratio(outcomes.total(groups, size, values), count)
    return columns


def _ratio(part: NDArray[Any], whole: Any) -> NDArray[np.float64]:
    """NaN where there is no whole."""
    ratio: NDArray[np.float64] = part / np.where(whole > 0, whole, np.nan)
    return ratio
