"""scikit-learn's ways to state a tree's limits, as the core's settings."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from bettertrees.input import settings


def count_or_share(name: str, value: object, least: int = 1) -> int | float:
    """A whole number as an ``int``, a fraction as a ``float``."""
    if isinstance(value, Integral):
        return settings.whole(name, value, least)
    if not isinstance(value, Real) or not 0 < float(value) <= 1:
        raise ValueError(f"{name} must be a whole number or a fraction above 0 and up to 1, not {value!r}")
    return float(value)


def least_weight(name: str, value: object, least: int) -> tuple[float, float]:
    """A weight and a share. The smallest count is no limit, so that light rows can be parted too."""
    limit = count_or_share(name, value, least)
    return (0.0, limit) if isinstance(limit, float) else (limit if limit > least else 0.0, 0.0)


def shape(estimator: Any) -> dict[str, Any]:
    """The limits that every tree has."""
    fraction = settings.real("min_weight_fraction_leaf", estimator.min_weight_fraction_leaf)
    if not 0 <= fraction <= 0.5:
        raise ValueError(f"min_weight_fraction_leaf must be from 0 to 0.5, not {fraction}")
    weight, share = least_weight("min_samples_leaf", estimator.min_samples_leaf, 1)
    return {
        "max_depth": settings.optional_whole("max_depth", estimator.max_depth, 1),
        "min_leaf": (weight, max(share, fraction)),
        "min_gain": settings.real("min_impurity_decrease", estimator.min_impurity_decrease),
    }


def pruning(estimator: Any) -> dict[str, Any]:
    return {
        "max_leaves": settings.optional_whole("max_leaf_nodes", estimator.max_leaf_nodes, 2),
        "ccp_alpha": settings.real("ccp_alpha", estimator.ccp_alpha),
    }


def bins(max_bins: object, binned: bool) -> int | None:
    count = settings.whole("max_bins", max_bins, 2)
    return count if binned else None


def feature_count(max_features: object, columns: int) -> int | None:
    if max_features is None:
        return None
    if isinstance(max_features, str):
        rule = (
            math.sqrt
            if settings.one_of("max_features", max_features, ("sqrt", "log2")) == "sqrt"
            else math.log2
        )
        return max(1, int(rule(columns)))
    limit = count_or_share("max_features", max_features)
    return max(1, int(limit * columns)) if isinstance(limit, float) else limit


def monotone_signs(monotonic_cst: object, names: Sequence[str]) -> list[tuple[int, int]]:
    if monotonic_cst is None or isinstance(monotonic_cst, Mapping):
        return settings.monotone_signs(monotonic_cst, names)
    signs = settings.listed("monotonic_cst", monotonic_cst)
    if len(signs) != len(names):
        raise ValueError(f"monotonic_cst has {len(signs)} entries for {len(names)} features")
    return settings.monotone_signs(dict(enumerate(signs)), names)
