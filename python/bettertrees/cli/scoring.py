"""Files streamed through a model, a batch at a time."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bettertrees._threads import thread_limit
from bettertrees.cli.data.files import Cells, DataFile, folded
from bettertrees.cli.data.values import converted, filled, kind_for, label_kind, single
from bettertrees.cli.terminal import listing, note
from bettertrees.model.structure import Feature, Structure
from bettertrees.model.text import counted

Result = TypeVar("Result")

#: More would only hold more batches in memory, since one thread fetches them all.
_MOST_WORKERS = 4


class Batch(NamedTuple):
    X: Any
    kept: list[Any]
    #: Positions among the model's classes, or numbers for regression; null where missing.
    truth: Any
    #: With a column per score.
    offset: NDArray[np.float64] | None
    weights: NDArray[np.float64] | None


class Reader:
    """Reads the columns that a model needs as the kinds that it was fitted on.

    ``fills`` stand in for missing values, by column, as a data card states them.
    """

    def __init__(
        self,
        structure: Structure,
        files: Sequence[DataFile],
        *,
        keep: Sequence[str] = (),
        target: str | None = None,
        offset: Sequence[str] = (),
        weight: str | None = None,
        fills: Mapping[str, str] | None = None,
    ) -> None:
        self._structure, self._files = structure, files
        self._target, self._offset, self._weight = target, offset, weight
        self._kinds = {feature.name: kind_for(feature) for feature in structure.used}
        self._levels = {feature.name: frozenset(feature.levels) for feature in structure.used}
        kinds = self._kinds | ({target: label_kind(structure.classes)} if target else {})
        self._fills = {
            name: single(name, fill, kinds[name]) for name, fill in (fills or {}).items() if name in kinds
        }
        self._names = list(dict.fromkeys([*kinds, *keep, *offset, *filter(None, [weight])]))
        for file in files:
            _require_columns(file, self._names, self._structure.names)
        self.kept = {name: _common_type(name, files) for name in keep}
        self._rows = 0
        self._seen: set[str] = set()
        #: By column, each batch's number of rows with a new level, and one such level.
        self._unseen: dict[str, list[tuple[int, Any]]] = {name: [] for name in self._kinds}

    def map(self, work: Callable[[Batch], Result]) -> Iterator[Result]:
        """``work`` on each batch, in order. A few batches at a time are converted and worked on."""
        workers = min(thread_limit() or os.cpu_count() or 1, _MOST_WORKERS)
        pending: deque[Future[Result]] = deque()
        with ThreadPoolExecutor(workers) as pool:
            for file in self._files:
                for rows, cells in file.batches(self._names):
                    self._rows += rows
                    pending.append(pool.submit(lambda *read: work(self._batch(*read)), rows, cells))
                    if len(pending) > workers:
                        yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def whole(self) -> Batch:
        """All rows at once, without the kept columns."""
        batches = list(self.map(lambda batch: batch))
        if not batches:
            raise ValueError(f"{self._files[0].path} has a header but no rows")
        X, _, truth, offset, weights = zip(*batches, strict=True)
        return Batch(
            pa.concat_tables(X),
            [],
            pa.concat_arrays(truth) if self._target else None,
            np.concatenate(offset) if self._offset else None,
            np.concatenate(weights) if self._weight else None,
        )

    def mention_surprises(self) -> None:
        for name in self._kinds if self._rows else ():
            if name not in self._seen:
                note(f"{name!r} is missing in every row")
        for name, found in self._unseen.items():
            if found:
                counts, levels = zip(*found, strict=True)
                rows = counted(sum(counts), "row")
                note(f"{rows} with a level of {name!r} that is new to the model, such as {min(levels)!r}")

    def _batch(self, rows: int, cells: dict[str, Cells]) -> Batch:
        structure = self._structure
        columns = {feature.name: self._column(feature, cells[feature.name]) for feature in structure.used}
        if not (columns and structure.named):
            columns = {name: columns.get(name, pa.nulls(rows)) for name in structure.names}
        return Batch(
            pa.table(columns),
            [_as_typed(cells[name]).cast(held) for name, held in self.kept.items()],
            self._truth(cells[self._target]) if self._target else None,
            np.column_stack([_offsets(cells[name]) for name in self._offset]) if self._offset else None,
            converted(cells[self._weight], "number").to_numpy(zero_copy_only=False) if self._weight else None,
        )

    def _column(self, feature: Feature, cells: Cells) -> Any:
        name, levels = feature.name, self._levels[feature.name]
        values = converted(cells, self._kinds[name], levels)
        if values.null_count < len(values):
            self._seen.add(name)
        if name in self._fills:
            values = filled(values, self._fills[name])
        if feature.is_categorical:
            values = values.dictionary_encode()
            new = [
                at
                for at, level in enumerate(values.dictionary.to_pylist())
                if level == level and level not in levels
            ]
            if new:
                rows = pc.is_in(values.indices, pa.array(new, values.indices.type)).true_count
                self._unseen[name].append((rows, values.dictionary[new[0]].as_py()))
        return values

    def _truth(self, cells: Cells) -> Any:
        classes = self._structure.classes
        kind = label_kind(classes)
        labels = filled(
            converted(cells, kind, classes if kind == "text" else ()), self._fills.get(cells.name)
        )
        if not classes:
            return labels
        positions = pc.index_in(labels, pa.array(classes).cast(labels.type))
        if positions.null_count > labels.null_count:
            at = pc.index(pc.and_(positions.is_null(), labels.is_valid()), True).as_py()
            raise cells.refusal(at, f"but the model's classes are {listing(classes)}")
        return positions


def _offsets(cells: Cells) -> NDArray[np.float64]:
    numbers: NDArray[np.float64] = converted(cells, "number").to_numpy(zero_copy_only=False)
    if not (finite := np.isfinite(numbers)).all():
        raise cells.refusal(int(finite.argmin()), "but an offset must be a finite number")
    return numbers


def _require_columns(file: DataFile, names: Sequence[str], features: Sequence[str]) -> None:
    alike = Counter(map(folded, features))
    for name in names:
        # A loose match must not take one feature's column for another's.
        if (found := file.spelling(name)) != name and alike[folded(name)] > 1:
            raise ValueError(f"{file.path} has {found!r}, but the model needs exactly {name!r}")


def _common_type(name: str, files: Sequence[DataFile]) -> Any:
    """Where the files disagree, only text can hold every value unchanged."""
    types = {file.types[file.position(name)] for file in files}
    return types.pop() if len(types) == 1 else pa.string()


def _as_typed(cells: Cells) -> Any:
    values = cells.values
    return values if cells.file.states_types else pc.if_else(pc.equal(values, ""), None, values)
