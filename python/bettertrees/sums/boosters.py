"""Boosters of optimal trees, stopped by the loss on held-out rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bettertrees import _core
from bettertrees.input import settings
from bettertrees.input.roles import SpecialValues
from bettertrees.input.tables import Table
from bettertrees.input.targets import Target
from bettertrees.sums.optimal import OptimalTrees


class _Booster(OptimalTrees):
    learning_rate: float
    max_rounds: int
    validation_fraction: float | None
    patience: int

    def _grow(self, table: Table, target: Target) -> _core.Model:
        rounds = settings.whole("max_rounds", self.max_rounds, 1)
        held_out = settings.optional_real("validation_fraction", self.validation_fraction) or 0.0
        own = self._policy() | {
            "learning_rate": settings.real("learning_rate", self.learning_rate),
            "stopping": (rounds, held_out, settings.whole("patience", self.patience, 1)),
        }
        model, self.n_rounds_, history = self._boost(table, target, own, rounds, "round")
        columns = map(np.array, zip(*history, strict=True))
        self.history_: dict[str, NDArray[Any]] = dict(
            zip(("loss", "validation_loss", "n_splits"), columns, strict=True)
        )
        return model

    def _policy(self) -> dict[str, Any]:
        raise NotImplementedError


class AdditiveTreeBooster(_Booster):
    """Boosted optimal trees of depth 1 or 2, with no budget. For two classes.

    Each leaf depends on at most two columns, so the margin is a sum of effects of single columns and
    of pairs. Held-out rows choose the number of rounds; the leaves are then valued on all rows.

    Parameters
    ----------
    depth : 1 or 2, default=2
        The most cuts on a path. 1 leaves out the pairs.
    learning_rate : float, default=0.3
        The share of each Newton step that is taken.
    max_rounds : int, default=300
        The most trees.
    lam : float, default=1.0
        The ridge penalty on each leaf's step.
    validation_fraction : float or None, default=0.15
        The share of each class's rows that is held out. ``None`` keeps every round.
    patience : int, default=20
        How many rounds may pass without a better held-out loss.
    subsample : float, default=0.5
        The share of the rows, drawn anew each round, on which a tree's cuts are chosen.

    The other parameters are those of :class:`SumOfOptimalTrees`.

    Attributes
    ----------
    n_rounds_ : int
        The rounds kept.
    history_ : dict of arrays
        ``loss``, ``validation_loss`` and ``n_splits`` after 0, 1, 2, ... rounds, kept or not.
    """

    def __init__(
        self,
        depth: int = 2,
        *,
        learning_rate: float = 0.3,
        max_rounds: int = 300,
        lam: float = 1.0,
        validation_fraction: float | None = 0.15,
        patience: int = 20,
        subsample: float = 0.5,
        min_weight: float = 20.0,
        max_bins: int = 32,
        max_features_d2: int = 128,
        special_values: SpecialValues = None,
        categorical_features: Any = "auto",
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self._store(locals())

    def _policy(self) -> dict[str, Any]:
        return {"subsample": settings.real("subsample", self.subsample)}


class CompactTreeBooster(_Booster):
    """Boosted optimal trees under a budget of cuts. For two classes.

    A tree folds into any tree that makes all of its distinctions, and the budget counts the cuts that
    remain. Each round takes the most ``gain / (1 + new_cut_penalty * cuts added)``, from a step of a
    known tree or from a new one.

    Parameters
    ----------
    max_splits : int, default=64
        The most cuts in all trees together, up to 1024.
    depth : 1, 2 or 3, default=2
        The most cuts on a path.
    max_rounds : int, default=2000
        The most steps.
    refit : bool, default=False
        Whether to end with ``refit_leaves``, which takes the shrinkage out.
    new_cut_penalty : float, default=1.0
        The higher, the longer known trees are stepped before a cut is added.

    The other parameters, and the attributes, are those of :class:`AdditiveTreeBooster`.
    """

    def __init__(
        self,
        max_splits: int = 64,
        depth: int = 2,
        *,
        learning_rate: float = 0.2,
        lam: float = 1.0,
        max_rounds: int = 2000,
        validation_fraction: float | None = 0.15,
        patience: int = 50,
        refit: bool = False,
        new_cut_penalty: float = 1.0,
        min_weight: float = 20.0,
        max_bins: int = 32,
        max_features_d2: int = 128,
        max_features_d3: int = 24,
        special_values: SpecialValues = None,
        categorical_features: Any = "auto",
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self._store(locals())

    def _policy(self) -> dict[str, Any]:
        return {
            "max_splits": settings.whole("max_splits", self.max_splits, 1),
            "new_cut_penalty": settings.real("new_cut_penalty", self.new_cut_penalty),
            "refit": settings.flag("refit", self.refit),
        }
