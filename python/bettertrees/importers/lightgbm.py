"""LightGBM's models, read from their text form, which holds every double exactly."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bettertrees.importers.columns import columns_of
from bettertrees.importers.source import Column, Link, Nodes, Source, listed_codes, set_bits, unsupported

#: LightGBM reads every magnitude up to this as 0.
_ZERO = float(np.float32(1e-35))

# The bits of a node's decision_type.
_ON_CATEGORIES, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8

_LINKS: dict[str, Link] = {
    **dict.fromkeys(("binary", "cross_entropy"), "logit"),
    "multiclass": "softmax",
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "log"),
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile", "mape"), "identity"),
    **dict.fromkeys(("lambdarank", "rank_xendcg", "custom"), "identity"),
}

Fields = dict[str, str]


def read(model: Any, X: object, rounds: int | None = None) -> Source:
    booster = model if hasattr(model, "current_iteration") else model.booster_
    if rounds is not None and rounds > booster.current_iteration():
        raise ValueError(f"n_trees is {rounds}, but the model has {booster.current_iteration()} rounds")
    text, _, settings = booster.model_to_string(num_iteration=rounds).partition("\nend of trees")
    header, *blocks = (
        dict(line.partition("=")[::2] for line in block.split("\n")) for block in text.split("\nTree=")
    )
    classes, outputs = getattr(model, "classes_", None), int(header["num_tree_per_iteration"])
    objective = header.get("objective", "custom")
    link, scale = _link(objective, is_classifier=classes is not None or outputs > 1)
    averages = "average_output" in header
    if averages:
        scale *= outputs / max(1, len(blocks))

    trees, base = [], [0.0] * outputs
    for index, fields in enumerate(blocks):
        # The starting score is folded into the first round, or into every round of a forest.
        folded = _numbers(fields, "internal_value" if fields["num_leaves"] != "1" else "leaf_value")[0]
        start = float(folded) if index < outputs or averages else 0.0
        base[index % outputs] += scale * start
        trees.append(_nodes(fields, start, scale, index % outputs))

    stored = booster.feature_name()
    is_default = stored == [f"Column_{index}" for index in range(len(stored))]
    columns, named = columns_of(None if is_default else stored, len(stored), X, _spelling)
    for feature in _zero_as_missing(blocks):
        columns[feature].absent, columns[feature].zero_within = [0.0], _ZERO
    infos = header["feature_infos"].split(" ")
    lists = booster.pandas_categorical or []
    for feature, labels in zip(_labelled(lists, columns, infos, settings), lists, strict=True):
        columns[feature].labels = labels
    for feature, codes in listed_codes(trees).items():
        columns[feature].truncate = "double"
        columns[feature].codes = sorted({*codes, *(code for code in _codes(infos[feature]) if code >= 0)})
    signs = list(map(int, header.get("monotone_constraints", "").split()))
    return Source(columns, named, trees, base, link, classes, objective=objective, signs=signs)


def _spelling(name: str) -> str:
    return name.replace(" ", "_")


def _link(objective: str, *, is_classifier: bool) -> tuple[Link, float]:
    """The link, and the factor that turns raw scores into its margins."""
    name, *options = objective.split(" ")
    if "sqrt" in options:
        raise unsupported("LightGBM", "reg_sqrt", "its prediction is the square of a sum of trees")
    if name not in _LINKS or (is_classifier and _LINKS[name] not in ("logit", "softmax")):
        raise unsupported("LightGBM", f"objective {name!r}", "no link here gives its predictions")
    return _LINKS[name], float(dict(option.split(":") for option in options).get("sigmoid", 1))


def _numbers(fields: Fields, key: str, dtype: type = np.float64) -> NDArray[Any]:
    return np.array(fields.get(key, "").split(), dtype)


def _nodes(fields: Fields, start: float, scale: float, output: int) -> Nodes:
    """The cuts in their order, and then the leaves."""
    if fields.get("is_linear", "0") != "0":
        raise unsupported("LightGBM", "linear_tree", "its leaves are not constants")
    leaves = int(fields["num_leaves"])
    kinds, thresholds = _numbers(fields, "decision_type", np.int64), _numbers(fields, "threshold")
    on_categories = kinds & _ON_CATEGORIES > 0
    words, ends = _numbers(fields, "cat_threshold", np.uint32), _numbers(fields, "cat_boundaries", np.int64)
    members = {
        int(node): set_bits(words[slice(*ends[int(thresholds[node]) :][:2])]).tolist()
        for node in np.flatnonzero(on_categories)
    }
    # A cut that knows no missing values reads NaN as 0.
    missing_left = np.where(
        kinds & (_ZERO_IS_MISSING | _NAN_IS_MISSING), kinds & _DEFAULT_LEFT > 0, thresholds >= 0
    )
    # What is read as 0 must stay on one side of a threshold.
    at_zero = np.where(thresholds >= 0, _ZERO, np.nextafter(-_ZERO, -1))

    def children(key: str) -> NDArray[Any]:
        nodes = _numbers(fields, key, np.int64)
        return padded(np.where(nodes < 0, leaves - 1 + ~nodes, nodes), -1)

    def padded(of_cuts: NDArray[Any], filler: int = 0) -> NDArray[Any]:
        return np.concatenate([of_cuts, np.full(leaves, filler)])

    # LightGBM 4.0 stores no count for a tree of one leaf.
    counts = _numbers(fields, "leaf_count") if fields.get("leaf_count") else np.zeros(leaves)
    return Nodes(
        left=children("left_child"),
        right=children("right_child"),
        features=padded(_numbers(fields, "split_feature", np.int64)),
        thresholds=padded(np.where(np.abs(thresholds) <= _ZERO, at_zero, thresholds)),
        missing_left=padded(missing_left & ~on_categories),
        gains=padded(_numbers(fields, "split_gain")),
        weights=np.concatenate([_numbers(fields, "internal_count"), counts]),
        values=np.concatenate([np.zeros(leaves - 1), scale * (_numbers(fields, "leaf_value") - start)]),
        members=members,
        output=output,
    )


def _zero_as_missing(blocks: list[Fields]) -> set[int]:
    """The features whose cuts take zero as missing."""
    features: dict[bool, set[int]] = {False: set(), True: set()}
    for fields in blocks:
        for feature, kind in zip(
            fields["split_feature"].split(), fields["decision_type"].split(), strict=True
        ):
            if not int(kind) & _ON_CATEGORIES:
                features[bool(int(kind) & _ZERO_IS_MISSING)].add(int(feature))
    if features[False] & features[True]:
        raise unsupported("LightGBM", "zero_as_missing in only some rounds")
    return features[True]


def _codes(info: str) -> list[float]:
    """A feature's training codes or the two ends of its range; none if it was constant."""
    return [] if info == "none" else list(map(float, info.strip("[]").split(":")))


