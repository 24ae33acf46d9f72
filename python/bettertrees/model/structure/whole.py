"""A model as a whole."""

import json
import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple

from bettertrees import _core
from bettertrees.model.structure.features import (
    Condition,
    Feature,
    Span,
    parse_condition,
    parse_feature,
    parse_span,
)
from bettertrees.model.structure.trees import Fields, SmallTree, Split, described_tree, parse_split


class Vote(NamedTuple):
    """How the classes of a one-versus-rest forest compete. Classes are given by position."""

    decision: Literal["softmax", "max", "youden"]
    majority: int
    tree_classes: tuple[int, ...]
    #: Each tree's Youden threshold.
    youden: tuple[float, ...]


class Rule(NamedTuple):
    """One leaf in words."""

    tree: int
    node: int
    conditions: list[str]
    sentence: str
    value: list[float]
    #: Of the tree's training weight, if it has any.
    share: float | None
    #: The surrogates of the cuts that this rule is the first to cite.
    footnotes: list[str]
    #: The features that the cuts on the path test, in the order of the conditions.
    features: list[int]


class Structure:
    """Everything about one version of a model. The features and trees are described when first asked for."""

    def __init__(self, core: _core.Model) -> None:
        header = json.loads(core.describe())
        self.core = core
        self._labels, self._features = header["labels"], header["features"]
        self.names: tuple[str, ...] = tuple(fields["name"] for fields in self._features)
        self.named: bool = header["named"]
        self.classes: tuple[Any, ...] = tuple(header["classes"])
        self.link: Literal["identity", "logit", "softmax", "log", "one_vs_rest"] = header["link"]
        self.combine: Literal["sum", "mean", "max"] = header["combine"]
        self.vote: Vote | None = header["vote"] and Vote(**Fields(header["vote"]))
        self.base: tuple[float, ...] = tuple(header["base"])
        #: What a refit minimises, if the model can have one.
        self.loss: str | None = header["loss"]
        #: Whether the fit had an offset, so that a prediction needs one.
        self.offset: bool = header["offset"]
        self.lam: float | None = header["lam"]
        self.monotone = {feature: 1 if way == "increasing" else -1 for feature, way in header["monotone"]}
        self.edits: tuple[str, ...] = tuple(header["edits"])
        in_own_units = self.link == "identity" and not self.classes and header["spread"] > 0
        #: The decimals that show a value well. A predicted number may have any scale.
        self.decimals = max(0, 4 - math.floor(math.log10(header["spread"]))) if in_own_units else 4
        self.n_trees: int = header["n_trees"]
        self.n_cuts: int = header["n_cuts"]
        self.n_leaves: int = header["n_leaves"]
        self.has_surrogates: bool = header["has_surrogates"]
        self.used = tuple(map(self._feature, header["used"]))

    def require_margins(self, work: str) -> str:
        """The loss of a sum of margins. Any other model refuses ``work``."""
        if self.loss is None:
            given = "a joint-split forest" if self.vote else "a mean or class shares"
            raise ValueError(f"{work} needs a sum of margins, not {given}")
        return self.loss

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """Every training column. Most work needs only ``used``, which can be thousands fewer."""
        return tuple(map(self._feature, range(len(self.names))))

    def _feature(self, index: int) -> Feature:
        return parse_feature(index, self._labels[index], self._features[index])

    @cached_property
    def trees(self) -> tuple[SmallTree, ...]:
        return tuple(map(self.tree, range(self.n_trees)))

    def tree(self, index: int) -> SmallTree:
        return described_tree(self.core, index)

    def split(self, tree: int, node: int) -> Split:
        return parse_split(json.loads(self.core.describe_split(tree, node)))

    def sides(self, tree: int, node: int) -> list[tuple[Condition, Condition]]:
        """What a one-feature test, and then each of its surrogates, sends to the node's left and right."""
        pairs = json.loads(self.core.describe_sides(tree, node))
        return [(parse_condition(left), parse_condition(right)) for left, right in pairs]

    def boxes(self, tree: int) -> Iterator[tuple[int, list[list[Span]]]]:
        """Each child of a joint test, with boxes of cells whose union is its branch."""
        for node, boxes in enumerate(json.loads(self.core.describe_boxes(tree))):
            if boxes is not None:
                yield node, [list(map(parse_span, spans)) for spans in boxes]

    def rules(self, tree: int, *, footnoted: bool = True, most: int | None = None) -> list[Rule]:
        """The first ``most`` leaves of a tree, from left to right."""
        return list(map(Rule._make, self.core.rules(tree, footnoted, most)))

    def rule(self, tree: int, leaf: int) -> Rule:
        return Rule._make(self.core.rule(tree, leaf))

    def show(self, feature: int, value: float) -> str:
        """An encoded value in the words of the printouts."""
        return self.core.show(feature, value)
