"""Imports from scikit-learn, against its own predictions."""

import numpy as np
import pytest
from import_cases import assert_same, coded, frame, numbers, probes, strange_codes, target
from numpy.testing import assert_allclose
from sklearn import ensemble, tree
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression

from bettertrees import BudgetClassifier, as_tree_sum
from bettertrees.importers.source import single_precision

FEW = {"n_estimators": 4, "max_depth": 4, "random_state": 0}


def thresholds(source):
    if hasattr(source, "_predictors"):
        nodes = np.concatenate([one.nodes for stage in source._predictors for one in stage])
        return [(node["feature_idx"], node["num_threshold"]) for node in nodes if not node["is_leaf"]]
    trees = [one.tree_ for one in np.ravel(np.array(getattr(source, "estimators_", [source]), object))]
    return [cut for one in trees for cut in zip(one.feature, one.threshold, strict=True) if cut[0] >= 0]


@pytest.mark.parametrize(
    ("task", "source"),
    [
        ("binary", tree.DecisionTreeClassifier(random_state=0, class_weight="balanced")),
        ("multiclass", tree.ExtraTreeClassifier(random_state=0, max_leaf_nodes=30)),
        ("number", tree.DecisionTreeRegressor(random_state=0, max_depth=6)),
        ("multiclass", ensemble.RandomForestClassifier(**FEW)),
        ("number", ensemble.RandomForestRegressor(**FEW)),
        ("binary", ensemble.ExtraTreesClassifier(**FEW)),
        ("binary", ensemble.GradientBoostingClassifier(**FEW)),
        ("binary", ensemble.GradientBoostingClassifier(loss="exponential", **FEW)),
        ("multiclass", ensemble.GradientBoostingClassifier(init="zero", **FEW)),
        ("number", ensemble.GradientBoostingRegressor(loss="huber", **FEW)),
        ("number", ensemble.GradientBoostingRegressor(learning_rate=1, n_iter_no_change=1, random_state=0)),
        ("binary", ensemble.HistGradientBoostingClassifier(max_iter=5, early_stopping=True, random_state=0)),
        ("multiclass", ensemble.HistGradientBoostingClassifier(max_iter=3)),
        ("number", ensemble.HistGradientBoostingRegressor(max_iter=5)),
        ("count", ensemble.HistGradientBoostingRegressor(max_iter=5, loss="poisson")),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_predictions_match_on_and_beside_every_threshold(task, source):
    X, signal = numbers()
    missing = source.__sklearn_tags__().input_tags.allow_nan
    X = X if missing else np.nan_to_num(X)
    source.fit(X, target(signal, task))
    assert_same(as_tree_sum(source), source, probes(X, thresholds(source), missing=missing))


@pytest.mark.parametrize("strict", [False, True])
def test_a_float32_comparison_becomes_the_last_double_that_passes(strict):
    singles = np.random.default_rng(0).integers(2**32, size=5000, dtype=np.uint32).view(np.float32)
    most = np.finfo(np.float32).max
    singles = np.append(singles[np.isfinite(singles)], np.float32([0, -0.0, 1, 1e-45, most, -most])).astype(
        float
    )
    limits = np.concatenate([singles, np.nextafter(singles, np.inf), singles * 0.99])
    bounds, passes = single_precision(limits, strict=strict), np.less if strict else np.less_equal
    with np.errstate(over="ignore"):
        assert passes(bounds.astype(np.float32), limits).all()
        assert not passes(np.nextafter(bounds, np.inf).astype(np.float32), limits).any()


def test_histogram_boosters_with_codes_and_labels():
    X, y = coded()
    X[:, 1] = 3 * X[:, 1] + 1
    source = ensemble.HistGradientBoostingClassifier(max_iter=8, categorical_features=[2, 1]).fit(X, y)
    assert_same(as_tree_sum(source), source, strange_codes(X))

    X, y = frame()
    X.loc[(X.index % 4 == 0) & (y == 1), "home town"] = None
    source = ensemble.HistGradientBoostingClassifier(max_iter=8).fit(X, np.where(y, "good", "bad"))
    new = X.astype({"home town": object})
    new.loc[::5, "home town"] = "Apia"
    assert_same(as_tree_sum(source, X), source, new, new.iloc[:, ::-1])


def test_importances_are_the_trees_own():
    X, signal = numbers()
    source = tree.DecisionTreeRegressor(max_depth=5).fit(X, signal)
    assert_allclose(as_tree_sum(source).feature_importances_, source.feature_importances_, atol=1e-12)


def test_an_own_model_is_copied():
    X, signal = numbers()
    fitted = BudgetClassifier(4).fit(X, signal > 0)
    assert as_tree_sum(fitted).drop_tree(0).n_splits_ < fitted.n_splits_ == 4


def test_what_trees_cannot_express_is_refused_by_name():
    X, signal = numbers()
    X = np.nan_to_num(X)
    with pytest.raises(ValueError, match=r"init=LinearRegression\(\)"):
        as_tree_sum(ensemble.GradientBoostingRegressor(init=LinearRegression(), **FEW).fit(X, signal))
    with pytest.raises(ValueError, match="several targets"):
        as_tree_sum(tree.DecisionTreeRegressor().fit(X, X))
    with pytest.raises(TypeError, match="cannot import AdaBoostRegressor"):
        as_tree_sum(ensemble.AdaBoostRegressor(n_estimators=2).fit(X, signal))
    with pytest.raises(NotFittedError):
        as_tree_sum(ensemble.RandomForestClassifier())


def test_a_refit_keeps_a_trees_monotone_constraint():
    X, signal = numbers()
    model = as_tree_sum(
        tree.DecisionTreeRegressor(max_depth=3, monotonic_cst=[1, 0, 0]).fit(X[:, :3], signal)
    )
    assert 0 in model.get_trees()[0]["feature"]
    assert model.refit_leaves(X[:, :3], -signal).monotone_violations(0) == []
