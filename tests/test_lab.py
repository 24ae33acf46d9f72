"""Each idea of the lab, on data where it should help."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from bettertrees import BudgetClassifier
from bettertrees.lab import (
    BaggedFIGSClassifier,
    InteractingFIGSClassifier,
    RashomonFIGSClassifier,
    RatioVocabulary,
    RuleFitLasso,
    crossfit_teacher,
)
from bettertrees.lab.pieces import copy_cut, roots
from by_hand import assert_printout_is_the_model
from synthetic import CODES, used_features, without_trees

CLASSIFIERS = [InteractingFIGSClassifier, BaggedFIGSClassifier, RashomonFIGSClassifier, RuleFitLasso]


def draw(margin, rows, columns, seed=0):
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, columns))
    return X, (random.logistic(size=rows) < margin(X)).astype(int)


def loss(model, X, y):
    return log_loss(y, model.predict_proba(X))


@parametrize_with_checks(
    [
        InteractingFIGSClassifier(4),
        BaggedFIGSClassifier(4, n_bags=2),
        RashomonFIGSClassifier(4),
        RuleFitLasso(4, n_candidates=8),
        RatioVocabulary(),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("make", CLASSIFIERS)
def test_each_gives_an_ordinary_model_of_every_kind_of_column(make, loans):
    X, y = loans
    model = make(8, special_values=CODES).fit(X, y)
    assert_printout_is_the_model(model, X[:200])
    assert model.edits_ == ()
    assert model.n_splits_ <= 8 or make is InteractingFIGSClassifier
    assert loss(model, X, y) < loss(BudgetClassifier(2, special_values=CODES).fit(X, y), X, y)


def test_a_copied_cut_leaves_out_the_levels_that_its_new_model_lacks():
    X, y = pd.DataFrame({"job": list("abc") * 100}), np.tile([1, 1, 0], 100)
    source, model = without_trees(X, y), without_trees(X[X.job != "b"], y[X.job != "b"])
    for levels in ({"a", "b"}, {"b"}):
        source.add_stump("job", levels, missing="right")
    for piece in roots(source, X):
        copy_cut(piece, model, None)
    assert [rule[1] for rule in model.rules()[::2]] == [
        ['job in {"a"}'],
        ['job not in {"a", "c"} or missing'],
    ]


def test_a_product_finds_an_interaction_of_two_effects():
    def margin(X):
        a, b = np.sign(X[:, 0]), np.sign(X[:, 1])
        return a + b + 0.8 * a * b + 0.5 * np.sign(X[:, 2])

    (X, y), (X_test, y_test) = draw(margin, 6000, 4), draw(margin, 6000, 4, seed=1)
    model = InteractingFIGSClassifier(3, max_depth=1).fit(X, y)
    assert loss(model, X_test, y_test) < log_loss(y_test, expit(margin(X_test))) + 0.01
    assert (
        loss(model, X_test, y_test) < loss(BudgetClassifier(3, max_depth=1).fit(X, y), X_test, y_test) - 0.02
    )
    assert sorted(tree.n_splits for tree in model.trees_) == [1, 3]


def test_votes_keep_out_cuts_on_noise():
    def margin(X):
        return np.sign(X[:, 0]) + 0.8 * np.sign(X[:, 1])

    test, gains = draw(margin, 4000, 30, seed=99), []
    for seed in range(4):
        X, y = draw(margin, 400, 30, seed)
        plain, bagged = BudgetClassifier(8).fit(X, y), BaggedFIGSClassifier(8, min_support=0.5).fit(X, y)
        assert {"x0", "x1"} <= used_features(bagged)
        gains.append([loss(plain, *test) - loss(bagged, *test), plain.n_splits_ - bagged.n_splits_])
    assert (np.mean(gains, axis=0) > [0.01, 2]).all()


def test_near_copies_of_a_feature_give_way_to_one():
    def table(seed):
        X, y = draw(lambda X: 2 * X[:, 0] + X[:, 1], 4000, 8, seed)
        return X[:, [0, 0, 0, 1, 1, 1]] + 0.05 * X[:, 2:], y

    saved = []
    for seed in range(1, 9):
        plain, chosen = (make(10).fit(*table(seed)) for make in (BudgetClassifier, RashomonFIGSClassifier))
        saved.append(len(used_features(plain)) - len(used_features(chosen)))
        assert loss(chosen, *table(seed)) <= 1.005 * loss(plain, *table(seed))
        assert loss(chosen, *table(0)) <= 1.01 * loss(plain, *table(0))
    assert min(saved) >= 0
    assert np.mean(saved) >= 0.75


def test_the_lasso_recovers_sparse_rules_with_one_weight_each():
    def margin(X):
        return 3 * ((X[:, 0] > 0) & (X[:, 1] > 0)) - 3 * ((X[:, 2] > 0) & (X[:, 3] <= 0))

    X, y = draw(margin, 6000, 8)
    model = RuleFitLasso(4).fit(X, y)
    weighted = [(conditions, value) for _, conditions, value in model.rules() if value]
    found = {frozenset(words[:2] for words in conditions): value for conditions, value in weighted}
    assert found == pytest.approx({frozenset(["x0", "x1"]): 3, frozenset(["x2", "x3"]): -3}, abs=0.3)


def debts(rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.lognormal(3, 1, (rows, 4)), columns=["debt", "income", "rent", "age"])
    return X.assign(job=random.choice(["a", "b"], rows)), random.logistic(size=rows) < 4 * (
        X.debt > X.income / 3
    ) - 2


def test_a_ratio_does_in_one_cut_what_eight_cannot():
    (X, y), (X_test, y_test) = debts(4000, 0), debts(4000, 1)
    pipeline = make_pipeline(RatioVocabulary(1), BudgetClassifier(1)).fit(X, y)
    assert pipeline[0].terms_[0] in ("debt / income", "income / debt")
    assert loss(pipeline, X_test, y_test) < loss(BudgetClassifier(8).fit(X, y), X_test, y_test) - 0.03


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_the_new_columns_are_read_by_name_and_a_division_by_zero_is_missing(kind):
    X, y = debts(2000, 0)
    vocabulary = RatioVocabulary(1).fit(X, y)
    (name,) = vocabulary.terms_
    above, below = name.split(" / ")
    rows = kind(pd.DataFrame({below: [4.0, 0.0, np.nan], above: [1.0, 2.0, 3.0]}))
    extended = vocabulary.transform(rows)
    assert type(extended) is type(rows)
    np.testing.assert_array_equal(extended[name], [0.25, np.nan, np.nan])


def test_the_teacher_never_sees_the_row_that_it_labels():
    X, y = draw(lambda X: 0 * X[:, 0], 1000, 3)
    assert roc_auc_score(y, crossfit_teacher(X, y, KNeighborsClassifier(1))) < 0.55


def test_soft_labels_from_a_teacher_beat_noisy_hard_ones():
    def margin(X):
        return X[:, :3] @ [1, -0.8, 0.6]

    test, gains = draw(margin, 4000, 6, seed=99), []
    for seed in range(4):
        X, y = draw(margin, 500, 6, seed)
        taught = BudgetClassifier(16).fit(X, y, 4, y_soft=crossfit_teacher(X, y, LogisticRegression()))
        gains.append(loss(BudgetClassifier(16).fit(X, y), *test) - loss(taught, *test))
    assert np.mean(gains) > 0.003


def test_the_default_teacher_reads_a_raw_frame(loans):
    X, y = loans
    assert roc_auc_score(y, crossfit_teacher(X, y, cv=2)) > 0.7


@pytest.mark.parametrize(
    "estimator",
    [
        InteractingFIGSClassifier(n_products=-1),
        BaggedFIGSClassifier(n_bags=0),
        BaggedFIGSClassifier(min_support=2),
        RashomonFIGSClassifier(epsilon=np.nan),
        RuleFitLasso(n_candidates=0),
        RuleFitLasso(max_splits=0),
        RatioVocabulary(n_terms="all"),
    ],
    ids=repr,
)
def test_a_bad_setting_is_named(estimator, loans):
    with pytest.raises(ValueError, match=repr(estimator).split("(")[1].split("=")[0]):
        estimator.fit(*loans)


def test_ratios_take_lists_of_dicts_and_of_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 9, (400, 2)), columns=["debt", "income"]).assign(town="Rome")
    y, records = X["debt"] > X["income"], X.to_dict("records")
    expected, vocabulary = RatioVocabulary(1).fit_transform(X, y), RatioVocabulary(1).fit(records, y)
    assert expected.shape == (400, 4)
    assert vocabulary.transform(records) == expected.to_dict("records")
    assert vocabulary.transform(list(X.itertuples(index=False))) == expected.to_dict("records")
    assert vocabulary.transform(X.to_numpy().tolist()).tolist() == expected.to_numpy().tolist()
