"""scikit-learn's trees, forests and gradient boosters."""

from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted

from bettertrees.importers.columns import columns_of
from bettertrees.importers.source import Column, Link, Nodes, Source, set_bits, single_precision, unsupported
from bettertrees.input.columns import is_missing

_TREES = (DecisionTreeClassifier, DecisionTreeRegressor)
_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
_BOOSTERS = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_HISTOGRAM_BOOSTERS = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
_LINKS: dict[str, Link] = {
    "IdentityLink": "identity",
    "LogLink": "log",
    "LogitLink": "logit",
    "HalfLogitLink": "logit",
    "MultinomialLogit": "softmax",
}


def read(model: Any, X: object) -> Source:
    if not isinstance(model, _TREES + _FORESTS + _BOOSTERS + _HISTOGRAM_BOOSTERS):
        raise TypeError(
            f"cannot import {type(model).__name__}: pass a tree, a random forest, extra trees or a gradient "
            "booster itself, such as the last step of a pipeline or the best_estimator_ of a search"
        )
    check_is_fitted(model)
    if getattr(model, "n_outputs_", 1) > 1:
        raise unsupported("scikit-learn", "models of several targets")
    columns, named = columns_of(getattr(model, "feature_names_in_", None), model.n_features_in_, X)
    classes = model.classes_ if is_classifier(model) else None
    signs = _signs(getattr(model, "monotonic_cst", None), columns)
    if isinstance(model, _TREES + _FORESTS):
        is_forest = isinstance(model, _FORESTS)
        trees = [_nodes(tree.tree_) for tree in (model.estimators_ if is_forest else [model])]
        base = [0.0] * (1 if classes is None else len(classes))
        return Source(
            columns, named, trees, base, "identity", classes, "mean" if is_forest else "sum", signs=signs
        )
    link = type(model._loss.link).__name__
    if isinstance(model, _HISTOGRAM_BOOSTERS):
        trees, base = _histogram_trees(model, columns), model._baseline_prediction.ravel().tolist()
        return Source(
            columns, named, trees, base, _LINKS[link], classes, objective=str(model.loss), signs=signs
        )

    start = model.init_
    is_constant = isinstance(start, (str, DummyClassifier, DummyRegressor))
    if not is_constant or getattr(start, "strategy", None) == "stratified":
        raise unsupported("scikit-learn", f"init={start!r}", "the starting score must be a constant")
    # The exponential loss fits half of the log-odds.
    scale = 2.0 if link == "HalfLogitLink" else 1.0
    base = (scale * model._raw_predict_init(np.zeros((1, len(columns)), np.float32))[0]).tolist()
    trees = [
        _nodes(tree.tree_, scale * model.learning_rate, output)
        for stage in model.estimators_
        for output, tree in enumerate(stage)
    ]
    return Source(columns, named, trees, base, _LINKS[link], classes)


def _signs(constraints: Any, columns: list[Column]) -> list[int]:
    if isinstance(constraints, dict):
        return [constraints.get(column.name, 0) for column in columns]
    return [] if constraints is None else list(constraints)


def _nodes(tree: Any, scale: float = 1.0, output: int | None = None) -> Nodes:
    left, right, weights = tree.children_left, tree.children_right, tree.weighted_n_node_samples
    losses = tree.impurity * weights
    return Nodes(
        left=left,
        right=right,
        features=tree.feature,
        thresholds=single_precision(tree.threshold),
        missing_left=tree.missing_go_to_left,
        gains=losses - losses[left] - losses[right],
        weights=weights,
        values=scale * tree.value,
        members={},
        output=output,
    )


def _histogram_trees(model: Any, columns: list[Column]) -> list[Nodes]:
    """The trees. It also notes the labels in ``columns``."""
    order = np.arange(len(columns))
    if model.is_categorical_ is not None:
        # The trees see the categorical columns first.
        order = np.argsort(~model.is_categorical_, kind="stable")
        encoder = model._preprocessor.named_transformers_["encoder"]
        for feature, labels in zip(order, encoder.categories_, strict=False):
            columns[feature].labels = [label for label in labels.tolist() if not is_missing(label)]

    def nodes(tree: Any, output: int) -> Nodes:
        fields = tree.nodes
        members = {
            int(node): set_bits(tree.raw_left_cat_bitsets[fields["bitset_idx"][node]]).tolist()
            for node in np.flatnonzero(fields["is_categorical"] > fields["is_leaf"])
        }
        return Nodes(
            left=np.where(fields["is_leaf"], -1, fields["left"].astype(np.int64)),
            right=fields["right"],
            features=order[fields["feature_idx"]],
            thresholds=fields["num_threshold"],
            missing_left=fields["missing_go_to_left"],
            gains=fields["gain"],
            weights=fields["count"],
            values=fields["value"],
            members=members,
            output=output,
        )

    return [nodes(tree, output) for stage in model._predictors for output, tree in enumerate(stage)]
