"""The population stability index: how far new rows have moved from the labelled ones."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bettertrees.validation.characteristics import Characteristic, Drift, Population, drift_of, of_score
from bettertrees.validation.charts import Axis, bar_chart, meter
from bettertrees.validation.page import (
    Html,
    Section,
    element,
    flagged,
    paragraph,
    remark,
    side_by_side,
    table,
)
from bettertrees.validation.rows import Rows
from bettertrees.validation.sections import wording
from bettertrees.validation.sections.wording import MOST_LISTED

#: The customary limits of a moderate and of a large shift.
MODERATE, LARGE = 0.1, 0.25


class Drifts:
    def __init__(self, rows: Rows, new: Population, characteristics: Sequence[Characteristic]) -> None:
        self._rows, self._new, show = rows, new, partial(wording.outcome, rows)
        columns = {"score": rows.event if rows.n_classes else 0}
        if rows.n_classes > 2:
            columns = {f"probability of class {each!r}": at for at, each in enumerate(rows.structure.classes)}
        scores = [
            of_score(name, rows.predictions[:, at], rows.weights, new.predictions[:, at], show)
            for name, at in columns.items()
        ]
        #: Each with its drift, the largest first.
        self.scores, self.characteristics = (
            sorted(((each, drift_of(each, rows, new)) for each in group), key=lambda pair: -pair[1].psi)
            for group in (scores, characteristics)
        )

    def findings(self) -> list[str]:
        moved = [(f"the {each.name}", drift) for each, drift in self.scores[:1]]
        moved += [(each.name, drift) for each, drift in self.characteristics[:5]]
        named = [f"{name} (PSI {drift.psi:.2f})" for name, drift in moved if drift.psi >= MODERATE]
        more = sum(drift.psi >= MODERATE for _, drift in self.characteristics[5:])
        return (
            [f"The new rows have shifted in {', '.join(named)}{f' and {more} more' * bool(more)}."]
            if named
            else []
        )

    def section(self) -> Section:
        rows, (score, drift) = self._rows, self.scores[0]
        chart = bar_chart(
            f"Rows in each band of the {score.name}",
            [str(at + 1) for at in range(len(score.bins))],
            [("labelled rows", drift.old), ("new rows", drift.new)],
            "Band, from the lowest predictions up",
            Axis("Share", percent=True),
        )
        bands = [[str(at + 1), name, *_shares(drift, at)] for at, name in enumerate(score.bins)]
        chance = (len(score.bins) - 1) * (1 / len(rows) + 1 / self._new.table.rows)
        note = (
            "The characteristics are those of the model's scorecard, where it has one, and any other feature "
            "that it reads. PSI adds up, over the bins, the change in share times the logarithm of the "
            "shares' ratio, in which a bin that is empty on one side counts as half a row. "
            f"By custom, {MODERATE} is a moderate shift and {LARGE} a large one. Chance alone gives about "
            f"{chance:.2g} for the score at these sizes."
        )
        return Section(
            "Population stability",
            [
                paragraph(f"{self._new.table.rows:,} new rows against the {len(rows):,} labelled ones."),
                side_by_side(chart, table(["Band", "Prediction", "Share", "New", "PSI"], bands, words=(1,))),
                self._indexes(),
                element("details", element("summary", "The shares in each bin"), self._bins()),
                remark(note),
            ],
        )

    def _indexes(self) -> Html:
        lines: list[list[str]] = []
        for each, drift in (*self.scores, *self.characteristics):
            at = int(drift.parts.argmax())
            mover = [each.bins[at], *_shares(drift, at)[:2]] if drift.psi > 0 else [""] * 3
            name = element("strong", each.name) if len(lines) < len(self.scores) else each.name
            size = meter(min(1.0, drift.psi / LARGE))
            lines.append([name, f"{drift.psi:.4f}", size, _verdict(drift.psi), *mover])
        return table(
            ["Characteristic", "PSI", "", "Shift", "The bin that adds most", "Share", "New"],
            lines,
            words=(0, 3, 4),
        )

    def _bins(self) -> Html:
        lines = []
        for each, drift in self.characteristics[:MOST_LISTED]:
            filled = np.flatnonzero(drift.old + drift.new)
            lines += [
                [each.name if at == filled[0] else "", each.bins[at], *_shares(drift, at)] for at in filled
            ]
        return table(["Characteristic", "Bin", "Share", "New", "PSI"], lines, words=(0, 1), grouped=True)


def _verdict(index: float) -> str:
    return "small" if index < MODERATE else flagged("moderate" if index < LARGE else "large")


def _shares(drift: Drift, at: int | np.intp) -> list[str]:
    return [wording.share(drift.old[at]), wording.share(drift.new[at]), f"{drift.parts[at]:.4f}"]
