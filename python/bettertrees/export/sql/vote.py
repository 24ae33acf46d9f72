"""From the columns of a one-versus-rest forest's trees to its scores, probabilities and class."""

from collections.abc import Sequence

from bettertrees.export.sql.dialects import Dialect
from bettertrees.export.sql.layout import Lines, averaged, case, combined, indented, over, select, summed
from bettertrees.export.sql.source import Source
from bettertrees.model.structure import Structure, Vote

# As in the core: values this close are tied, so that no engine's rounding can change the winner.
_TIE = 1e-12


def query(
    structure: Structure, vote: Vote, trees: dict[str, Lines], source: Source, keep: object, dialect: Dialect
) -> Lines:
    classes = _class_columns(structure, vote, list(trees), dialect)
    results = _predictions(structure, vote, dialect)
    kept = source.kept(keep, [*results, *classes, *trees])
    # A vote reads each tree many times, and merging the selects would compute it as often.
    fence = [dialect.fence] if dialect.fence else []
    scored = over(classes, select(trees, kept, [source.clause, *fence]), "trees")
    return over(results, scored + fence, "scored")


def _class_columns(
    structure: Structure, vote: Vote, trees: Sequence[str], dialect: Dialect
) -> dict[str, Lines]:
    """Each class's ``score``, its combined ``sigmoid``, and under Youden's rule its ``lead``."""

    def across_trees(terms: list[str], neutral: float) -> Lines:
        if not terms:
            return [dialect.double(neutral)]
        return averaged(terms) if structure.combine == "mean" else [_greatest(terms, dialect)]

    columns: dict[str, dict[str, Lines]] = {"score": {}, "sigmoid": {}, "lead": {}}
    for at in range(len(structure.classes)):
        own = {trees[tree]: vote.youden[tree] for tree, of in enumerate(vote.tree_classes) if of == at}
        score = across_trees(list(own), 0.0)
        if own and structure.combine == "max":
            (highest,), deepest = score, _greatest([f"-{name}" for name in own], dialect)
            score = case([f"WHEN {highest} >= {deepest} THEN {highest}"], f"-({deepest})")
        columns["score"][f"score_{at}"] = score
        sigmoids = [f"1 / (1 + {dialect.exp('-' + name)})" for name in own]
        columns["sigmoid"][f"sigmoid_{at}"] = across_trees(sigmoids, 0.5)
        if vote.decision == "youden":
            leads = [f"({name} - ({dialect.double(cut)}))" for name, cut in own.items()]
            columns["lead"][f"lead_{at}"] = across_trees(leads, 0.0)
    return columns["score"] | columns["sigmoid"] | columns["lead"]


def _predictions(structure: Structure, vote: Vote, dialect: Dialect) -> dict[str, Lines]:
    positions, tie = range(len(structure.classes)), dialect.double(_TIE)
    labels = [_label(label, dialect) for label in structure.classes]
    stem = {"softmax": "sigmoid", "max": "score", "youden": "lead"}[vote.decision]
    top = _greatest([f"{stem}_{at}" for at in positions], dialect)
    whens = [f"WHEN {stem}_{at} >= {top} - {tie} THEN {labels[at]}" for at in positions[:-1]]
    if vote.decision == "youden":
        whens.insert(0, f"WHEN {top} <= {tie} THEN {labels[vote.majority]}")
    whole = indented(summed([f"sigmoid_{at}" for at in positions]))
    shares = {f"p_{at}": [f"sigmoid_{at} / (", *whole, ")"] for at in positions}
    return {"prediction": case(whens, labels[-1])} | ({"p": shares["p_1"]} if len(shares) == 2 else shares)


def _greatest(terms: list[str], dialect: Dialect) -> str:
    call, separator = dialect.greatest
    return combined(terms, lambda group: call.format(separator.join(group)))


def _label(label: object, dialect: Dialect) -> str:
    if isinstance(label, bool):
        return dialect.booleans[label]
    if isinstance(label, str):
        return dialect.string(label)
    return dialect.double(label) if isinstance(label, float) else str(label)
