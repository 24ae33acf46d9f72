"""Edits in place. A refused edit raises ``ValueError`` and changes nothing."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar

import numpy as np

from bettertrees.input.settings import (
    feature_position,
    flag,
    listed,
    monotone_signs,
    optional_real,
    real,
    whole,
)
from bettertrees.input.targets import Target, class_target, number_target
from bettertrees.model.attributes import per_output
from bettertrees.model.cuts import as_cut
from bettertrees.model.state import Holder
from bettertrees.model.structure import parse_split

Self = TypeVar("Self", bound="Editing")
Side = Literal["left", "right"]
Tested = int | str | Mapping[Any, float]


class Editing(Holder):
    def set_cut(
        self,
        tree: int,
        node: int,
        feature: Tested,
        threshold: Any,
        *,
        missing: Side | None = None,
        codes_left: Iterable[float] | None = None,
    ) -> Any:
        """Replace the cut at an inner node, keeping its subtrees and their values.

        The node keeps its surrogates only when a threshold moves on its feature and ``missing`` is
        not given.

        Parameters
        ----------
        tree, node : int
            The handle that ``export_text`` prints.
        feature : int, str or dict
            A position or a name. ``{feature: coefficient}`` makes an oblique cut, on the weighted sum.
        threshold : number, date, set or NaN
            Values up to a number or date go left. A set lists the levels, or special codes, that go
            left. NaN sends missing values left and all others right.
        missing : "left" or "right", optional
            By default missing values keep their side when the cut stays on its feature, and
            otherwise follow the heavier child.
        codes_left : list of numbers, optional
            The special codes that go left of a threshold. By default they keep their sides when a
            threshold stays on its feature, and otherwise follow the missing values.

        Returns
        -------
        The threshold, stored exactly.
        """
        cut = as_cut(self._structure, feature, threshold, missing, codes_left)
        self._state.advance(self._model.set_cut(whole("tree", tree), whole("node", node), cut))
        return self._threshold_at(tree, node)

    def split_leaf(
        self,
        tree: int,
        leaf: int,
        feature: Tested,
        threshold: Any,
        *,
        missing: Side | None = None,
        codes_left: Iterable[float] | None = None,
    ) -> tuple[int, int, Any]:
        """Cut a leaf in two that start with its value. Returns ``(left, right, threshold)``.

        The cut is given as in :meth:`set_cut`.
        """
        cut = as_cut(self._structure, feature, threshold, missing, codes_left)
        self._state.advance(self._model.split_leaf(whole("tree", tree), whole("leaf", leaf), cut))
        nodes = self._model.n_nodes(tree)
        return nodes - 2, nodes - 1, self._threshold_at(tree, leaf)

    def add_stump(
        self,
        feature: Tested,
        threshold: Any,
        left_value: Any = 0.0,
        right_value: Any = 0.0,
        *,
        missing: Side | None = None,
        codes_left: Iterable[float] | None = None,
    ) -> tuple[int, Any]:
        """Append a tree of one cut, given as in :meth:`set_cut`. Returns ``(tree, threshold)``."""
        cut = as_cut(self._structure, feature, threshold, missing, codes_left)
        left, right = per_output("left_value", left_value), per_output("right_value", right_value)
        self._state.advance(self._model.add_stump(cut, left, right))
        tree = self._structure.n_trees - 1
        return tree, self._threshold_at(tree, 0)

    def prune(self: Self, tree: int, node: int) -> Self:
        """Turn an inner node into a leaf with the weighted mean of its subtree.

        The tree's later nodes move up to fill the gap.
        """
        self._state.advance(self._model.prune(whole("tree", tree), whole("node", node)))
        return self

    def drop_tree(self: Self, tree: int) -> Self:
        """Remove a tree and its whole contribution. Later trees move up."""
        self._state.advance(self._model.drop_tree(whole("tree", tree)))
        return self

    def set_leaf_value(self: Self, tree: int, node: int, value: Any) -> Self:
        """Set the value of a leaf. Class shares take a probability per class, adding up to 1."""
        values = per_output("value", value)
        self._state.advance(self._model.set_leaf_value(whole("tree", tree), whole("node", node), values))
        return self

    def merge_duplicates(self) -> int:
        """Fold each tree into another that makes all of its distinctions, and return how many went.

        Predictions stay the same, up to rounding.
        """
        before = self._structure.n_trees
        self._state.advance(self._model.merge_duplicates())
        return before - self._structure.n_trees

    def refit_leaves(
        self: Self,
        X: object,
        y: object,
        sample_weight: object = None,
        *,
        y_soft: object = None,
        offset: object = None,
        lam: float | None = None,
        trees: Iterable[int] | None = None,
        frozen: Iterable[tuple[int, int]] | None = None,
        refit_base: bool = True,
        monotone: Mapping[Any, int] | None = None,
    ) -> Self:
        """Solve for the best leaf values, all at once, and count the node weights anew.

        The objective is the model's weighted loss (the log-loss, or half the squared error or
        deviance) plus ``lam / 2`` times the sum of the squared steps.
        A cut's step is the difference between its children, where an inner node stands at the
        midpoint of its own two.

        Parameters
        ----------
        y_soft, offset : array, optional
            As in ``fit``.
        lam : float, optional
            The ridge penalty; by default ``lam_``.
        trees : list of int, optional
            The trees to refit; by default all.
        frozen : list of (tree, leaf), optional
            Leaves that keep their values in this refit.
        refit_base : bool
            Whether ``base_margin_`` may change.
        monotone : dict, optional
            ``{feature: 1 or -1}``. These join the model's constraints and persist; 0 lifts one.
        """
        settings = {
            "lam": optional_real("lam", lam),
            "trees": None if trees is None else [whole("trees", tree) for tree in listed("trees", trees)],
            "frozen": [] if frozen is None else list(map(_handle, listed("frozen", frozen))),
            "keep_base": not flag("refit_base", refit_base),
            "monotone": monotone_signs(monotone, self._structure.names),
        }
        target = self._target(y, sample_weight, y_soft, offset)
        self._state.advance(self._model.refit_leaves(self._table(X), target, settings, self._threads()))
        return self

    def monotone_violations(
        self, feature: int | str, increasing: bool = True
    ) -> list[tuple[int, int, int, float]]:
        """``(tree, low leaf, high leaf, gap)`` wherever raising ``feature`` moves a tree the wrong way.

        Missing values and special codes lie outside the order.
        """
        position = feature_position("feature", feature, self._structure.names)
        return self._model.monotone_violations(position, flag("increasing", increasing))

    def cut_alternatives(
        self,
        X: object,
        y: object,
        tree: int,
        node: int,
        *,
        top: int = 5,
        epsilon: float = 0.01,
        sample_weight: object = None,
        y_soft: object = None,
        offset: object = None,
    ) -> list[dict[str, Any]]:
        """The cuts that could stand at an inner node, by mean loss after a refit. Changes nothing.

        The node's own cut competes with the best cut of each feature. The best ``top`` whose loss
        exceeds the own cut's by at most the share ``epsilon`` come back as dicts: ``feature``,
        ``feature_name``, ``threshold``, ``missing`` and ``codes_left`` as :meth:`set_cut` takes
        them, ``condition`` in words, ``loss``, its ``delta`` from the own cut's, and ``current``.
        """
        table, target = self._table(X, every_feature=True), self._target(y, sample_weight, y_soft, offset)
        handle, limits = _handle((tree, node)), (whole("top", top, 1), real("epsilon", epsilon))
        found = json.loads(self._model.cut_alternatives(table, target, handle, limits, self._threads()))
        for entry in found:
            split = parse_split(entry.pop("split"))
            entry.update(
                split.arguments(self._structure.features),
                feature_name=None if split.feature is None else self._structure.names[split.feature],
                condition=split.words[0],
            )
        return list(found)

    def undo(self: Self) -> Self:
        """Take back the last edit. Only edits made since the model was fitted or loaded can be undone."""
        state = self._state
        if not state.earlier:
            raise ValueError("there is no edit to undo")
        state.current = state.earlier.pop()
        return self

    def _threshold_at(self, tree: int, node: int) -> Any:
        return self._structure.split(tree, node).threshold(self._structure.features)

    def _target(self, y: object, sample_weight: object, y_soft: object, offset: object) -> Target:
        loss = self._structure.require_margins("a refit")
        if loss == "log_loss":
            weighting, classes = self._class_weight(), self._state.classes
            return class_target(y, sample_weight, weighting, y_soft, offset, classes=classes)[1]
        if y_soft is not None:
            raise ValueError("y_soft needs classes, and this model predicts a number")
        return number_target(y, loss, sample_weight, offset)


def _handle(handle: Any) -> tuple[int, int]:
    pair = list(handle) if isinstance(handle, (tuple, list, np.ndarray)) else []
    if len(pair) != 2:
        raise ValueError(f"a handle is a pair (tree, node), not {handle!r}")
    return whole("tree", pair[0]), whole("node", pair[1])
