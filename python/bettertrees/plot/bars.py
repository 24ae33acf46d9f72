"""The effects of values that lie on no scale: levels, booleans, special codes and missing values."""

from matplotlib.axes import Axes

from bettertrees.model.structure import Structure
from bettertrees.model.wording import first_of, with_symbols
from bettertrees.plot import palette
from bettertrees.plot.cells import Cell
from bettertrees.plot.effects import Effect
from bettertrees.plot.typeset import SMALL

_UPRIGHT_SLOT = 12.0
_UPRIGHT_LABEL = 120.0
_LEVEL_LABEL = 54.0
_MOST_LINES = 5
_WIDEST_BAR = 22.0


class Bars:
    """A bar for each of some cells. Labels stand upright if they need more than ``room`` side by side."""

    def __init__(self, structure: Structure, effect: Effect, cells: list[int], room: float) -> None:
        self._effect, self._cells = effect, cells
        self._names = [_names(structure, effect, effect.cells.all[cell]) for cell in cells]
        self._upright = sum(self._stacked(_LEVEL_LABEL)[1]) > room
        if self._upright:
            self.least_width = _UPRIGHT_SLOT * len(cells)
            self.label_height = 5 + max(SMALL.width(_one_line(names)) for names in self._names)
        else:
            self.least_width = sum(self._stacked(_LEVEL_LABEL)[1])
            self.label_height = 5 + SMALL.leading * min(_MOST_LINES, max(map(len, self._names), default=0))

    def draw(self, axes: Axes, width: float) -> None:
        labels, slots = self._labels(width)
        effect, spare = self._effect, (width - sum(slots)) / max(1, len(slots))
        slots = [slot + spare for slot in slots]
        middles = [sum(slots[:at]) + slot / 2 for at, slot in enumerate(slots)]
        thickness = min(_WIDEST_BAR, 0.55 * min(slots, default=0))
        if effect.limits and effect.partners:
            low, high = (limit[self._cells] for limit in effect.limits)
            axes.bar(
                middles, high - low, 1.5 * thickness, low, color=palette.RANGE, lw=0, zorder=2, label="range"
            )
        if effect.band:
            low, high = effect.band.by_cell[:, self._cells]
            axes.bar(middles, high - low, 1.5 * thickness, low, color=palette.BAND, lw=0, label="band")
        else:
            self._fill(axes, middles, thickness)
        starts, ends = ([middle + side * thickness / 2 for middle in middles] for side in (-1, 1))
        axes.hlines(effect.average[self._cells], starts, ends, color=palette.INK, lw=1.1, zorder=3)
        axes.set_xlim(0, width)
        axes.set_xticks(middles, labels, rotation=90 * self._upright, **SMALL.properties)

    def _fill(self, axes: Axes, middles: list[float], thickness: float) -> None:
        effect = self._effect
        bars = axes.bar(middles, effect.average[self._cells], thickness, lw=0, label="average")
        for bar, cell in zip(bars, self._cells, strict=True):
            color = palette.of_sign(effect.average[cell])
            if is_unseen(effect, cell):
                bar.set(facecolor="none", edgecolor=color, linewidth=0.7)
            else:
                bar.set(facecolor=color, alpha=palette.FILL_OPACITY)

    def _labels(self, width: float) -> tuple[list[str], list[float]]:
        """The fullest labels that fit in ``width``, and the room that each needs."""
        if self._upright:
            return list(map(_one_line, self._names)), [_UPRIGHT_SLOT] * len(self._names)
        tried = (self._stacked(_LEVEL_LABEL * times) for times in (3, 2, 1.7, 1.4, 1.2, 1.1))
        return next((each for each in tried if sum(each[1]) <= width), self._stacked(_LEVEL_LABEL))

    def _stacked(self, longest: float) -> tuple[list[str], list[float]]:
        stacks = [
            [SMALL.clipped(name, longest) for name in first_of(each, _MOST_LINES)] for each in self._names
        ]
        return list(map("\n".join, stacks)), [max(map(SMALL.width, stack)) + 5 for stack in stacks]


def is_unseen(effect: Effect, cell: int) -> bool:
    """Whether a cell is for missing values or codes of which the feature's profile shows none."""
    cells = effect.cells
    return cells.profiled and not (cells.shares[cell] or cells.all[cell].levels or cells.all[cell].interval)


def _names(structure: Structure, effect: Effect, cell: Cell) -> list[str]:
    """The values in a cell, the most frequent first."""
    feature = effect.feature
    if cell.is_missing:
        return ["missing"]
    if cell.interval:
        return ["true" if cell.interval.up_to is None else "false"]
    if cell.codes:
        codes = ", ".join(first_of([structure.show(feature.index, code) for code in cell.codes], 3))
        return [with_symbols(f"code{'s' * (len(cell.codes) > 1)} {codes}")]
    shares = feature.profile.shares if feature.profile else [0.0] * len(feature.levels)
    names = [structure.show(feature.index, at) for at in sorted(cell.levels, key=lambda at: -shares[at])]
    # Quotes cost room, so they stay only where the level could be misread without them.
    return [
        name[1:-1] if name[0] == '"' and name[1:-1].strip() not in ("", "missing") else name for name in names
    ]


def _one_line(names: list[str]) -> str:
    others = f" +{len(names) - 1} more" if len(names) > 1 else ""
    return SMALL.clipped(names[0], _UPRIGHT_LABEL - SMALL.width(others)) + others
