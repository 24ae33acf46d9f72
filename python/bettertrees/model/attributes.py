"""The fitted attributes. Each is read from the current model, so none can fall out of step with it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bettertrees.input.settings import real
from bettertrees.model.state import Holder
from bettertrees.model.structure import SmallTree


def one_or_all(values: tuple[float, ...] | list[float]) -> Any:
    """A number for a model with one output, else a tuple."""
    return values[0] if len(values) == 1 else tuple(values)


def per_output(name: str, value: Any) -> list[float]:
    """The inverse of :func:`one_or_all`."""
    return [real(name, part) for part in (value if np.ndim(value) else [value])]


class Attributes(Holder):
    @property
    def classes_(self) -> NDArray[Any]:
        """The class labels, ascending."""
        return self._state.classes

    @property
    def n_features_in_(self) -> int:
        """The number of training columns."""
        return len(self._structure.names)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the training columns, if they had any."""
        if not self._structure.named:
            raise AttributeError("the model was fitted without feature names")
        return _read_only(np.array(self._structure.names, dtype=object))

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each feature's share of the gain of all cuts."""
        return _read_only(np.array(self._model.importances()))

    @property
    def base_margin_(self) -> Any:
        """The margin before any tree. Assigning to it is an edit."""
        return one_or_all(self._structure.base)

    @base_margin_.setter
    def base_margin_(self, value: Any) -> None:
        self._state.advance(self._model.set_base(per_output("base_margin_", value)))

    @property
    def trees_(self) -> tuple[SmallTree, ...]:
        """A read-only view of each tree."""
        return self._structure.trees

    @property
    def n_splits_(self) -> int:
        """The number of cuts."""
        return self._structure.n_cuts

    @property
    def growth_(self) -> tuple[tuple[int, int], ...]:
        """The ``(tree, node)`` of each cut, in the order in which they were made."""
        return tuple(self._model.growth())

    @property
    def lam_(self) -> float | None:
        """The ridge penalty of the last fit or refit."""
        return self._structure.lam

    @property
    def edits_(self) -> tuple[str, ...]:
        """A line for each edit since the fit. The log is saved with the model."""
        return self._structure.edits


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array
