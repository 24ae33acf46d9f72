"""A model as an ONNX graph that computes in double precision.

The graph encodes the inputs as ``encode`` does and hands them to one ``TreeEnsemble``. A cut on
levels or special codes gets a column of its own, 0 for left and 1 for right, so that the ensemble
only compares with thresholds and has the shape of the model. So does the sum of an oblique cut.
"""

from collections import defaultdict
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from bettertrees._collector import uncollected
from bettertrees.export.limits import require_one_feature_cuts
from bettertrees.export.names import yielding_to
from bettertrees.export.onnx_graph import ML_DOMAIN, Graph
from bettertrees.export.truncation import ABOVE, BELOW, SPLITTER
from bettertrees.model.structure import Condition, Feature, Split, Structure

if TYPE_CHECKING:
    import onnx

_NOT_A_TIME = np.iinfo(np.int64).min
_OUTPUTS = ("label", "probabilities", "prediction", "score")


@uncollected()
def onnx_model(structure: Structure) -> "onnx.ModelProto":
    require_one_feature_cuts(structure, "ONNX", oblique=True)
    # Even a model that reads nothing needs an input, to count the rows.
    features = structure.used or structure.features[:1]
    # To ONNX an empty name means no tensor.
    names = yielding_to(
        [*_OUTPUTS, "", *(["offset"] if structure.offset else [])], [feature.name for feature in features]
    )
    graph = Graph(names)
    if structure.named or any(feature.kind == "text" or feature.is_time for feature in features):
        raw = [graph.input(name, _input_type(feature)) for name, feature in zip(names, features, strict=True)]
    else:
        matrix = graph.input("X", np.float64, len(structure.names))
        raw = [graph.apply("Gather", matrix, graph.constant(feature.index), axis=1) for feature in features]
    values = {f.index: _encoded(graph, f, column) for f, column in zip(features, raw, strict=True)}

    total = _ensemble(graph, structure, values)
    if structure.combine == "mean" and structure.n_trees:
        total = graph.apply("Div", total, graph.constant(float(structure.n_trees)))
    margins = graph.apply("Add", total, graph.constant(structure.base))
    if structure.offset:
        margins = graph.apply("Add", margins, graph.input("offset", np.float64, len(structure.base)))
    _add_outputs(graph, structure, margins)
    return graph.model()


def _input_type(feature: Feature) -> type:
    return object if feature.kind == "text" else np.int64 if feature.is_time else np.float64


def _encoded(graph: Graph, feature: Feature, column: str) -> str:
    """Doubles with NaN for missing; for a categorical feature, level positions with -1."""
    if feature.is_time:
        missing = graph.apply("Equal", column, graph.constant(_NOT_A_TIME))
        return graph.apply("Where", missing, graph.constant(np.nan), graph.doubles(column))
    if feature.zero_within:
        tiny = graph.apply("LessOrEqual", graph.apply("Abs", column), graph.constant(feature.zero_within))
        return graph.apply("Where", tiny, graph.constant(0.0), column)
    if feature.truncate:
        column = _truncated(graph, column, feature.truncate)
    if not feature.is_categorical:
        return column
    # The operator needs a key, even where the feature has no levels.
    keys = feature.levels or (("",) if feature.kind == "text" else (0.0,))
    return graph.apply(
        "LabelEncoder",
        column,
        domain=ML_DOMAIN,
        keys_tensor=graph.tensor(np.array(keys, dtype=_input_type(feature))),
        values_tensor=graph.tensor(np.arange(len(keys), dtype=np.int64)),
        default_tensor=graph.tensor(np.array([-1], dtype=np.int64)),
    )


def _truncated(graph: Graph, column: str, precision: str) -> str:
    rounded = column
    if precision == "single":
        # A runtime may drop a cast to single precision and back.
        product = graph.apply("Mul", column, graph.constant(SPLITTER))
        rounded = graph.apply("Sub", product, graph.apply("Sub", product, column))
    above = graph.apply("Greater", column, graph.constant(ABOVE[precision]))
    inside = graph.apply("And", above, graph.apply("Less", column, graph.constant(BELOW)))
    return graph.apply("Where", inside, graph.apply("Floor", graph.apply("Abs", rounded)), column)


def _compared(graph: Graph, feature: Feature, value: str, left: Condition) -> tuple[str, float]:
    """A column and a threshold up to which rows go left. The column is NaN only for missing values."""
    if feature.is_categorical:
        # The position -1 takes the last entry.
        goes_right = np.ones(len(feature.levels) + 1)
        goes_right[list(left.levels)], goes_right[-1] = 0.0, not left.missing
        return graph.apply("Gather", graph.constant(goes_right), value), 0.5
    # A left branch has no lower bound. Without an interval it admits no ordinary value at all.
    at = left.interval.up_to if left.interval else None
    if at is not None and all((code <= at) == (code in left.codes) for code in feature.special):
        return value, at
    if at is None:
        column = graph.constant(1.0)
    else:
        column = graph.doubles(graph.apply("Greater", value, graph.constant(at)))
    for code in feature.special:
        is_code = graph.apply("Equal", value, graph.constant(code))
        column = graph.apply("Where", is_code, graph.constant(float(code not in left.codes)), column)
    return graph.apply("Where", graph.apply("IsNaN", value), value, column), 0.5


