"""Whether encoded values meet a condition."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bettertrees.model.structure.features import Condition, Feature, Interval


def contains(interval: Interval | None, values: Any) -> Any:
    """For a number, or for each of an array of them. NaN lies in no interval."""
    if interval is None:
        return False
    above, up_to = interval
    return (above is None or values > above) & (values <= (np.inf if up_to is None else up_to))


def admits(feature: Feature, condition: Condition, values: NDArray[np.float64]) -> NDArray[np.bool_]:
    inside = np.isnan(values) & condition.missing
    if condition.levels or condition.codes:
        inside |= np.isin(values, condition.levels or condition.codes)
    if condition.interval:
        inside |= contains(condition.interval, values) & ~np.isin(values, feature.special)
    return np.asarray(inside)
