"""Cuts chosen by the votes of bootstrap fits."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bettertrees.input import settings
from bettertrees.lab.base import LabClassifier
from bettertrees.lab.pieces import Piece, Place, copy_cut, roots, treeless
from bettertrees.model import TreeModel

#: Two cuts on one feature count as the same from this correlation between their sides on.
_ALIKE = 0.8


class _Ballot(NamedTuple):
    bag: int
    piece: Piece


class _Motion(NamedTuple):
    """A cut, and the ballots that agree with it: 1 for the same way round, -1 for mirrored, else 0."""

    votes: float
    piece: Piece
    agreement: NDArray[np.float64]


@dataclass(eq=False, repr=False, kw_only=True)
class BaggedFIGSClassifier(LabClassifier):
    """One sum, of the cuts that ``n_bags`` bootstrap fits agree on.

    Each fit votes for its cuts with their gains. A cut needs the support of the share ``min_support``
    of the fits, in the same place of a tree.
    """

    n_bags: int = 20
    min_support: float = 0.25

    def _compose(self, X: object, y: NDArray[Any], positive: NDArray[np.float64]) -> TreeModel:
        bags = settings.whole("n_bags", self.n_bags, 1)
        if not 0 <= settings.real("min_support", self.min_support) <= 1:
            raise ValueError(f"min_support must be from 0 to 1, not {self.min_support!r}")
        # The fit to all rows is the first voter, and the one whose schema knows every level.
        plain = self._sum().fit(X, y).model_
        ballots = [_Ballot(0, root) for root in roots(plain, X)]
        random = np.random.default_rng(settings.seed(self.random_state))
        for bag in range(1, bags + 1):
            drawn = [random.choice(rows, len(rows)) for rows in map(np.flatnonzero, (positive, 1 - positive))]
            fit = self._sum().fit(X, y, np.bincount(np.concatenate(drawn), minlength=len(y)))
            ballots += [_Ballot(bag, root) for root in roots(fit.model_, X)]
        model = treeless(plain)
        _elect(model, ballots, self.max_splits, self.min_support * (bags + 1))
        return model.refit_leaves(X, y)


class _Poll:
    """The ballots for the cuts of one feature in one place."""

    def __init__(self, place: Place, ballots: list[_Ballot]) -> None:
        self.place, self.ballots = place, ballots
        sides = np.array([_centred_sides(ballot.piece) for ballot in ballots])
        self._correlations = sides @ sides.T
        self._bags = np.array([ballot.bag for ballot in ballots])
        self._gains = np.array([piece.split.gain if piece.split else 0 for _, piece in ballots])
        self._open = np.ones(len(ballots), bool)

    def leader(self, quorum: float) -> _Motion | None:
        agreements = np.sign(self._correlations) * (abs(self._correlations) >= _ALIKE) * self._open
        # Weighing by likeness lets the most central of several alike cuts win.
        votes = (agreements * self._correlations) @ self._gains
        for index in np.argsort(-votes, kind="stable"):
            if self._open[index] and len(set(self._bags[agreements[index] != 0])) >= quorum:
                return _Motion(votes[index], self.ballots[index].piece, agreements[index])
        return None

    def close(self, motion: _Motion) -> None:
        self._open &= motion.agreement == 0


def _centred_sides(piece: Piece) -> NDArray[np.float32]:
    left = piece.children[0].rows
    sides: NDArray[np.float32] = (left - piece.rows * (left.sum() / piece.rows.sum())).astype(np.float32)
    return sides / np.linalg.norm(sides)


def _polls(place: Place, ballots: list[_Ballot]) -> list[_Poll]:
    by_feature = defaultdict(list)
    for ballot in ballots:
        if ballot.piece.split:
            by_feature[ballot.piece.split.feature].append(ballot)
    return [_Poll(place, group) for group in by_feature.values()]


def _elect(model: TreeModel, ballots: list[_Ballot], budget: int, quorum: float) -> None:
    polls = _polls(None, ballots)
    while model.n_splits_ < budget:
        motions = [(motion, poll) for poll in polls if (motion := poll.leader(quorum))]
        if not motions:
            return
        motion, poll = max(motions, key=lambda found: found[0].votes)
        poll.close(motion)
        # The cuts elected above may leave no room for this one.
        with suppress(ValueError):
            places = copy_cut(motion.piece, model, poll.place)
            polls = [other for other in polls if poll.place is None or other.place != poll.place]
            agreeing = [pair for pair in zip(poll.ballots, motion.agreement, strict=True) if pair[1]]
            for side, place in enumerate(places):
                below = [_Ballot(bag, piece.children[side ^ int(way < 0)]) for (bag, piece), way in agreeing]
                polls += _polls(place, below)
