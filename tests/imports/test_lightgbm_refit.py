"""``LightGBMRefitClassifier``."""

import numpy as np
import polars as pl
import pytest
from import_cases import coded, frame, numbers, target
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from bettertrees import LightGBMRefitClassifier, from_lightgbm


def small(**settings):
    return LightGBMRefitClassifier(**{"n_estimators": 10, "n_jobs": 1} | settings)


@parametrize_with_checks([small()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_it_is_an_import_merged_and_refitted(task):
    X, signal = numbers()
    y = target(signal, task)
    model = small(refit_lam=3).fit(X, y)
    by_hand = from_lightgbm(model.lgbm_)
    by_hand.merge_duplicates()
    assert_allclose(model.predict_proba(X), by_hand.refit_leaves(X, y, lam=3).predict_proba(X), atol=1e-8)
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, model.lgbm_.predict_proba(model.encode(X)))
    assert (model.lam_, model.edits_) == (3, ())


@pytest.mark.parametrize(
    ("task", "budget", "trees"), [("binary", 16, 5), ("binary", 2, 1), ("multiclass", 9, 4)]
)
def test_a_budget_sets_the_number_of_trees(task, budget, trees):
    X, signal = numbers()
    model = small(max_splits=budget).fit(X, target(signal, task))
    assert model.lgbm_.booster_.num_trees() == trees
    assert 0 < model.n_splits_ <= budget


def test_raw_frames_give_a_readable_model():
    X, y = frame()
    X = X.rename(columns={"net income": 'net "income", {€}'}).astype({"home town": object})
    X.loc[::11, "home town"] = None
    X["opened"] = np.datetime64("2024-01-01") + (np.arange(len(X)) % 50 + 20 * y).astype("timedelta64[D]")
    labels = np.where(y, "good", "bad")
    model = small(n_estimators=30).fit(X, labels)
    assert model.score(X.iloc[:, ::-1], labels) > 0.85
    assert '"Lima"' in model.explain()
    assert "opened <= 2024-" in model.explain()
    assert all(round(at, 4) == at for at in model._model.thresholds(0))
    as_polars = pl.from_pandas(X.astype({"branch": int}))
    again = small(n_estimators=30, categorical_features=["branch"]).fit(as_polars, labels)
    assert again.explain() == model.explain()


def test_missing_values_follow_the_heavier_child_when_training_had_none():
    X, y = coded()
    model = small(categorical_features=[1]).fit(X[:, :2] + 5, y)
    for tree in model.trees_:
        for node in (node for node in tree.nodes if node.split):
            left, right = (tree.nodes[child].weight for child in node.split.children)
            assert node.split.missing_left == (left >= right)


def test_weights_soft_labels_and_offsets():
    X, signal = numbers()
    y, kept = target(signal, "binary"), np.arange(len(X)) % 3 > 0
    assert_array_equal(small().fit(X, y, kept * 1e-9).apply(X), small().fit(X[kept], y[kept]).apply(X))
    soft = small().fit(X, y, y_soft=expit(3 * X[:, 2] - 20))
    assert soft.feature_importances_[2] > 0.95
    explained = small().fit(X, y, y_soft=expit(2 * X[:, 0] + X[:, 1]), offset=2 * X[:, 0])
    assert explained.feature_importances_[1] > 0.95


@pytest.mark.parametrize(
    "settings",
    [{"max_splits": 0}, {"n_estimators": 0}, {"num_leaves": 1}, {"learning_rate": 0}, {"refit_lam": np.nan}],
    ids=str,
)
def test_bad_settings_are_named_and_keep_the_last_fit(settings):
    X, y = coded()
    model = small().fit(X, y)
    before = (model.model_, model.lgbm_)
    with pytest.raises(ValueError, match=next(iter(settings))):
        model.set_params(**settings).fit(X, y)
    assert (model.model_, model.lgbm_) == before


def test_a_row_without_weight_leaves_no_trace_in_the_features():
    X, signal = numbers()
    y, kept = target(signal, "binary"), X[:, 0] < 0.5
    assert (
        small().fit(X, y, kept).to_dict()["features"] == small().fit(X[kept], y[kept]).to_dict()["features"]
    )


@pytest.mark.parametrize("dtype", [object, "category"])
def test_identifiers_and_constant_columns_change_nothing(dtype):
    X, y = frame()
    wider = X.assign(key=[f"c{row}" for row in range(len(X))], same="a", empty=None).astype({"key": dtype})
    assert_allclose(small().fit(wider, y).predict_proba(wider), small().fit(X, y).predict_proba(X))
