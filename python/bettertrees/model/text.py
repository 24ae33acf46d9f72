"""The layout of the text printouts. The core words the conditions."""

from collections.abc import Sequence
from contextlib import suppress

from bettertrees._collector import uncollected
from bettertrees.model.structure import Structure, Vote

_MOST_CHECKED_CUTS = 10_000
# Deeper levels are numbered instead, or the text of a long chain would grow with its square.
_DEEPEST_INDENT = 100


def signed(values: Sequence[float], digits: int | None) -> str:
    return " ".join(f"{value:+}" if digits is None else f"{value:+.{digits}f}" for value in values)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def summary(structure: Structure, digits: int | None) -> str:
    trees, cuts = counted(structure.n_trees, "tree"), counted(structure.n_cuts, "cut")
    if structure.vote:
        return f"{len(structure.classes)} classes, {trees}, {cuts}"
    return f"base {signed(structure.base, digits)}, {trees}, {cuts}"


def title(structure: Structure, tree: int, digits: int | None) -> str:
    vote = structure.vote
    if not vote:
        return f"tree {tree + 1}"
    cut = f", threshold {signed([vote.youden[tree]], digits)}" if vote.decision == "youden" else ""
    return f"tree {tree + 1}, for {structure.classes[vote.tree_classes[tree]]!r}{cut}"


def _voting(structure: Structure, vote: Vote) -> list[str]:
    mean = structure.combine == "mean"
    over, usual = "mean" if mean else "largest", structure.classes[vote.majority]
    winner = {
        "softmax": "the likeliest class",
        "max": "the class with the highest score",
        "youden": f"the class with the highest {over} (leaf - threshold), or {usual!r} if none is above 0",
    }[vote.decision]
    return [
        "each tree gives one leaf to its own class; "
        f"score of a class = {'the mean of its leaves' if mean else 'its leaf of largest magnitude'}",
        f"probabilities of {list(structure.classes)} are in proportion to each class's "
        f"{over} 1 / (1 + exp(-leaf))",
        f"prediction = {winner}",
        "a level that training never saw is present; a missing value is 'not in' any list",
    ]


def _adding(structure: Structure) -> list[str]:
    classes = list(structure.classes)
    leaves = (
        "one leaf from each tree" if structure.combine == "sum" else "the mean of one leaf from each tree"
    )
    if structure.link == "logit":
        outcome = f"probability of {classes[1]!r} = 1 / (1 + exp(-score))"
    elif classes:
        outcome = (
            f"probabilities of {classes} = {'softmax(score)' if structure.link == 'softmax' else 'score'}"
        )
    else:
        outcome = f"prediction = {'exp(score)' if structure.link == 'log' else 'score'}"
    return [f"score = {'offset + ' if structure.offset else ''}base + {leaves}; {outcome}"]


def notes(structure: Structure) -> list[str]:
    """What a reader needs to know to score a row by hand."""
    lines = _voting(structure, structure.vote) if structure.vote else _adding(structure)
    for index, sign in structure.monotone.items():
        broken = _monotone_remark(structure, index, sign) if structure.edits else ""
        barred, label = "falls" if sign > 0 else "rises", structure.features[index].label
        lines.append(f"monotone: the score never {barred} as {label} grows{broken}")
    if structure.has_surrogates:
        lines.append(
            "surrogates: if a cut's value is missing, the first test in its list that has a value answers"
        )
    if structure.edits:
        lines.append(f"{counted(len(structure.edits), 'edit')} since the fit")
    return lines


def _monotone_remark(structure: Structure, feature: int, sign: int) -> str:
    # The check compares every pair of leaves, and cannot follow surrogates or several outputs.
    if structure.n_cuts <= _MOST_CHECKED_CUTS:
        with suppress(ValueError):
            return " (broken by an edit)" if structure.core.monotone_violations(feature, sign > 0) else ""
    return " (not checked since the edits)"


@uncollected()
def explain(structure: Structure, digits: int | None) -> str:
    lines = [summary(structure, digits), *notes(structure)]
    for tree in range(structure.n_trees):
        rules = structure.rules(tree)
        lines += ["", title(structure, tree, digits)]
        lines += [f"  {signed(rule.value, digits)}  {rule.sentence}" for rule in rules]
        lines += [f"  {footnote}" for rule in rules for footnote in rule.footnotes]
    return "\n".join(lines)


@uncollected()
def indented(structure: Structure, digits: int | None) -> str:
    lines = [summary(structure, digits), *notes(structure)]
    for tree in range(structure.n_trees):
        lines.append("")
        tally = structure.core.tally(tree)
        for node, depth, words, weight, values in structure.core.outline(tree):
            branch = words if node else title(structure, tree, digits)
            value = "" if values is None else f": {signed(values, digits)}"
            shown = f"weight {weight:,.1f}".removesuffix(".0")
            if tally:
                path, (targets, others) = tally[node]
                shown = f"{targets:,} of {targets + others:,} rows{path and ', path ' + path}"
            indent = "  " * depth if depth <= _DEEPEST_INDENT else f"{'  ' * _DEEPEST_INDENT}<depth {depth}> "
            lines.append(f"{indent}({tree}, {node}) {branch}{value}  [{shown}]")
    return "\n".join(lines)
