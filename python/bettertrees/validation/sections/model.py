"""The model itself: its settings, its edits, and its leaves with the rows that reach them."""

import hashlib
import reprlib
from typing import Any

from bettertrees.model import text
from bettertrees.model.structure import Rule, Structure
from bettertrees.model.wording import abridged, handle, with_symbols
from bettertrees.validation.leaves import MOST_LEAVES, Leaves
from bettertrees.validation.page import Html, Section, element, paragraph, remark, table
from bettertrees.validation.rows import Rows
from bettertrees.validation.sections import wording

_LEAVES_OF_A_LARGE_MODEL = 50
_MOST_LEAVES_OF_DEEP_TREES = 512
_MOST_LEVELS = 60
_LONGEST_SETTING = 4000
#: These never change a model.
_INERT = ("n_jobs", "verbose")


def leaves(rows: Rows, counted: Leaves) -> Section:
    structure = rows.structure
    most = MOST_LEAVES if structure.combine == "sum" else _MOST_LEAVES_OF_DEEP_TREES
    room = most if structure.n_leaves <= most else _LEAVES_OF_A_LARGE_MODEL
    shown: list[tuple[Rule, list[str]]] = []
    for tree, tally in enumerate(counted.tallies):
        rules = structure.rules(tree, most=room - len(shown))
        outcomes = wording.outcome_cells(rows, tally) if rules else []
        shown += [(rule, [_share(rule), *outcomes[rule.node]]) for rule in rules]
    summary = with_symbols(text.summary(structure, structure.decimals))
    content = [paragraph(f"{summary[0].upper()}{summary[1:]}."), *map(paragraph, text.notes(structure))]
    if len(shown) < structure.n_leaves:
        content.append(remark(f"These are the first {len(shown)} of {structure.n_leaves:,} leaves."))
    if not shown:
        return Section("Rules and leaves", content)
    width, headings = len(shown[0][0].value), ["Share in training", *wording.outcome_headings(rows)]
    values = ["Value"] if width == 1 else [f"Value of {each!r}" for each in structure.classes]
    if width > 2:
        # A value and a rate per class would leave no room for the rule.
        content.append(
            _listing(structure, values, [(rule, _values(rule, structure.decimals)) for rule, _ in shown])
        )
        content += [element("h3", "Outcomes by leaf"), _listing(structure, headings, shown)]
    else:
        both = [(rule, _values(rule, structure.decimals) + cells) for rule, cells in shown]
        content.append(_listing(structure, values + headings, both))
    content += [
        remark(f"tree {rule.tree + 1} {_conditions(words)}") for rule, _ in shown for words in rule.footnotes
    ]
    if rows.n_classes <= 2:
        content.append(remark("Predictions are those of the whole model. ", wording.flag_remark(rows)))
    return Section("Rules and leaves", content)


def _listing(structure: Structure, headings: list[str], shown: list[tuple[Rule, list[str]]]) -> Html:
    lines = []
    for at, (rule, cells) in enumerate(shown):
        is_first = at == 0 or shown[at - 1][0].tree != rule.tree
        tree = text.title(structure, rule.tree, 4).removeprefix("tree ") if is_first else ""
        lines.append([tree, _conditions(rule.sentence), *cells, handle(rule.tree, rule.node)])
    return table(
        ["Tree", "If", *headings, "Handle"], lines, words=(0, 1) if structure.vote else (1,), grouped=True
    )


def record(rows: Rows, estimator: Any) -> Section:
    structure = rows.structure
    facts = []
    if hasattr(estimator, "get_params"):
        chosen = getattr(estimator, "best_params_", {})
        facts.append(["estimator", type(estimator).__name__])
        facts += [
            [name, _setting(value)]
            for name, value in estimator.get_params(deep=False).items()
            if name not in _INERT
        ]
        facts += [[f"{name}, by cross-validation", _setting(value)] for name, value in chosen.items()]
    if structure.lam is not None:
        facts.append(["ridge penalty used", f"{structure.lam:g}"])
    facts.append(["features read", f"{len(structure.used)} of {len(structure.features)}"])
    digest = hashlib.sha256(f"{structure.core.to_json()}\n".encode()).hexdigest()
    facts.append(["SHA-256 of the saved model", digest])
    unknown = remark("A model on its own does not hold the settings of the estimator that fitted it.")
    log = element("ol", *(element("li", edit) for edit in structure.edits))
    return Section(
        "Settings and edits",
        [
            table(["Setting", "Value"], facts, words=(0, 1)),
            "" if hasattr(estimator, "get_params") else unknown,
            element("h3", "Edit log"),
            log if structure.edits else paragraph("The model has not been edited."),
        ],
    )


def _conditions(words: str) -> str:
    return with_symbols(abridged(words, _MOST_LEVELS))


def _values(rule: Rule, decimals: int) -> list[str]:
    return [with_symbols(text.signed([value], decimals)) for value in rule.value]


def _share(rule: Rule) -> str:
    return wording.NONE if rule.share is None else wording.share(rule.share)


def _setting(value: object) -> str:
    # A list of folds would fill the page.
    short = reprlib.Repr()
    short.maxstring = short.maxother = _LONGEST_SETTING
    short.maxdict = short.maxlist = short.maxtuple = short.maxset = 200
    words = " ".join(short.repr(value).split("\n"))
    return words if len(words) <= _LONGEST_SETTING else f"{words[:200]}…"
