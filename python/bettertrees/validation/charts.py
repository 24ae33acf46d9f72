"""Small charts as inline SVG, for the pages of :mod:`bettertrees.validation.page`."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bettertrees.model.wording import printable, with_symbols
from bettertrees.plot import palette
from bettertrees.validation.metrics import Curve
from bettertrees.validation.page import Html, element, joined

#: Okabe and Ito's colours, which stay apart in every common kind of colour blindness.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1c1c1c", "#8c6d31")
_WIDTH, _HEIGHT = 480, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 462, 10, 258
#: About the width of a letter.
_LETTER = 7.4


class Series(NamedTuple):
    """A named line or set of dots. A guide is a grey dashed line, such as the diagonal."""

    name: str
    x: ArrayLike
    y: ArrayLike
    look: Literal["line", "dots", "guide"] = "line"
    #: The lower and upper end of a whisker at each point.
    whiskers: tuple[ArrayLike, ArrayLike] | None = None


class Mark(NamedTuple):
    """A point to single out."""

    x: float
    y: float
    label: str


class Axis(NamedTuple):
    title: str
    #: By default, the range of the data.
    limits: tuple[float, float] | None = None
    percent: bool = False


class _Scale:
    def __init__(self, axis: Axis, data: Sequence[ArrayLike], start: float, end: float) -> None:
        values = np.concatenate([np.empty(0), *(np.ravel(part) for part in data)])
        # The difference of the ends must be finite too.
        values = values[np.isfinite(values)].clip(-1e300, 1e300)
        low, high = axis.limits or ((values.min(), values.max()) if len(values) else (0.0, 1.0))
        if high - low <= 1e-9 * abs(high):
            low, high = low - (abs(low) / 10 or 0.5), high + (abs(high) / 10 or 0.5)
        power = 10.0 ** math.floor(math.log10((high - low) / 6))
        step = next(times * power for times in (1, 2, 5, 10, 20) if times * power * 6 >= high - low)
        if axis.limits is None:
            low, high = math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step
        rounds = (at * step for at in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1))
        self._ends, self._pixels = (low, high), (start, end)
        self.ticks = [
            (float(self(at)), with_symbols(f"{100 * at:.10g}%" if axis.percent else f"{at:,.10g}"))
            for at in rounds
        ]

    def __call__(self, values: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(np.interp(np.asarray(values, np.float64), self._ends, self._pixels)).round(1)


def line_chart(title: str, series: Sequence[Series], x: Axis, y: Axis, marks: Sequence[Mark] = ()) -> Html:
    """Lines and dots with a legend. A line may have any number of points: it is thinned to the pixels."""
    ends = [end for each in series for end in each.whiskers or ()]
    across = _Scale(x, [each.x for each in series], _LEFT, _RIGHT)
    up = _Scale(y, [each.y for each in series] + ends, _BOTTOM, _TOP)
    parts = [_frame(across.ticks, x.title, up, y.title)]
    colors, legend = cycle(COLORS), []
    for each in series:
        color = palette.MUTED if each.look == "guide" else next(colors)
        xs, ys = across(each.x), up(each.y)
        if each.whiskers:
            spans = zip(xs, *map(up, each.whiskers), strict=True)
            parts += [_line(at, low, at, high, color) for at, low, high in spans if np.isfinite(low + high)]
        parts.append(_points(np.column_stack([xs, ys])[np.isfinite(xs + ys)], each.look, color))
        swatch = [[10.0, 5.0]] if each.look == "dots" else [[0.0, 5.0], [20.0, 5.0]]
        legend.append((each.name, _points(np.array(swatch), each.look, color)))
    taken: list[tuple[float, float, float]] = []
    parts += [_mark(float(across(mark.x)), float(up(mark.y)), mark.label, taken) for mark in marks]
    return _figure(title, parts, legend)


def roc_chart(title: str, curves: Sequence[tuple[str, Curve]], marks: Sequence[Mark] = ()) -> Html:
    """A line for each named curve, beside that of chance."""
    lines = []
    for name, curve in curves:
        events, others = (np.append(1.0, 1 - passed)[::-1] for passed in curve.passed())
        lines.append(Series(f"{name}, AUC {curve.auc:.4f}", others, events))
    x, y = (Axis(f"{kind} positive rate", (0.0, 1.0), percent=True) for kind in ("False", "True"))
    return line_chart(title, [*lines, Series("chance", [0, 1], [0, 1], "guide")], x, y, marks)


def bar_chart(
    title: str, labels: Sequence[str], series: Sequence[tuple[str, ArrayLike]], x_title: str, y: Axis
) -> Html:
    """For each label, a bar of each named series."""
    up = _Scale(y, [0.0, *(values for _, values in series)], _BOTTOM, _TOP)
    slot = (_RIGHT - _LEFT) / max(1, len(labels))
    width, zero = 0.8 * slot / max(1, len(series)), float(up(0.0))
    shown = [_clipped(printable(label), max(10, int(slot / _LETTER))) for label in labels]
    stride = math.ceil((max(map(len, shown), default=0) * _LETTER + 4) / slot)
    ticks = [(_LEFT + (at + 0.5) * slot, label) for at, label in enumerate(shown)][::stride]
    parts, legend = [_frame(ticks, x_title, up, y.title)], []
    for place, ((name, values), color) in enumerate(zip(series, cycle(COLORS))):
        for at, (label, top) in enumerate(zip(labels, up(values), strict=True)):
            left = _LEFT + (at + 0.1) * slot + place * width
            if np.isfinite(top):
                parts.append(_box(left, min(top, zero), width, abs(top - zero), color, f"{label}: {name}"))
        legend.append((name, _box(4, 0, 12, 10, color, name)))
    return _figure(title, parts, legend)


def meter(share: float) -> Html:
    """A bar for a table's cell, filled to ``share``."""
    bar = element("div", style=f"width:{100 * share:.1f}%;height:.7em;margin-top:.4em;background:{COLORS[0]}")
    return element("div", bar, style="min-width:70px")


