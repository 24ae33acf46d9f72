"""A scorecard's query: the points of each characteristic, their sum, and the ranked reasons.

The reasons add up the very tables that the core does. Their entries are whole numbers, so that every
engine gets the same sums, and the same ties.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from bettertrees import _core
from bettertrees.export.sql.dialects import Dialect, dialect_named
from bettertrees.export.sql.layout import Lines, case, identifier, indented, over, select, summed, when
from bettertrees.export.sql.literals import comment
from bettertrees.export.sql.source import Source
from bettertrees.model.structure import Condition, Structure, parse_condition
from bettertrees.scorecard.parts import Characteristic, Scale
from bettertrees.scorecard.printout import notes

Columns = dict[str, Lines]

# POWER raises errors in some engines a little beyond this, in both directions.
_DOUBLINGS_LIMIT = 900


class Ranking(NamedTuple):
    reasons: _core.Reasons
    baseline: str
    top: int


def scorecard_query(
    structure: Structure,
    scale: Scale,
    base: int,
    characteristics: Sequence[Characteristic],
    ranking: Ranking | None,
    *,
    table: object,
    dialect: object,
    keep_columns: object,
    column_names: object,
) -> str:
    engine = dialect_named(dialect)
    source = Source(structure, engine, table, column_names)
    points = {
        identifier(f"c{at}", each.name): _choice(source, [(one.conditions, one.points) for one in each.bins])
        for at, each in enumerate(characteristics, 1)
    }
    # Each layer reads the columns of those before it.
    layers: list[Columns] = [dict(points), {"work_score": summed([str(base), *points])}]
    outputs = {"score": ["work_score"], "risk": [_risk(scale, engine)]}
    lines = [f"bettertrees scorecard for {engine.title}", *notes(scale)]
    if ranking:
        tables = json.loads(ranking.reasons.describe())
        layers[0] |= _cells(tables["cells"], source)
        entries, lost = _lost(tables["terms"], len(structure.used), engine)
        layers[1] |= entries
        layers += [lost, _ranks(list(lost))]
        outputs["baseline"] = [engine.double(ranking.reasons.baseline())]
        names = [engine.string(feature.name) for feature in structure.used]
        outputs |= _reasons(names, ranking.top, tables["units_per_point"], engine)
        lines.append(
            f"reasons: the features that cost most points against the {ranking.baseline} baseline; "
            f"work_lost counts in parts of which {tables['units_per_point']:.0f} make a point"
        )
    working = [name for layer in layers for name in layer]
    engine.require_columns(len(working) + len(outputs), "top=0, a smaller model")
    if not isinstance(keep_columns, (bool, str)) and isinstance(keep_columns, Iterable):
        keep_columns = list(keep_columns)
    reserved = [*outputs, *working]

    first, *later = filter(None, layers)
    query = select(first, source.kept(keep_columns, reserved), [source.clause])
    for depth, layer in enumerate(later, 1):
        query = over(layer, _fenced(query, engine, ranking), f"step{depth}")
    shown = [f"scored.{name}" for name in points]
    if keep_columns is not True:
        shown += [f"scored.{name}" for name in source.kept_names(keep_columns, reserved)]
    elif engine.star_except:
        hidden = [name for name in working if name not in points]
        shown = [f"scored.* {engine.star_except} ({', '.join(hidden)})"]
    else:
        shown = ["scored.*"]
    query = select(outputs, shown, ["FROM (", *indented(_fenced(query, engine, ranking)), ") AS scored"])
    return "\n".join([*map(comment, lines), *query])


def _fenced(query: Lines, dialect: Dialect, ranking: Ranking | None) -> Lines:
    """Ranking reads each column many times, so an engine must not copy its expression to each place."""
    return [*query, dialect.fence] if ranking and dialect.fence else query


def _choice(source: Source, options: Sequence[tuple[Sequence[Condition], int]]) -> Lines:
    """The number of the one option whose conditions a row meets."""
    *earlier, (_, otherwise) = options
    branches = [line for each, value in earlier for line in when(map(source.predicate, each), str(value))]
    return case(branches, str(otherwise)) if branches else [str(otherwise)]


def _risk(scale: Scale, dialect: Dialect) -> str:
    points, odds, pdo, two = map(dialect.double, (scale.points, scale.odds, scale.pdo, 2.0))
    doublings = dialect.clamp.format(value=f"(work_score - {points}) / {pdo}", limit=_DOUBLINGS_LIMIT)
    return f"1 / (1 + {odds} * POWER({two}, {doublings}))"


def _cells(cells: list[list[dict[str, Any]]], source: Source) -> Columns:
    return {
        f"work_cell{slot}": _choice(source, [([parse_condition(cell)], at) for at, cell in enumerate(own)])
        for slot, own in enumerate(cells)
    }


def _lost(terms: list[dict[str, Any]], slots: int, dialect: Dialect) -> tuple[Columns, Columns]:
    """The row's entry in each table that has several axes, and what each feature loses in all tables."""
    entries: Columns = {}
    addends: list[list[str]] = [[] for _ in range(slots)]
    for term in terms:
        axes, entry = term["axes"], f"work_entry{len(entries)}"
        if len(axes) == 1:
            (axis,) = axes
            by_cell = [axis["lost"][step] for step in axis["steps"]]
            addends[axis["slot"]].append(_look_up(f"work_cell{axis['slot']}", map(dialect.double, by_cell)))
            continue
        entries[entry] = summed(
            [_look_up(f"work_cell{axis['slot']}", map(str, axis["steps"])) for axis in axes]
        )
        for axis in axes:
            addends[axis["slot"]].append(_look_up(entry, map(dialect.double, axis["lost"])))
    return entries, {
        f"work_lost{slot}": summed(own or [dialect.double(0)]) for slot, own in enumerate(addends)
    }


