"""Labels, weights and offsets as the core's targets."""

import json
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bettertrees.input.labels import any_classes, as_labels, as_numbers, positions_among, two_classes
from bettertrees.input.settings import reals
from bettertrees.input.weights import checked_weights, class_weighted


class Target(NamedTuple):
    """What the core fits. Offsets, and probabilities of more than two classes, come row after row."""

    #: Whether a row has the second class, its class's position, its probabilities, or its number.
    values: NDArray[Any]
    #: A JSON list, empty for numbers.
    classes: str
    weights: NDArray[np.float64] | None
    offsets: NDArray[np.float64] | None = None
    loss: str = "log_loss"
    #: The weights before those of the classes were multiplied in, where both were given.
    counts: NDArray[np.float64] | None = None


def class_target(
    y: object,
    sample_weight: object = None,
    class_weight: object = None,
    y_soft: object = None,
    offset: object = None,
    *,
    classes: NDArray[Any] | None = None,
    only_two: bool = False,
) -> tuple[NDArray[Any], Target]:
    """The classes in order, which a fitted model brings along, and the target."""
    labels = as_labels(y)
    positions: NDArray[Any]
    is_refit = classes is not None
    if classes is not None:
        positions = positions_among(classes, labels)
    else:
        classes, positions = two_classes(labels) if only_two else any_classes(labels)
    given = None if sample_weight is None else checked_weights(sample_weight, len(labels))
    weights = class_weighted(positions, classes, given, class_weight)
    if len(classes) > 2 and weights is not None and y_soft is None and not is_refit:
        classes, positions = _classes_with_weight(classes, positions, weights)
    rows, outputs = len(labels), 1 if len(classes) == 2 else len(classes)
    if y_soft is None:
        values = positions.astype(np.bool_ if outputs == 1 else np.uint32, copy=False)
    else:
        shares = reals("y_soft", y_soft)
        both = outputs == 1 and shares.shape == (rows, 2) and np.allclose(shares.sum(axis=1), 1, atol=1e-4)
        values = per_row("y_soft", shares[:, 1] if both else shares, rows, outputs).ravel()
    offsets = None if offset is None else per_row("offset", offset, rows, outputs).ravel()
    counts = None if class_weight is None else given
    return classes, Target(values, json.dumps(classes.tolist()), weights, offsets, counts=counts)


def number_target(y: object, loss: str, sample_weight: object = None, offset: object = None) -> Target:
    numbers = as_numbers(as_labels(y))
    weights = None if sample_weight is None else checked_weights(sample_weight, len(numbers))
    offsets = None if offset is None else per_row("offset", offset, len(numbers), 1).ravel()
    return Target(numbers, "[]", weights, offsets, loss)


def per_row(name: str, values: object, rows: int, outputs: int) -> NDArray[np.float64]:
    """A row-major matrix with a value per row and output; one number stands for all."""
    matrix = reals(name, values)
    shape = (rows,) if outputs == 1 else (rows, outputs)
    if matrix.shape not in ((), shape, (rows, outputs)):
        raise ValueError(f"{name} has the shape {matrix.shape}, but {shape} is needed")
    shaped = np.broadcast_to(matrix.reshape(rows, outputs) if matrix.ndim else matrix, (rows, outputs))
    return np.require(shaped, requirements=["C", "A"])


def _classes_with_weight(
    classes: NDArray[Any], positions: NDArray[Any], weights: NDArray[np.float64]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """A class whose rows all weigh 0 is deleted with them."""
    kept = np.bincount(positions, weights > 0, len(classes)) > 0
    if kept.sum() < 2:
        return classes, positions
    return classes[kept], np.maximum(kept.cumsum() - 1, 0)[positions]
