"""One tree as a CASE expression.

A small tree has a branch per leaf, as ``explain`` lists them. That repeats each cut for every leaf
below it, so a large tree, or one with surrogates, states each cut once instead: a CASE follows one
path down, and nests only the subtrees that leave it. The path takes the child that would nest deeper,
so that nesting grows at most with the logarithm of the number of leaves, however deep the tree is.
"""

from collections.abc import Mapping

from bettertrees.export.sql.dialects import Dialect
from bettertrees.export.sql.layout import Lines, case, ending, indented, when
from bettertrees.export.sql.source import Source
from bettertrees.model.structure import SmallTree, Split, Structure

_MOST_FLAT_CUTS = 64
# The CASE that recodes a column, with its brackets, loads the parser like this many levels.
_RECODING_NESTING = 3


class TreeCase:
    """The conditions of a tree, written once for all of its outputs."""

    def __init__(self, structure: Structure, tree: SmallTree, source: Source, dialect: Dialect) -> None:
        self._structure, self._tree, self._source = structure, tree, source
        self._splits = splits = {node.index: node.split for node in tree.nodes if node.split}
        nesting = _nesting(tree)
        recoded = any(feature.truncate or feature.zero_within for feature in structure.used)
        needed = nesting[0] + _RECODING_NESTING * recoded
        fits = needed <= dialect.most_nesting
        has_surrogates = any(split.surrogates for split in splits.values())
        if has_surrogates and not fits:
            raise ValueError(
                f"{dialect.title} can nest CASE {dialect.most_nesting} deep, but tree {tree.index} needs "
                f"{needed}; limit max_leaf_nodes to {2 ** (dialect.most_nesting - 1)} "
                "or use another dialect"
            )
        #: For each cut: the rows that leave the path, the child that they take, and the other child.
        self._forks: dict[int, tuple[Lines, int, int]] = {}
        if has_surrogates or (fits and len(splits) > _MOST_FLAT_CUTS):
            for node, split in splits.items():
                left, right = split.children
                side = int(nesting[right] < nesting[left])
                self._forks[node] = self._takes(node, split, side), left + side, right - side

    def lines(self, leaves: Mapping[int, str]) -> Lines:
        """The expression that gives each row the constant of its leaf."""
        return self._nested(0, leaves) if self._forks or 0 in leaves else self._flat(leaves)

    def _flat(self, leaves: Mapping[int, str]) -> Lines:
        *earlier, last = self._tree.leaves
        branches = []
        for leaf in earlier:
            steps = [self._source.oblique(self._splits[node], side) for node, side in leaf.steps]
            branches += when([*map(self._source.predicate, leaf.conditions), *steps], leaves[leaf.index])
        return case(branches, leaves[last.index])

    def _nested(self, node: int, leaves: Mapping[int, str]) -> Lines:
        branches = []
        while node not in leaves:
            (first, *rest), leaving, node = self._forks[node]
            test = [f"WHEN {first}", *rest]
            if leaving in leaves:
                branches += ending(test, f" THEN {leaves[leaving]}")
            else:
                branches += ending(test, " THEN") + indented(self._nested(leaving, leaves))
        return case(branches, leaves[node]) if branches else [leaves[node]]

    def _takes(self, node: int, split: Split, side: int) -> Lines:
        """A predicate for the rows that go to ``side``."""
        predicate = self._source.predicate
        if split.conditions:
            return [predicate(split.conditions[side])]
        if split.test["type"] == "oblique":
            return [self._source.oblique(split, side)]
        answers = [
            f"WHEN {predicate(pair[side])} THEN 1 WHEN {predicate(pair[1 - side])} THEN 0"
            for pair in self._structure.sides(self._tree.index, node)
        ]
        return ending(case(answers, "1" if split.missing_left == (side == 0) else "0"), " = 1")


def _nesting(tree: SmallTree) -> list[int]:
    """How deeply CASE nests in the expression for each node's subtree."""
    depths = [0] * len(tree.nodes)
    for node in reversed(tree.nodes):
        if node.split:
            leaving, staying = sorted(depths[child] for child in node.split.children)
            depths[node.index] = max(leaving + 1, staying, 2 if node.split.surrogates else 1)
    return depths
