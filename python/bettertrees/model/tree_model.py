"""A fitted model on its own, without the settings that produced it."""

import json
from collections.abc import Mapping
from os import PathLike, fspath
from typing import Any

from bettertrees import _core
from bettertrees.model import html, text
from bettertrees.model.methods import ModelMethods
from bettertrees.model.state import State


class TreeModel(ModelMethods):
    """An editable model, as found in an estimator's ``model_`` or returned by :func:`load`."""

    def __init__(self, state: State) -> None:
        self._own_state = state

    @property
    def _state(self) -> State:
        return self._own_state

    def __copy__(self) -> "TreeModel":
        return TreeModel(self._state.detached())

    def __repr__(self) -> str:
        return f"<TreeModel: {text.summary(self._structure, self._structure.decimals)}>"

    def __str__(self) -> str:
        return self.explain()

    def _repr_html_(self) -> str:
        return html.table(self._structure, type(self).__name__)


def load(path: str | PathLike[str]) -> TreeModel:
    """Read a model that ``save`` wrote. A damaged file raises ``ValueError``."""
    try:
        return TreeModel(State(_core.Model.load(path)))
    except (OSError, ValueError, MemoryError) as error:
        raise type(error)(f"{fspath(path)}: {error}") from None


def from_dict(document: Mapping[str, Any]) -> TreeModel:
    """Rebuild a model from what ``to_dict`` returned."""
    return TreeModel(State(_core.Model.from_json(json.dumps(document, allow_nan=False))))
