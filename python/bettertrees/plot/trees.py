"""The trees side by side, with one row's path through them."""

from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from bettertrees.input.settings import listed, whole
from bettertrees.model.row import Row
from bettertrees.model.structure import Node, SmallTree, Split, Structure
from bettertrees.model.wording import abridged, amount, clauses, handle, percent, with_symbols
from bettertrees.plot import palette, tree_layout
from bettertrees.plot.score import Score
from bettertrees.plot.sheet import PAGE_WIDTH, SIGN_KEY, KeyEntry, Sheet
from bettertrees.plot.typeset import ASIDE, BODY, SMALL, STRONG, Line, Style, height_of, width_of

MOST_NODES = 400
_BRANCH_WIDTH = 104.0
_NAME_WIDTH = 136.0
_PADDING = 2.5
_FORK = 11.0
# A figure that is taller than a page grows wider, as far as its text stays legible when shrunk to fit.
_TALLEST = 1.35
_PAGE_SCALES = (1.0, 1.2, 1.45)
_GAP = 16.0
# Grey would be hard to read on a coloured leaf.
_ON_COLOR = Style(ASIDE.size, "#3d3d3d")


class _Card(NamedTuple):
    """A node's box, under the words of the branch that leads to it."""

    node: Node
    depth: int
    branch: list[Line]
    content: list[Line]

    @property
    def size(self) -> tuple[float, float]:
        return width_of(self.content) + 2 * _PADDING + 1, height_of(self.content) + 2 * _PADDING


class _Drawing:
    def __init__(self, structure: Structure, tree: SmallTree, score: Score, row: Row | None) -> None:
        self._structure, self._tree, self._score, self._row = structure, tree, score, row
        self._path = _path_to(tree, row.leaves[tree.index]) if row else set()
        branches = {0: [Line(f"tree {tree.index + 1}", STRONG)]}
        self._cards: dict[int, _Card] = {}
        for node, depth in tree.walk():
            self._cards[node.index] = _Card(node, depth, branches[node.index], self._content(node))
            if node.split:
                branches.update(zip(node.split.children, self._branches(node.split), strict=True))
        widths = {at: max(card.size[0], width_of(card.branch)) for at, card in self._cards.items()}
        self._middles, self.width = tree_layout.middles(tree, widths)

        tiers = [[card for card in self._cards.values() if card.depth == at] for at in range(tree.depth + 1)]
        above = [max(height_of(card.branch) for card in tier) + 2 for tier in tiers]
        heights = [
            words + max(card.size[1] for card in tier) for words, tier in zip(above, tiers, strict=True)
        ]
        self._tier_tops = [0.0, *accumulate(height + _FORK for height in heights)]
        self._box_tops = [top + words for top, words in zip(self._tier_tops, above, strict=False)]
        self.height = self._tier_tops[-1] - _FORK

    def draw(self, sheet: Sheet, left: float, top: float, largest: float) -> None:
        for at, card in self._cards.items():
            middle, y, (width, height) = left + self._middles[at], top + self._box_tops[card.depth], card.size
            sheet.write(middle, y - 2 - height_of(card.branch), card.branch, "center")
            sheet.write(middle, y + _PADDING, card.content, "center")
            color, thickness = self._stroke(at)
            fill = to_rgba(palette.PAPER)
            if card.node.split is None:
                value = self._score.added_by(card.node)
                fill = to_rgba(palette.of_sign(value), 0.1 + 0.5 * abs(value) / largest)
            sheet.box(middle - width / 2, y, width, height, facecolor=fill, edgecolor=color, lw=thickness)
            for child in card.node.split.children if card.node.split else ():
                fork, x = top + self._tier_tops[card.depth + 1] - _FORK / 2, left + self._middles[child]
                end = top + self._box_tops[card.depth + 1] - 3 - height_of(self._cards[child].branch)
                route = [(middle, y + height), (middle, fork), (x, fork), (x, end)]
                sheet.line(route, *self._stroke(child), layer=1.5 if child in self._path else 1)

    def _stroke(self, node: int) -> tuple[str, float]:
        return (palette.INK, 1.5) if node in self._path else (palette.LINE, 0.6)

    def _content(self, node: Node) -> list[Line]:
        name = handle(self._tree.index, node.index)
        if node.split is None:
            total = self._tree.nodes[0].weight
            share = [Line(percent(node.weight / total), _ON_COLOR)] if total else []
            return [Line(amount(self._score.added_by(node)), STRONG), *share, Line(name, _ON_COLOR)]
        lines = []
        for feature in (self._structure.features[index] for index in node.split.features):
            lines += BODY.wrapped(feature.name, _NAME_WIDTH, 3)
            if self._row and node.index in self._path:
                lines += Style(SMALL.size, bold=True).wrapped(f"= {self._row.value(feature)}", _NAME_WIDTH, 2)
        return [*lines, Line(name, ASIDE)]

    def _branches(self, split: Split) -> list[list[Line]]:
        """The words of each branch, without the name that the node's box has just given."""
        name = "" if split.feature is None else f"{self._structure.features[split.feature].label} "
        shortened = (with_symbols(abridged(words.removeprefix(name), 4)) for words in split.words)
        # With a line to each clause the missing side is easy to find, and the tree is narrow.
        return [[line for clause in clauses(words) for line in _wrapped(clause)] for words in shortened]


