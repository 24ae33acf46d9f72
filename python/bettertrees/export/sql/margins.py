"""From the columns of a model's trees to its scores, and through the link to its predictions."""

from collections.abc import Sequence
from typing import NamedTuple

from bettertrees.export.sql.dialects import Dialect
from bettertrees.export.sql.layout import Lines, averaged, indented, over, select, summed
from bettertrees.export.sql.source import Source
from bettertrees.model.structure import Structure


class Output(NamedTuple):
    """The addends of one margin."""

    #: What ends the names of its columns.
    suffix: str
    trees: dict[str, Lines]
    base: str
    offset: str | None


def query(
    structure: Structure, outputs: Sequence[Output], source: Source, keep: object, dialect: Dialect
) -> Lines:
    inner: dict[str, Lines] = {}
    scores: dict[str, Lines] = {}
    for suffix, trees, base, offset in outputs:
        score = [base]
        if trees:
            score = [*(averaged if structure.combine == "mean" else summed)(list(trees)), f"+ {base}"]
            inner |= trees | ({f"fixed{suffix}": [offset]} if offset else {})
        if offset:
            score.append(f"+ fixed{suffix}" if trees else f"+ {offset}")
        scores[f"score{suffix}"] = score
    predictions = _predictions(structure, list(scores), dialect)
    # The model's columns come first. If the table has a column of the same name after all, an
    # engine that does not complain takes the first.
    kept = source.kept(keep, [*predictions, *scores, *inner])
    innermost = select(inner or scores, kept, [source.clause])
    return over(predictions, over(scores, innermost, "trees") if inner else innermost, "scored")


def _predictions(structure: Structure, scores: list[str], dialect: Dialect) -> dict[str, Lines]:
    exp = dialect.exp
    if not structure.classes:
        return {"prediction": [exp("score") if structure.link == "log" else "score"]}
    if structure.link == "logit":
        return {"p": [f"1 / (1 + {exp('-score')})"]}
    shares = [[score] for score in scores]
    if structure.link == "softmax":
        # Differences keep EXP in range without a further select for the greatest score.
        terms = [["1", *(exp(f"{other} - {own}") for other in scores if other != own)] for own in scores]
        shares = [["1 / (", *indented(summed(addends)), ")"] for addends in terms]
    return {"p": shares[1]} if len(shares) == 2 else {f"p_{at}": share for at, share in enumerate(shares)}
