"""Every sum of trees on the same sets: test AUC, cuts and fit time, beside the default at equal cuts."""

import argparse

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from tables import MAX_ROWS, binary_sets, points, split
from threadpoolctl import threadpool_limits
from timing import geometric_mean, timed

import bettertrees as bt
from bettertrees import lab
from bettertrees.experimental import ObliqueFIGSClassifier

CUTS = 16
MOST_CUTS = 1024


def taught(X, y):
    return bt.BudgetClassifier(CUTS).fit(X, y, 4, y_soft=lab.crossfit_teacher(X, y, bt.BudgetClassifier(128)))


# Each takes `X, y` and returns what it fitted.
FITS = {
    "BudgetClassifier(16)": bt.BudgetClassifier(CUTS).fit,
    "BudgetClassifier(64)": bt.BudgetClassifier(64).fit,
    "BudgetClassifier(256)": bt.BudgetClassifier(256).fit,
    "BudgetClassifier(16, max_depth=1)": bt.BudgetClassifier(CUTS, max_depth=1).fit,
    "BudgetClassifierCV()": bt.BudgetClassifierCV().fit,
    'InterleavedTreeClassifier(16, search="stepwise")': bt.FIGSClassifier(CUTS, search="stepwise").fit,
    "SumOfOptimalTrees(5, extra_stumps=1)": bt.SumOfOptimalTrees(5, extra_stumps=1).fit,
    "CompactTreeBooster(16)": bt.CompactTreeBooster(CUTS).fit,
    "CompactTreeBooster(64)": bt.CompactTreeBooster(64).fit,
    "AdditiveTreeBooster()": bt.AdditiveTreeBooster().fit,
    "LightGBMRefitClassifier(16)": bt.LightGBMRefitClassifier(CUTS).fit,
    "LightGBMRefitClassifier()": bt.LightGBMRefitClassifier().fit,
    "ObliqueFIGSClassifier(16)": ObliqueFIGSClassifier(CUTS).fit,
    "ObliqueFIGSClassifier(16, oblique_cost=2)": ObliqueFIGSClassifier(CUTS, oblique_cost=2).fit,
    "lab.RatioVocabulary()": make_pipeline(lab.RatioVocabulary(), bt.BudgetClassifier(CUTS)).fit,
    "lab.RashomonFIGSClassifier(16)": lab.RashomonFIGSClassifier(CUTS).fit,
    "lab.InteractingFIGSClassifier(16)": lab.InteractingFIGSClassifier(CUTS).fit,
    "lab.BaggedFIGSClassifier(16)": lab.BaggedFIGSClassifier(CUTS).fit,
    "lab.crossfit_teacher": taught,
    "lab.RuleFitLasso(16)": lab.RuleFitLasso(CUTS).fit,
    "lab.fit_multilevel_tree(depth=4)": lab.fit_multilevel_tree,
    "FastDecisionTreeClassifier(max_leaf_nodes=17)": bt.FastDecisionTreeClassifier(
        max_leaf_nodes=CUTS + 1, min_samples_leaf=20
    ).fit,
}


def measure(name, frame, seed):
    X, X_test, y, y_test = split(frame, seed)

    def judged(model):
        return points(y_test, model.predict_proba(X_test))

    default = {}
    for label, fit in FITS.items():
        model, seconds = timed(fit, X, y)
        cuts, auc = (model[-1] if hasattr(model, "steps") else model).n_splits_, judged(model)
        budget = int(np.clip(cuts, 1, MOST_CUTS))
        if budget not in default:
            default[budget] = judged(bt.BudgetClassifier(budget).fit(X, y))
        yield name, seed, label, auc, cuts, auc - default[budget], seconds


def table(runs):
    """Means over the sets; for times, the geometric mean."""
    by_set = runs.groupby(["model", "dataset"], sort=False).mean(numeric_only=True)
    lines = ["|Model|AUC|Cuts|Lead at equal cuts|Sets ahead, behind|Fit, ms|", "|-|-|-|-|-|-|"]
    for label, own in by_set.groupby("model", sort=False):
        lead, ms = own["lead"], 1000 * geometric_mean(own["seconds"])
        lines.append(
            f"|`{label}`|{own['auc'].mean():.2f}|{own['cuts'].mean():.0f}"
            f"|{lead.mean():+.2f} ± {lead.sem():.2f}|{(lead > 0.01).sum()}, {(lead < -0.01).sum()}|{ms:,.0f}|"
        )
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="a folder of parquet files with the outcome in `target`")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--rows", type=int, default=MAX_ROWS, help="the most rows of a set")
    parser.add_argument("--csv", help="a file for every run")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        found = [
            run
            for name, frame in binary_sets(arguments.folder)
            for seed in arguments.seeds
            for run in measure(name, frame[: arguments.rows], seed)
        ]
    runs = pd.DataFrame(found, columns=["dataset", "seed", "model", "auc", "cuts", "lead", "seconds"])
    if arguments.csv:
        runs.to_csv(arguments.csv, index=False)
    print(table(runs))


if __name__ == "__main__":
    main()
