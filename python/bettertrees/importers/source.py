"""What a reader hands to the builder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bettertrees.input.columns import Block

Link = Literal["identity", "logit", "softmax", "log"]


class Nodes(NamedTuple):
    """A binary tree with an entry per node, the root first. ``left`` is negative at a leaf."""

    left: ArrayLike
    right: ArrayLike
    features: ArrayLike
    #: Doubles up to these go left.
    thresholds: ArrayLike
    missing_left: ArrayLike
    #: NaN where the library stores none.
    gains: ArrayLike
    weights: ArrayLike
    #: A value per node and output, or per node for a tree that adds to one ``output``.
    values: ArrayLike
    #: For each cut on categories, the codes that go left, ascending.
    members: Mapping[int, Sequence[float]]
    output: int | None = None


@dataclass
class Column:
    """A feature as the other library sees it."""

    name: str
    #: The values that it is given, if the library or a table tells.
    given: Block | None = None
    #: For a categorical feature, the label of each of the codes 0, 1, ...
    labels: Sequence[Any] | None = None
    #: For one without labels, codes that cuts list, if any other code counts as missing.
    codes: Sequence[float] | None = None
    #: For an ordered feature, the values that a cut does not compare with its threshold.
    special: Sequence[float] = ()
    #: The values, or codes, that go with the missing ones.
    absent: Sequence[float] = ()
    #: Magnitudes up to this are read as 0.
    zero_within: float | None = None
    #: For codes without labels, the precision in which a fraction is cut off.
    truncate: Literal["double", "single"] | None = None


class Source(NamedTuple):
    columns: list[Column]
    named: bool
    trees: list[Nodes]
    base: Sequence[float]
    link: Link
    #: ``None`` where the library has no labels: 0, 1, ... under a link for classes.
    classes: NDArray[Any] | None = None
    combine: Literal["sum", "mean"] = "sum"
    #: The library's name for what it minimised.
    objective: str = ""
    #: Each feature's monotone constraint as 1, -1 or 0, as far as any are given.
    signs: Sequence[int] = ()


def unsupported(library: str, what: str, advice: str = "") -> ValueError:
    return ValueError(f"cannot import {library}'s {what}" + (advice and f": {advice}"))


def single_precision(thresholds: ArrayLike, *, strict: bool = False) -> NDArray[np.float64]:
    """The greatest doubles that, rounded to float32, are at most (``strict``: below) the thresholds."""
    exact, down = np.asarray(thresholds, np.float64), np.float32(-np.inf)
    with np.errstate(over="ignore"):
        nearest = exact.astype(np.float32)
        last = np.where(nearest >= exact if strict else nearest > exact, np.nextafter(nearest, down), nearest)
        # Rounding treats infinity as the next power of two.
        ends = np.clip(np.array([last, np.nextafter(last, -down)], np.float64), -(2.0**128), 2.0**128)
        middle = ends.mean(axis=0)
        bounds = np.where(middle.astype(np.float32) > last, np.nextafter(middle, -np.inf), middle)
    return np.where(last == np.inf, np.inf, bounds)


def set_bits(words: ArrayLike) -> NDArray[np.intp]:
    """The positions of the ones in a set of 32-bit words."""
    return np.flatnonzero(np.unpackbits(np.array(words, "<u4").view(np.uint8), bitorder="little"))


def listed_codes(trees: list[Nodes]) -> dict[int, list[float]]:
    """For each feature with cuts on categories, the codes that any of them lists."""
    listed: dict[int, set[float]] = {}
    for tree in trees:
        for node, codes in tree.members.items():
            listed.setdefault(int(np.asarray(tree.features)[node]), set()).update(codes)
    return {feature: sorted(codes) for feature, codes in listed.items()}
