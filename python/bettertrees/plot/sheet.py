"""A figure with a title and a key, laid out in points from the top left corner of its body."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D, Bbox

from bettertrees.model.wording import with_symbols
from bettertrees.plot import palette
from bettertrees.plot.typeset import ASIDE, SMALL, TITLE, Line, height_of

#: With the margins, the 7.25 inches of a journal's page.
PAGE_WIDTH = 506.0
_MARGIN = 8.0
_SWATCH = 8.0
_DPI = 144


class KeyEntry(NamedTuple):
    meaning: str
    fill: str
    edge: str = "none"


SIGN_KEY = (KeyEntry("raises the score", palette.RAISES), KeyEntry("lowers the score", palette.LOWERS))


class ShownOnce(Figure):
    """A pyplot figure that a notebook does not show again when the cell that returned it ends."""

    def _repr_mimebundle_(self, **_: object) -> dict[str, Any]:
        if "inline" in plt.get_backend():
            plt.close(self)
        # With nothing here, IPython goes on to matplotlib's own formatters.
        return {}


class Sheet:
    def __init__(
        self, width: float, height: float, title: str, key: Sequence[KeyEntry] = (), note: str = ""
    ) -> None:
        heading, footnote = TITLE.wrapped(title, width, 2), ASIDE.wrapped(note, width)
        above, for_key = height_of(heading) + 8, 16.0 if key else 0.0
        below = 8 + for_key + height_of(footnote)
        across, down = width + 2 * _MARGIN, above + height + below + 2 * _MARGIN
        self.figure = plt.figure(
            figsize=(across / 72, down / 72),
            dpi=_DPI,
            facecolor=palette.PAPER,
            layout="none",
            FigureClass=ShownOnce,
        )
        # IPython shows nothing for a figure that has neither axes nor lines.
        self.figure.lines.append(Line2D([], [], figure=self.figure, visible=False))
        self._to_fractions = (
            Affine2D().translate(_MARGIN, _MARGIN + above).scale(1 / across, -1 / down).translate(0, 1)
        )
        self._transform = self._to_fractions + self.figure.transFigure
        self.write(0, -above, heading)
        self._key(key, height + 8)
        self.write(0, height + 8 + for_key, footnote)

    def write(
        self, x: float, top: float, lines: list[Line], align: Literal["left", "center", "right"] = "left"
    ) -> None:
        for text, style in lines:
            baseline = top + 0.73 * style.leading
            self.figure.text(
                x, baseline, text, ha=align, va="baseline", transform=self._transform, **style.properties
            )
            top += style.leading

    def line(self, points: Sequence[tuple[float, float]], color: str, width: float, layer: float = 1) -> None:
        xs, ys = zip(*points, strict=True)
        self.figure.add_artist(
            Line2D(xs, ys, color=color, linewidth=width, zorder=layer, transform=self._transform)
        )

    def box(self, left: float, top: float, width: float, height: float, **look: Any) -> None:
        shape = "round,pad=0,rounding_size=2"
        self.figure.add_artist(
            FancyBboxPatch((left, top), width, height, shape, zorder=2, transform=self._transform, **look)
        )

    def axes(self, left: float, top: float, width: float, height: float, sharey: Axes | None = None) -> Axes:
        """Axes with only a bottom spine and no ticks."""
        corners = self._to_fractions.transform([(left, top + height), (left + width, top)])
        axes = self.figure.add_axes(Bbox(corners).bounds, facecolor="none", sharey=sharey, axisbelow=True)
        axes.grid(False)
        for side, spine in axes.spines.items():
            spine.set(visible=side == "bottom", color=palette.LINE, linewidth=0.6)
        axes.tick_params(which="both", left=False, right=False, top=False, labelleft=False)
        axes.tick_params(direction="out", length=2.5, width=0.6, pad=2, color=palette.LINE)
        axes.minorticks_off()
        axes.set_xticks([])
        return axes

    def _key(self, entries: Sequence[KeyEntry], top: float) -> None:
        left = 0.0
        for meaning, fill, edge in entries:
            self.box(left, top + 0.5, _SWATCH, _SWATCH, facecolor=fill, edgecolor=edge, linewidth=0.9)
            self.write(left + _SWATCH + 3, top, [Line(meaning, SMALL)])
            left += _SWATCH + SMALL.width(meaning) + 12


def round_ticks(low: float, high: float, most: int) -> dict[float, str]:
    """Round numbers between two limits, with their labels."""
    ticks = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high)
    return {float(at): with_symbols(f"{at + 0.0:.12g}") for at in ticks if low <= at <= high}


def graduate(axes: Axes, which: Literal["x", "y"], ticks: dict[float, str]) -> None:
    """Give one axis labelled ticks, with a grid line at each."""
    (axes.xaxis if which == "x" else axes.yaxis).set_ticks(
        list(ticks), list(ticks.values()), **SMALL.properties
    )
    axes.grid(True, axis=which, color=palette.GRID, linewidth=0.6)
