"""The report's figures against scikit-learn, SciPy and pandas."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import synthetic
from bettertrees import (
    BudgetClassifier,
    FastDecisionTreeClassifier,
    SurrogateRandomForestClassifier,
    SurrogateRandomForestRegressor,
)
from bettertrees.validation.metrics import Ranking, equal_bins, wilson
from page_reading import Parsed, figures


@pytest.fixture(scope="module")
def later():
    return synthetic.loans(1500, seed=1)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_headline_figures(fitted, later, weighted):
    X, y = later
    weights = np.random.default_rng(0).integers(0, 4, len(y)) if weighted else np.ones(len(y), int)
    report = fitted.report(X, y, sample_weight=weights * 1e-200 if weighted else None)
    p, y = fitted.predict_proba(X)[:, 1].repeat(weights), y.repeat(weights)
    line = LogisticRegression(C=np.inf, tol=1e-10).fit(logit(p)[:, None], y)
    assert report.metrics == pytest.approx(
        {
            "auc": metrics.roc_auc_score(y, p),
            "gini": stats.somersd(y, p).statistic,
            "ks": stats.ks_2samp(p[y == 1], p[y == 0]).statistic,
            "brier": metrics.brier_score_loss(y, p),
            "log_loss": metrics.log_loss(y, p),
            "calibration_slope": line.coef_[0, 0],
        }
    )
    assert all(f"{value:.4f}" in Parsed(report.html).text for value in report.metrics.values())


def test_delongs_error_by_brute_force():
    random = np.random.default_rng(0)
    scores, happened = random.integers(0, 12, 90) / 12, random.random(90) < 0.4
    wins = (np.sign(scores[happened, None] - scores[~happened]) + 1) / 2
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    assert Ranking(scores, happened).auc_error(np.ones(90)) == pytest.approx(variance**0.5)


@pytest.mark.parametrize("events", [0, 3, 40])
def test_wilsons_interval(events):
    expected = stats.binomtest(events, 40).proportion_ci(method="wilson")
    assert np.ravel(wilson(np.array([events / 40]), np.array([40.0]))) == pytest.approx(tuple(expected))


def test_a_heavy_tie_leaves_the_other_values_their_own_bands():
    values = np.append(np.linspace(0, 1, 50), np.full(950, 2.0))
    assert equal_bins(values, np.ones(1000)).tolist() == [1.0]


def test_calibration_by_tenths():
    X, y = synthetic.numbers(1000)
    forest = SurrogateRandomForestClassifier(10, max_depth=6).fit(*synthetic.numbers(1000, seed=1))
    rows = pd.DataFrame({"p": forest.predict_proba(X)[:, 1], "y": y}).drop_duplicates("p").iloc[:500]
    bands = Parsed(forest.report(X[rows.index], rows.y).html).table("Band", "Events")[:-1]
    expected = rows.groupby(pd.qcut(rows.p, 10), observed=True).mean()
    assert figures(bands["Event rate"]) == pytest.approx(expected.y, abs=5.1e-4)
    assert figures(bands["Predicted"]) == pytest.approx(expected.p, abs=5.1e-4)


def test_counts_and_rates_of_each_leaf_in_any_number_of_chunks(built, later, monkeypatch):
    X, y = later
    page = built.report(X, y).html
    table, reached = Parsed(page).table("If", "Handle"), built.apply(X)
    inside = [
        reached[:, tree] == node for tree, node in table.Handle.str.extract(r"(\d+), (\d+)").to_numpy(int)
    ]
    assert figures(table.Rows).tolist() == [rows.sum() for rows in inside]
    assert figures(table.Events).tolist() == [y[rows].sum() for rows in inside]
    assert figures(table["Event rate"]) == pytest.approx([y[rows].mean() for rows in inside], abs=5.1e-4)
    assert figures(table.Value) == pytest.approx(synthetic.leaf_values(built), abs=5.1e-5)
    monkeypatch.setattr("bettertrees.validation.rows._CHUNK_ENTRIES", 1000)
    assert built.report(X, y).html == page


def test_importances_and_information_values(built, later):
    X, y = later
    table = Parsed(built.report(X, y).html).table("Importance").set_index("Feature")
    importances = pd.Series(built.feature_importances_, X.columns)
    assert figures(table.Importance) == pytest.approx(importances[table.index], abs=5.1e-4)
    shares = pd.crosstab(X.city.isin(["Lima", "Rome"]) + 2 * X.city.isna(), y, normalize="columns")
    assert float(table["Information value"].city) == pytest.approx(jeffreys(shares[0], shares[1]), abs=5.1e-4)


def test_a_pure_bin_has_the_information_value_of_the_scorecard():
    X = pd.DataFrame({"debt": np.repeat([0, 1], 100)})
    y = (X.debt == 1) & (X.index % 2 == 0)
    model = BudgetClassifier(1).fit(X, y)
    shown = Parsed(model.report(X, y).html).table("Importance")["Information value"]
    good, bad = np.array([100.5, 50]) / 150, np.array([0.5, 50]) / 50
    assert model.scorecard().table(X, y).iv.sum() == pytest.approx((good - bad) @ np.log(good / bad))
    assert figures(shown) == pytest.approx([(good - bad) @ np.log(good / bad)], abs=5.1e-4)


def jeffreys(first, second):
    return stats.entropy(first, second) + stats.entropy(second, first)


def test_psi_of_the_score_and_of_the_scorecards_characteristics(built, later):
    X, y = later
    new = X.assign(income=X.income * 0.7)
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    report, card = built.report(X, y, X_new=new, sample_weight_new=weights), built.scorecard()
    for each, old, moved in zip(card.characteristics, card.bins(X).T, card.bins(new).T, strict=True):
        assert report.psi[each.name] == pytest.approx(jeffreys(np.bincount(old), np.bincount(moved, weights)))
    assert {"income", "age", "bureau", "city"} <= report.psi.keys()
    old, moved = (built.predict_proba(rows)[:, 1] for rows in (X, new))
    edges = [0, *np.nextafter(equal_bins(old, np.ones(len(y))), 1), 1]
    counts = np.histogram(old, edges)[0], np.histogram(moved, edges, weights=weights)[0]
    assert report.score_psi == pytest.approx(jeffreys(*counts))
    assert any("income" in finding and "city" not in finding for finding in report.findings)


def test_psi_is_zero_for_the_same_rows_and_finite_for_an_unseen_level(built, later):
    X, y = later
    same = built.report(X, y, X_new=X[::-1])
    assert (same.score_psi, *set(same.psi.values())) == (0, 0)
    assert 1 < built.report(X, y, X_new=X.assign(city="Kyiv")).psi["city"] < np.inf


def test_the_other_class_as_the_event(built, later):
    X, y = later
    usual, other = built.report(X, y), built.report(X, y, event=0)
    assert other.metrics == pytest.approx(usual.metrics)
    tables = [Parsed(report.html) for report in (usual, other)]
    rates = [figures(page.table("If")["Event rate"]) for page in tables]
    assert rates[0] + rates[1] == pytest.approx(1, abs=1.1e-3)
    directions = [
        page.table("Importance").set_index("Feature")["As it grows, the risk"].age for page in tables
    ]
    assert directions == ["never rises", "never falls"]


def test_three_classes():
    X, y = synthetic.numbers(900)
    y, weights = np.array(["a", "b", "c"])[y + (X[:, 4] > 0)], np.linspace(0.5, 2, 900)
    tree = FastDecisionTreeClassifier(max_leaf_nodes=12, leaf_smoothing=1).fit(X, y)
    report, p = tree.report(X, y, X_new=X + 1, sample_weight=weights), tree.predict_proba(X)
    assert report.metrics == pytest.approx(
        {
            "auc": metrics.roc_auc_score(y, p, multi_class="ovr", sample_weight=weights),
            "accuracy": tree.score(X, y, weights),
            "brier": np.average(((p - (y[:, None] == tree.classes_)) ** 2).sum(axis=1), weights=weights),
            "log_loss": metrics.log_loss(y, p, sample_weight=weights),
        }
    )
    recalls = metrics.recall_score(y, tree.predict(X), average=None, sample_weight=weights)
    assert figures(Parsed(report.html).table("Recall").Recall) == pytest.approx(recalls, abs=5.1e-4)


def test_a_large_forest_of_numbers():
    X, _ = synthetic.numbers(1000)
    y = 1e6 + X[:, 0] + X[:, 1] ** 2
    forest = SurrogateRandomForestRegressor(8).fit(X[:700], y[:700])
    X, y = X[700:], y[700:]
    report, predicted = forest.report(X, y, X_new=X * 2), forest.predict(X)
    assert report.metrics == pytest.approx(
        {
            "r2": metrics.r2_score(y, predicted),
            "rmse": metrics.root_mean_squared_error(y, predicted),
            "mae": metrics.mean_absolute_error(y, predicted),
            "calibration_slope": stats.linregress(predicted, y).slope,
        }
    )
    assert "These are the first 50 of" in report.html
    assert len(report.html) < 200_000


def test_directions_in_a_large_forest_are_those_seen_on_rows():
    X, _ = synthetic.numbers(1500, 4)
    X[:, 0] = X[:, 0] > 0
    forest = SurrogateRandomForestRegressor(4, max_features=None).fit(X, y := 100 * X[:, 0] + X[:, 1] ** 2)
    table = Parsed(forest.report(X, y).html).table("Importance").set_index("Feature")
    assert table["As it grows, the prediction"][["x0", "x1"]].tolist() == [
        "is not seen to fall",
        "rises and falls",
    ]


def test_monotonicity_is_that_of_the_sum_and_names_a_broken_constraint():
    X, y = synthetic.numbers(500)
    model = synthetic.without_trees(X, y, monotone={0: 1})

    def direction():
        report = model.report(X, y)
        broken = any("monotone in x0" in finding for finding in report.findings)
        return Parsed(report.html).table("Importance").set_index("Feature").loc["x0"].iloc[-2], broken

    model.add_stump(0, 0.0, 0.0, 1.0)
    model.add_stump(0, 0.0, 0.0, -0.6)
    assert direction() == ("never falls", False)
    tree, _ = model.add_stump(1, 0.0)
    model.set_leaf_value(tree, model.split_leaf(tree, 2, 0, 0.0)[1], -0.5)
    assert direction() == ("rises and falls", True)
