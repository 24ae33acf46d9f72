"""What holds for all four plots."""

import subprocess
import sys
from io import BytesIO
from itertools import combinations

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from sklearn.exceptions import NotFittedError

from bettertrees import BudgetClassifier, InterleavedTreeClassifier
from bettertrees.datasets import make_credit
from bettertrees.model import wording
from bettertrees.plot import growth, shapes, trees
from plots.plot_support import (
    all_plots,
    labels_of,
    layout_faults,
    loan_model,
    loans,
    three_classes,
    treeless,
    words_of,
)


def fitted():
    X, y = make_credit(3000)
    model = InterleavedTreeClassifier(32, search="stepwise", special_values={"months_since_arrears": [-1]})
    return model.fit(X, y), X.iloc[0]


def unwieldy():
    """32 random cuts on features with long names, long levels, many codes and many digits."""
    random, rows = np.random.default_rng(3), 3000
    levels = [f"Worldwide wholesale of machinery, equipment and supplies, group {at}" for at in range(60)]
    codes = list(range(-9, 0))
    X = pd.DataFrame(
        {
            "number of months since the most recent delinquency on any revolving account " * 3: np.where(
                random.random(rows) < 0.2, random.choice(codes, rows), random.uniform(0, 90, rows)
            ),
            "W" * 90: random.lognormal(20, 1, rows),
            "industry_of_the_applicants_main_employer_as_classified_in_2008": random.choice(levels, rows),
            "seen": pd.to_datetime(random.integers(16e8, 17e8, rows) * 1_000_003, unit="us", utc=True),
            "flag": random.random(rows) < 0.5,
        }
    )
    model = treeless(X, ("a label that is long " * 9, "z" * 150), special_values={X.columns[0]: codes})
    while model.n_splits_ < 32:
        name = X.columns[model.n_splits_ % 5 if model.n_splits_ < 10 else random.integers(4)]
        threshold = X[name].iloc[random.integers(rows)]
        if isinstance(threshold, str):
            threshold = set(random.choice(levels, 25).tolist())
        cut = (name, 0.5 if name == "flag" else threshold)
        sides = {"codes_left": random.choice(codes, 4, replace=False)} if name == X.columns[0] else {}
        if model.n_splits_ % 4 == 0:
            model.add_stump(*cut, *random.normal(size=2), **sides)
        else:
            tree = model.trees_[-1]
            leaf = tree.leaves[random.integers(len(tree.leaves))]
            if name not in [X.columns[condition.feature] for condition in leaf.conditions]:
                model.set_leaf_value(
                    tree.index, model.split_leaf(tree.index, leaf.index, *cut, **sides)[0], 1.5
                )
            elif model.n_splits_ < 10:
                model.add_stump(*cut, *random.normal(size=2), **sides)
    return model, X.iloc[0]


def one_feature():
    model = treeless(loans())
    for at in range(32):
        model.add_stump("rate", 1 + at / 7, 0.0, 1e-7 * (-2) ** (at % 3))
    return model, loans().iloc[0]


def no_trees():
    return treeless(loans()), loans().iloc[0]


def pruned_to_leaves():
    model = loan_model()
    for tree in range(4):
        model.prune(tree, 0)
    return model.set_leaf_value(0, 0, 1e12), loans().iloc[0]


@pytest.mark.parametrize("build", [fitted, unwieldy, one_feature, no_trees, pruned_to_leaves])
def test_no_label_is_clipped_or_overlaps(build):
    for figure in all_plots(*build()):
        assert isinstance(figure, Figure)
        assert layout_faults(figure) == []
        boxes = [box.get_window_extent() for box in figure.artists if isinstance(box, FancyBboxPatch)]
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_the_layout_check_finds_each_kind_of_fault():
    figure = plt.figure()
    figure.add_axes((0.4, 0.4, 0.2, 0.2), xticks=[], yticks=[])
    for x, y, words in [(0.99, 0.1, "edge"), (0.5, 0.5, "plot"), (0.1, 0.1, "one"), (0.11, 0.11, "two")]:
        figure.text(x, y, words)
    assert layout_faults(figure) == [("clipped", "edge"), ("on a plot", "plot"), ("overlap", "one", "two")]


