"""Printouts, arrays and files."""

import json
from os import PathLike, fspath
from typing import Any, Literal

import numpy as np

from bettertrees._collector import uncollected
from bettertrees.input.settings import optional_whole, whole
from bettertrees.model import text
from bettertrees.model.attributes import one_or_all
from bettertrees.model.state import Holder
from bettertrees.model.structure import SmallTree, Structure, codes_left_of, threshold_of

#: Enough for the smallest float64.
_MOST_DIGITS = 400


class Reading(Holder):
    def explain(self, digits: int | Literal["auto"] | None = "auto") -> str:
        """The whole model as text: per tree, a line for each leaf with its value and conditions.

        Conditions are always exact. Values show ``digits`` decimals, or every digit with ``None``.
        By default they show 4, or as many as suit the scale of a predicted number.
        """
        return text.explain(self._structure, self._decimals(digits))

    def _decimals(self, digits: object) -> int | None:
        if isinstance(digits, str) and digits == "auto":
            return self._structure.decimals
        if (decimals := optional_whole("digits", digits)) and decimals > _MOST_DIGITS:
            raise ValueError(f"digits can be at most {_MOST_DIGITS}, not {decimals}; None shows every digit")
        return decimals

    def export_text(self, digits: int | Literal["auto"] | None = "auto") -> str:
        """The trees, indented, with each node's ``(tree, node)`` handle and training weight."""
        return text.indented(self._structure, self._decimals(digits))

    def rules(self) -> list[tuple[int, list[str], Any]]:
        """``(tree, conditions, value)`` for each leaf. A row meets all conditions of one rule per tree."""
        # The leaves of a deep tree repeat the same long conditions, so equal ones are stored once.
        stored: dict[str, str] = {}
        return [
            (tree, [stored.setdefault(words, words) for words in rule.conditions], one_or_all(rule.value))
            for tree in range(self._structure.n_trees)
            for rule in self._structure.rules(tree, footnoted=False)
        ]

    def surrogates(self, tree: int, node: int) -> list[dict[str, Any]]:
        """The tests that stand in for a cut when its value is missing, best first.

        Each is a dict of ``feature``, ``feature_name``, ``threshold`` as :meth:`set_cut` takes it,
        ``codes_left`` (the special codes on its left), ``mirror`` (whether its left is the node's
        right) and ``association`` (1 for a perfect imitation, 0 for no better than the larger side).
        """
        features = self._structure.features
        return [
            {
                "feature": test["feature"],
                "feature_name": features[test["feature"]].name,
                "threshold": threshold_of(test, features),
                "codes_left": codes_left_of(test),
                "mirror": surrogate["mirror"],
                "association": surrogate["association"],
            }
            for surrogate in self._structure.split(whole("tree", tree), whole("node", node)).surrogates
            for test in [surrogate["test"]]
        ]

    def get_trees(self) -> list[dict[str, Any]]:
        """Per tree, a dict of arrays by node, named as in scikit-learn's ``tree_``.

        A leaf has the children -1 and the feature -2. ``threshold`` is NaN where a cut has none;
        ``levels_left`` and ``codes_left`` then hold the levels or special codes that go left. Where
        ``n_surrogates`` is not 0, :meth:`surrogates` come before ``missing_go_to_left``.
        """
        structure = self._structure
        return [_arrays(structure.tree(index), structure) for index in range(structure.n_trees)]

    def to_dict(self) -> dict[str, Any]:
        """The model in its JSON format, which :func:`bettertrees.from_dict` reads."""
        with uncollected():
            document: dict[str, Any] = json.loads(self._model.to_json())
        return document

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, which :func:`bettertrees.load` and the Rust crate read."""
        try:
            self._model.save(path)
        except OSError as error:
            raise type(error)(f"{fspath(path)}: {error}") from None


def _arrays(tree: SmallTree, structure: Structure) -> dict[str, Any]:
    splits = [node.split for node in tree.nodes]
    if any(split and split.feature is None for split in splits):
        raise ValueError(f"tree {tree.index} has cuts that read several features; use to_dict()")
    lefts = [
        split and (split.conditions or structure.sides(tree.index, node)[0])[0]
        for node, split in enumerate(splits)
    ]
    values = np.array([node.value for node in tree.nodes])
    features = structure.features
    return {
        "feature": np.array([left.feature if left else -2 for left in lefts]),
        "feature_name": np.array([left and features[left.feature].name for left in lefts], dtype=object),
        "threshold": np.array([split.test.get("at", np.nan) if split else -2.0 for split in splits]),
        "children_left": np.array([split.children[0] if split else -1 for split in splits]),
        "children_right": np.array([split.children[1] if split else -1 for split in splits]),
        "missing_go_to_left": np.array([bool(split and split.missing_left) for split in splits]),
        "n_surrogates": np.array([len(split.surrogates) if split else 0 for split in splits]),
        "levels_left": [
            tuple(map(features[left.feature].decode, left.levels)) if left else () for left in lefts
        ],
        "codes_left": [left.codes if left else () for left in lefts],
        "value": values[:, 0] if values.shape[1] == 1 else values,
        "weighted_n_node_samples": np.array([node.weight for node in tree.nodes]),
    }
