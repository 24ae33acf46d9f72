"""Whether the report knows the training rows."""

import numpy as np
import pytest

import synthetic
from bettertrees import (
    BudgetClassifier,
    FastDecisionTreeClassifier,
    JointSplitForestClassifier,
    SurrogateDecisionTreeRegressor,
    SurrogateRandomForestClassifier,
    from_dict,
)

ESTIMATORS = [
    BudgetClassifier(1),
    BudgetClassifier(16),
    BudgetClassifier(8, class_weight="balanced"),
    FastDecisionTreeClassifier(),
    FastDecisionTreeClassifier(max_depth=3, class_weight={1: 3}),
    SurrogateDecisionTreeRegressor(max_depth=4),
    JointSplitForestClassifier(n_estimators=2),
    SurrogateRandomForestClassifier(10),
    SurrogateRandomForestClassifier(60, max_depth=2),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_reordered_training_rows_are_known_after_a_reload_and_as_many_others_are_not(estimator, loans):
    X, y = loans
    loaded = from_dict(estimator.fit(X, y).to_dict())
    order = np.random.default_rng(0).permutation(len(y))
    report = loaded.report(X.iloc[order, ::-1], y[order])
    assert report.origin == "training"
    assert "These are the training rows." in report.html
    other = estimator.report(*synthetic.loans(seed=1))
    assert other.origin == "other"
    assert "These are the training rows." not in other.html


def test_edits_leave_them_known(fitted, loans):
    fitted.set_cut(0, 0, "age", 33)
    fitted.add_stump("income", 77, 0.1, 0.2)
    assert fitted.report(*loans).origin == "training"


@pytest.mark.parametrize("scale", [1e-9, 1, 50])
def test_weights_are_needed_to_tell(loans, scale):
    X, y = loans
    weights = scale * np.random.default_rng(0).exponential(size=len(y)) * (np.arange(len(y)) % 5 > 0)
    model = BudgetClassifier(8).fit(X, y, weights)
    assert model.report(X, y, sample_weight=weights).origin == "training"
    assert model.report(X, y).origin in ("unknown", "overlap")


def test_the_whole_table_of_a_split_overlaps(loans):
    X, y = loans
    model = BudgetClassifier(24).fit(X[:2400], y[:2400])
    assert model.report(X, y).origin == "overlap"
    assert model.report(X[:2000], y[:2000]).origin == "overlap"
    assert model.report(X[2400:], y[2400:]).origin == "other"


def test_a_model_without_cuts_cannot_tell(loans):
    assert synthetic.without_trees(*loans).report(*loans, X_new=loans[0]).origin == "unknown"
