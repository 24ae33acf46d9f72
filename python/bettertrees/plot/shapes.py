"""A panel for each feature's effect, all on one vertical scale."""

import math
from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bettertrees.input.settings import feature_position, listed
from bettertrees.model.structure import Feature, Structure
from bettertrees.model.wording import first_of
from bettertrees.plot import palette
from bettertrees.plot.bands import Refits
from bettertrees.plot.bars import Bars, is_unseen
from bettertrees.plot.effects import Effect, Paths
from bettertrees.plot.score import Score
from bettertrees.plot.sheet import PAGE_WIDTH, SIGN_KEY, KeyEntry, Sheet, graduate, round_ticks
from bettertrees.plot.steps import Steps
from bettertrees.plot.typeset import ASIDE, SMALL, STRONG, Line, height_of

MOST_PANELS = 60
_COLUMNS = 3
_GAP = 14.0
_BESIDE = 7.0
_AXES_HEIGHT = 84.0
_COLUMN_WIDTH = 145.0


def _width_of(columns: int) -> float:
    return columns * (_COLUMN_WIDTH + _GAP) - _GAP


class _Panel:
    """A feature's ordinary values, and beside them its special codes and missing values."""

    def __init__(self, structure: Structure, effect: Effect) -> None:
        self.effect, feature, cells = effect, effect.feature, effect.cells.all
        ordinary = [at for at, cell in enumerate(cells) if cell.interval or cell.levels]
        self.side = Bars(structure, effect, list(range(len(ordinary), len(cells))), room=0)
        beside = self.side.least_width + _BESIDE
        room = max(_width_of(_COLUMNS) - beside, _COLUMN_WIDTH)
        self.main: Bars | Steps
        if feature.is_categorical or feature.kind == "boolean":
            ordinary.sort(key=lambda at: effect.average[at] if feature.is_categorical else at)
            self.main = Bars(structure, effect, ordinary, room)
        else:
            self.main = Steps(structure, effect, room)
        self.columns = math.ceil((self.main.least_width + beside + _GAP) / (_COLUMN_WIDTH + _GAP))
        self.width = _width_of(self.columns)
        self._main_width = self.width - beside
        self.heading = STRONG.wrapped(feature.name, self.width, 2) + self._remarks()
        self.label_height = max(self.main.label_height, self.side.label_height)

    def draw(self, sheet: Sheet, left: float, top: float, shared: Axes | None) -> tuple[Axes, Axes]:
        sheet.write(left, top - 2 - height_of(self.heading), self.heading)
        main = sheet.axes(left, top, self._main_width, _AXES_HEIGHT, shared)
        side = sheet.axes(left + self._main_width + _BESIDE, top, self.side.least_width, _AXES_HEIGHT, main)
        main.set_label(self.effect.feature.name)
        side.set_label(f"{self.effect.feature.name} (off the scale)")
        self.main.draw(main, self._main_width)
        self.side.draw(side, self.side.least_width)
        return main, side

    def _remarks(self) -> list[Line]:
        partners = [partner.name for partner in self.effect.partners]
        remarks = []
        if partners:
            lists = (f"varies with {', '.join(first_of(partners, most))}" for most in (6, 4, 3, 2))
            fitting = (words for words in lists if len(partners) == 1 or ASIDE.width(words) <= self.width)
            remarks.append(next(fitting, f"varies with {len(partners)} features"))
        if self.effect.limits is None and self.effect.band is None:
            remarks.append("too entangled to find the range")
        if isinstance(self.main, Steps) and not self.main.to_scale:
            remarks.append("step widths not to scale")
        return [Line(ASIDE.clipped(remark, self.width), ASIDE) for remark in remarks]


