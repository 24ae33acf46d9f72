"""What came back when the model was fitted again to bootstrap samples."""

from typing import TYPE_CHECKING, Any

from bettertrees.model.wording import abridged, handle, with_symbols
from bettertrees.validation.charts import meter
from bettertrees.validation.page import Html, element, notice, paragraph, remark, table
from bettertrees.validation.recurrence import TOLERANCE
from bettertrees.validation.sections.wording import NAMES, number

if TYPE_CHECKING:
    from bettertrees.validation.stability import Stability

TITLE = "Bootstrap stability"
#: A feature that the model lacks is listed if this share of the refits uses it.
_LEAST_SHARE = 0.1
_CORRECTIONS = {
    "optimism": (
        "Optimism is the mean of how much better a refit does on its own sample than on all rows. "
        "Out of bag, each refit is measured on the rows that it did not draw, which is a little pessimistic."
    ),
    "out_of_bag": (
        "This model fits its own rows too closely for the usual correction, so the corrected figures are "
        "those out of bag: of each refit on the rows that it did not draw."
    ),
}


def content(stability: "Stability") -> list[Html]:
    what = "The whole search was repeated" if stability.searched else "The leaf values were refitted"
    parts = [
        paragraph(
            f"{what} on {len(stability.refits)} bootstrap samples of {stability.n_rows:,} training rows."
        )
    ]
    if not stability.searched:
        caveat = (
            "The cuts were kept. If they were chosen on these rows, the figures are still too favourable."
        )
        parts.append(notice(caveat, warning=True))
    elif stability.model.edits_:
        caveat = (
            "The refits repeat the search but not the edits, so the optimism is that of the search alone."
        )
        parts.append(notice(caveat, warning=True))
    estimates = [[NAMES[name], *map(number, estimate)] for name, estimate in stability.performance.items()]
    parts += [
        table(["Measure", "On the training rows", "Optimism", "Corrected", "Out of bag"], estimates),
        remark(_CORRECTIONS[stability.correction]),
    ]
    features = [
        [each["feature_name"], "yes" if each["in_model"] else "no", *_share(each)]
        for each in stability.features
        if each["in_model"] or each["share"] >= _LEAST_SHARE
    ]
    if features:
        listing = table(["Feature", "In the model", "Refits that use it", ""], features, words=(0, 1))
        parts += [element("h3", "Features"), listing]
    cuts = [
        [
            handle(each["tree"], each["node"]),
            with_symbols(abridged(each["condition"], 8)),
            _range(each),
            *_share(each),
        ]
        for each in stability.cuts
    ]
    if cuts:
        note = (
            "A cut recurs where a refit has one on the same feature that disagrees on at most "
            f"{TOLERANCE:.0%} of the rows, and on at most half as many as its smaller side holds. The range "
            "spans the nearest threshold in 80% of the refits that have one."
        )
        headings = ["Handle", "Left branch", "Nearest threshold", "Refits with the cut", ""]
        parts += [element("h3", "Cuts"), table(headings, cuts, words=(1, 2)), remark(note)]
    return parts


def _share(entry: dict[str, Any]) -> list[str]:
    return [f"{100 * entry['share']:.3g}%", meter(entry["share"])]


def _range(cut: dict[str, Any]) -> str:
    ends = (str(end).removesuffix(".0") for end in cut["thresholds"] or ())
    return with_symbols(" to ".join(dict.fromkeys(ends)))