def _look_up(column: str, values: Iterable[str]) -> str:
    """The one of ``values`` at the position that ``column`` holds."""
    positions = defaultdict(list)
    for position, value in enumerate(values):
        positions[value].append(str(position))
    *rarer, usual = sorted(positions, key=lambda value: len(positions[value]))
    branches = [f"WHEN {column} IN ({', '.join(positions[value])}) THEN {value}" for value in rarer]
    return f"CASE {' '.join(branches)} ELSE {usual} END" if branches else usual


def _ranks(lost: list[str]) -> Columns:
    """Each feature's place among those that cost points, from 1; NULL if it costs none."""
    ranks = {}
    for slot, own in enumerate(lost):
        ahead = [f"{other} {'>=' if at < slot else '>'} {own}" for at, other in enumerate(lost) if at != slot]
        place = summed(["1", *(f"CASE WHEN {test} THEN 1 ELSE 0 END" for test in ahead)])
        ranks[f"work_rank{slot}"] = [f"CASE WHEN {own} > 0 THEN", *indented(place), "END"]
    return ranks


def _reasons(names: list[str], top: int, units_per_point: float, dialect: Dialect) -> Columns:
    zero, per_point, slots = dialect.double(0), dialect.double(units_per_point), range(len(names))

    def at_rank(rank: int, values: Iterable[str], otherwise: str) -> Lines:
        branches = [f"WHEN work_rank{slot} = {rank} THEN {value}" for slot, value in enumerate(values)]
        return case(branches, otherwise) if branches else [otherwise]

    columns = {}
    for rank in range(1, top + 1):
        columns[f"reason_{rank}"] = at_rank(rank, names, "NULL")
        columns[f"lost_{rank}"] = at_rank(rank, (f"work_lost{slot} / {per_point}" for slot in slots), zero)
    others = [f"CASE WHEN work_rank{slot} <= {top} THEN {zero} ELSE work_lost{slot} END" for slot in slots]
    return columns | {"lost_other": ["(", *indented(summed(others or [zero])), f") / {per_point}"]}
