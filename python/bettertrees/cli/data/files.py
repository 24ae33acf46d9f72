"""A file of any format as batches of named columns."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from bettertrees.cli.data.engine import failure
from bettertrees.cli.data.numbers import amounts
from bettertrees.cli.terminal import progress, suggestion

#: As many as DuckDB puts in a row group.
BATCH_ROWS = 122_880
_BATCH_CELLS = 32 * BATCH_ROWS


class Notation(NamedTuple):
    """What the user has said about how CSV files are written."""

    encoding: str = "utf-8"
    decimal: str | None = None
    date_format: str | None = None

    @classmethod
    def of(cls, options: Any) -> "Notation":
        return cls(options.encoding, options.decimal, options.date_format)


@dataclass(frozen=True)
class Cells:
    """Consecutive values of one column, and where they stand."""

    values: Any
    name: str
    file: "DataFile"
    start: int

    @cached_property
    def doubles(self) -> Any:
        """The values if all are plain numbers, with a decimal point, or missing; else ``None``."""
        try:
            return amounts(self.values.cast(pa.string())).cast(pa.float64())
        except pa.ArrowInvalid:
            return None

    def refusal(self, index: int, reason: str) -> ValueError:
        place = f"{self.file.path}, data row {self.start + index + 1:,}"
        return ValueError(f"{place}: {self.name!r} holds {self.values[index].as_py()!r}, {reason}")


class DataFile:
    #: Empty for a column without a name, such as the index that pandas writes.
    names: list[str]
    types: list[Any]
    #: If not, every cell is text as someone typed it.
    states_types = True
    #: The decimal mark that the file's first rows prove, and the one to assume without proof.
    evident_mark: str | None = None
    usual_mark: str | None = "."

    def __init__(self, path: Path, notation: Notation) -> None:
        self.path, self.notation = path, notation

    @property
    def columns(self) -> list[str]:
        return [name for name in self.names if name]

    def has(self, name: str) -> bool:
        return bool(matches(name, self.names))

    def position(self, name: str) -> int:
        found = matches(name, self.names)
        if not found:
            raise ValueError(f"{self.path} has no column {name!r}; {suggestion(name, self.columns)}")
        if len(found) > 1:
            raise ValueError(f"{self.path} has {len(found)} columns named {name!r}; rename all but one")
        return found[0]

    def spelling(self, name: str) -> str:
        return self.names[self.position(name)]

    def resolve(self, typed: Iterable[str]) -> list[str]:
        """The columns that a user named, one by one or joined by commas, as the file spells them."""
        names = [part for name in typed for part in ([name] if self.has(name) else name.split(","))]
        return list(dict.fromkeys(map(self.spelling, names)))

    def batches(self, names: Sequence[str]) -> Iterator[tuple[int, dict[str, Cells]]]:
        """The number of rows and the named columns of each batch, in the file's order."""
        positions = {name: self.position(name) for name in names}
        read, start = sorted(set(positions.values())), 0
        with self._query(read) as (relation, rows), progress(self.path.name, rows, "row") as advance:
            for batch in self._checked(self._fetched(relation)):
                values = dict(zip(read, batch.columns, strict=False))
                yield (
                    len(batch),
                    {name: Cells(values[at], name, self, start) for name, at in positions.items()},
                )
                start += len(batch)
                advance(len(batch))

    def _fetched(self, relation: duckdb.DuckDBPyRelation) -> Iterator[Any]:
        rows = min(BATCH_ROWS, _BATCH_CELLS // len(relation.columns))
        try:
            yield from relation.to_arrow_reader(rows)
        except (OSError, pa.ArrowInvalid) as error:
            raise failure(self.path, error) from None

    def _checked(self, batches: Iterator[Any]) -> Iterator[Any]:
        return batches

    @contextmanager
    def _query(self, positions: list[int]) -> Iterator[tuple[duckdb.DuckDBPyRelation, int]]:
        """A query whose first columns are those at ``positions``, and about how many rows it gives."""
        raise NotImplementedError


def matches(name: str, names: Sequence[str]) -> list[int]:
    """Where ``name`` stands: as it is or, failing that, apart from case, spaces and underscores."""
    if name and name in names:
        return [at for at, other in enumerate(names) if other == name]
    wanted = folded(name)
    return [at for at, other in enumerate(names) if other and folded(other) == wanted]


def folded(name: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()
