"""How well the predictions rank the rows, and whether they are the right size."""

import math

import numpy as np

from bettertrees.validation.charts import COLORS, Axis, Mark, Series, line_chart, roc_chart
from bettertrees.validation.metrics import Curve, Z, equal_bins, ratio
from bettertrees.validation.page import Html, Section, remark, side_by_side, table, tiles
from bettertrees.validation.rows import Rows, Tally
from bettertrees.validation.sections import wording
from bettertrees.validation.sections.wording import NAMES, number, outcome, rate


def headline(rows: Rows, metrics: dict[str, float]) -> Html:
    shares = rows.overall.classes[0] / rows.overall.weight
    asides = {"calibration_slope": "1 is ideal"}
    if rows.n_classes:
        guessed = -shares[shares > 0] @ np.log(shares[shares > 0])
        asides["log_loss"] = f"no model: {number(guessed)}"
        asides["brier"] = f"no model: {number((1 - shares @ shares) / (2 if rows.n_classes == 2 else 1))}"
        asides["accuracy"] = f"no model: {number(shares.max())}"
        asides["auc"] = _auc_interval(rows, rows.event) if rows.n_classes == 2 else "mean over the classes"
    return tiles((NAMES[name], number(value), asides.get(name, "")) for name, value in metrics.items())


def discrimination(rows: Rows) -> list[Section]:
    curves = {at: ranking.under(rows.weights) for at, ranking in rows.measures.rankings.items()}
    if not curves:
        return []
    drawn = [at for at in _commonest(rows) if at in curves and not math.isnan(curves[at].auc)]
    if not drawn:
        return [
            Section("Discrimination", [remark("The rows hold one class only, so there is nothing to rank.")])
        ]
    names = {at: f"class {rows.structure.classes[at]!r}" if rows.n_classes > 2 else "model" for at in drawn}
    title = "ROC curve" if rows.n_classes == 2 else "ROC curve of each class against the others"
    roc = roc_chart(title, [(names[at], curves[at]) for at in drawn])
    if rows.n_classes > 2:
        dots = [_dots(names[at], _tenths(rows, at), whiskers=False) for at in drawn]
        charts = side_by_side(roc, _calibration_chart(rows, dots))
        note = f"Each dot is a tenth of the rows. The charts show up to {len(COLORS)} classes, the commonest."
        return [Section("Discrimination and calibration", [charts, remark(note), _by_class(rows, curves)])]
    note = (
        "Gini is twice the AUC less 1. KS is the widest gap between the curves of the events and the "
        "non-events. The interval of the AUC is DeLong's."
    )
    return [Section("Discrimination", [side_by_side(roc, _separation(curves[rows.event])), remark(note)])]


def calibration(rows: Rows) -> list[Section]:
    if rows.n_classes > 2:
        return []
    tally = _tenths(rows, None)
    chart = _calibration_chart(
        rows, [_dots("band of predictions, with its 95% interval", tally, whiskers=True)]
    )
    lines = [[str(at), *cells] for at, cells in enumerate(wording.outcome_cells(rows, tally), 1)]
    lines.append(["All", *wording.outcome_cells(rows, rows.overall)[0]])
    fitted = (
        "a logistic regression of the events on the predicted log-odds"
        if rows.n_classes
        else "a least-squares line of the outcomes on the predictions"
    )
    note = (
        "The bands are tenths of the rows, from the lowest predictions up; equal predictions stay together. "
        f"The calibration slope is that of {fitted}. Below 1, the predictions are too extreme. "
    )
    listing = table(["Band", *wording.outcome_headings(rows)], lines, words=())
    return [Section("Calibration", [side_by_side(chart, listing), remark(note, wording.flag_remark(rows))])]


def _auc_interval(rows: Rows, of_class: int) -> str:
    ranking = rows.measures.rankings[of_class]
    auc, error = ranking.under(rows.weights).auc, ranking.auc_error(rows.weights)
    return "" if math.isnan(error) else f"95%: {max(0, auc - Z * error):.3f} to {min(1, auc + Z * error):.3f}"


