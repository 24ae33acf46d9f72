"""Whether some rows are those that a model was fitted to.

A model holds no rows, only the training weight of each node. The training rows reproduce those
weights in any order. Rows that overlap with them, like all rows against a forest's bootstrap
samples, come closer to the weights than an independent sample can.
"""

import math
from functools import cached_property
from typing import Any, Literal

import numpy as np

from bettertrees.input.weights import as_counts
from bettertrees.model.structure import Structure
from bettertrees.validation.leaves import PROBED_ROWS, Leaves
from bettertrees.validation.metrics import Floats

Origin = Literal["training", "overlap", "other", "unknown"]

_PROBED_NODES = 256
_LEAST_EXPECTED = 10
# Independent rows reach this likelihood ratio at most once in as many times.
_DECISIVE = math.log(500)


class StoredWeights:
    """The weights of a model's nodes, beside those of the rows that reach them."""

    def __init__(self, leaves: Leaves) -> None:
        self._rows, self._leaves = leaves.rows, leaves

    def origin(self, class_weight: object) -> Origin:
        """Whether the rows are those that the model counted, share many with them, or are others."""
        rows, bagged = self._rows, _is_bagged(self._rows.structure)
        if not self._leaves.outlines or not self._leaves.outlines[0].weights[0] > 0:
            return "unknown"
        weights, factors = rows.weights_by(class_weight), np.ones(rows.n_classes)
        if rows.n_classes:
            factors[rows.outcomes] = weights / rows.weights
        mean = as_counts(rows.mean_weight * weights).mean()
        scales = (factors if rows.n_classes else np.ones(1)) * mean / weights.mean()
        if self._reproduce(scales) or self._fitted_factors() is not None:
            return "training"
        total = self._leaves.outlines[0].weights[0] / mean
        evidence = self._overlap(weights, factors, total)
        if evidence > _DECISIVE:
            return "training" if bagged and abs(total / len(rows) - 1) < 0.02 else "overlap"
        # Each tree of an imported booster may have counted a subsample of its own.
        if rows.structure.combine == "sum" and rows.structure.n_trees > 1 and rows.structure.lam is None:
            return "unknown"
        counted = any(np.allclose(each, each.round(), rtol=0, atol=1e-6) for each, _ in self._by_leaf)
        comparable = counted or rows.is_weighted or class_weight is not None
        return "other" if comparable and evidence < (-2 if bagged else 1) else "unknown"

    def class_weight(self) -> dict[Any, float] | None:
        """The unequal class weights under which the rows give the stored weights, which no file records."""
        factors = self._fitted_factors()
        if factors is None or factors.min() <= 0 or np.allclose(factors, factors[0], rtol=1e-4, atol=0):
            return None
        return dict(
            zip(self._rows.structure.classes, (factors / self._rows.mean_weight).tolist(), strict=True)
        )

    @cached_property
    def _by_leaf(self) -> list[tuple[Floats, Floats]]:
        """For each tree, the stored weights of its leaves, and those found, with a column per class."""
        return [
            (outline.weights[outline.is_leaf], found[outline.nodes[outline.is_leaf]])
            for outline, tally in zip(self._leaves.outlines, self._leaves.tallies, strict=True)
            for found in [tally.classes if self._rows.n_classes else tally.weight[:, None]]
        ]

    def _reproduce(self, factors: Floats) -> bool:
        agreeing = [len(stored) for stored, found in self._by_leaf if _agree(stored, found @ factors)]
        # An edit may leave estimates in the one tree that it touched.
        excused = len(self._by_leaf) - len(agreeing) <= len(self._rows.structure.edits)
        return excused and max(agreeing, default=0) > 1

    def _fitted_factors(self) -> Floats | None:
        """A factor per class that reproduces every leaf, if there are enough leaves to rule out chance."""
        if not self._by_leaf:
            return None
        stored, found = map(np.concatenate, zip(*self._by_leaf, strict=True))
        factors, _, rank, _ = np.linalg.lstsq(found, stored, rcond=None)
        fits = rank + len(self._by_leaf) < len(stored) and _agree(stored, found @ factors)
        return np.asarray(factors, np.float64) if fits else None

    def _overlap(self, weights: Floats, factors: Floats, total: float) -> float:
        """The log-likelihood ratio, by the shares of the upper nodes, of nested to independent samples."""
        efficiency = weights.mean() ** 2 / (weights**2).mean()
        given, trained = len(weights) * efficiency, total * efficiency
        # The node after an inner one is its first child.
        picked = sorted(
            (int(outline.depths[at]), tree, int(at))
            for tree, outline in enumerate(self._leaves.outlines)
            for smaller in [np.minimum(outline.weights, outline.weights[0] - outline.weights)]
            for at in np.flatnonzero(~outline.is_leaf) + 1
            if smaller[at] * min(given, trained, PROBED_ROWS) > _LEAST_EXPECTED * outline.weights[0]
        )[:_PROBED_NODES]
        if not picked:
            return 0.0
        gaps, inside = [], []
        for _, tree, at in picked:
            outline, tally = self._leaves.outlines[tree], self._leaves.tallies[tree]
            below = outline.below(at)
            found = tally.classes[below] @ factors if len(factors) else tally.weight[below]
            gaps.append(found.sum() / weights.sum() - outline.weights[at] / outline.weights[0])
            inside.append(np.isin(self._leaves.probed_leaves[:, tree], below))
        shared = np.atleast_2d(np.cov(inside, aweights=weights[self._leaves.probed], bias=True))
        trees = np.array([tree for _, tree, _ in picked])
        drawn = shared * (trees[:, None] == trees) / trained * _is_bagged(self._rows.structure)
        apart = 1 / given + 1 / trained
        # The floor is for nodes that differ by a row or two, whose gaps are far from normal.
        floor = drawn + np.eye(len(gaps)) * (1 / min(given, trained) ** 2 + apart / PROBED_ROWS)
        nested, independent = (
            _log_density(np.array(gaps), shared * spread + floor)
            for spread in (abs(1 / given - 1 / trained) + apart / 50, apart)
        )
        return nested - independent


def _is_bagged(structure: Structure) -> bool:
    """The trees of a joint-split forest choose their cuts on samples too, but each counts all rows."""
    return structure.combine == "mean" and structure.n_trees > 1 and not structure.vote


def _agree(stored: Floats, found: Floats) -> bool:
    return bool(stored.any()) and np.allclose(stored, found, rtol=1e-6, atol=0)


def _log_density(gaps: Floats, covariance: Floats) -> float:
    return -0.5 * float(gaps @ np.linalg.solve(covariance, gaps) + np.linalg.slogdet(covariance)[1])
