"""Each setting takes effect, or is refused."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from cart_cases import blobs, cuts, leaves, messy, nodes
from sklearn.base import clone
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier

from bettertrees import FastDecisionTreeClassifier as Fast
from bettertrees import FastDecisionTreeClassifierCV as FastCV
from bettertrees import SurrogateDecisionTreeClassifier as Tree
from bettertrees import SurrogateRandomForestClassifier as Forest
from bettertrees import SurrogateRandomForestRegressor
from bettertrees.experimental import PrecisionTreeClassifier as Precision

X, y, amount = blobs()


@pytest.mark.parametrize(
    "limit",
    [{"max_leaf_nodes": 7}, {"min_samples_leaf": 0.2}, {"min_impurity_decrease": 0.01}, {"ccp_alpha": 0.012}],
    ids=str,
)
def test_the_limits_of_the_fast_tree_are_those_of_scikit_learn(limit):
    expected = DecisionTreeClassifier(random_state=0, **limit).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(Fast("exact", **limit).fit(X, y).predict_proba(X), expected, atol=1e-12)


@pytest.mark.parametrize("kind", [Fast, Tree])
def test_max_bins(kind):
    thresholds = {(cut.feature, cut.test["at"]) for cut in cuts(kind(max_bins=4).fit(X, y))}
    assert max(Counter(feature for feature, _ in thresholds).values()) == 3


@pytest.mark.parametrize("repeats", [1, 2])
def test_max_feature_repeats(repeats):
    paths = {0: Counter()}
    for node in nodes(Fast(max_feature_repeats=repeats).fit(X, y)):
        for child in node.split.children if node.split else ():
            paths[child] = paths[node.index] + Counter([node.split.feature])
    assert max(max(path.values(), default=0) for path in paths.values()) == repeats


def test_leaf_smoothing():
    plain, smoothed = (nodes(Fast(max_depth=4, leaf_smoothing=mass).fit(X, y)) for mass in (0, 10))
    for before, after in zip(plain, smoothed, strict=True):
        expected = (before.weight * before.value[1] + 10 * y.mean()) / (before.weight + 10)
        assert after.value == pytest.approx((1 - expected, expected))


def test_leaf_shrinkage():
    plain, shrunk = (nodes(Fast(max_depth=4, leaf_shrinkage=lam).fit(X, y)) for lam in (0, 30))
    assert shrunk[0].value == plain[0].value
    for parent in plain:
        for child in parent.split.children if parent.split else ():
            change = np.subtract(plain[child].value, parent.value) / (1 + 30 / parent.weight)
            assert shrunk[child].value == pytest.approx(shrunk[parent.index].value + change)


@pytest.mark.parametrize("kind", [Fast, Precision])
@pytest.mark.parametrize(
    "settings", [{}, {"leaf_shrinkage": 40}, {"leaf_smoothing": 20, "ccp_alpha": 1e-3}], ids=str
)
def test_monotonic_cst(kind, settings):
    data = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X * [1, 1, 1, -1, 1, 1])
    model = kind(monotonic_cst=[1, 0, 0, -1, 0, 0], **settings).fit(data, y)
    for feature, sign in ((0, 1), (3, -1)):
        curves = [
            model.predict_proba(np.where(np.arange(6) == feature, at, data))[:, 1]
            for at in np.linspace(-3, 3, 40)
        ]
        steps = sign * np.diff(curves, axis=0)
        assert steps.min() >= 0
        assert feature == 3 or steps.max() > 0


def test_risky_missing_rows_survive_a_monotone_constraint():
    random = np.random.default_rng(0)
    x = np.where(random.random(4000) < 0.2, np.nan, random.random(4000))
    risky = random.random(4000) < np.where(np.isnan(x), 0.9, 0.5 - 0.4 * x)
    risk = (
        Fast(monotonic_cst={0: -1}, min_samples_leaf=50)
        .fit(x[:, None], risky)
        .predict_proba(x[:, None])[:, 1]
    )
    assert risk[np.isnan(x)].mean() == pytest.approx(0.9, abs=0.03)
    assert risk.mean() == pytest.approx(risky.mean(), abs=0.01)


def test_class_weight_is_a_weight_per_row():
    labels = blobs(classes=5)[1].clip(max=2)
    for class_weight, factors in (({1: 4}, [1, 4, 1]), ("balanced", 200 / np.bincount(labels))):
        expected = Fast(max_depth=3).fit(X, labels, np.take(factors, labels)).predict_proba(X)
        np.testing.assert_allclose(
            Fast(max_depth=3, class_weight=class_weight).fit(X, labels).predict_proba(X), expected
        )


def test_categorical_features():
    codes = np.arange(300)[:, None] % 6
    assert Fast(categorical_features=[0]).fit(codes, codes[:, 0] % 2).get_n_leaves() == 2
    assert Fast().fit(codes, codes[:, 0] % 2).get_n_leaves() == 6


def test_verbose_counts_trees(capsys):
    Forest(3, verbose=True).fit(X, y)
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize(("max_features", "count"), [(1, 1), (0.5, 3), ("sqrt", 2), ("log2", 2), (None, 6)])
def test_max_features_is_how_often_the_best_feature_is_drawn(max_features, count):
    forest = Forest(400, max_depth=1, max_features=max_features, bootstrap=False).fit(X, X[:, 0] > 0)
    assert np.mean([cuts(forest, tree)[0].feature == 0 for tree in range(400)]) == pytest.approx(
        count / 6, abs=0.07
    )


@pytest.mark.parametrize(
    ("settings", "weight"), [({}, 600), ({"max_samples": 50}, 50), ({"max_samples": 0.25}, 150)]
)
def test_the_bootstrap(settings, weight):
    roots = [tree.nodes[0] for tree in Forest(6, max_depth=1, **settings).fit(X, y).trees_]
    assert [root.weight for root in roots] == [weight] * 6
    assert len({root.value for root in roots}) > 1


def test_without_the_bootstrap_every_tree_sees_all_rows():
    assert {tree.nodes[0].value for tree in Forest(4, bootstrap=False, max_depth=1).fit(X, y).trees_} == {
        (0.5, 0.5)
    }


def test_a_forest_is_the_mean_of_its_estimators():
    forest = Forest(5).fit(X, y)
    np.testing.assert_allclose(
        forest.predict_proba(X), np.mean([tree.predict_proba(X) for tree in forest.estimators_], 0)
    )
    assert [type(tree) for tree in forest.estimators_] == [Tree] * 5


def test_out_of_bag_rows_are_predicted_by_the_trees_that_did_not_draw_them():
    forest = SurrogateRandomForestRegressor(30, oob_score=True, use_histogram=False).fit(X, amount)
    predictions = np.array([tree.predict(X) for tree in forest.estimators_])
    # A fully grown tree reproduces exactly the rows that it drew.
    expected = np.nanmean(np.where(predictions == amount, np.nan, predictions), axis=0)
    np.testing.assert_allclose(forest.oob_prediction_, expected)
    assert forest.oob_score_ == pytest.approx(r2_score(amount, expected))
    assert not hasattr(forest.set_params(oob_score=False).fit(X, amount), "oob_score_")


def test_out_of_bag_accuracy_is_that_on_new_rows():
    frame, labels, _ = messy(12_000)
    forest = Forest(100, oob_score=True).fit(frame[:6000], labels[:6000])
    assert forest.oob_score_ == pytest.approx(forest.score(frame[6000:], labels[6000:]), abs=0.025)
    with pytest.warns(UserWarning, match="drawn by every tree"):
        Forest(2, oob_score=True).fit(X, y)


def test_random_state_changes_the_forest_and_n_jobs_does_not():
    frame, labels, _ = messy(3000)
    fits = [
        Forest(6, n_jobs=jobs, random_state=seed).fit(frame, labels)
        for jobs, seed in ((1, 1), (2, 1), (2, 2))
    ]
    assert (
        fits[0].model_._model.to_json() == fits[1].model_._model.to_json() != fits[2].model_._model.to_json()
    )


@pytest.mark.parametrize(
    "settings", [{}, {"leaf_smoothing": 3, "max_depth": 3, "max_feature_repeats": 1}], ids=str
)
def test_cross_validation_scores_what_separate_fits_would(settings):
    labels, sizes, shrinkages = blobs(classes=3)[1], [2, 5, 9], [1, 50]
    # Every value occurs in every fold, so that the folds' shared bins are those of a separate fit.
    data = np.round(X).clip(-1, 1)
    search = FastCV(sizes, shrinkages, KFold(2), **settings).fit(data, labels)
    expected = np.zeros((3, 2))
    for train, test in KFold(2).split(data):
        for size, shrinkage in np.ndindex(3, 2):
            tree = Fast(
                max_leaf_nodes=sizes[size],
                leaf_shrinkage=shrinkages[shrinkage],
                min_samples_leaf=5,
                **settings,
            )
            expected[size, shrinkage] += (
                log_loss(labels[test], tree.fit(data[train], labels[train]).predict_proba(data[test])) / 2
            )
    np.testing.assert_allclose(search.cv_scores_, expected)
    size, shrinkage = np.unravel_index(expected.argmin(), expected.shape)
    assert search.best_params_ == {"max_leaf_nodes": sizes[size], "leaf_shrinkage": shrinkages[shrinkage]}
    assert search.to_dict() == clone(search.best_estimator_).fit(data, labels).to_dict()


@pytest.mark.parametrize("positive", [0, 1, 2])
@pytest.mark.parametrize("support", [20, 100])
def test_a_precision_cut_finds_the_most_precise_child(positive, support):
    labels = blobs(classes=3)[1]
    model = Precision(positive, min_support=support, max_depth=1, splitter="exact").fit(X, labels)
    hits = [
        (labels == positive)[order] for column in X.T for order in (column.argsort(), (-column).argsort())
    ]
    best = (np.cumsum(hits, axis=1) / np.arange(1, 601))[:, support - 1 :].max()
    assert max(leaf.value[positive] for leaf in leaves(model)) == pytest.approx(best)
    assert cuts(model)[0].gain == pytest.approx(best - 1 / 3)


def test_a_node_stops_at_min_precision():
    def most_precise_cut_node(goal):
        model = Precision(min_precision=goal, min_support=60, min_samples_leaf=5).fit(X, y)
        return max(node.value[1] for node in nodes(model) if node.split)

    assert most_precise_cut_node(0.6) < 0.6 < most_precise_cut_node(1.0)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        *[
            (Fast, name, value)
            for name in ("ccp_alpha", "leaf_smoothing", "leaf_shrinkage")
            for value in (-1, np.nan)
        ],
        (Fast, "splitter", "best"),
        (Fast, "max_depth", -1),
        (Fast, "max_bins", 256),
        (Fast, "max_leaf_nodes", 1),
        (Fast, "max_feature_repeats", 0),
        (Fast, "min_samples_leaf", 1.5),
        (Fast, "min_impurity_decrease", -1),
        (Fast, "monotonic_cst", [1]),
        (FastCV, "leaves_grid", []),
        (FastCV, "shrinkage_grid", [-1]),
        (Tree, "criterion", "squared_error"),
        (Tree, "min_samples_split", 1),
        (Tree, "min_weight_fraction_leaf", 0.6),
        (Tree, "max_features", "half"),
        (Tree, "max_surrogates", -1),
        (Tree, "symmetric_tree", "yes"),
        (Forest, "n_estimators", 0),
        (Forest, "max_samples", 2**40),
        (Precision, "positive_class", 7),
        (Precision, "min_precision", 1.2),
        (Precision, "min_support", -1),
    ],
)
def test_a_bad_setting_is_refused_by_name_and_the_model_stays(kind, name, value):
    model = kind(max_depth=2).fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=name):
        model.set_params(**{name: value}).fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_settings_that_do_not_go_together_are_refused():
    for setting in ({"oob_score": True}, {"max_samples": 0.5}):
        with pytest.raises(ValueError, match="needs bootstrap"):
            Forest(bootstrap=False, **setting).fit(X, y)
    with pytest.raises(ValueError, match="two classes"):
        Fast(monotonic_cst={0: 1}).fit(X, blobs(classes=3)[1])
    with pytest.raises(ValueError, match="no order"):
        Fast(monotonic_cst={"city": 1}).fit(pd.DataFrame({"city": list("abab")}), [0, 1, 0, 1])


def test_rows_without_weight_have_no_part_in_the_folds():
    random = np.random.default_rng(0)
    data, kept = random.integers(0, 9, (600, 3)), random.random(600) < 0.7
    labels = data.sum(axis=1) + random.normal(size=600) > 12
    weighted, deleted = FastCV((4, 8)).fit(data, labels, kept), FastCV((4, 8)).fit(data[kept], labels[kept])
    assert weighted.cv_scores_ == pytest.approx(deleted.cv_scores_)
