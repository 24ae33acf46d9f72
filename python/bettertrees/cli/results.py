"""The columns of an output file: those kept from the input, and then the model's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bettertrees.cli.data.opening import is_parquet
from bettertrees.cli.data.output import as_cell
from bettertrees.cli.scoring import Batch
from bettertrees.export.names import yielding_to
from bettertrees.model import TreeModel
from bettertrees.model.wording import printable


class Results:
    def __init__(self, kept: Mapping[str, Any], classes: NDArray[Any], path: Path | None) -> None:
        self._kept, self._classes = kept, classes
        labels = classes.tolist()
        self._labels = pa.array(labels if path and is_parquet(path) else list(map(as_cell, labels)))
        #: Of the columns that hold classes, or numbers for regression.
        self.label_type = self._labels.type if labels else pa.float64()

    def by_class(self, prefix: str) -> list[str]:
        """A column name for each class. They differ in more than case, or databases would confuse them."""
        names: dict[str, str] = {}
        for label in self._classes.tolist():
            name = f"{prefix}_{printable(str(label))}"
            while name.lower() in names:
                name += "_"
            names[name.lower()] = name
        return list(names.values())

    def schema(self, fields: Sequence[tuple[str, Any]]) -> Any:
        names = yielding_to([name for name, _ in fields], list(self._kept), str.lower)
        return pa.schema([*zip(names, self._kept.values(), strict=True), *fields])

    def labels(self, positions: Any) -> Any:
        return self._labels.take(positions) if len(self._classes) else positions


class Scores:
    """What a model says of a batch. The trees are walked once, where the model allows it."""

    def __init__(self, model: TreeModel, batch: Batch) -> None:
        self._model, self._table, self._offset = model, model._table(batch.X), batch.offset
        self._margins: NDArray[np.float64] | None = None

    @property
    def margins(self) -> NDArray[np.float64]:
        # Not a cached_property, whose lock before Python 3.12 would let one thread score at a time.
        if self._margins is None:
            self._margins = self._model._margins(self._table, self._offset)
        return self._margins

    @property
    def predictions(self) -> NDArray[np.float64]:
        """A probability for each class, or the one predicted number."""
        core = self._model._model
        return core.predict(self._table, None) if self._model._structure.vote else core.link(self.margins)

    @property
    def verdicts(self) -> NDArray[Any]:
        """Positions among the classes, or numbers."""
        if self._model._structure.vote:
            return self._model._model.winners(self._table, None)[:, 0]
        return (
            self._model._likeliest(self.margins) if self._model._structure.classes else self.predictions[:, 0]
        )

    @property
    def by_class(self) -> NDArray[np.float64]:
        """A margin for each class, even of two."""
        if not self._model._structure.classes:
            return self.margins[:, :0]
        return np.hstack([-self.margins, self.margins]) if self.margins.shape[1] == 1 else self.margins
