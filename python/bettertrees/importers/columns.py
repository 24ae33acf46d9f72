"""A model's features matched with the columns of a table."""

from collections.abc import Callable, Sequence

from bettertrees.importers.source import Column
from bettertrees.input.tables import Wanted, as_table, outline


def columns_of(
    stored: Sequence[str] | None, count: int, X: object, spelling: Callable[[str], str] = str
) -> tuple[list[Column], bool]:
    """The features, each with its column of ``X``, and whether they have names.

    ``stored`` holds the library's names, which are the ``spelling`` of those in the table.
    """
    names = None if stored is None else [str(name) for name in stored]
    blocks, positions = None, list(range(count))
    if X is not None:
        shape = outline(X)
        if shape.names and names:
            positions = _positions(names, shape.names, spelling)
        elif shape.n_columns != count:
            raise ValueError(f"X has {shape.n_columns} features, but the model is expecting {count}")
        if shape.names:
            names = [shape.names[position] for position in positions]
        blocks = as_table(X, Wanted(set(positions), None)).columns()
    columns = [
        Column(names[index] if names else f"x{index}", blocks[position] if blocks else None)
        for index, position in enumerate(positions)
    ]
    return columns, names is not None


def _positions(stored: list[str], given: list[str], spelling: Callable[[str], str]) -> list[int]:
    found: dict[str, list[int]] = {}
    for position, name in enumerate(given):
        found.setdefault(spelling(name), []).append(position)
    for name in stored:
        if name not in found:
            raise ValueError(f"X needs a column named {name!r}")
        if len(found[name]) > 1:
            first, second, *_ = (given[position] for position in found[name])
            raise ValueError(f"the columns {first!r} and {second!r} of X could both be the model's {name!r}")
    return [found[name][0] for name in stored]
