"""A model as the dict of trees that ``shap.TreeExplainer`` reads.

Such trees know only ``value <= threshold``. A cut on levels or special codes therefore becomes a
search among *runs*, the stretches of the number line that take one branch, with a copy of that
branch's subtree under each run. The copies share the branch's cover, and TreeSHAP treats repeated
tests of a feature as one, so the Shapley values are those of the original tree.
"""

import math
from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bettertrees._collector import uncollected
from bettertrees._extras import require
from bettertrees.export.limits import require_one_feature_cuts
from bettertrees.model.structure import Feature, SmallTree, Split, Structure
from bettertrees.model.structure.membership import contains

if TYPE_CHECKING:
    import shap

# TreeSHAP divides by covers, so a branch without weight gets this share of its parent's.
_LEAST_SHARE = 1e-12
# TreeSHAP visits every node for every row, and pads every tree to the size of the largest.
_MOST_NODES = 250_000


class _Run(NamedTuple):
    """The values above the previous run and up to ``up_to``."""

    up_to: float
    branch: int
    #: The part of the cut's cover that this run carries.
    share: float


class _Pending(NamedTuple):
    """A node yet to be written: a copy of ``node``, or with ``runs`` a step of the search below it."""

    node: int
    runs: list[_Run]
    cover: float
    #: The ``(above, up_to)`` that the path so far sets for each feature.
    bounds: dict[int, tuple[float, float]]


@uncollected()
def shap_model(structure: Structure) -> dict[str, Any]:
    require_one_feature_cuts(structure, "SHAP")
    divisor = structure.n_trees if structure.combine == "mean" else 1
    features = {feature.index: feature for feature in structure.used}
    trees = [_tree(tree, features, divisor) for tree in structure.trees]
    model = {
        "trees": trees or [_arrays([(-1, -1, -1, -1, 0.0, 1.0)], np.zeros((1, len(structure.base))))],
        "base_offset": np.array(structure.base),
        "input_dtype": np.float64,
        "internal_dtype": np.float64,
    }
    if structure.link == "logit":
        model |= {"objective": "binary_crossentropy", "tree_output": "log_odds"}
    return model


def shap_explanation(structure: Structure, encoded: NDArray[np.float64]) -> "shap.Explanation":
    """The SHAP values of encoded rows, labelled for the plots of ``shap``."""
    explanation = require("shap", "shap").TreeExplainer(shap_model(structure))(encoded)
    worded = [feature for feature in structure.used if feature.kind != "number"]
    # shap inspects an array of objects cell by cell, which takes far longer than the values do.
    shown = encoded.astype(object if worded else np.float64)
    for feature in worded:
        decode = bool if feature.kind == "boolean" else feature.decode
        column = encoded[:, feature.index].tolist()
        shown[:, feature.index] = [value if math.isnan(value) else str(decode(value)) for value in column]
    explanation.feature_names, explanation.display_data = list(structure.names), shown
    return explanation


def _tree(tree: SmallTree, features: dict[int, Feature], divisor: int) -> dict[str, NDArray[Any]]:
    edges = {node.index: _edges(node.split, features) for node in tree.nodes if node.split}
    # Breadth first: a node's number is its place in the queue, which grows during the loop.
    queue = [_Pending(0, [], tree.nodes[0].weight or 1.0, {})]
    rows = []
    for node, runs, cover, bounds in queue:
        split = tree.nodes[node].split
        if split is None:
            rows.append((-1, -1, -1, -1, 0.0, cover))
            continue
        feature = split.conditions[0].feature
        above, up_to = bounds.get(feature, (-math.inf, math.inf))
        runs = runs or _runs(edges[node], above, up_to, _shares(tree, split))
        halves = runs[: len(runs) // 2], runs[len(runs) // 2 :]
        at, left = halves[0][-1].up_to, len(queue)
        missing_branch = 0 if split.missing_left else 1
        missing_left = any(run.branch == missing_branch for run in halves[0])
        rows.append((left, left + 1, left if missing_left else left + 1, feature, at, cover))
        for half, limits in zip(halves, ((above, min(at, up_to)), (max(at, above), up_to)), strict=True):
            part = cover * sum(run.share for run in half) / sum(run.share for run in runs)
            child = (node, half) if len(half) > 1 else (split.children[half[0].branch], [])
            queue.append(_Pending(*child, part, {**bounds, feature: limits}))
        if len(queue) > max(_MOST_NODES, len(tree.nodes)):
            raise ValueError(
                f"SHAP cannot express tree {tree.index} in {_MOST_NODES:,} nodes: it nests too many cuts "
                "on levels or special codes; prune it, or fit with a lower max_depth"
            )
    return _arrays(rows, np.array([tree.nodes[pending.node].value for pending in queue]) / divisor)


def _edges(split: Split, features: dict[int, Feature]) -> tuple[list[float], list[int]]:
    """The upper end and the branch of each run along the whole number line. Branches alternate."""
    left = split.conditions[0]
    feature = features[left.feature]
    if feature.is_categorical:
        admitted = set(left.levels)
        goes_left = {float(level): level in admitted for level in range(len(feature.levels))}
        goes_left[math.inf] = len(feature.levels) - 1 in admitted
    else:
        ends = [math.inf, *(bound for bound in left.interval or () if bound is not None)]
        ends += [math.nextafter(code, -math.inf) for code in feature.special]
        goes_left = {end: contains(left.interval, end) for end in ends}
        goes_left |= {code: code in left.codes for code in feature.special}
    ends = sorted(goes_left)
    ends = [end for end, later in pairwise(ends) if goes_left[end] != goes_left[later]] + [math.inf]
    return ends, [0 if goes_left[end] else 1 for end in ends]


def _runs(
    edges: tuple[list[float], list[int]], above: float, up_to: float, shares: list[float]
) -> list[_Run]:
    """The runs that values within the bounds can reach, with at least one of each branch."""
    first = min(bisect_right(edges[0], above), len(edges[0]) - 1) if above > -math.inf else 0
    reach = slice(first, max(bisect_left(edges[0], up_to), first) + 1)
    ends, branches = edges[0][reach], edges[1][reach]
    if len(ends) == 1:
        # No value takes the other branch here, but missing ones may, and its cover counts regardless.
        ends, branches = [math.inf, math.inf], [branches[0], 1 - branches[0]]
    copies = [branches.count(0), branches.count(1)]
    return [_Run(end, side, shares[side] / copies[side]) for end, side in zip(ends, branches, strict=True)]


def _shares(tree: SmallTree, split: Split) -> list[float]:
    left, right = (tree.nodes[child].weight for child in split.children)
    return [max(weight / (left + right), _LEAST_SHARE) if left + right else 0.5 for weight in (left, right)]


def _arrays(
    rows: list[tuple[int, int, int, int, float, float]], values: NDArray[Any]
) -> dict[str, NDArray[Any]]:
    keys = (
        "children_left",
        "children_right",
        "children_default",
        "features",
        "thresholds",
        "node_sample_weight",
    )
    return {**dict(zip(keys, map(np.array, zip(*rows, strict=True)), strict=True)), "values": values}
