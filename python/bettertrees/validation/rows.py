"""Labelled rows with a model's predictions, and their totals by group."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bettertrees.input.labels import as_labels, as_numbers, positions_among
from bettertrees.input.tables import Table
from bettertrees.input.weights import as_counts, checked_weights, class_weighted
from bettertrees.model.scoring import checked_offsets, predictions_of
from bettertrees.model.structure import Structure
from bettertrees.validation.metrics import Floats, Measures, Z, ratio, wilson

_CHUNK_ENTRIES = 8_000_000


def chunks(table: Table, width: int) -> Iterator[tuple[slice, Table]]:
    """The table in runs of rows, short enough to hold ``width`` numbers for each."""
    size = max(1, _CHUNK_ENTRIES // max(1, width))
    for start in range(0, table.rows, size):
        end = min(start + size, table.rows)
        yield slice(start, end), table if size >= table.rows else table.take(np.arange(start, end))


def used_columns(structure: Structure, table: Table, threads: int | None) -> dict[int, Floats]:
    """The encoded values of each feature that the model reads."""
    used = [feature.index for feature in structure.used]
    columns = np.empty((len(used), table.rows))
    for part, some in chunks(table, len(structure.features)):
        columns[:, part] = structure.core.encode(some, threads)[:, used].T
    return dict(zip(used, columns, strict=True))


class Tally(NamedTuple):
    """Sums over the rows of each group. Of two classes, the event is the outcome."""

    rows: Floats
    weight: Floats
    squared_weight: Floats
    outcome: Floats
    prediction: Floats
    #: Of ``outcome``, if the predictions are right.
    variance: Floats
    #: The weight by group and class.
    classes: Floats

    @property
    def share(self) -> Floats:
        return np.asarray(self.weight / self.weight.sum())

    @property
    def observed(self) -> Floats:
        return np.asarray(ratio(self.outcome, self.weight))

    @property
    def predicted(self) -> Floats:
        return np.asarray(ratio(self.prediction, self.weight))

    @property
    def surprise(self) -> Floats:
        """How many standard errors the outcomes lie from the predictions."""
        # Half a row's allowance keeps one event in a small, safe group from standing out.
        slack = ratio(self.squared_weight, 2 * self.weight) if self.classes.size else 0.0
        return np.asarray(ratio(np.abs(self.outcome - self.prediction) - slack, np.sqrt(self.variance)))

    def interval(self) -> tuple[Floats, Floats]:
        """The 95% interval of ``observed``."""
        if self.classes.size:
            return wilson(self.observed, ratio(self.weight**2, self.squared_weight))
        error = Z * ratio(np.sqrt(self.variance), self.weight)
        return self.observed - error, self.observed + error


class Rows:
    """The rows that have weight. ``event`` is the position of the class whose rate is shown."""

    def __init__(
        self,
        structure: Structure,
        table: Table,
        y: object,
        sample_weight: object,
        offset: object,
        threads: int | None,
        event: int = 1,
    ) -> None:
        labels = as_labels(y)
        if table.rows == 0:
            raise ValueError("X has no rows")
        if len(labels) != table.rows:
            raise ValueError(f"X has {table.rows} rows, but y has {len(labels)}")
        self.structure, self.threads, self.event = structure, threads, event
        self.n_classes = len(structure.classes)
        weights = checked_weights(sample_weight, table.rows)
        #: The positions of these rows among those given.
        self.kept, self._given = np.flatnonzero(weights), table.rows
        self.table = table if len(self.kept) == table.rows else table.take(self.kept)
        #: The position of each row's class, or its number.
        self.outcomes: NDArray[Any] = (
            positions_among(np.array(structure.classes), labels[self.kept]).astype(np.intp)
            if self.n_classes
            else _numbers(labels)[self.kept]
        )
        self.is_weighted = sample_weight is not None
        counts = as_counts(weights[self.kept])
        #: The mean that the weights have in a fit, and the weights scaled to a mean of 1.
        self.mean_weight = float(counts.mean())
        self.weights: Floats = counts / self.mean_weight
        shifts = checked_offsets(structure, offset, table.rows)
        self.offset = None if shifts is None else shifts[self.kept]
        self.predictions = predictions_of(structure, self.table, self.offset, threads)

    def __len__(self) -> int:
        return self.table.rows

    def along(self, name: str, values: object) -> NDArray[Any]:
        """Of a value for each of the given rows, those of the rows that have weight."""
        array = np.asarray(values)
        if array.shape[:1] != (self._given,):
            raise ValueError(f"{name} has the shape {array.shape}, but there are {self._given} rows")
        return np.asarray(array[self.kept])

    def weights_by(self, class_weight: object) -> Floats:
        """The weights times an estimator's class weights."""
        if class_weight is None or not self.n_classes:
            return self.weights
        classes = np.array(self.structure.classes)
        return np.asarray(class_weighted(self.outcomes, classes, self.weights, class_weight))

    @cached_property
    def measures(self) -> Measures:
        return self.measured(self.structure, self.predictions, self.threads)

    def measured(self, structure: Structure, predictions: Floats, threads: int | None) -> Measures:
        """The measures of a model that makes these predictions for the rows."""
        votes = structure.core.winners(self.table, threads)[:, 0] if structure.vote else None
        return Measures(predictions, self.outcomes, self.event, votes, structure.loss)

    @cached_property
    def encoded(self) -> dict[int, Floats]:
        return used_columns(self.structure, self.table, self.threads)

    @cached_property
    def overall(self) -> Tally:
        """The totals of all rows, as one group."""
        return self.tally(np.zeros(len(self), np.intp), 1)

    def score(self, of_class: int | None = None) -> Floats:
        """The predicted number, or the probability of a class; by default of the event."""
        return self.predictions[:, 0 if not self.n_classes else self.event if of_class is None else of_class]

    def tally(
        self, groups: NDArray[Any], count: int, *, of_class: int | None = None, part: slice = slice(None)
    ) -> Tally:
        """The totals of the rows in ``part``, whose groups are numbered below ``count``."""
        weights, predicted, observed = self.weights[part], self.score(of_class)[part], self.outcomes[part]
        if self.n_classes:
            classes: NDArray[Any] = np.bincount(
                groups * self.n_classes + observed, weights, count * self.n_classes
            )
            observed = observed == (self.event if of_class is None else of_class)
            variances = (predicted * (1 - predicted)).clip(0)
        else:
            classes, variances = np.zeros(0), (observed - predicted) ** 2
        squares = weights**2
        summands = (None, weights, squares, weights * observed, weights * predicted, squares * variances)
        sums = [np.bincount(groups, summand, count).astype(np.float64) for summand in summands]
        return Tally._make([*sums, classes.reshape(count, self.n_classes)])


def _numbers(labels: NDArray[Any]) -> NDArray[Any]:
    numbers = as_numbers(labels)
    if not (finite := np.isfinite(numbers)).all():
        raise ValueError(f"y must be finite, but row {finite.argmin()} has {numbers[finite.argmin()]}")
    return numbers
