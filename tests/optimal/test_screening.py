"""Screening columns by their best single cut."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit

from bettertrees import screen_features
from synthetic import draw_labels


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(0, 40, (2000, 4)), columns=["step", "weak", "noise", "other"])
    X = X.assign(city=random.choice(["Bern", "Lima", "Oslo"], 2000), flat=1.0)
    return X, draw_labels(3 * (X.step > 24) + 1.4 * (X.weak > 9) + 2 * (X.city == "Lima") - 3, random)


def screened(*data, **settings):
    return pd.DataFrame(screen_features(*data, **settings)).set_index("feature")


@pytest.mark.parametrize("with_margin", [False, True])
def test_gains_and_thresholds_equal_brute_force(table, with_margin):
    X, y = table
    weights = np.random.default_rng(1).integers(0, 3, len(y))
    margin = 3.0 * (X.step.to_numpy() > 24) - 0.5
    shift = brentq(lambda shift: weights @ (expit(margin + shift) - y), -5, 5)
    p = expit(margin + shift) if with_margin else np.average(y, weights=weights)
    g, h = weights * (p - y), weights * p * (1 - p)
    found = screened(X, y, margin if with_margin else None, weights, n_boot=0)

    def score(rows):
        return g[rows].sum() ** 2 / (h[rows].sum() + 1)

    for name in ["step", "weak", "noise"]:
        gains = [score(X[name] <= at) + score(X[name] > at) - score(X[name] >= 0) for at in range(39)]
        assert found.gain[name] == pytest.approx(max(gains), rel=1e-4)
        assert found.threshold[name] == np.argmax(gains)
    assert found.rank_mean.isna().all()


def test_resampling_tells_firm_cuts_from_chance(table):
    found = screened(*table, top_k=3)
    assert found.rank_mean[["step", "city", "weak", "flat"]].tolist() == pytest.approx([1, 2, 3, 6], abs=0.2)
    assert found.rank_mean.sum() == pytest.approx(21)
    assert found.top_k_freq.tolist() == pytest.approx([1, 1, 0, 0, 1, 0], abs=0.1)
    assert found.threshold_iqr["step"] == 0 < found.threshold_iqr["noise"]
    assert found.cut["step"] == "step <= 24 or missing"
    assert (found.gain["flat"], found.cut["flat"]) == (0, "")
    assert found.threshold[["city", "flat"]].isna().all()


def test_the_seed_alone_fixes_the_result(table):
    pd.testing.assert_frame_equal(screened(*table, n_jobs=1), screened(*table, n_jobs=2))
    assert not screened(*table).equals(screened(*table, random_state=1))


@pytest.mark.parametrize("setting", [{"n_boot": -1}, {"n_boot": 10**6}, {"top_k": 0}, {"margin": [0, 1]}])
def test_a_bad_argument_is_named(table, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        screen_features(*table, **setting)


@pytest.mark.parametrize("rows", [1500, 20_000])
def test_counts_are_resampled_as_the_rows_that_they_stand_for(rows):
    random = np.random.default_rng(0)
    X = random.integers(0, 3, (rows, 4))
    y = draw_labels(X[:, 0] * 12 / rows**0.5, random)
    cells, counts = np.unique(np.c_[X, y], axis=0, return_counts=True)
    found = screened(cells[:, :-1], cells[:, -1], sample_weight=counts, top_k=1, n_boot=200)
    expected = screened(X, y, top_k=1, n_boot=200)
    assert found.top_k_freq.to_dict() == pytest.approx(expected.top_k_freq.to_dict(), abs=0.08)
