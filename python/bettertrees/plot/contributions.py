"""One row's score as a waterfall from the base through each tree."""

from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bettertrees.model.row import Row
from bettertrees.model.structure import Rule, Structure
from bettertrees.model.text import counted
from bettertrees.model.wording import abridged, amount, with_symbols
from bettertrees.plot import palette
from bettertrees.plot.score import Score
from bettertrees.plot.sheet import PAGE_WIDTH, SIGN_KEY, Sheet, graduate, round_ticks
from bettertrees.plot.typeset import ASIDE, BODY, SMALL, STRONG, Line, height_of, width_of

_TEXT_WIDTH = 250.0
_PADDING = 3.0
_GAP = 9.0
_BAR = 9.0


class _Entry(NamedTuple):
    name: Line
    reason: list[Line]
    value: float
    #: Whether the value is the score so far, rather than a change in it.
    is_total: bool = False

    @property
    def height(self) -> float:
        return max(height_of(self.reason), BODY.leading) + 2 * _PADDING

    @property
    def amount(self) -> list[Line]:
        return [Line(amount(self.value), STRONG if self.is_total else BODY)]


def draw(structure: Structure, score: Score, row: Row, top: int) -> Figure:
    entries = [
        _Entry(
            Line("base", STRONG), BODY.wrapped(score.outcome(structure.base), _TEXT_WIDTH), score.base, True
        ),
        *_trees(structure, score, row, top),
        _Entry(
            Line("score", STRONG),
            STRONG.wrapped(score.outcome(row.margins), _TEXT_WIDTH),
            row.margins[score.output],
            True,
        ),
    ]
    reasons_at = width_of([entry.name for entry in entries]) + _GAP
    amounts_at = reasons_at + max(width_of(entry.reason) for entry in entries) + _GAP
    amounts_at += max(width_of(entry.amount) for entry in entries)
    axes_width = max(150.0, PAGE_WIDTH - amounts_at - 2 * _GAP)
    width, height = amounts_at + axes_width + 2 * _GAP, sum(entry.height for entry in entries)

    sheet = Sheet(width, height + 26, f"How the trees add up to this row's {score.name}", SIGN_KEY)
    axes = sheet.axes(amounts_at + _GAP, 0, axes_width, height)
    y, running, reached, middles = 0.0, 0.0, [], []
    for entry in entries:
        sheet.line([(0, y), (amounts_at, y)], palette.GRID, 0.6)
        sheet.write(0, y + _PADDING, [entry.name])
        sheet.write(reasons_at, y + _PADDING, entry.reason)
        sheet.write(amounts_at, y + _PADDING, entry.amount, "right")
        middles.append(y + _PADDING + BODY.leading / 2)
        if entry.is_total:
            running = entry.value
            axes.plot(running, middles[-1], "D", color=palette.INK, markersize=4.5, zorder=3)
        else:
            axes.barh(middles[-1], entry.value, _BAR, running, color=palette.of_sign(entry.value), zorder=2)
            running += entry.value
        reached.append(running)
        y += entry.height
    axes.vlines(reached[:-1], middles[:-1], middles[1:], color=palette.MUTED, lw=0.6, zorder=1)
    axes.set_ylim(height, 0)
    room = 0.07 * (max(reached) - min(reached)) or max(1.0, 0.07 * abs(running))
    _mark_scale(axes, min(reached) - room, max(reached) + room, axes_width, score.name)
    return sheet.figure


def _trees(structure: Structure, score: Score, row: Row, top: int) -> list[_Entry]:
    """The trees that move the score most, and one entry for all others."""
    leaves = [structure.rule(tree, leaf) for tree, leaf in enumerate(row.leaves)]
    values = list(map(score.added_by, leaves))
    order = sorted(range(len(leaves)), key=lambda tree: -abs(values[tree]))
    entries = []
    for tree in order[:top]:
        features = [structure.features[index] for index in leaves[tree].features]
        held = ", ".join(f"{feature.label}: {row.value(feature)}" for feature in features)
        reason = BODY.wrapped(with_symbols(abridged(leaves[tree].sentence, 4)), _TEXT_WIDTH)
        for footnote in _consulted(leaves[tree], row, structure):
            reason += ASIDE.wrapped(with_symbols(abridged(footnote, 4)), _TEXT_WIDTH)
        entries.append(
            _Entry(Line(f"tree {tree + 1}", BODY), reason + ASIDE.wrapped(held, _TEXT_WIDTH, 3), values[tree])
        )
    if rest := order[top:]:
        others = [Line(counted(len(rest), "other tree"), BODY)]
        entries.append(_Entry(Line("rest", BODY), others, sum(values[tree] for tree in rest)))
    return entries


def _consulted(rule: Rule, row: Row, structure: Structure) -> list[str]:
    """The footnotes of the cuts whose value the row lacks."""
    lacking = (structure.features[index] for index in rule.features if row.lacks(index))
    openings = tuple(f"if {feature.label} is missing:" for feature in lacking)
    return [footnote for footnote in rule.footnotes if footnote.partition(" ")[2].startswith(openings)]


def _mark_scale(axes: Axes, low: float, high: float, width: float, label: str) -> None:
    """Give axes that are ``width`` points wide a labelled horizontal scale with grid lines."""
    for most in range(6, 0, -1):
        ticks = round_ticks(low, high, most)
        if (len(ticks) + 1) * (max(map(SMALL.width, ticks.values()), default=0) + 6) <= width:
            break
    axes.set_xlim(low, high)
    graduate(axes, "x", ticks)
    axes.set_xlabel(SMALL.clipped(label, width), labelpad=3, **SMALL.properties)
