"""A tree of joint tests as a CASE expression.

A small tree has a WHEN for each leaf. A larger one states each branch once, as ``cases`` does for
two-way cuts: a CASE follows one path down, and nests the subtrees that leave it. Where that would
nest deeper than the engine allows, the top of the tree has a WHEN for each subtree that fits.
"""

from collections.abc import Mapping

from bettertrees.export.sql.dialects import Dialect
from bettertrees.export.sql.layout import MOST_OPERANDS, Lines, case, chunks, combined, indented, joined, when
from bettertrees.export.sql.source import Source
from bettertrees.model.structure import SmallTree, Span, Structure

_MOST_FLAT_CUTS = 8
# The brackets of a predicate, and those of a sum of chunks, load the parser like this many levels.
_RESERVED_NESTING = 2


class JointCase:
    """No CASE has more than ``most_whens`` WHEN clauses."""

    def __init__(
        self, structure: Structure, tree: SmallTree, source: Source, dialect: Dialect, most_whens: int
    ) -> None:
        self._most_whens = most_whens
        self._children = {node.index: node.split.children for node in tree.nodes if node.split}
        self._predicates = {node: _predicate(boxes, source) for node, boxes in structure.boxes(tree.index)}
        self._room = 0 if len(self._children) <= _MOST_FLAT_CUTS else dialect.most_nesting - _RESERVED_NESTING
        #: For each cut, the child with which its CASE goes on.
        self._staying: dict[int, int] = {}
        self._nesting = [0] * len(tree.nodes)
        whens, inner = [0] * len(tree.nodes), [0] * len(tree.nodes)
        for node, children in reversed(self._children.items()):
            *leaving, staying = sorted(children, key=self._nesting.__getitem__)
            self._staying[node] = staying
            whens[node] = whens[staying] + len(leaving)
            inner[node] = max(inner[staying], self._nesting[leaving[-1]])
            self._nesting[node] = inner[node] + 1 + _coalescing(-(-whens[node] // most_whens))

    def lines(self, leaves: Mapping[int, str]) -> Lines:
        """The expression that gives each row the constant of its leaf."""
        if self._nesting[0] <= self._room:
            return self._nested(0, leaves)
        clauses: list[Lines] = []
        pending: list[tuple[int, list[str]]] = [(0, [])]
        while pending:
            node, path = pending.pop()
            if node in leaves or self._nesting[node] < self._room:
                clauses.append(self._clause(path, node, leaves))
            else:
                pending += [(child, [*path, self._predicates[child]]) for child in self._children[node][::-1]]
        parts = [_case(chunk, "0") for chunk in chunks(clauses, self._most_whens)]
        return combined(parts, lambda group: ["(", *indented(joined(group, " +")), ")"])

    def _nested(self, node: int, leaves: Mapping[int, str]) -> Lines:
        clauses = []
        while node not in leaves:
            leaving = (child for child in self._children[node] if child != self._staying[node])
            clauses += [self._clause([self._predicates[child]], child, leaves) for child in leaving]
            node = self._staying[node]
        if not clauses:
            return [leaves[node]]
        # Each clause counts on the earlier ones having failed, so a sum of chunks would be wrong.
        *earlier, last = chunks(clauses, self._most_whens)
        parts = [*(_case(chunk, "NULL") for chunk in earlier), _case(last, leaves[node])]
        return combined(parts, lambda group: ["COALESCE(", *indented(joined(group, ",")), ")"])

    def _clause(self, path: list[str], node: int, leaves: Mapping[int, str]) -> Lines:
        first, *rest = self._nested(node, leaves)
        return when(path, first) + indented(rest)


def _case(clauses: list[Lines], otherwise: str) -> Lines:
    return case([line for clause in clauses for line in clause], otherwise)


def _coalescing(parts: int) -> int:
    """How deeply COALESCE nests to take this many parts."""
    return 0 if parts <= 1 else 1 + _coalescing(-(-parts // MOST_OPERANDS))


def _predicate(boxes: list[list[Span]], source: Source) -> str:
    """Safe to join with ``AND``."""
    options = [" AND ".join(map(source.within, spans)) or "1 = 1" for spans in boxes]
    return combined(options or ["1 = 0"], lambda group: f"({' OR '.join(group)})")
