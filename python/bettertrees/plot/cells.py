"""A feature's values, divided into the cells that a model can tell apart."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from bettertrees.model.structure import Condition, Feature, Interval, Profile
from bettertrees.model.structure.membership import contains


@dataclass(frozen=True)
class Cell:
    """An interval, some levels or special codes that always go the same way, or else missing."""

    interval: Interval | None = None
    levels: tuple[int, ...] = ()
    codes: tuple[float, ...] = ()

    @property
    def is_missing(self) -> bool:
        return self == Cell()

    def meets(self, condition: Condition) -> bool:
        if self.levels:
            return self.levels[0] in condition.levels
        if self.codes:
            return self.codes[0] in condition.codes
        if self.interval is None:
            return condition.missing
        # No threshold lies inside a cell, so its upper end speaks for it.
        upper = np.inf if self.interval.up_to is None else self.interval.up_to
        return bool(contains(condition.interval, upper))


class Cells:
    """The cells of one feature under some conditions: intervals or levels, then codes, then missing."""

    def __init__(self, feature: Feature, conditions: Iterable[Condition]) -> None:
        distinct = list(dict.fromkeys(conditions))
        self.all = [*_ordinary(feature, distinct), *_codes(feature, distinct), Cell()]
        self._met: dict[Condition, NDArray[np.float64]] = {}
        profile = feature.profile
        weights = np.array([_weight(cell, feature, profile) if profile else 0.0 for cell in self.all])
        #: Whether the shares are those of the training rows; if not, they are all the same.
        self.profiled = bool(weights.any())
        self.shares = weights / weights.sum() if self.profiled else np.full(len(weights), 1 / len(weights))

    def meeting(self, condition: Condition) -> NDArray[np.float64]:
        """1 for each cell that meets the condition and 0 for the others."""
        if condition not in self._met:
            self._met[condition] = np.array([cell.meets(condition) for cell in self.all], dtype=np.float64)
        return self._met[condition]

    def locate(self, values: NDArray[np.float64]) -> NDArray[np.intp]:
        """The cell of each encoded value."""
        ends = [cell.interval.up_to for cell in self.all if cell.interval]
        found = np.searchsorted(np.array(ends[:-1], dtype=np.float64), values)
        for at, cell in enumerate(self.all):
            if cell.levels or cell.codes:
                found[np.isin(values, cell.levels or cell.codes)] = at
        found[np.isnan(values)] = len(self.all) - 1
        return found


def _ordinary(feature: Feature, conditions: list[Condition]) -> list[Cell]:
    if feature.is_categorical:
        groups = _alike(range(len(feature.levels)), [set(condition.levels) for condition in conditions])
        return [Cell(levels=tuple(map(int, group))) for group in groups]
    if feature.kind == "boolean":
        return [Cell(Interval(None, 0.0)), Cell(Interval(0.0, None))]
    bounds = {bound for condition in conditions for bound in condition.interval or () if bound is not None}
    return [Cell(Interval(*ends)) for ends in pairwise([None, *sorted(bounds), None])]


def _codes(feature: Feature, conditions: list[Condition]) -> list[Cell]:
    groups = _alike(feature.special, [set(condition.codes) for condition in conditions])
    return [Cell(codes=tuple(group)) for group in groups]


def _alike(values: Iterable[float], sets: list[set[float]]) -> list[list[float]]:
    groups: dict[tuple[bool, ...], list[float]] = {}
    for value in values:
        groups.setdefault(tuple(value in members for members in sets), []).append(value)
    return list(groups.values())


def _weight(cell: Cell, feature: Feature, profile: Profile) -> float:
    if cell.is_missing:
        return profile.missing
    if cell.interval is None:
        return sum(profile.shares[at] for at in cell.levels or map(feature.special.index, cell.codes))
    ordinary = max(0.0, 1 - profile.missing - sum(profile.shares))
    inside = np.count_nonzero(contains(cell.interval, np.array(profile.quantiles)))
    return ordinary * inside / max(1, len(profile.quantiles))
