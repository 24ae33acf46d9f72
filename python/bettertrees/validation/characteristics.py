"""Rows binned by each thing that a model tells apart, and how two populations differ in those bins."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bettertrees.input.tables import Table
from bettertrees.model.state import State
from bettertrees.model.structure import Condition, Feature, Interval, Structure
from bettertrees.model.wording import abridged, first_of, with_symbols
from bettertrees.plot.cells import Cell, Cells
from bettertrees.scorecard.card import Scorecard
from bettertrees.validation.cuts import one_feature_cuts
from bettertrees.validation.leaves import MOST_LEAVES
from bettertrees.validation.metrics import Floats, equal_bins
from bettertrees.validation.rows import Rows, used_columns

#: A feature that the model divides more finely gets tenths, or its commonest levels, instead.
_MOST_CELLS = 24
_MOST_LEVELS = 12


class Population(NamedTuple):
    """Rows without labels."""

    table: Table
    weights: Floats
    predictions: Floats


class Characteristic(NamedTuple):
    name: str
    bins: list[str]
    #: The bin of each labelled row, and of each new row.
    old: NDArray[Any]
    new: NDArray[Any] | None


class Drift(NamedTuple):
    """The shares of each bin among the labelled and the new rows, and its part of the index."""

    old: Floats
    new: Floats
    parts: Floats

    @property
    def psi(self) -> float:
        return float(self.parts.sum())


def drift_of(characteristic: Characteristic, rows: Rows, new: Population) -> Drift:
    pairs = ((characteristic.old, rows.weights), (np.asarray(characteristic.new), new.weights))
    old, later = (
        np.bincount(bins, weights, len(characteristic.bins)) / weights.sum() for bins, weights in pairs
    )
    # A bin that one side lacks gets half a row there.
    ratios = np.where(later > 0, later, 0.5 / new.table.rows) / np.where(old > 0, old, 0.5 / len(rows))
    return Drift(old, later, ((later - old) * np.log(ratios)).clip(0))


def of_score(
    name: str, old: Floats, weights: Floats, new: Floats, show: Callable[[float], str]
) -> Characteristic:
    """Tenths of the labelled rows' scores."""
    ends = equal_bins(old, weights)
    bounds = [None, *map(show, ends), None]
    bins = list(map(_between, bounds, bounds[1:]))
    return Characteristic(name, bins, np.searchsorted(ends, old), np.searchsorted(ends, new))


def of_features(rows: Rows, new: Population | None) -> dict[int, Characteristic]:
    """Each feature that the model reads, binned by all its cuts. Each special code has its own bin."""
    structure = rows.structure
    later = None if new is None else used_columns(structure, new.table, rows.threads)
    conditions, found = _conditions(structure), {}
    for feature in structure.used:
        values = rows.encoded[feature.index]
        codes = [_only(feature, codes=(code,)) for code in feature.special]
        cuts = conditions.get(feature.index, [])
        if not cuts or len(Cells(feature, cuts).all) > _MOST_CELLS + len(codes):
            cuts = _coarse(feature, values, rows.weights)
        cells = Cells(feature, [*cuts, *codes])
        size = np.min_scalar_type(len(cells.all))
        found[feature.index] = Characteristic(
            feature.name,
            [_words(structure, feature, cell) for cell in cells.all],
            cells.locate(values).astype(size),
            None if later is None else cells.locate(later[feature.index]).astype(size),
        )
    return found


def of_scorecard(state: State, rows: Rows, new: Population) -> list[Characteristic]:
    """The characteristics of the model's scorecard, if it can have one."""
    if rows.n_classes != 2 or rows.structure.n_leaves > MOST_LEAVES:
        return []
    try:
        card = Scorecard(state, 600, 50, 20, rows.structure.classes[1], rows.threads)
    except ValueError:
        return []
    return [
        Characteristic(
            each.name, [with_symbols(abridged(words, _MOST_LEVELS)) for words in each.labels], *bins
        )
        for each, *bins in zip(
            card.characteristics, card.bins(rows.table).T, card.bins(new.table).T, strict=True
        )
    ]


def _conditions(structure: Structure) -> dict[int, list[Condition]]:
    found: dict[int, list[Condition]] = {}
    for cut in one_feature_cuts(structure) if structure.n_leaves <= MOST_LEAVES else ():
        found.setdefault(cut.left.feature, []).extend((cut.left, cut.right))
    return found


def _only(feature: Feature, **admitted: Any) -> Condition:
    return Condition(
        feature.index, **{"interval": None, "codes": (), "levels": (), "missing": False, **admitted}
    )


def _coarse(feature: Feature, values: Floats, weights: Floats) -> list[Condition]:
    ordinary = np.isfinite(values) & ~np.isin(values, feature.special)
    values, weights = values[ordinary], weights[ordinary]
    if feature.is_categorical:
        commonest = np.argsort(-np.bincount(values.astype(np.intp), weights), kind="stable")[:_MOST_LEVELS]
        return [_only(feature, levels=(level,)) for level in commonest.tolist()]
    return [_only(feature, interval=Interval(None, end)) for end in equal_bins(values, weights).tolist()]


def _words(structure: Structure, feature: Feature, cell: Cell) -> str:
    def show(value: float) -> str:
        return with_symbols(structure.show(feature.index, value))

    if cell.is_missing:
        return "missing or unknown" if feature.is_categorical else "missing"
    if cell.interval is None:
        values = ", ".join(first_of(list(map(show, cell.levels or cell.codes)), _MOST_LEVELS))
        return values if cell.levels else f"code {values}"
    if feature.kind == "boolean":
        return "true" if cell.interval.up_to is None else "false"
    return _between(*(None if end is None else show(end) for end in cell.interval))


def _between(above: str | None, up_to: str | None) -> str:
    ends = [f"{sign} {end}" for sign, end in ((">", above), ("≤", up_to)) if end is not None]
    return " and ".join(ends) or "any value"