def draw(structure: Structure, score: Score, row: Row | None, trees: Iterable[int] | None) -> Figure:
    chosen = _chosen(structure, trees)
    drawings = [_Drawing(structure, tree, score, row) for tree in chosen]
    for scale in _PAGE_SCALES:
        width = max([scale * PAGE_WIDTH, *(drawing.width for drawing in drawings)])
        shelves = _shelved(drawings, width)
        heights = [max(drawing.height for drawing in shelf) + _GAP for shelf in shelves]
        if sum(heights) <= _TALLEST * width:
            break

    leaves = "a leaf of each tree" if structure.n_trees else "nothing, as the model has no trees"
    title = f"{score.name[0].upper()}{score.name[1:]}: base {amount(score.base)} plus {leaves}"
    key = list(SIGN_KEY)
    if row:
        outcome = score.outcome(row.margins)
        total = amount(row.margins[score.output]) + (outcome and f", {outcome}")
        key.append(KeyEntry(f"the path of this row: score {total}", palette.PAPER, palette.INK))
    note = "A leaf shows what it adds and its share of training weight. Edits take the (tree, node) pairs."
    if len(chosen) < structure.n_trees:
        note += f" Shown are {len(chosen)} of {structure.n_trees} trees."
    sheet = Sheet(width, max(0.0, sum(heights) - _GAP + 4), title, key, note if chosen else "")

    largest = max((abs(score.added_by(leaf)) for tree in chosen for leaf in tree.leaves), default=0.0)
    for shelf, top in zip(shelves, accumulate(heights, initial=0.0), strict=False):
        if top:
            sheet.line([(0, top - _GAP / 2), (width, top - _GAP / 2)], palette.GRID, 0.6)
        spare = min(2 * _GAP, (width + _GAP - sum(drawing.width + _GAP for drawing in shelf)) / len(shelf))
        left = spare / 2
        for drawing in shelf:
            drawing.draw(sheet, left, top, largest or 1.0)
            left += drawing.width + _GAP + spare
    return sheet.figure


def _wrapped(clause: str) -> list[Line]:
    """A long clause gets wide lines, and a word is broken only if it is longer than a name may be."""
    room = max(_BRANCH_WIDTH, SMALL.width(clause) / 3, *map(SMALL.width, clause.split()))
    return SMALL.wrapped(clause, min(room, _NAME_WIDTH))


def _chosen(structure: Structure, trees: Iterable[int] | None) -> list[SmallTree]:
    wanted = (
        range(structure.n_trees) if trees is None else [whole("trees", at) for at in listed("trees", trees)]
    )
    chosen, nodes = [], 0
    for index in dict.fromkeys(wanted):
        if index >= structure.n_trees:
            raise ValueError(f"there is no tree {index}: the model has {structure.n_trees}, counted from 0")
        nodes += structure.core.n_nodes(index)
        if nodes > MOST_NODES:
            raise ValueError(
                f"more than {MOST_NODES} nodes are too many to draw; pass fewer trees, or use export_text"
            )
        chosen.append(structure.tree(index))
    return chosen


def _shelved(drawings: list[_Drawing], width: float) -> list[list[_Drawing]]:
    shelves: list[list[_Drawing]] = []
    for drawing in drawings:
        if not shelves or sum(each.width + _GAP for each in shelves[-1]) + drawing.width > width:
            shelves.append([])
        shelves[-1].append(drawing)
    return shelves


def _path_to(tree: SmallTree, leaf: int) -> set[int]:
    path = {leaf}
    for node in reversed(tree.nodes):
        if node.split and path.intersection(node.split.children):
            path.add(node.index)
    return path
