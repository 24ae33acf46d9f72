"""The effect of an ordered feature, as steps along its scale."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from sklearn.isotonic import isotonic_regression

from bettertrees.model.structure import Feature, Structure
from bettertrees.model.wording import with_symbols
from bettertrees.plot import palette
from bettertrees.plot.effects import Band, Effect
from bettertrees.plot.sheet import round_ticks
from bettertrees.plot.typeset import ASIDE, SMALL, Style

_MICROSECONDS_A_DAY = 86_400e6
_NARROWEST_STEP = 0.012
_WIDEST_COUNT = 24
_LONGEST_LABEL = 136.0
_LEAST_WIDTH = 56.0
_LABEL_GAP = 4.0
# Labels may pass the ends of the axes by this much, into the gaps beside them.
_OVERHANG = 3.0
_LEADER = 9.0


class _Tick(NamedTuple):
    at: float
    text: str
    style: Style

    @property
    def length(self) -> float:
        return self.style.width(self.text) + _LABEL_GAP


class Steps:
    """The horizontal unit is the feature's own, or days for times, unless the steps are not to scale."""

    def __init__(self, structure: Structure, effect: Effect, room: float) -> None:
        self._structure, self._effect, feature = structure, effect, effect.feature
        intervals = [cell.interval for cell in effect.cells.all if cell.interval]
        self._thresholds = [interval.up_to for interval in intervals if interval.up_to is not None]
        self._quantiles = feature.profile.quantiles if feature.profile else ()
        self._unit = _MICROSECONDS_A_DAY if feature.is_time else 1.0
        self._counts = _is_count(feature, [*self._quantiles, *self._thresholds])
        edges = [edge / self._unit for edge in self._true_edges()]
        narrowest, span = min(high - low for low, high in pairwise(edges)), edges[-1] - edges[0]
        # Neither may a step vanish, nor the scale be finer than floating point can draw.
        self.to_scale = narrowest >= _NARROWEST_STEP * span > 1e-12 * abs(edges[0]) and span < 1e300
        self._edges = edges if self.to_scale else [float(edge) for edge in range(len(edges))]
        self._marked = self._threshold_ticks(room)
        self.least_width = max(_LEAST_WIDTH, sum(tick.length for tick in self._marked) - 2 * _OVERHANG)
        self.label_height = _LEADER + SMALL.leading + 2

    def draw(self, axes: Axes, width: float) -> None:
        edges, count = self._edges, len(self._edges) - 1
        average = self._effect.average[:count]
        if self._effect.limits and self._effect.partners:
            low, high = (limit[:count] for limit in self._effect.limits)
            axes.stairs(
                high, edges, baseline=low, fill=True, color=palette.RANGE, lw=0, zorder=2, label="range"
            )
        if self._effect.band:
            self._draw_band(axes, self._effect.band)
        else:
            for color, part in ((palette.RAISES, average.clip(min=0)), (palette.LOWERS, average.clip(max=0))):
                axes.stairs(part, edges, fill=True, color=color, alpha=palette.FILL_OPACITY, lw=0)
        axes.stairs(average, edges, baseline=None, color=palette.INK, lw=1.1, zorder=3, label="average")
        if self.to_scale:
            rug = np.array(self._quantiles) / self._unit
            axes.vlines(rug, 0, 0.035, transform=axes.get_xaxis_transform(), color=palette.MUTED, lw=0.5)
        axes.set_xlim(edges[0], edges[-1])
        for tick, shift in self._spread(width):
            axes.annotate(
                tick.text,
                (tick.at, 0),
                xycoords=("data", "axes fraction"),
                xytext=(shift, -_LEADER - 1),
                textcoords="offset points",
                ha="center",
                va="top",
                **tick.style.properties,
            )
            under = tick.at + shift * (edges[-1] - edges[0]) / width
            depth = _LEADER / 72 * axes.figure.dpi / axes.bbox.height
            axes.plot(
                [tick.at, tick.at, under],
                [0, -depth / 4, -depth],
                transform=axes.get_xaxis_transform(),
                color=palette.LINE,
                lw=0.6,
                clip_on=False,
            )

    def _draw_band(self, axes: Axes, band: Band) -> None:
        thresholds = np.floor(band.thresholds) + 0.5 if self._counts else band.thresholds
        ends = np.interp([-np.inf, *thresholds, np.inf], self._true_edges(), self._edges)
        low, high = band.along
        axes.stairs(high, ends, baseline=low, fill=True, color=palette.BAND, lw=0, zorder=2, label="band")

    def _true_edges(self) -> list[float]:
        known = [*self._quantiles, *self._thresholds] or [0.0]
        low, high = min(known), max(known)
        if self._counts:
            # A whole number sits in the middle of its step, which leaves no doubt about its side.
            last = max(high, self._thresholds[-1] + 1) if self._thresholds else high
            return [low - 0.5, *(at + 0.5 for at in self._thresholds), last + 0.5]
        room = 0.07 * (high - low) or max(self._unit, 0.07 * abs(low))
        first, last = (self._thresholds[0], self._thresholds[-1]) if self._thresholds else (low, high)
        return [min(low - room / 4, first - room), *self._thresholds, max(high + room / 4, last + room)]

    def _threshold_ticks(self, room: float) -> list[_Tick]:
        """The thresholds with the largest jumps that fit side by side in ``room``, ascending."""
        jumps = np.abs(np.diff(self._effect.extent[:, : len(self._edges) - 1])).max(axis=0)
        shift = 0.5 if self._counts and self.to_scale else 0.0
        ticks = []
        for at in np.argsort(-jumps, kind="stable"):
            tick = _Tick(self._edges[at + 1] - shift, self._shown(self._thresholds[at]), SMALL)
            if (room := room - tick.length) < 0:
                break
            ticks.append(tick)
        return sorted(ticks, key=lambda tick: tick.at)

    def _scale_ticks(self) -> list[_Tick]:
        low, high = self._edges[0], self._edges[-1]
        if not (self.to_scale and (self._quantiles or self._thresholds)):
            return []
        if self._effect.feature.is_time:
            unit = "Y" if high - low > 700 else "M" if high - low > 60 else "D"
            days = np.linspace(low, high, 5).astype(np.int64).astype("datetime64[D]")
            starts = np.unique(days.astype(f"datetime64[{unit}]"))
            places = starts.astype("datetime64[D]").astype(np.int64).tolist()
            return [
                _Tick(at, str(start), ASIDE) for at, start in zip(places, starts, strict=True) if low <= at
            ]
        rounds = round_ticks(low, high, 8 if self._counts else 5)
        return [_Tick(at, text, ASIDE) for at, text in rounds.items() if at.is_integer() or not self._counts]

    def _spread(self, width: float) -> list[tuple[_Tick, float]]:
        """Each tick with how far its label moves aside: the thresholds, then round values that find room."""

        def position(tick: _Tick) -> float:
            return width * ((tick.at - self._edges[0]) / (self._edges[-1] - self._edges[0]))

        placed: list[tuple[_Tick, float]] = []
        if self._marked:
            lengths = np.array([tick.length for tick in self._marked])
            packed = lengths.cumsum() - lengths / 2
            # Labels are clear of each other if their offsets from tight packing never fall.
            offsets = isotonic_regression([position(tick) for tick in self._marked] - packed)
            offsets = offsets.clip(-_OVERHANG, width + _OVERHANG - lengths.sum())
            placed += zip(self._marked, packed + offsets, strict=True)
        for tick in self._scale_ticks():
            at, half = position(tick), tick.length / 2
            clear = all(abs(at - middle) > half + other.length / 2 + 1 for other, middle in placed)
            uncrossed = all((at < middle) == (tick.at < other.at) for other, middle in placed)
            if clear and uncrossed and half - 2 * _OVERHANG <= at <= width + 2 * _OVERHANG - half:
                placed.append((tick, at))
        return [(tick, middle - position(tick)) for tick, middle in placed]

    def _shown(self, value: float) -> str:
        words = self._structure.show(self._effect.feature.index, value)
        return SMALL.clipped(with_symbols(words), _LONGEST_LABEL)


def _is_count(feature: Feature, values: list[float]) -> bool:
    return (
        feature.kind == "number"
        and feature.profile is not None
        and bool(values)
        and all(float(value).is_integer() for value in values)
        and max(values) - min(values) <= _WIDEST_COUNT
    )
