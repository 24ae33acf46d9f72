"""The page that a validator reads."""

from typing import Any

import numpy as np

from bettertrees.input.weights import checked_weights
from bettertrees.model import text
from bettertrees.model.scoring import checked_offsets, predictions_of
from bettertrees.model.state import Holder
from bettertrees.validation.characteristics import Population, of_features, of_scorecard
from bettertrees.validation.leaves import Leaves
from bettertrees.validation.origin import Origin, StoredWeights
from bettertrees.validation.page import Html, Page, Section, element, notice, paragraph
from bettertrees.validation.rows import Rows
from bettertrees.validation.sections import model, performance, refits, wording
from bettertrees.validation.sections.drift import Drifts
from bettertrees.validation.sections.features import Features
from bettertrees.validation.stability import Stability

_ORIGINS: dict[Origin, tuple[str, str]] = {
    "training": (
        "These are the training rows.",
        "They match the row counts that the model kept from its last fit, so the figures flatter it. "
        "Judge it on rows that it has not seen.",
    ),
    "overlap": (
        "These rows overlap with the training rows.",
        "They come closer to the row counts that the model kept from its last fit than separate rows would, "
        "so the figures flatter it. Judge it on rows that it has not seen.",
    ),
    "other": (
        "These rows differ from the training rows,",
        "or have other weights: they do not match the row counts that the model kept from its last fit. "
        "Counts cannot rule out that some of them were in training.",
    ),
    "unknown": (
        "It is not known whether the model has seen these rows.",
        "What it kept from its fit is too little to tell, or is in weights that were not given here.",
    ),
}


class Report(Page):
    """The result of ``model.report``: ``html`` is the page and ``save`` writes it.

    Attributes
    ----------
    metrics : dict
        The headline figures, such as ``"auc"``, ``"gini"``, ``"ks"`` and ``"brier"``.
    origin : "training", "overlap", "other" or "unknown"
        How the rows relate to the training rows.
    score_psi : float or None
        The population stability index of the score; with more than two classes, the largest.
    psi : dict
        That of each characteristic, by name.
    findings : list of str
        What the page puts up for a second look.
    """

    def __init__(
        self, holder: Holder, rows: Rows, new: Population | None, stability: Stability | None, title: str
    ) -> None:
        if stability is not None and not (
            isinstance(stability, Stability) and stability.model._model.to_json() == holder._model.to_json()
        ):
            raise ValueError("stability must be a result of stability() for this model as it is now")
        leaves, characteristics = Leaves(rows), of_features(rows, new)
        stored, features = StoredWeights(leaves), Features(rows, characteristics)
        class_weight = holder._class_weight() or stored.class_weight()
        drifts = None
        if new:
            # A feature that the card shows only within interactions keeps a line of its own.
            watched = {
                each.name: each
                for each in (*characteristics.values(), *of_scorecard(holder._state, rows, new))
            }
            drifts = Drifts(rows, new, list(watched.values()))
        self.metrics = rows.measures.under(rows.weights)
        self.origin = stored.origin(class_weight)
        self.score_psi = drifts.scores[0][1].psi if drifts else None
        self.psi = {each.name: drift.psi for each, drift in drifts.characteristics} if drifts else {}
        self.findings = [
            *performance.findings(rows, self.metrics, class_weighted=class_weight is not None),
            *features.findings(),
            *(drifts.findings() if drifts else []),
        ]
        verdict, reason = _ORIGINS[self.origin]
        lead = [
            paragraph(_subject(holder, rows)),
            notice(element("strong", verdict), f" {reason}", warning=self.origin in ("training", "overlap")),
            performance.headline(rows, self.metrics),
            *(notice(finding, warning=True) for finding in self.findings),
            _expectation(stability) if stability else "",
        ]
        sections = [
            *performance.discrimination(rows),
            *performance.calibration(rows),
            *([drifts.section()] if drifts else []),
            features.overview(),
            model.leaves(rows, leaves),
            *features.bins(),
            *([Section(refits.TITLE, refits.content(stability))] if stability else []),
            model.record(rows, holder),
        ]
        super().__init__(str(title), lead, sections)


def labelled(holder: Holder, X: object, y: object, sample_weight: object, offset: object, event: Any) -> Rows:
    structure = holder._structure
    if event is not None and (len(structure.classes) != 2 or event not in structure.classes):
        raise ValueError(f"event picks one of two classes, not {event!r} of {list(structure.classes)}")
    position = 1 if event is None else structure.classes.index(event)
    return Rows(structure, holder._table(X), y, sample_weight, offset, holder._threads(), position)


def unlabelled(holder: Holder, X: object, sample_weight: object, offset: object) -> Population | None:
    if X is None:
        if sample_weight is not None or offset is not None:
            raise ValueError("sample_weight_new and offset_new belong to X_new, which is not given")
        return None
    try:
        table = holder._table(X)
        if table.rows == 0:
            raise ValueError("there are no rows")
        weights, shifts = (
            checked_weights(sample_weight, table.rows),
            checked_offsets(holder._structure, offset, table.rows, "offset_new"),
        )
        predictions = predictions_of(holder._structure, table, shifts, holder._threads())
    except (TypeError, ValueError) as error:
        raise type(error)(f"X_new: {error}") from error
    kept = np.flatnonzero(weights)
    table = table if len(kept) == table.rows else table.take(kept)
    return Population(table, weights[kept] / weights.max(), predictions[kept])


def _subject(holder: Holder, rows: Rows) -> str:
    structure = rows.structure
    name = type(holder).__name__ if hasattr(holder, "get_params") else "A model"
    size = f"{_counted(structure.n_trees, 'tree')} and {_counted(structure.n_cuts, 'cut')}"
    edits = f", after {_counted(len(structure.edits), 'edit')}" if structure.edits else ""
    counted = _counted(len(rows), "weighted row" if rows.is_weighted else "row")
    words = f"{name} with {size}{edits}, on {counted}"
    if rows.n_classes != 2:
        return f"{words} of {rows.n_classes} classes." if rows.n_classes else f"{words}."
    happened = rows.outcomes == rows.event
    rate = f"{wording.rate(rows.weights @ happened / len(rows))}{' of the weight' * rows.is_weighted}"
    events = _counted(happened.sum(), "row")
    return f"{words}. The event is the class {structure.classes[rows.event]!r}: {events}, {rate}."


def _counted(count: int, noun: str) -> str:
    return text.counted(count, noun).replace(str(count), f"{count:,}", 1)


def _expectation(stability: Stability) -> Html:
    first, *_ = stability.performance
    figures = [
        f"{words} {wording.number(stability.performance[name].corrected)}"
        for name, words in ((first, wording.NAMES[first]), ("calibration_slope", "calibration slope"))
        if name in stability.performance
    ]
    scope = "" if stability.searched else ", with the cuts taken as given"
    return paragraph(f"Training figures corrected for optimism by bootstrap{scope}: {', '.join(figures)}.")