def draw(
    structure: Structure, score: Score, features: Iterable[int | str] | None, refits: Refits | None = None
) -> Figure:
    chosen, paths = _chosen(structure, features), Paths(structure, score)
    effects = [paths.effect(feature.index) for feature in chosen]
    title = f"Effect of each feature on the {score.name}"
    if not effects:
        return Sheet(PAGE_WIDTH, 0, title, note="The model has no cuts, so no feature has an effect.").figure
    if features is None:
        effects.sort(key=lambda effect: -effect.strength)
    if refits:
        effects = list(map(refits.banded, effects))
    rows = _packed([_Panel(structure, effect) for effect in effects], keep_order=features is not None)

    low, high = _limits(effects)
    ticks = round_ticks(low, high, 6)
    indent = SMALL.leading + max(map(SMALL.width, ticks.values())) + 9
    tops, height = [], -_GAP / 2
    for row in rows:
        tops.append(height + _GAP / 2 + max(height_of(panel.heading) for panel in row) + 2)
        height = tops[-1] + _AXES_HEIGHT + max(panel.label_height for panel in row)
    widest = max(_width_of(sum(panel.columns for panel in row)) for row in rows)
    key = [KeyEntry(refits.meaning, palette.BAND)] if refits else _key(effects)
    sheet = Sheet(max(PAGE_WIDTH, indent + widest + 4), height, title, key, _note(effects))

    shared = None
    for row, top in zip(rows, tops, strict=True):
        left = indent
        for panel in row:
            main, side = panel.draw(sheet, left, top, shared)
            shared = shared or main
            for axes in (main, side):
                axes.set_ylim(low, high)
                graduate(axes, "y", ticks)
                axes.axhline(0, color=palette.LINE, linewidth=0.6)
            if panel is row[0]:
                main.tick_params(labelleft=True)
                main.set_ylabel("effect", labelpad=2, **SMALL.properties)
            left += panel.width + _GAP
    return sheet.figure


def _chosen(structure: Structure, features: Iterable[int | str] | None) -> list[Feature]:
    if features is None:
        chosen = list(structure.used)
    else:
        wanted = [features] if isinstance(features, (str, int)) else listed("features", features)
        positions = dict.fromkeys(feature_position("features", each, structure.names) for each in wanted)
        chosen = [structure.features[position] for position in positions]
        if not chosen:
            raise ValueError("features is empty; name at least one")
    if len(chosen) > MOST_PANELS:
        raise ValueError(f"{len(chosen)} features are too many to draw; pass up to {MOST_PANELS} as features")
    return chosen


def _packed(panels: list[_Panel], *, keep_order: bool) -> list[list[_Panel]]:
    """Rows of panels. Unless the order must be kept, a narrow panel fills the gap that a wide one left."""
    rows: list[list[_Panel]] = []
    for panel in panels:
        candidates = rows[-1:] if keep_order else rows
        roomy = [row for row in candidates if sum(each.columns for each in row) + panel.columns <= _COLUMNS]
        if roomy:
            roomy[0].append(panel)
        else:
            rows.append([panel])
    return rows


def _limits(effects: list[Effect]) -> tuple[float, float]:
    low = min(0.0, *(float(effect.extent.min()) for effect in effects))
    high = max(0.0, *(float(effect.extent.max()) for effect in effects))
    # More room below, for the marks of the training values.
    return (low - 0.09 * (high - low), high + 0.05 * (high - low)) if high > low else (-1.0, 1.0)


def _key(effects: list[Effect]) -> list[KeyEntry]:
    key = list(SIGN_KEY)
    if any(effect.partners and effect.limits for effect in effects):
        key.append(KeyEntry("range that other features allow", palette.RANGE))
    if any(is_unseen(effect, cell) for effect in effects for cell in range(len(effect.cells.all))):
        key.append(KeyEntry("rare or absent in training", palette.PAPER, palette.MUTED))
    return key


def _note(effects: list[Effect]) -> str:
    note = (
        "The black line is the average change in score from setting a feature to a value. A threshold "
        "belongs to the step on its left. Marks above an axis show where the training values lie."
    )
    if all(effect.cells.profiled for effect in effects):
        return note
    return f"{note} Where the model has no record of those, all steps count alike in the averages."
