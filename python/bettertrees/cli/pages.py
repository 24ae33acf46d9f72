"""The pages that ``eval`` writes."""

from collections.abc import Sequence

from bettertrees.cli.paths import stems
from bettertrees.cli.tally import ClassTally, ErrorTally
from bettertrees.validation.charts import Mark, meter, roc_chart
from bettertrees.validation.metrics import Curve
from bettertrees.validation.page import Html, Page, Section, notice, remark, table, tiles

_MOST_CONFUSED_CLASSES = 30


def class_pages(
    tally: ClassTally, classes: Sequence[object], target: str, *, signed: bool
) -> dict[str, Page]:
    """The pages by file name. Where scores are ``signed``, the charts mark the score 0."""
    labels, curves = list(map(str, classes)), [ranking.curve() for ranking in tally.rankings]
    sizes = tally.confusion.sum(axis=1).tolist()
    pages = {
        f"{stem}_roc.html": _roc_page(f"{target} = {label}", curve, size, tally.rows, signed)
        for stem, label, curve, size in zip(stems(classes), labels, curves, sizes, strict=True)
    }
    drawn = [(label, curve) for label, curve in zip(labels, curves, strict=True) if curve]
    rows = [
        [label, f"{size:,}", *_figures(curve, signed)]
        for label, curve, size in zip(labels, curves, sizes, strict=True)
    ]
    headings = ["Class", "Rows", "AUC", "True positive rate at score 0", "False positive rate at score 0"]
    lead = [_chart("Each class against the rest", drawn, signed), table(headings[: len(rows[0])], rows)]
    pages["all_roc.html"] = Page(f"ROC curves of {target}", lead, [])
    pages["multi_class_result.html"] = _accuracy_page(tally, labels, target)
    return pages


def error_pages(tally: ErrorTally, target: str) -> dict[str, Page]:
    meanings = {"R2": "variance explained", "RMSE": "root mean squared error", "MAE": "mean absolute error"}
    figures = [(name, f"{value:.6g}", meanings[name]) for name, value in tally.figures().items()]
    lead = [tiles([("Rows", f"{tally.rows:,}", "with a known value"), *figures])]
    return {"regression_result.html": Page(f"Errors in predicting {target}", lead, [])}


def _roc_page(name: str, curve: Curve | None, size: int, rows: int, signed: bool) -> Page:
    title = f"ROC curve of {name}"
    if curve is None:
        return Page(title, [notice(f"There is no curve: {size:,} of the {rows:,} rows have this class.")], [])
    names = [
        ("AUC", "against all other classes"),
        ("True positive rate", "at score 0"),
        ("False positive rate", "at score 0"),
    ]
    figures = [
        (name, value, aside) for (name, aside), value in zip(names, _figures(curve, signed), strict=False)
    ]
    lead = [tiles([*figures, ("Rows", f"{size:,}", f"of {rows:,}")]), _chart(name, [(name, curve)], signed)]
    return Page(title, lead, [])


def _figures(curve: Curve | None, signed: bool) -> list[str]:
    figures = ["none"] * 3
    if curve:
        false_rate, true_rate = curve.rates_from(0)
        figures = [f"{curve.auc:.4f}", f"{true_rate:.1%}", f"{false_rate:.1%}"]
    return figures if signed else figures[:1]


def _chart(title: str, curves: Sequence[tuple[str, Curve]], signed: bool) -> Html:
    marks = [
        Mark(*curve.rates_from(0), "score 0" if len(curves) == 1 else "") for _, curve in curves if signed
    ]
    return roc_chart(title + (", with rings at score 0" if len(marks) > 1 else ""), curves, marks)


def _accuracy_page(tally: ClassTally, labels: list[str], target: str) -> Page:
    confusion = tally.confusion
    right, true, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)

    def share(part: int, whole: int) -> str:
        return f"{part / whole:.2%}" if whole else "none"

    figures = [
        ("Overall accuracy", share(right.sum(), tally.rows), f"{right.sum():,} of {tally.rows:,} rows"),
        ("Mean over classes", f"{(right[true > 0] / true[true > 0]).mean():.2%}", "each class counts alike"),
        ("Largest class", share(true.max(), tally.rows), "the accuracy of always naming it"),
    ]
    rows = [
        [
            label,
            f"{size:,}",
            f"{hits:,}",
            share(hits, size),
            meter(hits / max(size, 1)),
            f"{named:,}",
            share(hits, named),
        ]
        for label, hits, size, named in zip(labels, right, true, predicted, strict=True)
    ]
    by_class = table(["Class", "Rows", "Correct", "Accuracy", "", "Predicted", "Precision"], rows)
    sections = [Section("By class", [by_class])]
    if len(labels) <= _MOST_CONFUSED_CLASSES:
        counts = [
            [label, *(f"{count:,}" for count in row)] for label, row in zip(labels, confusion, strict=True)
        ]
        legend = remark("A row is a true class, and a column a predicted one.")
        sections.append(Section("Confusion", [table(["", *labels], counts), legend]))
    return Page(f"Accuracy in predicting {target}", [tiles(figures)], sections)
