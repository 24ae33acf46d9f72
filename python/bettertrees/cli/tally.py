"""Sums over scored rows, in memory that does not grow with their number."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bettertrees.validation.metrics import Curve

_MOST_SCORES = 1 << 17


class Ranking:
    """How many rows of a class, and of the rest, have each score.

    It is exact up to 131,072 distinct scores. Beyond that, scores lose their last bits until they fit.
    """

    def __init__(self) -> None:
        self._keys = np.empty(0, np.int64)
        self._counts = np.empty((2, 0))
        self._lost_bits = 0

    def add(self, scores: NDArray[np.float64], hits: NDArray[np.bool_]) -> None:
        # Integers in the order of the scores, with -0 and 0 as one.
        magnitudes = np.abs(scores).view(np.int64)
        keys = np.where(scores < 0, -magnitudes, magnitudes) >> self._lost_bits
        keys, counts = np.concatenate([self._keys, keys]), np.hstack([self._counts, [~hits, hits]])
        order = np.argsort(keys)
        keys = keys[order]
        while len(starts := np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])) > _MOST_SCORES:
            keys >>= 1
            self._lost_bits += 1
        self._keys, self._counts = keys[starts], np.add.reduceat(counts[:, order], starts, axis=1)

    def curve(self) -> Curve | None:
        """If there are rows both of the class and of the rest. Merged scores stand at the lowest of them."""
        if not self._counts.sum(axis=1).all():
            return None
        keys = self._keys << self._lost_bits
        others, events = self._counts
        return Curve(np.copysign(np.abs(keys).view(np.float64), keys), events, others)


class ClassTally:
    def __init__(self, classes: int) -> None:
        self.rankings = [Ranking() for _ in range(classes)]
        #: By true and then by predicted class.
        self.confusion = np.zeros((classes, classes), np.int64)

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    def add(self, truth: NDArray[Any], predicted: NDArray[Any], scores: NDArray[np.float64]) -> None:
        np.add.at(self.confusion, (truth, predicted), 1)
        for position, ranking in enumerate(self.rankings):
            ranking.add(scores[:, position], truth == position)


class ErrorTally:
    def __init__(self) -> None:
        self.rows = 0
        self._mean = self._spread = self._squared = self._absolute = 0.0

    def add(self, truth: NDArray[Any], predicted: NDArray[Any], _scores: object) -> None:
        share, shift = len(truth) / (self.rows + len(truth)), truth.mean() - self._mean
        self._spread += truth.var() * len(truth) + shift**2 * self.rows * share
        self._mean += shift * share
        self._squared += np.square(truth - predicted).sum()
        self._absolute += np.abs(truth - predicted).sum()
        self.rows += len(truth)

    def figures(self) -> dict[str, float]:
        return {
            "R2": 1 - self._squared / self._spread if self._spread else np.nan,
            "RMSE": (self._squared / self.rows) ** 0.5,
            "MAE": self._absolute / self.rows,
        }
