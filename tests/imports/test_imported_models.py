"""Reading, editing, saving and exporting imported models."""

import copy
import pickle
from functools import cache

import catboost
import duckdb
import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import xgboost
from import_cases import assert_same, coded, frame, numbers, probes, replaced, strange_codes, target
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier

import bettertrees
from bettertrees import as_tree_sum

LIGHTGBM = {"n_estimators": 5, "num_leaves": 6, "min_data_per_group": 5, "n_jobs": 1, "verbose": -1}
NAMES = ["labels", "zeros", "codes", "symmetric", "forest"]


@cache
def case(name):
    """A source, its import, and rows to score."""
    (X, signal), y = numbers(), None
    rows = probes(X, [(1, 1e-35), (3, 1e-35), (3, -1e-35)])
    if name == "labels":
        source, (X, y) = lightgbm.LGBMClassifier(**LIGHTGBM), frame()
        rows = X
    elif name == "zeros":
        source, y = lightgbm.LGBMRegressor(zero_as_missing=True, **LIGHTGBM), signal
    elif name == "codes":
        X, y = coded()
        X[::9, 1], rows = -999, strange_codes(X)
        source = xgboost.XGBClassifier(n_estimators=5, max_depth=2, n_jobs=1, missing=-999)
        source.set_params(enable_categorical=True, feature_types=["q", "c", "c"])
    elif name == "symmetric":
        source = catboost.CatBoostClassifier(4, depth=3, thread_count=1, verbose=0, allow_writing_files=False)
    else:
        source = RandomForestClassifier(3, max_depth=3, random_state=0)
    source.fit(X, target(signal, "multiclass") if y is None else y)
    return source, as_tree_sum(source, X), rows


def as_frame(model, rows):
    names = [f"x{index}" for index in range(model.n_features_in_)]
    return rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows, columns=names)


@pytest.mark.parametrize("name", NAMES)
def test_saving_keeps_every_bit(name, tmp_path):
    _, model, rows = case(name)
    model.save(tmp_path / "model.json")
    for loaded in (bettertrees.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(loaded.decision_function(rows), model.decision_function(rows))
        assert loaded.explain() == model.explain()
    assert len(model.rules()) == model.n_splits_ + len(model.trees_)


@pytest.mark.parametrize("name", NAMES)
def test_sql_and_onnx_give_the_scores(name):
    _, model, rows = case(name)
    table, margins = as_frame(model, rows), model.decision_function(rows)
    engine = duckdb.connect(config={"threads": 1})
    engine.register("input", table)
    scores = engine.sql(model.to_sql(keep_columns=False)).df().filter(regex="^score")
    assert_allclose(scores.to_numpy().reshape(margins.shape), margins, rtol=0, atol=1e-12)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    runner = onnxruntime.InferenceSession(model.to_onnx().SerializeToString(), options)
    feed = {
        port.name: rows
        if port.name == "X"
        else table[port.name].to_numpy(object if "string" in port.type else float)
        for port in runner.get_inputs()
    }
    assert_allclose(runner.run(["score"], feed)[0], margins, rtol=0, atol=1e-12)


@pytest.mark.parametrize("name", NAMES)
def test_shap_values_are_the_librarys_own(name):
    source, model, rows = case(name)
    explanation = model.to_shap_explanation(rows)
    totals = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(totals, model.decision_function(rows), atol=1e-9)
    if name in ("labels", "zeros"):
        assert_allclose(explanation.values, source.predict(rows, pred_contrib=True)[:, :-1], atol=1e-9)
    elif name == "codes":
        matrix = xgboost.DMatrix(rows, missing=-999, feature_types=["q", "c", "c"], enable_categorical=True)
        assert_allclose(
            explanation.values, source.get_booster().predict(matrix, pred_contribs=True)[:, :-1], atol=1e-5
        )


@pytest.mark.parametrize("name", NAMES)
def test_edits_act_and_undo(name):
    _, model, rows = case(name)
    model = copy.copy(model)
    before = model.predict_contributions(rows)
    model.prune(1, 0)
    left, right, _ = model.split_leaf(1, 0, 0, 0.25)
    assert set(model.apply(rows)[:, 1]) == {left, right}
    assert np.ptp(model.predict_contributions(rows)[:, 1], axis=0).max() == 0
    assert_array_equal(model.undo().undo().predict_contributions(rows), before)


@pytest.mark.parametrize("leaves", [2, 4])
def test_merging_leaves_no_tree_that_another_refines(leaves):
    X, y = frame()
    X["net income"] = X["net income"].round()
    source = lightgbm.LGBMClassifier(**LIGHTGBM | {"n_estimators": 60, "num_leaves": leaves}).fit(X, y)
    model = as_tree_sum(source, X)
    assert model.merge_duplicates() > 20
    assert_allclose(model.predict_proba(X), source.predict_proba(X), atol=1e-12)
    levels = [
        [*range(-4, 5), None],
        [*X["home town"].unique(), None],
        [False, True, None],
        [30, 2, 0, 11, None],
    ]
    leaves = model.apply(pd.MultiIndex.from_product(levels, names=X.columns).to_frame(index=False)).T
    for index, own in enumerate(leaves):
        for other in np.delete(leaves, index, axis=0):
            assert len(set(zip(own, other, strict=True))) > len(set(other))


def coded_xgboost(**settings):
    kinds = ["q", "c", "c"]
    return xgboost.XGBClassifier(n_estimators=5, enable_categorical=True, feature_types=kinds, **settings)


@pytest.mark.parametrize("library", ["LightGBM", "XGBoost"])
def test_fractional_codes_are_read_as_the_source_reads_them(library):
    X, y = coded()
    X[X[:, 1] % 3 == 0, 1] += 0.5
    if library == "LightGBM":
        source = lightgbm.LGBMClassifier(**LIGHTGBM).fit(X, y, categorical_feature=[1, 2])
    else:
        source = coded_xgboost().fit(X, y)
    odd = [-1.5, -1, -0.999, -0.5, -1e-40, -1e-60, 0.5, 2.7, 2**32 + 3]
    odd += [code - gap for code in (3, 4) for gap in (1e-9, 2**-23, 2**-23 + 1e-15, 1e-6)]
    rows = np.vstack([X, *(replaced(X[:20], column, code) for column in (1, 2) for code in odd)])
    for model in (as_tree_sum(source), as_tree_sum(source, X)):
        assert_same(pickle.loads(pickle.dumps(model)), source, rows)
    explanation = model.to_shap_explanation(rows)
    totals = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(totals, model.decision_function(rows), atol=1e-9)


def test_a_fraction_that_would_turn_into_xgboosts_missing_is_refused():
    X, y = coded()
    source = coded_xgboost(missing=3).fit(np.nan_to_num(X, nan=3), y)
    rows = replaced(np.nan_to_num(X, nan=3), 1, 6.5)
    assert_same(as_tree_sum(source, rows), source, rows)
    with pytest.raises(ValueError, match=r"missing=3.0 beside the fractional code 3.5 of 'x1'"):
        as_tree_sum(source, replaced(X, 1, 3.5))
