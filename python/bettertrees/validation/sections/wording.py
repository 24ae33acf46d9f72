"""Figures in words."""

import math

from bettertrees.model.wording import percent, with_symbols
from bettertrees.validation.page import flagged
from bettertrees.validation.rows import Rows, Tally

NAMES = {
    "auc": "AUC",
    "gini": "Gini",
    "ks": "KS",
    "accuracy": "Accuracy",
    "brier": "Brier score",
    "log_loss": "Log-loss",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "deviance": "Mean deviance",
    "calibration_slope": "Calibration slope",
}
NONE = "\N{EN DASH}"
#: Chance goes beyond this many standard errors in one group of a thousand.
SURPRISING = 3.29
#: With more classes, a table names the commonest instead of giving each a column.
MOST_CLASSES = 7
#: The bins of no more features than this are listed.
MOST_LISTED = 60


def number(value: float) -> str:
    if math.isnan(value):
        return NONE
    forms = ((1e-3, ".3g"), (10, ".4f"), (1e4, ",.2f"), (1e12, ",.0f"))
    form = next((form for below, form in forms if abs(value) < below), ".3g") if value else ".4f"
    return with_symbols(f"{value + 0.0:{form}}")


def share(value: float) -> str:
    return NONE if math.isnan(value) else percent(value)


def rate(value: float) -> str:
    """A probability, with the digits that rare events need."""
    if math.isnan(value):
        return NONE
    return f"{100 * value:.2g}%" if 1e-6 <= value < 0.01 else percent(value)


def outcome(rows: Rows, value: float) -> str:
    """An event rate or a mean."""
    return rate(value) if rows.n_classes else number(value)


def outcome_headings(rows: Rows) -> list[str]:
    """The headings of :func:`outcome_cells`."""
    counts = ["Rows", "Share of weight" if rows.is_weighted else "Share"]
    if rows.n_classes > MOST_CLASSES:
        return [*counts, "Commonest class", "Its rate"]
    if rows.n_classes > 2:
        return [*counts, *(f"Rate of {each!r}" for each in rows.structure.classes)]
    if not rows.n_classes:
        return [*counts, "Mean outcome", "Mean prediction"]
    return [*counts, *([] if rows.is_weighted else ["Events"]), "Event rate", "Predicted"]


def outcome_cells(rows: Rows, tally: Tally) -> list[list[str]]:
    """For each group, its size and outcomes. An outcome far from its prediction is flagged."""
    lines = [[f"{count:,.0f}", share(part)] for count, part in zip(tally.rows, tally.share, strict=True)]
    if rows.n_classes > 2:
        for line, weights in zip(lines, tally.classes, strict=True):
            rates = weights / (weights.sum() or math.nan)
            commonest = [
                repr(rows.structure.classes[weights.argmax()]) if weights.any() else NONE,
                rate(rates.max()),
            ]
            line += commonest if rows.n_classes > MOST_CLASSES else map(rate, rates)
        return lines
    columns = (lines, tally.outcome, tally.observed, tally.predicted, tally.surprise)
    for line, events, observed, predicted, surprise in zip(*columns, strict=True):
        shown = outcome(rows, observed)
        line += [f"{events:,.0f}"] if rows.n_classes and not rows.is_weighted else []
        line += [flagged(shown) if surprise > SURPRISING else shown, outcome(rows, predicted)]
    return lines


def flag_remark(rows: Rows) -> str:
    if rows.n_classes > 2:
        return ""
    return f"A marked outcome is over {SURPRISING:.1f} standard errors from its mean prediction."
