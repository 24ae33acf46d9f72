"""Where rows fall in a model's trees."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bettertrees.model.structure import Structure
from bettertrees.validation.metrics import Floats
from bettertrees.validation.rows import Rows, Tally, chunks

#: A sum of 1,024 stumps has this many leaves. Of a larger model, only the first trees are counted.
MOST_LEAVES = 2048
_MOST_NODES = 40_000
_MOST_LARGE_TREES = 64
PROBED_ROWS = 10_000


class Outline(NamedTuple):
    """A tree's nodes with parents first, so that a subtree is a run of them."""

    nodes: NDArray[Any]
    depths: NDArray[Any]
    weights: Floats
    is_leaf: NDArray[np.bool_]

    def below(self, at: int) -> NDArray[Any]:
        after = np.append(self.depths[at + 1 :] <= self.depths[at], True)
        return self.nodes[at : at + 1 + int(after.argmax())]


class Leaves:
    def __init__(self, rows: Rows) -> None:
        self.rows, core = rows, rows.structure.core
        self.outlines = _outlines(rows.structure)
        #: For each of the first trees, the totals by node. Only leaves have any.
        self.tallies: list[Tally] = []
        probed = []
        #: The rows whose leaves are kept. They are random, since files can be periodic.
        self.probed = np.random.default_rng(0).permutation(len(rows)) < PROBED_ROWS
        for part, table in chunks(rows.table, rows.structure.n_trees):
            leaves = core.leaves(table, rows.threads)[:, : len(self.outlines)]
            probed.append(leaves[self.probed[part]])
            found = [
                rows.tally(np.ascontiguousarray(column), len(outline.nodes), part=part)
                for column, outline in zip(leaves.T, self.outlines, strict=True)
            ]
            self.tallies = list(map(_added, self.tallies, found)) if part.start else found
        self.probed_leaves = np.concatenate(probed)


def _outlines(structure: Structure) -> list[Outline]:
    outlines: list[Outline] = []
    room = _MOST_NODES
    for tree in range(structure.n_trees):
        if structure.n_leaves > MOST_LEAVES and (room < 0 or tree == _MOST_LARGE_TREES):
            break
        nodes, depths, _, weights, values = zip(*structure.core.outline(tree), strict=True)
        is_leaf = np.array([value is not None for value in values])
        outlines.append(Outline(np.array(nodes), np.array(depths), np.array(weights), is_leaf))
        room -= len(nodes)
    return outlines


def _added(first: Tally, second: Tally) -> Tally:
    return Tally._make(map(np.add, first, second))
