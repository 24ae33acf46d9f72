"""A model's cuts on one feature."""

from collections.abc import Iterator
from typing import NamedTuple

from bettertrees.model.structure import Condition, Split, Structure


class Cut(NamedTuple):
    tree: int
    node: int
    split: Split
    #: What the test sends to each side, whatever its surrogates do.
    left: Condition
    right: Condition


def one_feature_cuts(structure: Structure) -> Iterator[Cut]:
    for tree, node in sorted(structure.core.growth()):
        split = structure.split(tree, node)
        if split.feature is not None:
            yield Cut(tree, node, split, *(split.conditions or structure.sides(tree, node)[0]))