def test_the_layout_holds_in_another_style_and_resolution():
    style = {"font.family": "serif", "font.size": 20, "figure.autolayout": True, "ytick.minor.visible": True}
    with plt.style.context("dark_background"), matplotlib.rc_context(style):
        for figure in all_plots(loan_model(), loans().iloc[0]):
            figure.set_dpi(100)
            assert layout_faults(figure) == []
            assert figure.get_facecolor() == (1, 1, 1, 1)


def test_what_users_wrote_stays_text():
    X = pd.DataFrame({r"$\bad{$": np.resize(["$a_$", "<b>\n", "x<=-1"], 300), "two\nlines": np.arange(300.0)})
    model = treeless(X, ("no", "$yes^$"))
    model.add_stump(0, {"$a_$", "x<=-1"}, -1.0, 1.0, missing="right")
    model.split_leaf(0, 1, 1, 100)
    for figure in all_plots(model, X.iloc[0]):
        # Drawing fails if any of this is parsed as a formula.
        figure.savefig(BytesIO(), format="pdf")
        words = " ".join(words_of(figure))
        assert all(part in words for part in ("$a_$", "x<=-1", r"two\nlines"))
        assert not any(label.get_parse_math() for label in labels_of(figure) if "$" in label.get_text())


def test_only_lists_of_levels_are_abridged():
    words = '"a {1, 2, 3, 4}" in {"}", "x, y", "\\"", "z"} and b not in {-1, 2.5, 3, 4} and c in {1, 2, 3}'
    assert wording.abridged(words, 3) == (
        '"a {1, 2, 3, 4}" in {"}", "x, y", +2 more} and b not in {-1, 2.5, +2 more} and c in {1, 2, 3}'
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.plot_contributions(loans()), "x must be one row, but it has 600"),
        (lambda model: model.plot_trees(loans().iloc[:0]), "x must be one row, but it has 0"),
        (lambda model: model.plot_trees({"debt": 1.0}), "rate"),
        (lambda model: model.plot_contributions([1.0, 2.0]), "X has 2 features"),
        (lambda model: model.plot_contributions(loans().iloc[0], top=0), "top must be"),
        (lambda model: model.plot_trees(trees=[4]), "there is no tree 4"),
        (lambda model: model.plot_shapes(["dept"]), "did you mean 'debt'"),
        (lambda model: model.plot_shapes([]), "features is empty"),
        (lambda model: model.plot_shapes(for_class=1), "this has one score"),
        (lambda _: three_classes().plot_trees(), r"for_class must be one of \['a', 'b', 'c'\]"),
    ],
)
def test_a_bad_request_is_refused_and_leaves_no_figure(call, message):
    with pytest.raises(ValueError, match=message):
        call(loan_model())
    assert plt.get_fignums() == []


@pytest.mark.parametrize(
    ("module", "limit", "plot"),
    [
        (shapes, "MOST_PANELS", "plot_shapes"),
        (trees, "MOST_NODES", "plot_trees"),
        (growth, "MOST_CUTS", "plot_growth"),
    ],
)
def test_a_model_too_large_to_draw_is_refused(monkeypatch, module, limit, plot):
    monkeypatch.setattr(module, limit, 4)
    with pytest.raises(ValueError, match="too many to draw"):
        getattr(loan_model(), plot)()


def test_an_unfitted_estimator_says_so():
    with pytest.raises(NotFittedError):
        BudgetClassifier().plot_shapes()


def test_a_missing_matplotlib_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ModuleNotFoundError, match="pip install matplotlib"):
        loan_model().plot_growth()


def test_importing_the_package_does_not_import_matplotlib():
    code = "import sys, bettertrees, bettertrees.datasets; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
