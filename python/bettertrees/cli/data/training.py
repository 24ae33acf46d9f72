"""Training files as one table in memory."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bettertrees.cli.data.files import Cells, DataFile, folded
from bettertrees.cli.data.kinds import first_inexact, kind_of
from bettertrees.cli.data.values import Kind, converted, filled, single
from bettertrees.cli.terminal import listing, note
from bettertrees.model.text import counted

Task = Literal["classification", "regression"]

#: Whole numbers with more distinct values are taken for amounts.
_MOST_NUMBERED_CLASSES = 20
_MOST_CLASSES = 1000
_ADVICE = "; or name the column in --categorical or --drop"


class Column(NamedTuple):
    """A column to read. Without a kind, its values decide."""

    name: str
    kind: Kind | None = None
    categorical: bool = False
    #: What stands in for missing values, as a CSV file would hold it.
    fill: str | None = None
    #: Texts that are values here, though they may look missing.
    levels: tuple[str, ...] = ()


class Labelled(NamedTuple):
    """Rows that have a target."""

    X: Any
    y: NDArray[Any]
    weights: NDArray[np.float64] | None
    #: With a column per score.
    offset: NDArray[np.float64] | None

    def take(self, rows: NDArray[Any]) -> "Labelled":
        weights, offset = (None if each is None else each[rows] for each in (self.weights, self.offset))
        return Labelled(self.X.take(rows), self.y[rows], weights, offset)

    def fit(self, estimator: Any) -> Any:
        given = {"sample_weight": self.weights, "offset": self.offset}
        return estimator.fit(
            self.X, self.y, **{name: each for name, each in given.items() if each is not None}
        )


def other_columns(file: DataFile, excluded: Sequence[str], categorical: Sequence[str]) -> list[Column]:
    left_out, categories = file.resolve(excluded), file.resolve(categorical)
    return [Column(name, None, name in categories) for name in file.columns if name not in left_out]


def roles(
    file: DataFile, target: str, excluded: Sequence[str], categorical: Sequence[str]
) -> tuple[list[Column], Column]:
    """The features and the target, with their kinds left to the values."""
    name = file.spelling(target)
    label = Column(name, categorical=name in file.resolve(categorical))
    return other_columns(file, [name, *excluded], categorical), label


def read_columns(files: Sequence[DataFile], names: Sequence[str]) -> dict[str, list[Cells]]:
    for file in files:
        for name in names:
            file.position(name)
    batches = [batch for file in files for rows, batch in file.batches(names) if rows]
    if not batches:
        raise ValueError(f"{files[0].path} has a header but no rows")
    return {name: [batch[name] for batch in batches] for name in names}


def decided(column: Column, cells: Sequence[Cells]) -> Kind:
    return column.kind or kind_of(cells, categorical=column.categorical)


def whole_column(column: Column, cells: Sequence[Cells], advice: str = _ADVICE) -> Any:
    """One Arrow array of the type by which an estimator knows the column's kind."""
    kind = decided(column, cells)
    for part in cells if kind in ("number", "code") else ():
        if (at := first_inexact(part)) is not None:
            raise part.refusal(at, f"which has too many digits to compare exactly; shorten it{advice}")
    parts = [converted(part, kind, column.levels, advice) for part in cells]
    values = pa.concat_arrays(
        [part.dictionary_decode() if kind in ("text", "flag") else part for part in parts]
    )
    values = filled(values, None if column.fill is None else single(column.name, column.fill, kind))
    if kind == "date" and values.equals(pc.floor_temporal(values, unit="day")):
        return values.cast(pa.date32())
    return values.dictionary_encode() if kind == "code" else values