def _commonest(rows: Rows) -> list[int]:
    """As many classes as there are colours, in their order."""
    weights = np.bincount(rows.outcomes, rows.weights, rows.n_classes)
    return sorted(np.argsort(-weights, kind="stable")[: len(COLORS)].tolist())


def _separation(curve: Curve) -> Html:
    events, others = curve.passed()
    widest, at = int(np.abs(others - events).argmax()), curve.scores.repeat(2)
    steps = [np.append(0.0, passed.repeat(2)[:-1]) for passed in (others, events)]
    score = float(curve.scores[widest])
    gap = Series("", [score, score], [events[widest], others[widest]], "guide")
    return line_chart(
        "Rows at or below each predicted risk",
        [Series("non-events", at, steps[0]), Series("events", at, steps[1]), gap],
        Axis("Predicted risk", percent=True),
        Axis("Share of the class", (0.0, 1.0), percent=True),
        [Mark(score, events[widest], f"KS {number(curve.ks)} at {rate(score)}")],
    )


def _by_class(rows: Rows, curves: dict[int, Curve]) -> Html:
    likeliest = rows.measures.decisions
    counts = np.bincount(rows.outcomes, minlength=rows.n_classes)
    truly, called, hits = (
        np.bincount(classes, rows.weights * counted, rows.n_classes)
        for classes, counted in ((rows.outcomes, 1), (likeliest, 1), (likeliest, likeliest == rows.outcomes))
    )
    shares = [
        truly / len(rows),
        rows.weights @ rows.predictions / len(rows),
        ratio(hits, truly),
        ratio(hits, called),
    ]
    lines = [
        [
            repr(rows.structure.classes[at]),
            f"{counts[at]:,}",
            *(rate(column[at]) for column in shares),
            *map(number, (curve.auc, 2 * curve.auc - 1, curve.ks, curve.brier, curve.calibration_slope)),
        ]
        for at, curve in curves.items()
    ]
    measures = [NAMES[name] for name in ("auc", "gini", "ks", "brier", "calibration_slope")]
    return table(["Class", "Rows", "Rate", "Predicted", "Recall", "Precision", *measures], lines)


def _tenths(rows: Rows, of_class: int | None) -> Tally:
    ends = equal_bins(rows.score(of_class), rows.weights)
    return rows.tally(np.searchsorted(ends, rows.score(of_class)), len(ends) + 1, of_class=of_class)


def _dots(name: str, tally: Tally, *, whiskers: bool) -> Series:
    return Series(name, tally.predicted, tally.observed, "dots", tally.interval() if whiskers else None)


def _calibration_chart(rows: Rows, dots: list[Series]) -> Html:
    values = np.concatenate([np.ravel(part) for each in dots for part in (each.x, each.y)])
    ends, is_rate = [0.0 if rows.n_classes else values.min(), values.max()], bool(rows.n_classes)
    return line_chart(
        "Observed against predicted",
        [*dots, Series("ideal", ends, ends, "guide")],
        Axis("Mean prediction", percent=is_rate),
        Axis("Observed rate" if is_rate else "Mean outcome", percent=is_rate),
    )


def findings(rows: Rows, metrics: dict[str, float], *, class_weighted: bool) -> list[str]:
    found = []
    if rows.n_classes and len(np.unique(rows.outcomes)) < rows.n_classes:
        found.append("Some classes have no rows here, so the measures that need them are left out.")
    if rows.n_classes > 2:
        return found
    if rows.overall.surprise[0] > wording.SURPRISING:
        predicted, observed = (
            outcome(rows, rows.overall.predicted[0]),
            outcome(rows, rows.overall.observed[0]),
        )
        cause = " The fit used class weights, which shift the predictions." if class_weighted else ""
        found.append(f"The mean prediction is {predicted}, but the mean outcome is {observed}.{cause}")
    slope = metrics["calibration_slope"]
    if abs(slope - 1) > 0.2:
        fault = "too close to their mean" if slope > 1 else "too extreme"
        found.append(f"The calibration slope is {slope:.2f}: for these rows, the predictions are {fault}.")
    return found
