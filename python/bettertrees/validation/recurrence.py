"""How often a model's features and cuts come back in its refits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bettertrees.model.structure import Feature, Structure
from bettertrees.model.structure.membership import admits
from bettertrees.validation.cuts import Cut, one_feature_cuts
from bettertrees.validation.metrics import Floats
from bettertrees.validation.rows import Rows, used_columns

#: The cuts of a larger model are not compared.
MOST_CUTS = 1024
#: Two cuts are alike if they disagree on at most this share of the rows, and half of the smaller side.
TOLERANCE = 0.05
_MOST_ROWS = 20_000


def of_features(structure: Structure, refits: Sequence[Structure]) -> list[dict[str, Any]]:
    counts = Counter(feature.index for refit in refits for feature in refit.used)
    used = {feature.index for feature in structure.used}
    return [
        {
            "feature": index,
            "feature_name": structure.names[index],
            "in_model": index in used,
            "share": counts[index] / len(refits),
        }
        for index in sorted(used | counts.keys(), key=lambda index: (-counts[index], index))
    ]


def of_cuts(rows: Rows, refits: Sequence[Structure]) -> list[dict[str, Any]]:
    """For each cut on one feature, the share of the refits with a cut like it in any place."""
    structure = rows.structure
    if structure.n_cuts > MOST_CUTS:
        return []
    chosen = np.sort(np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS])
    table, shares = rows.table.take(chosen), rows.weights[chosen] / rows.weights[chosen].sum()
    own: dict[int, list[Cut]] = {}
    for cut in one_feature_cuts(structure):
        own.setdefault(cut.left.feature, []).append(cut)
    encoded = used_columns(structure, table, 1)
    matches = {
        at: _Matches(structure.features[at], cuts, encoded[at], shares, len(refits))
        for at, cuts in own.items()
    }
    for position, refit in enumerate(refits):
        encoded = used_columns(refit, table, 1)
        for cut in one_feature_cuts(refit):
            if (at := cut.left.feature) in matches:
                matches[at].offer(position, cut, admits(refit.features[at], cut.left, encoded[at]))
    found = [entry for each in matches.values() for entry in each.entries()]
    return sorted(found, key=lambda entry: (entry["tree"], entry["node"]))


class _Matches:
    """For each of the model's cuts on one feature, the cut most like it in each refit."""

    def __init__(
        self, feature: Feature, cuts: list[Cut], values: Floats, shares: Floats, refits: int
    ) -> None:
        self._feature, self._cuts, self._shares = feature, cuts, shares
        #: By cut, the share of each row that goes left.
        self._lefts = np.array([admits(feature, cut.left, values) for cut in cuts]) * shares
        self._is_ordered = np.array(["at" in cut.split.test for cut in cuts])
        #: By refit and cut: the share of the rows on which the match disagrees, and its threshold.
        self._gaps, self._thresholds = np.ones((refits, len(cuts))), np.full((refits, len(cuts)), np.nan)

    def offer(self, refit: int, cut: Cut, goes_left: NDArray[np.bool_]) -> None:
        gaps = self._shares @ goes_left + self._lefts @ (1.0 - 2 * goes_left)
        # Left and right may change places, unless both cuts follow the feature's order.
        gaps = np.where(self._is_ordered & ("at" in cut.split.test), gaps, np.minimum(gaps, 1 - gaps))
        closer = gaps < self._gaps[refit]
        self._gaps[refit, closer], self._thresholds[refit, closer] = (
            gaps[closer],
            cut.split.test.get("at", np.nan),
        )

    def entries(self) -> Iterator[dict[str, Any]]:
        feature = self._feature
        for at, (cut, side) in enumerate(zip(self._cuts, self._lefts.sum(axis=1), strict=True)):
            alike = self._gaps[:, at] <= min(TOLERANCE, side / 2, (1 - side) / 2) + 1e-12
            thresholds = self._thresholds[~np.isnan(self._thresholds[:, at]), at]
            has_range = len(thresholds) and self._is_ordered[at] and feature.kind != "boolean"
            ends = np.quantile(thresholds, [0.1, 0.9], method="nearest").tolist() if has_range else None
            yield {
                "tree": cut.tree,
                "node": cut.node,
                "feature": feature.index,
                "feature_name": feature.name,
                "condition": cut.split.words[0],
                "share": float(alike.mean()),
                "thresholds": ends and tuple(map(feature.decode, ends)),
            }
