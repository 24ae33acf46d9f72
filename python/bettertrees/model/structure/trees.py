"""Splits, nodes and trees."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from bettertrees import _core
from bettertrees._collector import uncollected
from bettertrees.model.structure.features import Condition, Feature, parse_condition


class Fields(Mapping[str, Any]):
    """A JSON object that cannot be written to, or the exports could part from the scores."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._fields = {key: _frozen(value) for key, value in fields.items()}

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return repr(self._fields)


def _frozen(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_frozen, value))
    return Fields(value) if isinstance(value, dict) else value


@dataclass(frozen=True)
class Split:
    #: The test as the file format states it.
    test: Mapping[str, Any]
    surrogates: tuple[Mapping[str, Any], ...]
    missing_left: bool
    children: tuple[int, ...]
    gain: float
    #: What each branch admits, in words.
    words: tuple[str, ...]
    #: What each branch admits; empty when that depends on more than one feature.
    conditions: tuple[Condition, ...]

    @property
    def feature(self) -> int | None:
        """The feature that a one-feature test reads."""
        return self.test.get("feature")

    @property
    def features(self) -> tuple[int, ...]:
        """Every feature that the test reads."""
        if "terms" in self.test:
            return tuple(feature for feature, _ in self.test["terms"])
        return tuple(part["feature"] for part in self.test.get("axes", [self.test]))

    def threshold(self, features: tuple[Feature, ...]) -> Any:
        """The threshold as the editing methods take it: a value, a set, or NaN for "is missing"."""
        return threshold_of(self.test, features)

    def arguments(self, features: tuple[Feature, ...]) -> dict[str, Any]:
        """The keyword arguments with which the editing methods make this cut."""
        return {
            "feature": dict(self.test["terms"]) if "terms" in self.test else self.feature,
            "threshold": self.threshold(features),
            "missing": "left" if self.missing_left else "right",
            "codes_left": codes_left_of(self.test),
        }


def codes_left_of(test: Mapping[str, Any]) -> list[float] | None:
    return list(test.get("codes_left", ())) if test["type"] == "threshold" else None


def threshold_of(test: Mapping[str, Any], features: tuple[Feature, ...]) -> Any:
    if test["type"] == "threshold":
        return features[test["feature"]].decode(test["at"])
    if test["type"] == "categories":
        return frozenset(features[test["feature"]].decode(level) for level in test["left"])
    return frozenset(test["left"]) if test["type"] == "codes" else test.get("at", math.nan)


class _Regions:
    """The paths of one tree, described when first asked for: they outweigh a deep tree many times."""

    def __init__(self, core: _core.Model, tree: int) -> None:
        self._core, self._tree = core, tree

    @cached_property
    def by_node(self) -> list[dict[str, Any]]:
        return list(json.loads(self._core.describe_regions(self._tree)))

    def __getstate__(self) -> dict[str, Any]:
        # The core cannot be pickled, and a copy that has the paths does not need it.
        return {"by_node": self.by_node}


@dataclass(frozen=True)
class Node:
    index: int
    #: One value per output.
    value: tuple[float, ...]
    weight: float
    split: Split | None
    _regions: _Regions = field(repr=False, compare=False)

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        """What the path from the root demands, as one condition per feature."""
        return tuple(map(parse_condition, self._regions.by_node[self.index]["conditions"]))

    @property
    def steps(self) -> tuple[tuple[int, int], ...]:
        """The ``(node, branch)`` of each step of the path that reads several features."""
        return tuple(map(tuple, self._regions.by_node[self.index]["steps"]))


@dataclass(frozen=True, repr=False)
class SmallTree:
    """One tree as it was when asked for. Node 0 is the root; children come after their parent."""

    index: int
    nodes: tuple[Node, ...]

    def walk(self) -> list[tuple[Node, int]]:
        """Each node with its depth: parents first, and from left to right."""
        visited, pending = [], [(self.nodes[0], 0)]
        while pending:
            node, depth = pending.pop()
            visited.append((node, depth))
            if node.split:
                pending += [(self.nodes[child], depth + 1) for child in reversed(node.split.children)]
        return visited

    @property
    def leaves(self) -> list[Node]:
        """The leaves from left to right."""
        return [node for node, _ in self.walk() if node.split is None]

    @property
    def n_splits(self) -> int:
        return sum(node.split is not None for node in self.nodes)

    @property
    def depth(self) -> int:
        return max(depth for _, depth in self.walk())

    def __repr__(self) -> str:
        return f"SmallTree(index={self.index}, n_splits={self.n_splits}, depth={self.depth})"


def parse_split(fields: dict[str, Any]) -> Split:
    first, words = fields["first_child"], tuple(fields["words"])
    return Split(
        test=Fields(fields["test"]),
        surrogates=tuple(map(Fields, fields.get("surrogates", ()))),
        missing_left=fields["missing"] == "left",
        children=tuple(range(first, first + len(words))),
        gain=fields["gain"],
        words=words,
        conditions=tuple(map(parse_condition, fields["conditions"])),
    )


@uncollected()
def described_tree(core: _core.Model, index: int) -> SmallTree:
    regions = _Regions(core, index)
    nodes = (
        Node(at, tuple(node["value"]), node["weight"], node["split"] and parse_split(node["split"]), regions)
        for at, node in enumerate(json.loads(core.describe_tree(index)))
    )
    return SmallTree(index, tuple(nodes))
