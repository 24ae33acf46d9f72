"""The values of ``y``, and the classes among them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bettertrees import _core
from bettertrees.input.columns import is_missing


class _MoreClassesError(ValueError):
    """The labels are sound, but there are more than two."""


def as_labels(y: object) -> NDArray[Any]:
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    labels = np.asarray(y)
    # NumPy would turn whatever stands beside text into text, and would drop a mask.
    if labels.dtype.kind == "U" and isinstance(y, (list, tuple)) and set(map(type, y)) != {str}:
        labels = np.array(y, dtype=object)
    elif isinstance(y, np.ndarray) and (y.dtype.kind == "T" or np.ma.is_masked(y)):
        labels = np.array(y.tolist(), dtype=object)
    if labels.ndim == 1:
        return labels
    # Imported late, or loading a model would wait for scikit-learn.
    from sklearn.utils.validation import column_or_1d

    return np.asarray(column_or_1d(labels, warn=True))


def as_numbers(labels: NDArray[Any]) -> NDArray[np.float64]:
    if labels.dtype.kind not in "biufO":
        raise ValueError(f"y must hold real numbers, not values of type {labels.dtype}")
    try:
        return np.require(labels, np.float64, ["C", "A"])
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must hold real numbers: {error}") from error


def two_classes(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The two classes in order, and whether each row has the second. Two comparisons beat a sort."""
    if len(labels) == 0:
        raise ValueError("y is empty")
    differs = _differs(labels, labels[0])
    pair = labels[[0, int(differs.argmax())]]
    if (differs & _differs(labels, pair[1])).any() or any(map(is_missing, pair)):
        raise _not_binary(labels)
    if not differs.any():
        raise ValueError(f"y holds only one class, {pair.tolist()[0]!r}; a fit needs two")
    if pair.dtype.kind == "O":
        plain = np.array(pair.tolist())
        if plain.dtype.kind == "O" or isinstance(pair[0], str) != isinstance(pair[1], str):
            raise ValueError(f"Unknown label type: y holds {pair[0]!r} and {pair[1]!r}")
        pair = plain.astype(object) if plain.dtype.kind == "U" else plain
    if pair.dtype.kind not in "biufUO" or (pair.dtype.kind == "f" and not np.isfinite(pair).all()):
        raise ValueError(f"Unknown label type: y holds {pair[0]!r} and {pair[1]!r}")
    return (pair, differs) if pair[0] < pair[1] else (pair[::-1].copy(), ~differs)


def any_classes(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The classes in order, and the position of each row's."""
    try:
        return two_classes(labels)
    except _MoreClassesError:
        pass
    plain, rows = labels, None
    if labels.dtype.kind == "O":
        seen: dict[object, int] = {}
        rows = [seen.setdefault(label, len(seen)) for label in labels.tolist()]
        if len({isinstance(label, str) for label in seen}) > 1:
            raise ValueError("Unknown label type: y mixes text with other values")
        plain = np.array(list(seen))
    if plain.dtype.kind not in "biufU":
        raise ValueError(f"Unknown label type: y holds {labels[0]!r}")
    classes = np.unique(plain)
    positions = np.searchsorted(classes, plain)
    classes = classes.astype(labels.dtype if plain.dtype.kind == "U" else plain.dtype)
    return classes, positions if rows is None else positions[rows]


def positions_among(classes: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.uint32]:
    positions = np.full(len(labels), len(classes), np.uint32)
    for position, label in enumerate(classes):
        positions -= ~_differs(labels, label) * np.uint32(len(classes) - position)
    if (strange := positions == len(classes)).any():
        label = labels[strange][:1].tolist()[0]
        raise ValueError(f"y holds {label!r}, which is not one of the classes {classes.tolist()}")
    return positions


def _differs(labels: NDArray[Any], label: object) -> NDArray[np.bool_]:
    try:
        return np.asarray(labels != label, dtype=np.bool_)
    except TypeError as error:
        raise _not_binary(labels) from error


def _not_binary(labels: NDArray[Any]) -> ValueError:
    # The first rows give away an identifier or a measurement, of which millions are slow to list.
    first = 2 * _core.MAX_CLASSES
    if len(labels) > first and not isinstance(error := _not_binary(labels[:first]), _MoreClassesError):
        return error
    distinct = (
        list(dict.fromkeys(labels.tolist())) if labels.dtype.kind == "O" else np.unique(labels).tolist()
    )
    if any(map(is_missing, distinct)):
        row = next(row for row, label in enumerate(labels.tolist()) if is_missing(label))
        return ValueError(f"y has a missing value (NaN) in row {row}; drop such rows")
    if any(isinstance(label, float) and not label.is_integer() for label in distinct):
        return ValueError("Unknown label type: y is continuous, but a classifier needs classes")
    if len(distinct) > _core.MAX_CLASSES:
        return ValueError(
            f"y has more classes than the limit of {_core.MAX_CLASSES:,}, such as {distinct[:3]}; "
            "is it an identifier, or a number to predict?"
        )
    return _MoreClassesError(
        f"Only binary classification is supported. y has {len(distinct)} classes, such as {distinct[:3]}"
    )
