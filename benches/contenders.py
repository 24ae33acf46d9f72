"""The models of the accuracy table.

Each takes `X, y, X_test, budgets` and yields, for each budget, its test scores and its real number of cuts.
Each imports its own library, so a run needs only the peers that it names.
"""

import subprocess
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from tables import target_encoded, text_as

from bettertrees import BudgetClassifier, InterleavedTreeClassifier

OURS = "BudgetClassifier"
NO_LIMIT = 0


def by_budget(make, X, y, X_test, budgets):
    for cuts in budgets:
        model = make(cuts, n_jobs=1).fit(X, y)
        yield model.decision_function(X_test), model.n_splits_


def stepwise(X, y, X_test, budgets):
    X, X_test = target_encoded(X, X_test, y)
    return by_budget(partial(InterleavedTreeClassifier, search="stepwise"), X, y, X_test, budgets)


def tuned(grow, grid, X, y, X_test, budgets):
    """For each budget, the setting that is best on a quarter of the rows, fitted again on all of them."""
    X, X_test = target_encoded(X, X_test, y)
    part, held, y_part, y_held = train_test_split(X, y, stratify=y, random_state=0)
    aucs = [
        [roc_auc_score(y_held, scores) for scores, _ in grow(*setting, part, y_part, held, budgets)]
        for setting in grid
    ]
    best, fits = np.argmax(aucs, axis=0), {}
    for choice in set(best):
        served = np.array(budgets)[best == choice].tolist()
        fits.update(zip(served, grow(*grid[choice], X, y, X_test, served), strict=True))
    return [fits[cuts] for cuts in budgets]


def grow_cart(criterion, rows, X, y, X_test, budgets):
    model = DecisionTreeClassifier(
        criterion=criterion, min_samples_leaf=rows, max_leaf_nodes=max(budgets) + 1, random_state=0
    ).fit(X, y)
    paths = model.decision_path(X_test)
    for cuts in budgets:
        # Nodes are numbered as they are grown, so the first ones are the smaller tree.
        kept = paths[:, : 2 * cuts + 1]
        leaves = np.maximum.reduceat(kept.indices, kept.indptr[:-1])
        yield model.tree_.value[leaves, 0, 1], kept.shape[1] // 2


def grow_lightgbm(cuts_per_tree, rate, X, y, X_test, budgets):
    import lightgbm

    settings = {"objective": "binary", "num_threads": 1, "verbose": -1, "force_col_wise": True}
    settings |= {"num_leaves": cuts_per_tree + 1, "learning_rate": rate}
    # Without these, the high rates that few trees need diverge on a rare class.
    settings |= {"lambda_l2": 5, "max_delta_step": 4}
    model = lightgbm.train(settings, lightgbm.Dataset(X, y), max(1, max(budgets) // cuts_per_tree))
    sizes = [tree["num_leaves"] - 1 for tree in model.dump_model()["tree_info"]]
    for cuts in budgets:
        if trees := cuts // cuts_per_tree:
            yield model.predict(X_test, num_iteration=trees, num_threads=1), sum(sizes[:trees])
        else:
            yield np.zeros(len(X_test)), 0


def imputed(X, X_test, y):
    """For the peers that refuse missing values: the median, and a column that marks it."""
    X, X_test = target_encoded(X, X_test, y)
    imputer = SimpleImputer(strategy="median", add_indicator=True)
    return imputer.fit_transform(X), imputer.transform(X_test)


def rgf(X, y, X_test, budgets):
    """Runs the program inside `rgf-python`, because its estimator can limit leaves but not cuts."""
    from rgf.utils import Config

    X, X_test = imputed(X, X_test, y)
    program = Config().RGF_PATH
    with TemporaryDirectory() as name:
        folder = Path(name)
        run = partial(subprocess.check_output, cwd=folder, text=True, stderr=subprocess.STDOUT)
        for file, values in {"x": X, "y": 2 * y - 1, "test": X_test}.items():
            np.savetxt(folder / file, values, fmt="%.9g")
        for cuts in budgets:
            settings = (
                f"train_x_fn=x,train_y_fn=y,model_fn_prefix={cuts},loss=Log,reg_L2={cuts / 2 / len(y)},"
                "num_tree_search=5,num_iteration_opt=2,opt_interval=1,"
                f"test_interval=1,max_leaf_forest={2 * cuts}"
            )
            # It saves a numbered model after each cut. Once the next is begun, ours is complete.
            with subprocess.Popen([program, "train", settings], cwd=folder, stdout=subprocess.PIPE) as fit:
                for _ in fit.stdout:
                    if (folder / f"{cuts}-{cuts + 1:02}").exists():
                        fit.terminate()
            model = f"model_fn={cuts}-{min(cuts, len(list(folder.glob(f'{cuts}-*')))):02}"
            run([program, "predict", f"{model},test_x_fn=test,prediction_fn=scores"])
            yield np.loadtxt(folder / "scores"), run([program, "dump_model", model]).count(", F")


def figs(X, y, X_test, budgets):
    from imodels import FIGSClassifier

    X, X_test = imputed(X, X_test, y)
    for cuts in budgets:
        model = FIGSClassifier(max_rules=cuts, random_state=0).fit(X, y)
        yield model.predict_proba(X_test)[:, 1], model.complexity_


def scorecard(X, y, X_test, _):
    from optbinning import BinningProcess

    X, X_test = target_encoded(X, X_test, y)
    names = [str(column) for column in range(X.shape[1])]
    binning = BinningProcess(names, max_n_bins=10).fit(X, y)
    woe = partial(binning.transform, metric_missing="empirical")
    model = LogisticRegression(max_iter=1000).fit(woe(X), y)
    cuts = sum(len(binning.get_binned_variable(name).splits) for name in names)
    yield model.decision_function(woe(X_test)), cuts + np.isnan(X).any(axis=0).sum()


def ebm(X, y, X_test, _):
    from interpret.glassbox import ExplainableBoostingClassifier

    model = ExplainableBoostingClassifier(outer_bags=1, n_jobs=1).fit(text_as(X, object), y)
    # A term is a table, which takes one cut less than it has distinct values.
    cuts = sum(len(np.unique(scores)) - 1 for scores in model.term_scores_)
    yield model.decision_function(text_as(X_test, object)), cuts


WITH_BUDGET = {
    OURS: partial(by_budget, BudgetClassifier),
    "stepwise": stepwise,
    "tuned_cart": partial(tuned, grow_cart, list(product(["gini", "entropy"], [5, 20, 100]))),
    "tuned_lightgbm": partial(tuned, grow_lightgbm, list(product([1, 2, 4, 8, 16], [0.1, 0.3, 0.6, 1.0]))),
    "rgf": rgf,
    "figs": figs,
}
CONTENDERS = {**WITH_BUDGET, "scorecard": scorecard, "ebm": ebm}
