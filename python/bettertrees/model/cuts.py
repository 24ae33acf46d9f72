"""A cut as the editing methods take it."""

import datetime as dt
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bettertrees.input.columns import from_objects, is_missing
from bettertrees.input.settings import by_feature, feature_position, is_list, listed, real
from bettertrees.model.structure import Feature, Structure


class Cut(NamedTuple):
    """Without ``at`` or ``levels`` it asks whether the value is missing."""

    feature: int
    at: float | None
    levels: list[str | float] | None
    missing_left: bool | None
    codes_left: list[float] | None
    #: The ``(feature, coefficient)`` pairs of an oblique cut, which stand in for ``feature``.
    terms: tuple[tuple[int, float], ...] = ()


def as_cut(
    structure: Structure, feature: object, threshold: object, missing: object, codes_left: object
) -> Cut:
    if missing not in (None, "left", "right"):
        raise ValueError(f"missing must be 'left', 'right' or None, not {missing!r}")
    codes = (
        None
        if codes_left is None
        else [real("codes_left", code) for code in listed("codes_left", codes_left)]
    )
    cut = Cut(0, None, None, None if missing is None else missing == "left", codes)
    if isinstance(feature, Mapping) and feature:
        given = by_feature("feature", feature, structure.names).items()
        terms = tuple((at, real(f"the coefficient of {structure.names[at]!r}", by)) for at, by in given)
        return cut._replace(terms=terms, at=real("the threshold of an oblique cut", threshold))
    column = structure.features[feature_position("feature", feature, structure.names)]
    cut = cut._replace(feature=column.index)
    if threshold is not None and is_missing(threshold):
        return cut
    if is_list(threshold):
        return cut._replace(levels=[_level(column, level) for level in threshold])
    return cut._replace(at=_threshold(column, threshold))


def _level(column: Feature, level: object) -> str | float:
    if not column.is_categorical and not column.special:
        raise ValueError(f"{column.name!r} has no levels or special codes: give a threshold, not a set")
    if is_missing(level):
        raise ValueError(f"a missing value is no level of {column.name!r}; pass missing='left'")
    return level if isinstance(level, str) else real(f"a level of {column.name!r}", level)


def _threshold(column: Feature, threshold: object) -> float:
    if column.is_categorical:
        raise ValueError(f"{column.name!r} is categorical: give a set of levels, not {threshold!r}")
    if column.is_time:
        moment = _parsed_time(threshold) if isinstance(threshold, str) else threshold
        if isinstance(moment, (dt.date, np.datetime64)):
            block = from_objects([moment], column.name)
            if (block.kind == "utc") == column.utc:
                return float(block.values[0])
        needed = "a time with a time zone" if column.utc else "a date or time without a time zone"
        raise ValueError(f"the threshold of {column.name!r} must be {needed}, not {threshold!r}")
    if column.kind == "boolean" and isinstance(threshold, (bool, np.bool_)):
        if threshold:
            raise ValueError(f"every value of {column.name!r} is at most True; cut it at False")
        return 0.0
    return real(f"the threshold of {column.name!r}", threshold)


def _parsed_time(text: str) -> dt.datetime | None:
    """A time in ISO 8601 or as the printouts show it."""
    try:
        return dt.datetime.fromisoformat(re.sub(r"( UTC|Z)$", "+00:00", text))
    except ValueError:
        return None
