"""The report, stability and budget choice beyond plain sums for two classes."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.model_selection import KFold

import bettertrees as bt
import synthetic
from bettertrees.experimental import ObliqueFIGSClassifier
from page_reading import Parsed

X, y = synthetic.numbers(600)
THREE = y + (X[:, 4] > 0)


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (bt.BudgetClassifier(6), THREE),
        (bt.CompactTreeBooster(8), y),
        (bt.LightGBMRefitClassifier(8), y),
        (ObliqueFIGSClassifier(6), y),
        (bt.BudgetRegressor(6), X[:, 0] + y),
        (bt.FastDecisionTreeClassifierCV((4, 8), (1,)), THREE),
        (bt.SurrogateRandomForestClassifier(4, max_depth=3), y),
        (bt.JointSplitForestClassifier(n_estimators=2), THREE),
    ],
    ids=lambda each: type(each).__name__,
)
def test_each_kind_of_estimator(model, labels):
    stability = model.fit(X, labels).stability(X, labels, n_boot=3)
    report = model.report(X, labels, X_new=X + 0.5, stability=stability)
    assert report.metrics == pytest.approx(
        {name: each.apparent for name, each in stability.performance.items()}
    )
    assert report.origin == "training"
    assert all(len(row) == len(table[0]) for table in Parsed(report.html).tables for row in table)
    assert report.psi["x0"] > 0.05
    prediction, low, high = stability.interval(X[:9])
    assert (low <= high).all()
    if hasattr(model, "predict_proba"):
        assert prediction == pytest.approx(model.predict_proba(X[:9])[:, 1 if labels is y else slice(None)])
    if labels is not y:
        assert report.metrics["accuracy" if labels is THREE else "r2"] == pytest.approx(
            model.score(X, labels)
        )


@pytest.mark.parametrize(("subsample", "origin"), [(1.0, "training"), (0.5, "unknown")])
def test_an_imported_model(subsample, origin):
    theirs = GradientBoostingClassifier(n_estimators=5, max_depth=2, subsample=subsample, random_state=0).fit(
        X, y
    )
    report = bt.as_tree_sum(theirs).report(X, y)
    assert report.origin == origin
    assert report.metrics["log_loss"] == pytest.approx(metrics.log_loss(y, theirs.predict_proba(X)))


@pytest.mark.parametrize("refit", ["search", "leaves"])
def test_counts_with_an_exposure(refit):
    offset = X[:, 4] / 2
    counts = np.random.default_rng(0).poisson(np.exp(offset + (X[:, 0] > 0)))
    model = bt.BudgetRegressor(3, loss="poisson").fit(X, counts, offset=offset)
    report = model.report(X, counts, offset=offset, X_new=X, offset_new=offset + 1)
    assert report.metrics["deviance"] == pytest.approx(
        metrics.mean_poisson_deviance(counts, model.predict(X, offset))
    )
    assert report.score_psi > 0.5
    stability = model.stability(X, counts, offset=offset, n_boot=5, refit=refit)
    doubled = stability.interval(X[0], offset=np.log(2))
    assert doubled == pytest.approx(2 * np.array(stability.interval(X[0], offset=0)))
    with pytest.raises(ValueError, match="offset_new="):
        model.report(X, counts, offset=offset, X_new=X)


@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
@pytest.mark.parametrize("labels", [y, THREE], ids=["two", "three"])
def test_budget_choice_with_soft_labels_and_offsets(labels, scoring):
    soft = bt.BudgetClassifier(12).fit(X, labels).predict_proba(X)
    offset = X[:, 1] / 3 if labels is y else X[:, :3] / 3
    model = bt.BudgetClassifierCV([4], KFold(2), scoring=scoring).fit(X, labels, y_soft=soft, offset=offset)
    half = bt.BudgetClassifier(4).fit(X[300:], labels[300:], y_soft=soft[300:], offset=offset[300:])
    loss = metrics.log_loss(labels[:300], half.predict_proba(X[:300], offset[:300]))
    assert model.cv_results_["split0_test_score"] == pytest.approx([-loss])
    assert model.to_dict() == bt.BudgetClassifier(4).fit(X, labels, y_soft=soft, offset=offset).to_dict()


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_budget_choice_with_a_class_of_one_member():
    model = bt.BudgetClassifierCV((1, 8), cv=3).fit(X, np.append(2, y[1:]))
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.best_params_ == {"max_splits": 8}
