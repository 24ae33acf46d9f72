"""A query as lines of text."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")

# Line breaks within quoted names must not be indented, so the query stays a list until the end.
Lines = list[str]

WIDTH = 100
#: Engines parse a chain of operators as a deep tree, and fail at about 1,000. SQLite takes 127 arguments.
MOST_OPERANDS = 64


def ending(lines: Lines, end: str) -> Lines:
    return [*lines[:-1], lines[-1] + end]


def indented(lines: Lines) -> Lines:
    return ["  " + line for line in lines]


def joined(parts: list[Lines], separator: str) -> Lines:
    return [line for part in parts[:-1] for line in ending(part, separator)] + parts[-1]


def chunks(items: list[Item], size: int) -> list[list[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def combined(operands: list[Item], combine: Callable[[list[Item]], Item]) -> Item:
    """One expression of all ``operands``, in groups that no engine finds too long."""
    while len(operands) > 1:
        operands = [
            combine(group) if len(group) > 1 else group[0] for group in chunks(operands, MOST_OPERANDS)
        ]
    return operands[0]


def identifier(prefix: str, words: str) -> str:
    """A name that needs no quotes, and is short enough for every engine."""
    return "_".join([prefix, *re.findall("[a-z0-9]+", words.lower()[:40])])


def when(predicates: Iterable[str], value: str) -> Lines:
    """A branch of a CASE, for the rows that satisfy all ``predicates``."""
    first, *others = predicates
    parts = [f"WHEN {first}", *(f"AND {other}" for other in others), f"THEN {value}"]
    line = " ".join(parts)
    return [line] if len(line) <= WIDTH else [parts[0], *indented(parts[1:])]


def case(branches: Lines, otherwise: str) -> Lines:
    return ["CASE", *indented([*branches, f"ELSE {otherwise}"]), "END"]


def summed(addends: Sequence[str]) -> Lines:
    if len(addends) > MOST_OPERANDS:
        grouped: Lines = []
        for group in chunks(list(addends), MOST_OPERANDS):
            grouped += ["+ (" if grouped else "(", *indented(summed(group)), ")"]
        return grouped
    lines = list(addends[:1])
    for addend in addends[1:]:
        if len(lines[-1]) + len(addend) < WIDTH:
            lines[-1] += f" + {addend}"
        else:
            lines.append(f"+ {addend}")
    return lines


def averaged(addends: Sequence[str]) -> Lines:
    return ["(", *indented(summed(addends)), f") / {len(addends)}"]


def over(columns: dict[str, Lines], inner: Lines, alias: str) -> Lines:
    """``columns`` added to a subquery. Unlike a WITH name, its alias cannot hide the user's table."""
    return select(columns, [f"{alias}.*"], ["FROM (", *indented(inner), f") AS {alias}"])


def select(columns: dict[str, Lines], others: Sequence[str], source: Lines) -> Lines:
    items = [ending(lines, f" AS {name}") for name, lines in columns.items()] + [[item] for item in others]
    return ["SELECT", *indented(joined(items, ",")), *source]
