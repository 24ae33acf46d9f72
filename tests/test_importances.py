import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import inspection
from sklearn.exceptions import NotFittedError

from bettertrees import BudgetClassifier, impurity_importance, permutation_importance, surrogate_importance
from forests import applicants, chain


def people(rows=200):
    rng = np.random.default_rng(0)
    age = np.where(rng.random(rows) < 0.3, np.nan, rng.uniform(20, 60, rows))
    jobs = rng.choice(["clerk", "pilot", "student"], rows)
    X = pd.DataFrame({"age": age, "debt": rng.uniform(0, 12, rows), "unused": rng.random(rows), "job": jobs})
    return X.set_axis(np.arange(rows) // 2), applicants().predict(X)


def test_gains_are_shared_among_cuts_and_surrogates():
    assert_allclose(impurity_importance(applicants(2)), [0.8, 0.2, 0, 0])
    assert_allclose(surrogate_importance(applicants(2)), np.array([8, 2 + 4, 0, 2]) / 16)


@pytest.mark.parametrize("importance", [impurity_importance, surrogate_importance])
def test_a_model_without_gain_or_no_model_at_all(importance):
    assert importance(applicants().prune(0, 0)).tolist() == [0] * 4
    with pytest.raises(NotFittedError):
        importance(BudgetClassifier())
    with pytest.raises(TypeError, match="bettertrees estimator"):
        importance("forest")


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype({"job": "category"}),
        pl.from_pandas,
        lambda X: pa.Table.from_pandas(X, preserve_index=False),
        lambda X: X.to_numpy(),
        lambda X: X.to_numpy().tolist(),
        lambda X: X.to_dict("records"),
        lambda X: X.to_records(index=False),
    ],
)
def test_every_kind_of_table_is_shuffled_alike_and_left_unchanged(convert):
    X, y = people()
    expected = permutation_importance(applicants(), X, y, 3, 5)
    assert X.equals(people()[0])
    assert expected.importances.shape == (4, 3)
    assert expected.importances_mean[0] > 0.1
    assert expected.importances_mean[2] == expected.importances_std[2] == 0
    assert_array_equal(
        permutation_importance(applicants(), convert(X), y, 3, 5).importances, expected.importances
    )


def test_missing_values_move_with_their_column_as_in_scikit_learn():
    X, _ = people(1000)
    y = X["age"].isna()
    model = BudgetClassifier(2).fit(X, y)
    ours = permutation_importance(model, X, y, scoring="roc_auc")
    theirs = inspection.permutation_importance(model, X, y, scoring="roc_auc", random_state=0)
    assert_allclose(ours.importances_mean, [0.5, 0, 0, 0], atol=0.03)
    assert_allclose(ours.importances_mean, theirs.importances_mean, atol=0.03)
    assert_array_equal(
        permutation_importance(model.model_, X, y, scoring="roc_auc").importances, ours.importances
    )


def test_regression_is_scored_by_r2_and_the_seed_counts():
    X = np.c_[np.arange(300.0), np.zeros(300)]
    first, second = (permutation_importance(chain(300), X, X[:, 0], random_state=seed) for seed in (1, 2))
    assert_allclose(first.importances_mean, [2, 0], atol=0.15)
    assert (first.importances[0] != second.importances[0]).all()


@pytest.mark.parametrize("settings", [{"n_repeats": 0}, {"scoring": ["accuracy"]}, {"random_state": -1}])
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        permutation_importance(applicants(), *people(), **settings)


def test_a_column_that_no_model_could_read_has_no_importance():
    X, y = people()
    found = permutation_importance(applicants(), X.assign(unused=pd.Timedelta(1, "s")), y, n_repeats=2)
    assert_array_equal(found.importances, permutation_importance(applicants(), X, y, n_repeats=2).importances)
