"""The one mutable thing behind a model: which version of it is current."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bettertrees import _core
from bettertrees.input.tables import Table, Wanted, as_table
from bettertrees.model.structure import Structure


class Version:
    """An immutable model with what Python derives from it."""

    def __init__(self, core: _core.Model) -> None:
        self.core = core

    @cached_property
    def structure(self) -> Structure:
        return Structure(self.core)

    @cached_property
    def wanted(self) -> Wanted:
        used = self.structure.used
        names = {feature.name for feature in used} if self.structure.named else None
        return Wanted({feature.index for feature in used}, names)


class State:
    """The current version, and the earlier ones that ``undo`` returns to."""

    def __init__(self, core: _core.Model, classes: NDArray[Any] | None = None) -> None:
        self.current = Version(core)
        self.earlier: list[Version] = []
        self.classes = np.array(self.current.structure.classes) if classes is None else classes
        self.classes.flags.writeable = False

    def advance(self, core: _core.Model) -> None:
        self.earlier.append(self.current)
        self.current = Version(core)

    def detached(self) -> "State":
        """The current version alone, whose edits leave this state as it is."""
        return State(self.current.core, self.classes)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.current.core.to_json(), self.classes)


def _restored(text: str, classes: NDArray[Any]) -> State:
    return State(_core.Model.from_json(text), np.array(classes))


class Holder:
    """The base of the method groups, which models and fitted estimators share."""

    @property
    def _state(self) -> State:
        raise NotImplementedError

    @property
    def _model(self) -> _core.Model:
        return self._state.current.core

    @property
    def _structure(self) -> Structure:
        return self._state.current.structure

    def _threads(self) -> int | None:
        return None

    def _class_weight(self) -> object:
        return None

    def _table(self, X: object, *, every_feature: bool = False) -> Table:
        """``X`` with the columns that the model reads, or all that it was trained on."""
        version = self._state.current
        names, named = version.structure.names, version.structure.named
        table = as_table(
            X, Wanted(range(len(names)), set(names) if named else None) if every_feature else version.wanted
        )
        if not (named and table.names is not None) and table.n_columns != len(names):
            raise ValueError(
                f"X has {table.n_columns} features, "
                f"but {type(self).__name__} is expecting {len(names)} features as input"
            )
        return table
