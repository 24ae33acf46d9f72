"""The weights of rows and of classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bettertrees import _core
from bettertrees.input.settings import real, reals


def checked_weights(sample_weight: object, rows: int) -> NDArray[np.float64]:
    """A usable weight for each row. One number stands for all, and ``None`` for 1."""
    weights = reals("sample_weight", 1 if sample_weight is None else sample_weight)
    if weights.shape not in ((), (rows,)):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but there are {rows} rows")
    weights = np.require(np.broadcast_to(weights, rows), requirements=["C", "A"])
    if not (usable := np.isfinite(weights) & (weights >= 0)).all():
        row = usable.argmin()
        raise ValueError(f"sample_weight must be finite and not negative, but row {row} has {weights[row]}")
    if not weights.any():
        raise ValueError("every sample_weight is zero; at least one must be positive")
    return weights


def as_counts(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """How many rows each row counts as in a fit."""
    return _core.as_counts(np.require(weights, np.float64, ["C", "A"]))


def class_weighted(
    positions: NDArray[Any], classes: NDArray[Any], weights: NDArray[np.float64] | None, class_weight: object
) -> NDArray[np.float64] | None:
    """Each row's checked weight times its class's; ``None`` if neither is given."""
    if class_weight is None:
        return weights
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(positions, None if weights is None else weights / weights.max(), len(classes))
        factors = totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, 1))
    elif isinstance(class_weight, Mapping):
        factors = _factors(class_weight, classes.tolist())
    else:
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}")
    by_class: NDArray[np.float64] = factors.take(positions)
    return by_class if weights is None else by_class * weights


def _factors(class_weight: Mapping[Any, Any], labels: list[Any]) -> NDArray[np.float64]:
    # As in scikit-learn, a dict that covers every class may name more: a fold can lack a rare one.
    is_complete = all(label in class_weight for label in labels)
    for label, factor in class_weight.items():
        if not is_complete and label not in labels:
            raise ValueError(f"class_weight names {label!r}, but the classes are {labels}")
        if not 0 < real("class_weight", factor) < np.inf:
            raise ValueError(f"class_weight of {label!r} must be positive and finite, not {factor!r}")
    return np.array([class_weight.get(label, 1) for label in labels], dtype=np.float64)
