"""What each feature contributes, which way it moves the score, and the outcomes in its bins."""

import numpy as np

from bettertrees.model.structure import Feature
from bettertrees.scorecard.tables import evidence
from bettertrees.validation.characteristics import Characteristic
from bettertrees.validation.charts import meter
from bettertrees.validation.monotonicity import Movement, movements
from bettertrees.validation.page import Section, flagged, paragraph, remark, table
from bettertrees.validation.rows import Rows, Tally
from bettertrees.validation.sections import wording
from bettertrees.validation.sections.wording import MOST_LISTED


class Features:
    def __init__(self, rows: Rows, characteristics: dict[int, Characteristic]) -> None:
        self._rows, self._characteristics, structure = rows, characteristics, rows.structure
        self._importances = structure.core.importances()
        #: The features that the model reads, most important first.
        self._ranked = sorted(structure.used, key=lambda feature: -self._importances[feature.index])
        self._tallies = {
            at: rows.tally(each.old.astype(np.intp), len(each.bins)) for at, each in characteristics.items()
        }
        self._movements = _movements(rows)

    def findings(self) -> list[str]:
        return [
            f"The score is meant to be monotone in {feature.name}, but it is not."
            for feature in self._ranked
            if self._is_broken(feature)
        ]

    def overview(self) -> Section:
        title = "Importance and monotonicity"
        if not self._ranked:
            return Section(title, [paragraph("The model has no cuts, so it reads no feature.")])
        rows, largest = self._rows, max(self._importances) or 1.0
        has_information, signs = rows.n_classes == 2, rows.structure.monotone
        lines = [
            [
                feature.name,
                wording.share(self._importances[feature.index]),
                meter(self._importances[feature.index] / largest),
                *([_information(self._tallies[feature.index])] if has_information else []),
                *(self._direction(feature, found) for found in self._movements.values()),
                *([self._constraint(feature)] if signs else []),
            ]
            for feature in self._ranked
        ]
        headings = ["Feature", "Importance", "", *["Information value"] * has_information, *self._movements]
        headings += ["Constraint"] * bool(signs)
        note = (
            "Importance is the feature's share of the training gain of all cuts. Directions are those of one "
            "feature while the others stay, and leave out missing values and special codes. “Never” is "
            "proved for every possible row."
        )
        if any(cell.startswith("is not seen") for line in lines for cell in line[1:]):
            note += " Where the model is too large or entangled for a proof, values were tried on some rows."
        words = [0, *range(3 + has_information, len(headings))]
        return Section(title, [table(headings, lines, words=words), remark(note)])

    def bins(self) -> list[Section]:
        rows, lines = self._rows, []
        for feature in self._ranked[:MOST_LISTED]:
            tally, names = self._tallies[feature.index], self._characteristics[feature.index].bins
            cells, filled = wording.outcome_cells(rows, tally), np.flatnonzero(tally.rows)
            lines += [[feature.label if at == filled[0] else "", names[at], *cells[at]] for at in filled]
        note = "A feature's bins are those of the model's cuts, or tenths where the cuts are many. "
        if len(self._ranked) > MOST_LISTED:
            note += f"These are the {MOST_LISTED} most important of {len(self._ranked):,} features. "
        listing = table(
            ["Feature", "Bin", *wording.outcome_headings(rows)], lines, words=(0, 1), grouped=True
        )
        return (
            [Section("Outcomes by feature", [listing, remark(note, wording.flag_remark(rows))])]
            if lines
            else []
        )

    def _direction(self, feature: Feature, found: dict[int, Movement]) -> str:
        return "no order" if feature.is_categorical else str(found[feature.index])

    def _sign(self, feature: Feature) -> int:
        """The constraint on the score that is shown."""
        rows = self._rows
        return rows.structure.monotone.get(feature.index, 0) * (
            -1 if rows.n_classes == 2 and not rows.event else 1
        )

    def _is_broken(self, feature: Feature) -> bool:
        movement = next(iter(self._movements.values())).get(feature.index)
        return bool(self._sign(feature) and movement and movement.breaks(self._sign(feature)))

    def _constraint(self, feature: Feature) -> str:
        words = ["", "increasing", "decreasing"][self._sign(feature)]
        return flagged(f"{words}: broken") if self._is_broken(feature) else words


def _information(tally: Tally) -> str:
    totals = tuple(tally.classes.sum(axis=0))
    _, by_bin = evidence(tally.classes[:, 0], tally.classes[:, 1], totals, row_weight=1)
    return f"{np.nansum(by_bin):.3f}" if all(totals) else wording.NONE


def _movements(rows: Rows) -> dict[str, dict[int, Movement]]:
    """By heading, the movements of each score."""
    if rows.n_classes > 2:
        shown = rows.structure.classes[: wording.MOST_CLASSES]
        found = movements(rows, list(range(len(shown))))
        return {f"Score of {label!r}": each for label, each in zip(shown, found, strict=True)}
    (last,) = movements(rows, [len(rows.structure.base) - 1])
    if rows.n_classes and not rows.event:
        last = {at: movement.mirrored() for at, movement in last.items()}
    return {f"As it grows, the {'risk' if rows.n_classes else 'prediction'}": last}
