"""The corrective search at the ends of its range: many cuts, few rows and steep effects."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, r2_score

from bettertrees import BudgetClassifier, BudgetRegressor
from synthetic import draw_labels, numbers


@pytest.mark.parametrize("seed", range(6))
def test_a_larger_budget_never_loses_the_fit(seed):
    """Steep effects on many rows pull thresholds off their bin edges in the middle of a round."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(60_000, 6))
    truth = X[:, 0] - X[:, 1] + 0.4 * X[:, 2] ** 2 + (X[:, 3] > 0.5) + (X[:, 4] > 0) * (X[:, 5] > 0)
    y = truth + random.normal(size=len(X))
    fits = [BudgetRegressor(cuts, random_state=seed).fit(X, y) for cuts in (16, 64, 256)]
    scores = [r2_score(truth, model.predict(X)) for model in fits]
    assert scores == sorted(scores)
    assert scores[1] > 0.95


@pytest.mark.parametrize("seed", range(20))
def test_a_small_table_never_gets_the_same_cut_twice(seed):
    X, y = numbers(rows=100, seed=seed)
    model = BudgetClassifier().fit(X, y)
    stumps = [tuple(leaves == leaves[0]) for leaves in model.apply(X).T]
    assert len(set(stumps)) == len(stumps) > 1


def test_the_penalty_leaves_a_small_table_its_effect():
    random, losses = np.random.default_rng(0), []
    for _ in range(20):
        X = random.normal(size=(2100, 3))
        y = draw_labels(1.5 * X[:, 0] - 1.5, random)
        models = BudgetClassifier(), LogisticRegression()
        losses.append([log_loss(y[100:], m.fit(X[:100], y[:100]).predict_proba(X[100:])) for m in models])
    ours, true_family = np.mean(losses, axis=0)
    assert ours < 1.12 * true_family


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
@pytest.mark.parametrize("seed", range(6))
def test_a_steep_mean_is_not_taken_for_noise(loss, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(2400, 4))
    margin = 2.5 * X[:, 0] + 2 * (X[:, 1] > 0) * X[:, 2]
    y = random.poisson(np.exp(margin)) if loss == "poisson" else random.gamma(2, np.exp(margin))
    model = BudgetRegressor(32, loss=loss).fit(X, y)
    assert np.corrcoef(np.log(model.predict(X)), margin)[0, 1] > 0.6


@pytest.mark.parametrize("events", [1, 3, 5, 8, 20])
def test_a_few_events_are_not_taken_for_effects(events):
    X = np.random.default_rng(events).normal(size=(3000, 6))
    y = np.arange(3000) < events
    assert np.median(BudgetRegressor(loss="poisson").fit(X, y * 1.0).predict(X)) > 0.3 * y.mean()
