"""An oblique cut as an SQL predicate."""

from collections.abc import Mapping
from dataclasses import replace

from bettertrees.export.sql.conditions import Column
from bettertrees.export.sql.dialects import Dialect
from bettertrees.model.structure import Condition, Feature, Interval, Split

_SUM = Feature(-1, "sum", "sum", "number", utc=False, levels=(), special=(), profile=None)


def oblique_predicate(split: Split, branch: int, columns: Mapping[int, Column], dialect: Dialect) -> str:
    """The rows that take ``branch``. The sum is cut as a column of numbers would be."""
    addends = []
    for index, by in split.test["terms"]:
        # A coefficient of 1 stays, since it is what makes the engine add in double precision.
        product = f"{dialect.double(abs(by))} * {columns[index].as_number()}"
        addends.append(f"- {product}" if by < 0 else f"+ {product}")
    column = Column(_SUM, f"({' '.join(addends).removeprefix('+ ')})", replace(dialect, number_column="{}"))
    at = split.test["at"]
    interval = Interval(at, None) if branch else Interval(None, at)
    return column.predicate(Condition(_SUM.index, interval, (), (), split.missing_left == (branch == 0)))
