"""Bootstrap refits, against the same procedure written out with repeated rows."""

import pickle

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import synthetic
from bettertrees import BudgetClassifier, BudgetClassifierCV, FastDecisionTreeClassifier, from_dict
from page_reading import Parsed, figures


@pytest.fixture(scope="module")
def case():
    X, y = synthetic.numbers(800)
    model = BudgetClassifier(6).fit(X, y)
    return X, y, model, model.stability(X, y, n_boot=20, random_state=3)


def test_harrells_correction_and_the_interval_by_hand(case):
    X, y, model, stability = case
    random, gaps, unseen, risks = np.random.default_rng(3), [], [], []
    for _ in range(20):
        drawn = np.sort(random.integers(800, size=800))
        p = BudgetClassifier(6).fit(X[drawn], y[drawn]).predict_proba(X)[:, 1]
        gaps.append(roc_auc_score(y[drawn], p[drawn]) - roc_auc_score(y, p))
        unseen.append(roc_auc_score(np.delete(y, drawn), np.delete(p, drawn)))
        risks.append(p)
    own = model.predict_proba(X)[:, 1]
    apparent, optimism = roc_auc_score(y, own), np.mean(gaps)
    assert stability.performance["auc"] == pytest.approx(
        (apparent, optimism, apparent - optimism, np.mean(unseen))
    )
    assert stability.performance["calibration_slope"].optimism > 0
    expected = np.array([own, *np.quantile(risks, [0.1, 0.9], axis=0)])
    assert np.array(stability.interval(X, 0.8)) == pytest.approx(expected, abs=1e-6)
    assert stability.interval(X[5], 0.8) == pytest.approx(expected[:, 5], abs=1e-6)


def test_recurrence_by_hand(case):
    X, _, model, stability = case
    cuts = [
        [pair for tree in refit.get_trees() for pair in zip(tree["feature"], tree["threshold"], strict=True)]
        for refit in stability.refits
    ]
    for each in stability.features:
        assert each["share"] == np.mean([each["feature"] in dict(refit) for refit in cuts])
    assert len(stability.cuts) == model.n_splits_
    for cut in stability.cuts:
        column = X[:, cut["feature"]]
        left = column <= model.get_trees()[cut["tree"]]["threshold"][cut["node"]]
        allowed = min(40, left.sum() / 2, (~left).sum() / 2)
        alike = [
            any(
                feature == cut["feature"] and (left != (column <= at)).sum() <= allowed
                for feature, at in refit
            )
            for refit in cuts
        ]
        assert cut["share"] == np.mean(alike)


def test_true_cuts_of_every_kind_recur_and_an_invented_one_does_not(built, loans):
    built.add_stump("age", 70)
    stability = built.stability(
        *loans, n_boot=6, refit="search", estimator=BudgetClassifier(20, special_values=synthetic.CODES)
    )
    shares = {(cut["tree"], cut["node"]): cut["share"] for cut in stability.cuts}
    assert min(shares[tree, 0] for tree in range(3)) > 0.8
    assert shares[3, 0] < 0.2
    assert min(stability.cuts[-1]["thresholds"]) > 30
    assert "not the edits" in stability._repr_html_()


def test_threads_column_order_and_a_reload_change_nothing(fitted, loans):
    X, y = loans
    first = fitted.stability(X, y, n_boot=3)
    second = from_dict(fitted.to_dict()).stability(
        X.iloc[:, ::-1].assign(id=1), y, n_boot=3, estimator=fitted.set_params(n_jobs=2)
    )
    assert (
        first.performance
        == second.performance
        != fitted.stability(X, y, n_boot=3, random_state=1).performance
    )
    row = X.iloc[7]
    assert pickle.loads(pickle.dumps(first)).interval(row) == second.interval(row)


def test_a_tree_that_memorises_noise_is_corrected_to_chance():
    X, y = synthetic.numbers(600)
    y = np.random.default_rng(0).permutation(y)
    stability = FastDecisionTreeClassifier().fit(X, y).stability(X, y, n_boot=20)
    assert stability.correction == "out_of_bag"
    assert stability.performance["auc"].corrected == pytest.approx(0.5, abs=0.05)


def test_groups_are_drawn_whole(case):
    X, y, *_ = case
    X, y, groups = X.repeat(8, axis=0), y.repeat(8), np.arange(800).repeat(8)
    model = BudgetClassifier(4).fit(X, y)

    def width(**options):
        _, low, high = model.stability(X, y, n_boot=30, refit="leaves", **options).interval(X, 0.8)
        return (high - low).mean()

    assert width(groups=groups) / width() == pytest.approx(8**0.5, rel=0.3)


def test_an_edited_model_needs_a_choice_and_can_keep_its_cuts(built, loans):
    with pytest.raises(ValueError, match="has been edited"):
        built.stability(*loans)
    before = built.to_dict()
    stability = built.stability(*loans, n_boot=4, refit="leaves")
    assert built.to_dict() == before
    assert all(synthetic.conditions(refit) == synthetic.conditions(built) for refit in stability.refits)
    assert len({refit.base_margin_ for refit in stability.refits}) == 4
    assert "The cuts were kept" in built.report(*loans, stability=stability).html
    with pytest.raises(ValueError, match="as it is now"):
        built.drop_tree(0).report(*loans, stability=stability)


def test_a_chosen_budget_is_kept_and_the_report_shows_the_result():
    X, y = synthetic.numbers(500)
    weights = np.arange(500) % 3 / 7
    model = BudgetClassifierCV((1, 5), 2).fit(X, y, weights)
    stability = model.stability(X, y, weights, n_boot=5)
    assert max(refit.n_splits_ for refit in stability.refits) == 5
    table = Parsed(model.report(X, y, stability=stability).html).table("Corrected")
    corrected = [estimate.corrected for estimate in stability.performance.values()]
    assert figures(table.Corrected) == pytest.approx(corrected, abs=5.1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_boot": 1}, "n_boot"),
        ({"n_boot": 10**9}, "at most 100,000"),
        ({"refit": "cuts"}, "refit"),
        ({"estimator": "budget"}, "estimator"),
        ({"groups": [1, 2]}, "groups"),
        ({"groups": np.zeros(800)}, "single group"),
        (dict(zip("Xy", synthetic.numbers(800, seed=1), strict=True)), "not the rows"),
    ],
)
def test_refusals(case, options, message):
    X, y, model, _ = case
    with pytest.raises(ValueError, match=message):
        model.stability(**{"X": X, "y": y, **options})


def test_a_loaded_model_needs_the_settings(case):
    X, y, model, _ = case
    with pytest.raises(ValueError, match="does not know the settings"):
        model.model_.stability(X, y)


def test_a_loaded_model_is_refitted_with_the_class_weights_that_its_leaves_reveal(case):
    X, y, *_ = case
    model = BudgetClassifier(6, class_weight={1: 5}).fit(X, y)
    own, loaded = (
        each.stability(X, y, n_boot=3, refit="leaves") for each in (model, from_dict(model.to_dict()))
    )
    assert loaded.interval(X[0]) == pytest.approx(own.interval(X[0]))
    assert "class weights" in loaded.model.report(X, y).findings[0]


def test_a_repeated_column_is_refused(fitted, loans):
    X, y = loans
    with pytest.raises(ValueError, match="two columns are named 'age'"):
        fitted.stability(X[[*X.columns, "age"]], y)
