"""The best, the median and the worst row side by side, with a line for each characteristic."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bettertrees.model import wording
from bettertrees.plot import palette
from bettertrees.plot.sheet import PAGE_WIDTH, KeyEntry, Sheet
from bettertrees.plot.typeset import ASIDE, BODY, SMALL, STRONG, Line, height_of, width_of
from bettertrees.scorecard.parts import Characteristic

if TYPE_CHECKING:
    from bettertrees.scorecard.card import Scorecard

_KEY = (
    KeyEntry("more points than the mean", palette.LOWERS),
    KeyEntry("fewer", palette.RAISES),
    KeyEntry("the most possible", palette.GRID),
)
_MOST_SHOWN = 40
_WIDEST_NAME = 104.0
_GAP = 10.0
_HEAD = 26.0
_NUMBER = 20.0
_BAR = 6.0
_PADDING = 4.0


def draw(card: "Scorecard", rows: NDArray[np.intp], bins: NDArray[np.uint32]) -> Figure:
    columns = list(zip(card.characteristics, bins.T, strict=True))
    scores = sum((each.points[at] for each, at in columns), np.full(len(rows), card.base))
    shown = sorted(columns, key=lambda column: -np.ptp(column[0].points[column[1]]))[:_MOST_SHOWN]
    names = [BODY.wrapped(each.name, _WIDEST_NAME, 3) for each, _ in shown]
    left = max(map(width_of, names), default=0.0) + _GAP
    pitch = (PAGE_WIDTH + _GAP - left) / len(rows)
    words = [[_words(each.bins[one].label, pitch - _GAP) for one in at] for each, at in shown]
    heights = [
        2 * _PADDING + max(height_of(name), BODY.leading + max(map(height_of, labels)))
        for name, labels in zip(names, words, strict=True)
    ]
    note = f"Each score is the base of {card.base} plus the points in its column. Ticks mark the means."
    if len(shown) < len(columns):
        note += (
            f" The {len(columns) - len(shown)} characteristics in which the rows differ least are left out."
        )
    sheet = Sheet(PAGE_WIDTH, _HEAD + sum(heights), "The best, the median and the worst row", _KEY, note)

    for at, (title, row, score) in enumerate(zip(("Best", "Median", "Worst"), rows, scores, strict=True)):
        risk = f"row {row}, risk {wording.percent(card.risk(score))}"
        sheet.write(left + at * pitch, 0, [Line(f"{title}: {score} points", STRONG), Line(risk, ASIDE)])
    per_point = (pitch - _GAP - _NUMBER) / max([1, *(each.points.max() for each, _ in shown)])
    top = _HEAD
    for (each, positions), name, labels, height in zip(shown, names, words, heights, strict=True):
        sheet.line([(0, top), (PAGE_WIDTH, top)], palette.LINE, 0.4)
        sheet.write(0, top + _PADDING, name)
        for at, (position, label) in enumerate(zip(positions, labels, strict=True)):
            _bar(sheet, (left + at * pitch, top + _PADDING), each, each.bins[position].points, per_point)
            sheet.write(left + at * pitch, top + _PADDING + BODY.leading, label)
        top += height
    return sheet.figure


def _words(label: str, width: float) -> list[Line]:
    return SMALL.wrapped(wording.with_symbols(wording.abridged(label, 4)), width, 5)


def _bar(
    sheet: Sheet, corner: tuple[float, float], each: Characteristic, points: int, per_point: float
) -> None:
    # Points lower the risk, so they take the colours that mean this in the other plots.
    color = palette.of_sign(each.mean - points)
    start, middle = corner[0] + _NUMBER, corner[1] + 0.45 * BODY.leading
    sheet.write(*corner, [Line(str(points), STRONG)])
    for length, fill in ((each.points.max(), palette.GRID), (points, color)):
        sheet.box(start, middle - _BAR / 2, max(length * per_point, 4.0), _BAR, facecolor=fill, linewidth=0)
    mean = start + each.mean * per_point
    sheet.line([(mean, middle - 0.7 * _BAR), (mean, middle + 0.7 * _BAR)], palette.INK, 0.7, layer=3)