def _figure(title: str, parts: list[Html], legend: list[tuple[str, Html]]) -> Html:
    keys = [element("span", element("svg", swatch), name) for name, swatch in legend if name]
    return element(
        "figure",
        element("figcaption", title),
        element("svg", *parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=title),
        element("div", *keys, class_="legend"),
    )


def _frame(ticks: list[tuple[float, str]], x_title: str, up: _Scale, y_title: str) -> Html:
    parts = [_line(_LEFT, _BOTTOM, _RIGHT, _BOTTOM, palette.LINE)]
    for at, label in up.ticks:
        # A long number is squeezed rather than run into the title.
        squeeze = {"textLength": 42, "lengthAdjust": "spacingAndGlyphs"} if len(label) > 6 else {}
        parts += [
            _line(_LEFT, at, _RIGHT, at, "#00000014"),
            _text(_LEFT - 5, at + 4, label, "end", **squeeze),
        ]
    for at, label in ticks:
        inside = min(at, _WIDTH - len(label) * _LETTER / 2)
        parts += [_line(at, _BOTTOM, at, _BOTTOM + 4, palette.LINE), _text(inside, _BOTTOM + 17, label)]
    parts.append(_text((_LEFT + _RIGHT) / 2, _HEIGHT - 6, _clipped(x_title, 58)))
    parts.append(_text(-(_TOP + _BOTTOM) / 2, 11, _clipped(y_title, 38), transform="rotate(-90)"))
    return joined(parts)


def _points(points: NDArray[np.float64], look: str, color: str) -> Html:
    if look == "dots":
        return joined(element("circle", cx=x, cy=y, r=3.5, fill=color) for x, y in points.tolist())
    moves = np.abs(np.diff(points.round(), axis=0, prepend=np.zeros((1, 2)))).sum(axis=1) > 0
    moves[-1:] = True
    return element(
        "polyline",
        points=" ".join(f"{x:g},{y:g}" for x, y in points[moves].tolist()),
        fill="none",
        stroke=color,
        stroke_width=1 if look == "guide" else 2,
        stroke_linejoin="round",
        stroke_dasharray="4 3" if look == "guide" else None,
    )


def _mark(x: float, y: float, label: str, taken: list[tuple[float, float, float]]) -> Html:
    """A ring with its label, which moves past the ``(left, right, baseline)`` of the earlier labels."""
    label = _clipped(label, 36)
    width = len(label) * _LETTER
    left = x + 9 if x + 9 + width <= _WIDTH else max(_LEFT, x - 9 - width)
    baseline, step = (y + 15, 14) if y < _BOTTOM - 60 else (y - 7, -14)
    while any(left < end and start < left + width and abs(baseline - at) < 13 for start, end, at in taken):
        baseline += step
    taken.append((left, left + width, baseline))
    ring = element("circle", cx=x, cy=y, r=4, fill=palette.PAPER, stroke=palette.INK, stroke_width=1.8)
    beside = (left, "start") if left > x else (left + width, "end")
    return joined([ring, _text(beside[0], baseline, label, beside[1], class_="halo")])


def _line(x1: float, y1: float, x2: float, y2: float, color: str) -> Html:
    return element("path", d=f"M{x1:g} {y1:g}L{x2:g} {y2:g}", stroke=color)


def _box(left: float, top: float, width: float, height: float, color: str, tip: str) -> Html:
    sizes = {"x": left, "y": top, "width": width, "height": height}
    return element(
        "rect", element("title", tip), fill=color, **{key: f"{at:.1f}" for key, at in sizes.items()}
    )


def _text(x: float, y: float, words: str, anchor: str = "middle", **more: object) -> Html:
    return element("text", words, x=f"{x:.1f}", y=f"{y:.1f}", text_anchor=anchor, **more)


def _clipped(words: str, most: int) -> str:
    return words if len(words) <= most else f"{words[: most - 1]}…"