def _weighted_sum(graph: Graph, split: Split, values: dict[int, str]) -> str:
    """The products of an oblique cut, added in the model's order so that they round alike."""
    products = [graph.apply("Mul", values[index], graph.constant(by)) for index, by in split.test["terms"]]
    return reduce(lambda total, product: graph.apply("Add", total, product), products)


def _ensemble(graph: Graph, structure: Structure, values: dict[int, str]) -> str:
    """The sum of the leaves, with a column per output."""
    features = {feature.index: feature for feature in structure.used}
    fields: dict[str, list[Any]] = defaultdict(list)
    columns: dict[str, int] = {}
    compared: dict[Condition, tuple[str, float]] = {}

    def comparison(split: Split) -> tuple[str, float]:
        if split.test["type"] == "oblique":
            return _weighted_sum(graph, split, values), split.test["at"]
        left = split.conditions[0]
        if left not in compared:
            compared[left] = _compared(graph, features[left.feature], values[left.feature], left)
        return compared[left]

    def add_cut(column: str, at: float, missing_left: bool, children: list[tuple[bool, int]]) -> None:
        fields["nodes_featureids"].append(columns.setdefault(column, len(columns)))
        fields["nodes_splits"].append(at)
        fields["nodes_missing_value_tracks_true"].append(int(missing_left))
        for side, (is_leaf, number) in zip(("true", "false"), children, strict=True):
            fields[f"nodes_{side}leafs"].append(int(is_leaf))
            fields[f"nodes_{side}nodeids"].append(number)

    def add_leaf(output: int, value: float) -> tuple[bool, int]:
        fields["leaf_targetids"].append(output)
        fields["leaf_weights"].append(value)
        return True, len(fields["leaf_weights"]) - 1

    def add_constant(output: int, value: float) -> None:
        """A root must be a cut, so this one has the value on both sides."""
        fields["tree_roots"].append(len(fields["nodes_splits"]))
        anything = graph.doubles(next(iter(values.values())))
        add_cut(anything, 0.0, True, [add_leaf(output, value), add_leaf(output, value)])

    # A leaf feeds one output, so each output has its own copy of the trees.
    for output in range(len(structure.base)):
        if not structure.trees:
            add_constant(output, 0.0)
        for tree in structure.trees:
            cuts = {node.index: node.split for node in tree.nodes if node.split}
            if not cuts:
                add_constant(output, tree.nodes[0].value[output])
                continue
            numbers = {node: len(fields["nodes_splits"]) + rank for rank, node in enumerate(cuts)}
            fields["tree_roots"].append(numbers[0])
            for split in cuts.values():
                # onnxruntime 1.23 takes a root for a leaf if its children have equal numbers, although
                # leaves and cuts are numbered apart. A spare leaf avoids that.
                if len(fields["leaf_weights"]) in map(numbers.get, split.children):
                    add_leaf(output, 0.0)
                children = [
                    (False, numbers[child])
                    if child in cuts
                    else add_leaf(output, tree.nodes[child].value[output])
                    for child in split.children
                ]
                add_cut(*comparison(split), split.missing_left, children)

    second_axis = graph.constant([1])
    matrix = graph.apply("Concat", *(graph.apply("Unsqueeze", c, second_axis) for c in columns), axis=1)
    tensors = {
        "nodes_modes": graph.tensor(np.zeros(len(fields["nodes_splits"]), dtype=np.uint8)),  # BRANCH_LEQ
        "nodes_splits": graph.tensor(fields["nodes_splits"]),
        "leaf_weights": graph.tensor(fields["leaf_weights"]),
    }
    return graph.apply(
        "TreeEnsemble", matrix, domain=ML_DOMAIN, n_targets=len(structure.base), **(fields | tensors)
    )


def _add_outputs(graph: Graph, structure: Structure, margins: str) -> None:
    """The results of ``predict``, ``predict_proba`` and ``decision_function``, in their shapes."""
    outputs = len(structure.base)
    score = graph.apply("Squeeze", margins, graph.constant([1])) if outputs == 1 else margins
    if structure.classes:
        if structure.link == "logit":
            # The first class stands at 0. Unlike 1 - Sigmoid, Softmax keeps both tiny probabilities.
            margins = graph.apply("Mul", margins, graph.constant([0.0, 1.0]))
        labels = np.array(structure.classes)
        best = graph.apply("ArgMax", margins, axis=1, keepdims=0)
        graph.output("label", graph.apply("Gather", graph.constant(labels), best), labels.dtype)
        shares = margins if structure.link == "identity" else graph.apply("Softmax", margins, axis=1)
        graph.output("probabilities", shares, np.float64, len(labels))
    else:
        graph.output(
            "prediction", graph.apply("Exp", score) if structure.link == "log" else score, np.float64
        )
    graph.output("score", score, np.float64, *([] if outputs == 1 else [outputs]))
