"""Whole weights are counts of rows, and others say how much each row matters."""

import numpy as np
import pytest
from sklearn.utils.class_weight import compute_sample_weight

import synthetic
from bettertrees import BudgetClassifier, BudgetRegressor, InterleavedTreeClassifier
from synthetic import assert_same_model, numbers

both_searches = pytest.mark.parametrize("search", ["corrective", "stepwise"])


@pytest.mark.parametrize(
    ("search", "budget", "rows", "seed"),
    [
        ("corrective", 8, 500, 0),
        ("corrective", 8, 100_000, 0),
        ("corrective", 24, 100_000, 2),
        ("corrective", 24, 100_000, 6),
        ("stepwise", 8, 500, 0),
        ("stepwise", 8, 100_000, 0),
    ],
)
def test_whole_weights_equal_repeated_rows(search, budget, rows, seed):
    X, y = synthetic.loans(rows, seed)
    weights = np.random.default_rng(seed).integers(0, 6, rows)
    repeated = np.repeat(np.arange(rows), weights)
    weighted, expected = (
        InterleavedTreeClassifier(budget, search=search).fit(*data)
        for data in [(X, y, weights), (X.iloc[repeated], y[repeated])]
    )
    assert_same_model(weighted, expected, tolerance=1e-5)
    for tree, other in zip(weighted.get_trees(), expected.get_trees(), strict=True):
        assert tree["weighted_n_node_samples"] == pytest.approx(other["weighted_n_node_samples"])


def test_a_row_of_weight_zero_leaves_no_trace(loans):
    X, y = loans
    kept = (X.city != "Lima") & ~(X.income > 80)
    model = BudgetClassifier(8).fit(X, y, kept)
    assert_same_model(model, BudgetClassifier(8).fit(X[kept], y[kept]))
    assert "Lima" not in str(model.to_dict())


@both_searches
@pytest.mark.parametrize("weight", [1 / 2000, 1e-300])
def test_small_uniform_weights_equal_no_weights(search, weight):
    X, y = numbers(2000)
    model = InterleavedTreeClassifier(8, search=search).fit(X, y, np.full(2000, weight))
    assert_same_model(model, InterleavedTreeClassifier(8, search=search).fit(X, y))


@both_searches
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("weight", [1e160, 1e307])
def test_huge_weights_give_a_finite_and_useful_model(search, weight, class_weight):
    X, y = numbers(500)
    model = InterleavedTreeClassifier(8, search=search, class_weight=class_weight)
    model.fit(X, y, np.full(500, weight))
    assert np.isfinite(model.decision_function(X)).all()
    assert model.score(X, y) > 0.75


@pytest.mark.parametrize("class_weight", ["balanced", {1: 3}, {0: 0.5, 1: 4}])
def test_class_weight_is_a_weight_per_row(class_weight):
    X, y = numbers()
    y &= X[:, 4] > 0
    expected = BudgetClassifier(6).fit(X, y, compute_sample_weight(class_weight, y))
    assert_same_model(BudgetClassifier(6, class_weight=class_weight).fit(X, y), expected)


def test_balanced_classes_count_the_sample_weights():
    y, weights = np.arange(100) < 10, np.arange(100) + 1.0
    model = BudgetClassifier(class_weight="balanced").fit(np.ones((100, 1)), y, weights)
    assert model.base_margin_ == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 2, 1: 1, 2: 3, 3: 9}])
def test_a_class_without_weight_is_deleted_whatever_its_class_weight(class_weight):
    X, _ = numbers(600)
    y = np.digitize(X[:, 0] + X[:, 1], [-1, 0, 1])
    model, kept = BudgetClassifier(4, class_weight=class_weight), y < 3
    expected = model.fit(X[kept], y[kept]).predict_proba(X)
    assert model.fit(X, y, kept).predict_proba(X) == pytest.approx(expected)


@pytest.mark.parametrize("estimator", [BudgetClassifier, BudgetRegressor])
def test_weights_that_are_no_counts_add_no_evidence(estimator):
    X, y = numbers(2000)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 2000)
    plain = estimator(200).fit(X, y)
    surveyed = estimator(200).fit(X, y, 1000 * weights)
    assert surveyed.n_splits_ < 1.5 * plain.n_splits_
    unseen = numbers(20_000, seed=1)
    assert surveyed.score(*unseen) > plain.score(*unseen) - 0.015


def test_balancing_a_rare_class_invents_no_effects():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(5000, 5)), random.random(5000) < 0.02
    assert BudgetClassifier(64, class_weight="balanced").fit(X, y).n_splits_ <= 16


def test_counts_keep_their_evidence_under_fractional_class_weights():
    X, y = numbers(60_000, 4)
    table = np.c_[np.digitize(X, [-0.5, 0.5]), y]
    cells, counts = np.unique(table, axis=0, return_counts=True)
    model = BudgetClassifier(8, class_weight="balanced")
    expanded = model.fit(table[:, :-1], y).predict_proba(cells[:, :-1])
    assert model.fit(cells[:, :-1], cells[:, -1], counts).n_splits_ == 8
    assert np.abs(model.predict_proba(cells[:, :-1]) - expanded).mean() < 0.02


@pytest.mark.parametrize("classes", [2, 3])
def test_one_row_with_all_the_weight_gives_its_class(classes):
    X, _ = numbers(400)
    weights = np.r_[1e12 + 0.5, np.full(399, 1e-300)]
    assert (BudgetClassifier().fit(X, np.arange(400) % classes, weights).predict(X) == 0).all()
