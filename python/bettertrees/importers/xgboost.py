"""XGBoost's models, read from their JSON form."""

import json
import math
import re
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bettertrees.importers.columns import columns_of
from bettertrees.importers.source import (
    Column,
    Link,
    Nodes,
    Source,
    listed_codes,
    single_precision,
    unsupported,
)

_LINKS: dict[str, Link] = {
    **dict.fromkeys(("binary:logistic", "reg:logistic"), "logit"),
    **dict.fromkeys(("multi:softprob", "multi:softmax"), "softmax"),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), "log"),
    **dict.fromkeys(("reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror"), "identity"),
    **dict.fromkeys(("reg:absoluteerror", "reg:quantileerror", "binary:logitraw"), "identity"),
    **dict.fromkeys(("rank:ndcg", "rank:map", "rank:pairwise"), "identity"),
}


def read(model: Any, X: object) -> Source:
    is_estimator = hasattr(model, "get_booster")
    booster = model.get_booster() if is_estimator else model
    learner = json.loads(booster.save_raw("json"))["learner"]
    ensemble, shape = learner["gradient_booster"], learner["learner_model_param"]
    if ensemble["name"] == "gblinear":
        raise unsupported("XGBoost", "gblinear", "it has no trees")
    if int(shape["num_target"]) > 1:
        raise unsupported("XGBoost", "models of several targets")
    classes, objective = getattr(model, "classes_", None), learner["objective"]["name"]
    link = _LINKS.get(objective)
    if link is None or (classes is not None and link not in ("logit", "softmax")):
        raise unsupported("XGBoost", f"objective {objective!r}", "no link here gives its predictions")

    forest = ensemble.get("gbtree", ensemble)["model"]
    # An estimator predicts up to its best round, a booster with all.
    best = booster.attr("best_iteration") if is_estimator else None
    count = forest["iteration_indptr"][-1 if best is None else int(best) + 1]
    scales = _singles(ensemble.get("weight_drop", [1.0] * count))
    trees = [_nodes(forest["trees"][at], scales[at], forest["tree_info"][at]) for at in range(count)]

    columns, named = columns_of(learner["feature_names"] or None, int(shape["num_feature"]), X)
    for column, encoding in zip(columns, forest.get("cats", {}).get("enc", []), strict=False):
        column.labels = _labels(encoding, column)
    unseen_apart = {
        np.asarray(tree.features)[node]
        for tree in trees
        for node in tree.members
        if np.asarray(tree.missing_left)[node]
    }
    for feature, codes in listed_codes(trees).items():
        columns[feature].truncate = "single"
        # Unknown levels count as missing here, but XGBoost sends an unseen code with those not listed.
        if feature in unseen_apart:
            columns[feature].special = codes
        else:
            columns[feature].codes = codes
    for column in columns:
        column.absent = _absent(model.missing if is_estimator else None)
        if column.truncate and column.labels is None:
            _require_missing_apart(column)
    base = np.broadcast_to(_base(shape["base_score"], link), max(1, int(shape["num_class"])))
    return Source(
        columns, named, trees, base.tolist(), link, classes, objective=objective, signs=_signs(booster)
    )


def _signs(booster: Any) -> list[int]:
    """The monotone constraints. They are a setting, which XGBoost leaves out of model files."""
    listed = re.search(r'"monotone_constraints":"\((.*?)\)"', booster.save_config())
    return [int(sign) for sign in listed[1].split(",") if sign.strip()] if listed else []


def _singles(values: Any) -> NDArray[np.float64]:
    """The JSON holds the shortest decimals of float32 values."""
    return np.array(values, np.float32).astype(np.float64)


def _base(base_score: str, link: Link) -> NDArray[np.float64]:
    score = _singles(json.loads(base_score))
    return np.log(score / (1 - score)) if link == "logit" else np.log(score) if link == "log" else score


def _absent(missing: float | None) -> list[float]:
    """The estimator's ``missing`` as data holds it, in either precision."""
    if missing is None or math.isnan(missing):
        return []
    if math.isinf(missing):
        raise unsupported("XGBoost", f"missing={missing}", "infinity is an ordinary value here")
    return sorted({float(missing), float(np.float32(missing))})


def _require_missing_apart(column: Column) -> None:
    """XGBoost looks for ``missing`` before it cuts the fraction off a code, and the model only after."""
    values = np.concatenate([column.absent, column.given.values if column.given else []])
    fractions = values[(values > 0) & (values != np.floor(values))]
    if len(lost := fractions[np.isin(np.floor(fractions), np.floor(column.absent))]):
        raise unsupported(
            "XGBoost",
            f"missing={column.absent[0]} beside the fractional code {lost[0]} of {column.name!r}",
            "mark missing values with NaN and fit again",
        )


def _nodes(tree: dict[str, Any], scale: float, output: int) -> Nodes:
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    conditions, width = _singles(tree["split_conditions"]), int(tree["tree_param"]["size_leaf_vector"])
    values = conditions
    if width > 1:
        # A vector leaf keeps its row of the leaf values in place of a right child.
        values = _singles(tree["leaf_weights"]).reshape(-1, width)[np.where(left < 0, right, 0)]
    spans = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    members = {node: sorted(tree["categories"][start : start + size]) for node, start, size in spans}
    # The listed categories go right.
    mirrored = np.array(tree["split_type"]) == 1
    return Nodes(
        left=np.where(mirrored & (left >= 0), right, left),
        right=np.where(mirrored, left, right),
        features=np.array(tree["split_indices"]),
        thresholds=single_precision(conditions, strict=True),
        missing_left=np.array(tree["default_left"], bool) != mirrored,
        gains=tree["loss_changes"],
        weights=tree["sum_hessian"],
        values=scale * values,
        members={node: codes for node, codes in members.items() if left[node] >= 0},
        output=None if width > 1 else output,
    )


def _labels(encoding: dict[str, Any], column: Column) -> list[Any] | None:
    """The labels that a frame's categories had in training."""
    if "offsets" not in encoding:
        return list(encoding["values"])
    ends, data = encoding["offsets"], bytes(value % 256 for value in encoding["values"])
    if not ends:
        return None
    if data.isascii():
        return [data[start:end].decode() for start, end in pairwise(ends)]
    # From pandas, XGBoost counts characters as bytes, and so loses the ends of other labels.
    labels = list(column.given.texts) if column.given else []
    lengths = ([0, *accumulate(map(len, texts))] for texts in (labels, map(str.encode, labels)))
    if ends not in lengths or not "".join(labels).encode().startswith(data):
        raise ValueError(
            f"XGBoost does not store the non-ASCII labels of {column.name!r} reliably; "
            "pass the training X, with that column's categories in their training order"
        )
    return labels
