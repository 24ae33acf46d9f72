"""What each budget of cuts buys in cross-validation."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bettertrees.model.text import counted
from bettertrees.plot import palette
from bettertrees.plot.sheet import PAGE_WIDTH, KeyEntry, Sheet, graduate, round_ticks
from bettertrees.plot.typeset import SMALL, STRONG, Line

_HEIGHT = 150.0
_INDENT = 38.0
_GAP = 10.0
_KEY = (
    KeyEntry("chosen", palette.INK, palette.INK),
    KeyEntry("other budgets", palette.PAPER, palette.INK),
    KeyEntry("within one standard error of the best", palette.BAND),
)


def draw(results: Mapping[str, Any], chosen: int, least: float, scoring: Any, *, has_signal: bool) -> Figure:
    budgets, means = results["param_max_splits"], results["mean_test_score"]
    sign = -1 if scoring is None else 1
    name = (
        "log-loss (lower is better)" if scoring is None else scoring if isinstance(scoring, str) else "score"
    )
    panels = [(name, sign * means, results["sem_test_score"])]
    if scoring != "roc_auc" and np.isfinite(results["mean_test_auc"]).all():
        panels.append(("AUC", results["mean_test_auc"], results["sem_test_auc"]))
    folds = sum(key.startswith("split") for key in results)
    note = (
        f"Means over {counted(folds, 'fold')}, with one standard error each way. A fit that finds no "
        "further cut stops short of its budget; the mean number of cuts then stands in brackets."
    )
    title = f"Cross-validation chooses a budget of {counted(budgets[chosen], 'cut')}"
    if not has_signal:
        title = (
            f"No budget predicts better than a model without cuts, so the smallest, {budgets[0]}, is chosen"
        )
    top, width = STRONG.leading + 4, PAGE_WIDTH / len(panels) - _INDENT - _GAP
    sheet = Sheet(PAGE_WIDTH, top + _HEIGHT + 3 * SMALL.leading + 6, title, _KEY, note)
    for at, (heading, values, errors) in enumerate(panels):
        left = at * PAGE_WIDTH / len(panels) + _INDENT
        sheet.write(left, 0, [Line(STRONG.clipped(heading, width), STRONG)])
        sheet.write(
            left + width / 2, top + _HEIGHT + 2 * SMALL.leading + 6, [Line("budget of cuts", SMALL)], "center"
        )
        axes = sheet.axes(left, top, width, _HEIGHT)
        axes.set_label(heading)
        if at == 0:
            axes.axhspan(sign * least, sign * means.max(), color=palette.BAND, lw=0)
        _curve(axes, np.log2(budgets), values, errors, chosen)
        _label_budgets(axes, budgets, results["mean_n_splits"], chosen, width)
    return sheet.figure


def _curve(axes: Axes, x: NDArray[Any], values: NDArray[Any], errors: NDArray[Any], chosen: int) -> None:
    axes.vlines(x, values - errors, values + errors, color=palette.MUTED, lw=0.8)
    axes.plot(x, values, "o-", color=palette.INK, lw=1.1, ms=4.5, mfc=palette.PAPER, label="mean")
    axes.plot(x[chosen], values[chosen], "o", color=palette.INK, ms=6.5, label="chosen")
    low, high = (values - errors).min(), (values + errors).max()
    room = max(0.08 * (high - low), 1e-3 * abs(high)) or 0.01
    ticks = round_ticks(low - room, high + room, 6)
    axes.set(ylim=(low - room, high + room), xlim=(x[0] - 0.4, x[-1] + 0.4))
    graduate(axes, "y", ticks)
    axes.tick_params(labelleft=True)


def _label_budgets(axes: Axes, budgets: NDArray[Any], cuts: NDArray[Any], chosen: int, width: float) -> None:
    """The chosen budget, and as many others as find room."""
    x = np.log2(budgets)
    least_gap = (SMALL.width("(000.0)") + 2) * (x[-1] - x[0] + 0.8) / width
    shown = [chosen]
    for at in range(len(x)):
        if np.abs(x[shown] - x[at]).min() >= least_gap:
            shown.append(at)
    labels = [f"{budgets[at]}" + f"\n({round(cuts[at], 1):g})" * int(cuts[at] < budgets[at]) for at in shown]
    axes.set_xticks(x[shown], labels, **SMALL.properties)
