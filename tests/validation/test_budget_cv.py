"""Choosing the budget, against scikit-learn's own search."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from scipy.special import softmax
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_validate,
)
from sklearn.utils.estimator_checks import parametrize_with_checks

import synthetic
from bettertrees import BudgetClassifier, BudgetClassifierCV


@parametrize_with_checks([BudgetClassifierCV((1, 4), cv=2)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_has_every_setting_of_the_classifier():
    assert BudgetClassifier().get_params().keys() - BudgetClassifierCV().get_params().keys() == {"max_splits"}


@pytest.mark.parametrize(
    ("cv", "scoring"), [(GroupKFold(3), None), (TimeSeriesSplit(3), "roc_auc"), (KFold(2), "neg_brier_score")]
)
def test_the_scores_are_those_of_a_grid_search(loans, cv, scoring):
    X, y = loans
    groups = {"groups": np.arange(len(y)) % 7} if isinstance(cv, GroupKFold) else {}
    chosen = {"max_depth": 2, "monotone": {"income": -1}, "special_values": synthetic.CODES}
    ours = BudgetClassifierCV((12, 2), cv, scoring=scoring, **chosen).fit(X, y, **groups)
    grid = GridSearchCV(
        BudgetClassifier(**chosen), {"max_splits": [2, 12]}, cv=cv, scoring=scoring or "neg_log_loss"
    )
    theirs = grid.fit(X, y, **groups).cv_results_
    for key in ("split0_test_score", "mean_test_score", "std_test_score", "rank_test_score"):
        assert ours.cv_results_[key] == pytest.approx(theirs[key])
    assert ours.best_params_ == {"max_splits": 12}
    assert ours.to_dict() == grid.best_estimator_.to_dict()


def test_the_smallest_budget_within_one_standard_error_wins():
    results = (model := BudgetClassifierCV(range(2, 30, 3)).fit(*synthetic.numbers(800))).cv_results_
    scores = np.array([results[f"split{fold}_test_score"] for fold in range(5)])
    best = scores.mean(axis=0).argmax()
    close = scores.mean(axis=0) >= scores[:, best].mean() - scores[:, best].std(ddof=1) / 5**0.5
    assert model.best_index_ == np.flatnonzero(close)[0] < best


@pytest.mark.parametrize("seed", range(6))
def test_shuffled_labels_get_the_smallest_budget(seed):
    X, y = synthetic.numbers(1500, 10)
    assert (
        BudgetClassifierCV().fit(X, np.random.default_rng(seed).permutation(y)).best_params_["max_splits"]
        == 4
    )


def test_weights_count_in_the_fits_and_in_the_scores():
    X, y = synthetic.numbers(900)
    weights, cv = np.arange(900) % 4, ShuffleSplit(1, test_size=0.4, random_state=0)
    model = BudgetClassifierCV([4], cv, class_weight="balanced").fit(X, y, weights)
    train, test = next(cv.split(X))
    p = (
        BudgetClassifier(4, class_weight="balanced")
        .fit(X[train], y[train], weights[train])
        .predict_proba(X[test])
    )
    balanced = weights / np.bincount(y, weights)[y]
    assert model.best_score_ == pytest.approx(-log_loss(y[test], p, sample_weight=balanced[test]))


def test_groups_stay_together_by_default_and_arrive_by_routing():
    random = np.random.default_rng(0)
    groups = np.arange(60).repeat(30)
    X, y = random.normal(size=(60, 4))[groups], random.integers(0, 2, 60)[groups]
    model = BudgetClassifierCV((1, 16), cv=3)
    assert model.fit(X, y).best_params_ == {"max_splits": 16}
    assert model.fit(X, y, groups=groups).best_params_ == {"max_splits": 1}
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_params(cv=GroupKFold(3))
        found = cross_validate(
            model, X, y, params={"groups": groups}, cv=GroupKFold(2), return_estimator=True
        )
    assert [each.best_params_["max_splits"] for each in found["estimator"]] == [1, 1]


def test_threads_and_frame_libraries_change_nothing():
    X, y = synthetic.numbers(600)
    columns = {f"x{at}": column for at, column in enumerate(X.T)}
    scores = [
        BudgetClassifierCV((2, 6), KFold(2), scoring="roc_auc", n_jobs=n_jobs).fit(table, y).best_score_
        for table, n_jobs in ((X, 1), (X.tolist(), 2), (pl.DataFrame(columns), 2), (pa.table(columns), 1))
    ]
    assert len(set(scores)) == 1


def test_folds_of_one_class_have_a_score_but_no_auc():
    results = BudgetClassifierCV((1, 2), LeaveOneOut()).fit(*synthetic.numbers(50)).cv_results_
    assert np.isfinite(results["mean_test_score"]).all()
    assert np.isnan(results["mean_test_auc"]).all()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"budgets": []}, "budgets is empty"),
        ({"budgets": 8}, "budgets must be a list"),
        ({"budgets": [4, 0]}, "budgets"),
        ({"budgets": [4, 5000]}, "1024"),
        ({"cv": 1}, "cv must be"),
        ({"cv": []}, "no folds"),
        ({"cv": [([0], [1])]}, "fold 0 hold only one class"),
        ({"cv": GroupKFold(2)}, "groups"),
        ({"scoring": ["roc_auc"]}, "scoring"),
    ],
)
def test_a_refused_fit_keeps_the_last_model(setting, message):
    X, y = synthetic.numbers(300)
    model = BudgetClassifierCV([2], 2).fit(X, y)
    before = model.to_dict()
    with pytest.raises(ValueError, match=message):
        model.set_params(**setting).fit(X, y)
    assert model.to_dict() == before


@pytest.mark.parametrize("n_classes", [3, 4])
@pytest.mark.parametrize("given", ["offset", "y_soft", "class_weight"])
def test_a_fold_that_lacks_a_class_is_fitted_and_scored_on_the_others(n_classes, given):
    X, _ = synthetic.numbers(600)
    y = 1 + np.digitize(X[:, 0] + X[:, 1], [0, 1][: n_classes - 2])
    y[-5:] = 0
    train, test, scored = np.arange(400), np.arange(400, 600), np.arange(400, 595)
    margins = X[:, :n_classes] + np.eye(n_classes)[y]
    offset = margins[:, 2] - margins[:, 1] if n_classes == 3 else margins[:, 1:]
    search, alone = BudgetClassifierCV([3], [(train, test)]), BudgetClassifier(3)
    if given == "offset":
        search.fit(X, y, offset=margins)
        alone.fit(X[train], y[train], offset=offset[train])
    elif given == "y_soft":
        search.fit(X, y, y_soft=softmax(margins, axis=1))
        alone.fit(X[train], y[train], y_soft=softmax(margins[train, 1:], axis=1))
    else:
        search.set_params(class_weight={0: 9, 1: 2}).fit(X, y)
        alone.set_params(class_weight={1: 2}).fit(X[train], y[train])
    p = alone.predict_proba(X[scored], offset[scored] if given == "offset" else None)
    weights = 1 + (y[scored] == 1) * (given == "class_weight")
    assert search.best_score_ == pytest.approx(-log_loss(y[scored], p, sample_weight=weights))
    assert len(search.classes_) == n_classes


def test_a_soft_label_that_rules_out_every_class_of_its_fold_gives_way_to_y():
    X, _ = synthetic.numbers(300)
    y = np.where(np.arange(300) < 295, X[:, 0] > 0, 2)
    search = BudgetClassifierCV([2], [(np.arange(200), np.arange(200, 300))])
    soft = np.eye(3)[np.where(np.arange(300) < 9, 2, y)]
    assert search.fit(X, y, y_soft=soft).best_score_ == pytest.approx(search.fit(X, y).best_score_)


def test_a_fold_whose_test_rows_lack_a_class_that_the_scorer_needs_is_left_out():
    X, _ = synthetic.numbers(300)
    y = np.where(np.isin(np.arange(300), [0, 150]), 2, X[:, 0] > 0)
    own, theirs = (
        BudgetClassifierCV([2], KFold(3), scoring=scoring).fit(X, y) for scoring in (None, "neg_log_loss")
    )
    assert np.isnan(theirs.cv_results_["split2_test_score"]).all()
    scored = [own.cv_results_[f"split{fold}_test_score"] for fold in (0, 1)]
    assert theirs.best_score_ == pytest.approx(np.mean(scored))