def _labelled(lists: list[list[Any]], columns: list[Column], infos: list[str], settings: str) -> list[int]:
    """The feature of each list of pandas categories: LightGBM stores them in order, but without names."""

    def fits(labels: list[Any], feature: int) -> bool:
        return all(code.is_integer() and -1 <= code < len(labels) for code in _codes(infos[feature]))

    def earliest(wanted: Iterable[list[Any]], features: Iterable[int]) -> list[int]:
        remaining = iter(features)
        return [next((at for at in remaining if fits(labels, at)), -1) for labels in wanted]

    everywhere = range(len(columns))
    declared = re.search(r"^\[categorical_feature: ([\d,]+)\]", settings, re.MULTILINE)
    candidates = [
        [at for at, column in enumerate(columns) if column.given and column.given.kind in ("text", "code")],
        sorted(map(int, declared[1].split(","))) if declared else [],
        [at for at in everywhere if infos[at] != "none" and not infos[at].startswith("[")],
    ]
    for features in candidates:
        if len(features) == len(lists) and all(map(fits, lists, features)):
            return features
    # Ordered categories are cut like numbers, and show only in their range.
    features = earliest(lists, everywhere)
    if -1 in features or features != earliest(lists[::-1], everywhere[::-1])[::-1]:
        raise ValueError("LightGBM does not store which columns had the category dtype; pass the training X")
    return features