def labelled(
    files: Sequence[DataFile],
    features: Sequence[Column],
    target: Column,
    task: Task | None,
    *,
    weight: str | None = None,
    offset: Sequence[str] = (),
) -> tuple[Labelled, Task]:
    """Without a ``task``, the target's values decide. The weight and the offset are no features."""
    first, apart = files[0], dict.fromkeys(offset, "offset") | ({weight: "weight"} if weight else {})
    taken = {first.position(name): role for name, role in apart.items()}
    if role := taken.get(first.position(target.name)):
        raise ValueError(f"{target.name!r} cannot be both the target and the {role}")
    features = [column for column in features if first.position(column.name) not in taken]
    if not features:
        raise ValueError(f"{first.path} has no column to predict {target.name!r} from")
    cells = read_columns(files, [*(column.name for column in [*features, target]), *apart])
    labels, task = target_labels(target, cells.pop(target.name), task)
    numbers = {
        name: whole_column(Column(name, "number"), cells.pop(name), "").to_numpy(zero_copy_only=False)
        for name in apart
    }
    X = pa.table({column.name: whole_column(column, cells.pop(column.name)) for column in features})
    offsets = np.column_stack([numbers[name] for name in offset]) if offset else None
    return labelled_rows(X, labels, target.name, numbers[weight] if weight else None, offsets), task


def labelled_rows(X: Any, labels: Any, name: str, weights: Any, offset: Any) -> Labelled:
    """Those whose label is not null."""
    if labels.null_count == len(labels):
        raise ValueError(f"the target {name!r} has no values")
    y = np.asarray(labels.drop_null().to_numpy(zero_copy_only=False))
    if not labels.null_count:
        return Labelled(X, y, weights, offset)
    note(f"left out {counted(labels.null_count, 'row')} without a value of {name!r}")
    known = labels.is_valid().to_numpy(zero_copy_only=False)
    return Labelled(
        X.filter(known), y, *(None if each is None else each[known] for each in (weights, offset))
    )


def target_labels(target: Column, cells: Sequence[Cells], task: Task | None) -> tuple[Any, Task]:
    """The target as whole numbers, booleans or text, or as doubles for regression."""
    kind = "number" if task == "regression" else decided(target, cells)
    kind = "number" if kind == "code" else "text" if kind in ("date", "timestamp", "utc") else kind
    advice = "" if task == "regression" else "; or name the column in --categorical"
    labels = whole_column(target._replace(kind=kind), cells, advice)
    if task == "regression":
        return labels, task
    distinct = labels.unique().drop_null().to_pylist()
    if kind == "number":
        whole = all(label.is_integer() and abs(label) < 2**63 for label in distinct)
        if task is None and len(distinct) > (_MOST_NUMBERED_CLASSES if whole else 2):
            return labels, "regression"
        labels = labels.cast(pa.int64(), safe=False) if whole else labels.cast(pa.string())
    if len(distinct) > _MOST_CLASSES:
        raise ValueError(
            f"the target {target.name!r} has {len(distinct):,} classes; the most is {_MOST_CLASSES:,}"
        )
    if len(distinct) == 1:
        raise ValueError(f"the target {target.name!r} is always {labels.drop_null()[0].as_py()!r}")
    if kind == "text" and target.kind is None and not target.categorical and (pair := _lookalikes(distinct)):
        raise ValueError(
            f"the target {target.name!r} holds {pair}; "
            "spell them alike or, if they are different classes, name it in --categorical"
        )
    return labels, "classification"


def _lookalikes(levels: Sequence[str]) -> str | None:
    """Two levels that may be spellings of one, in words."""
    first: dict[str, str] = {}
    for level in levels:
        if (other := first.setdefault(folded(level).rstrip("."), level)) != level:
            return f"both {other!r} and {level!r}"
    return None


def describe(data: Labelled, target: str, task: Task) -> None:
    """Says how the files were understood, so that no guess goes unseen."""
    kinds: Mapping[str, Any] = dict(zip(data.X.column_names, data.X.schema.types, strict=True))
    categories = [
        name for name, held in kinds.items() if pa.types.is_string(held) or pa.types.is_dictionary(held)
    ]
    outcome = "a number" if task == "regression" else f"one of {listing(sorted(set(data.y.tolist())))}"
    remark = f"; categories: {listing(categories)}" if categories else ""
    note(f"{len(data.y):,} rows, {counted(len(kinds), 'feature')}; {target!r} is {outcome}{remark}")
    for name in categories:
        if kinds[name] == "string" and (pair := _lookalikes(data.X[name].unique().drop_null().to_pylist())):
            note(f"{name!r} holds {pair}, which count as different categories")
