"""What each feature does to the score, in its own trees and in those that it shares.

With all other features held fixed, the effect of a value is the score at that value minus the mean
score over the feature's training values. It depends on those others only where they share a path.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bettertrees.model.structure import Condition, Feature, Structure
from bettertrees.plot.cells import Cells
from bettertrees.plot.extremes import Term, highest_sum
from bettertrees.plot.score import Score


class Band(NamedTuple):
    """Where the effects of refits lie. Each array has a lower and an upper row."""

    #: By cell; for an interval, the widest that ``along`` gets within it.
    by_cell: NDArray[np.float64]
    #: The thresholds of the model and its refits, and the band between them.
    thresholds: NDArray[np.float64]
    along: NDArray[np.float64]


@dataclass(frozen=True)
class Effect:
    """The arrays have an entry for each cell."""

    feature: Feature
    cells: Cells
    #: The mean over the other features, each drawn on its own from its training values.
    average: NDArray[np.float64]
    #: The least and the most over all values of the other features; ``None`` if out of reach.
    limits: tuple[NDArray[np.float64], NDArray[np.float64]] | None
    #: The features that share a path with this one.
    partners: tuple[Feature, ...]
    band: Band | None = None

    @property
    def extent(self) -> NDArray[np.float64]:
        """The rows of all that is drawn."""
        return np.array([self.average, *(self.limits or ()), *(self.band.by_cell if self.band else ())])

    @property
    def strength(self) -> float:
        """The root mean square of the effect at its average and at its limits."""
        return math.sqrt(float((self.extent**2).mean(axis=0) @ self.cells.shares))


class Paths:
    """Each leaf of a model with what it adds to a score and what it demands of each feature."""

    def __init__(self, structure: Structure, score: Score) -> None:
        if structure.has_surrogates:
            raise ValueError(
                "with surrogates a cut reads several features, so a feature's effect is no step function; "
                "fit with max_surrogates=0, or use plot_trees or plot_contributions"
            )
        self._features = structure.features
        self._leaves: list[tuple[float, dict[int, Condition]]] = []
        for tree in structure.trees:
            for leaf in tree.leaves:
                if leaf.steps:
                    raise ValueError(
                        f"tree {tree.index + 1} has a cut that reads several features at once, so a "
                        "feature's effect is no step function; use plot_trees or plot_contributions"
                    )
                self._leaves.append((score.added_by(leaf), {each.feature: each for each in leaf.conditions}))

    def effect(self, feature: int, *, with_limits: bool = True) -> Effect:
        own, others, terms = self._terms(feature)
        average = np.zeros(len(own.all))
        for kept, factors in terms:
            average += kept * math.prod(float(factors[at] @ others[at].shares) for at in factors)
        partners = tuple(self._features[index] for index in others)
        return Effect(
            self._features[feature], own, average, _limits(terms) if with_limits else None, partners
        )

    def jumps(self, feature: int) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
        """The least and the most that any row's score can change by at each threshold, if within reach."""
        own, _, terms = self._terms(feature)
        steps = sum(cell.interval is not None for cell in own.all)
        if steps < 2:
            return np.zeros(0), np.zeros(0)
        return _limits([term._replace(kept=np.diff(term.kept[:steps])) for term in terms])

    def _terms(self, feature: int) -> tuple[Cells, dict[int, Cells], list[Term]]:
        """The feature's cells, those of its partners, and a term for each leaf that depends on it."""
        leaves = [leaf for leaf in self._leaves if feature in leaf[1]]
        involved = dict.fromkeys([feature, *(index for _, path in leaves for index in path)])
        cells = {
            index: Cells(self._features[index], (path[index] for _, path in leaves if index in path))
            for index in involved
        }
        own = cells.pop(feature)
        terms = [Term(np.zeros(len(own.all)), {})]
        for value, path in leaves:
            inside = own.meeting(path[feature])
            factors = {index: cells[index].meeting(path[index]) for index in path if index != feature}
            terms.append(Term(value * (inside - inside @ own.shares), factors))
        return own, cells, terms


def _limits(terms: list[Term]) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
    most = highest_sum(terms)
    negated = highest_sum([term._replace(kept=-term.kept) for term in terms])
    return None if most is None or negated is None else (-negated, most)
