"""Files streamed through a model, a batch at a time."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from bettertrees._threads import thread_limit
from bettertrees.cli.data.files import Cells, CsvFile, DataFile, folded
from bettertrees.cli.data.values import converted, filled, kind_for, label_kind, single
from bettertrees.cli.saved import Saved
from bettertrees.cli.terminal import listing, note
from bettertrees.model.structure import Feature
from bettertrees.model.text import counted

Result = TypeVar("Result")

#: More would only hold more batches in memory, since one thread fetches them all.
_MOST_WORKERS = 4


class Batch(NamedTuple):
    X: Any
    kept: list[Any]
    #: Positions among the model's classes, or numbers for regression; null where missing.
    truth: Any


class Reader:
    """Reads the columns that a model needs as the kinds that it was fitted on."""

    def __init__(
        self,
        saved: Saved,
        files: Sequence[DataFile],
        *,
        keep: Sequence[str] = (),
        target: str | None = None,
    ) -> None:
        self._structure, self._files, self._target = saved.model._structure, files, target
        if self._structure.offset:
            raise ValueError(
                "the model was fitted with an offset, which the command cannot supply; score it in Python"
            )
        self._features = self._structure.used
        self._kinds = {feature.name: kind_for(feature) for feature in self._features}
        self._levels = {feature.name: frozenset(feature.levels) for feature in self._features}
        self._fills = {
            name: single(name, saved.fills[name], kind)
            for name, kind in self._kinds.items()
            if name in saved.fills
        }
        self._target_fill = saved.fills.get(target or "")
        self._names = list(dict.fromkeys([*self._kinds, *keep, *filter(None, [target])]))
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

    def _batch(self, rows: int, cells: dict[str, Cells]) -> Batch:
        columns = {feature.name: self._column(feature, cells[feature.name]) for feature in self._features}
        if not (columns and self._structure.named):
            columns = {name: columns.get(name, pa.nulls(rows)) for name in self._structure.names}
        kept = [_as_typed(cells[name]).cast(held) for name, held in self.kept.items()]
        return Batch(pa.table(columns), kept, self._target and self._truth(cells[self._target]))

    def whole(self) -> tuple[Any, Any]:
        """All rows at once, and their true values."""
        batches = list(self.map(lambda batch: batch))
        if not batches:
            raise ValueError(f"{self._files[0].path} has a header but no rows")
        truth = self._target and pa.concat_arrays([batch.truth for batch in batches])
        return pa.concat_tables(batch.X for batch in batches), truth

    def mention_surprises(self) -> None:
        for name in self._kinds if self._rows else ():
            if name not in self._seen:
                note(f"{name!r} is missing in every row")
        for name, found in self._unseen.items():
            if found:
                rows, example = (
                    counted(sum(count for count, _ in found), "row"),
                    min(level for _, level in found),
                )
                note(f"{rows} with a level of {name!r} that is new to the model, such as {example!r}")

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
        fill = None if self._target_fill is None else single(cells.name, self._target_fill, kind)
        labels = filled(converted(cells, kind, classes if kind == "text" else ()), fill)
        if not classes:
            return labels
        positions = pc.index_in(labels, pa.array(classes).cast(labels.type))
        if positions.null_count > labels.null_count:
            at = pc.index(pc.and_(positions.is_null(), labels.is_valid()), True).as_py()
            raise cells.refusal(at, f"but the model's classes are {listing(classes)}")
        return positions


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
    return pc.if_else(pc.equal(values, ""), None, values) if isinstance(cells.file, CsvFile) else values
