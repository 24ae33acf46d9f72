"""The sums of optimal trees beside InterpretML's EBM, on one thread.

    python benches/boosters.py ebm DATA ebm.csv --sets hmeq heloc   # slow; needs interpret-core
    python benches/boosters.py compare DATA ebm.csv

DATA is a folder of parquet files with the outcome in `target`. `ebm` adds its runs to the file.
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score
from tables import binary_sets, split, text_as
from timing import geometric_mean, timed

from bettertrees import AdditiveTreeBooster, BudgetClassifier, CompactTreeBooster, SumOfOptimalTrees

CONTENDERS = {
    "AdditiveTreeBooster()": AdditiveTreeBooster(),
    "AdditiveTreeBooster, slow": AdditiveTreeBooster(
        learning_rate=0.1, max_rounds=1000, patience=60, subsample=0.3
    ),
    "CompactTreeBooster(64)": CompactTreeBooster(64),
    "BudgetClassifier(64)": BudgetClassifier(64),
    "SumOfOptimalTrees(5)": SumOfOptimalTrees(5),
    "SumOfOptimalTrees(5, search='greedy')": SumOfOptimalTrees(5, search="greedy"),
    "SumOfOptimalTrees(2, depth=3)": SumOfOptimalTrees(2, depth=3),
    "BudgetClassifier(15)": BudgetClassifier(15),
}


def measure(model, frame):
    X, X_test, y, y_test = split(frame, 0)
    _, seconds = timed(model.set_params(n_jobs=1).fit, X, y)
    return {"auc": 100 * roc_auc_score(y_test, model.decision_function(X_test)), "seconds": seconds}


def ebm(folder, path, sets, bags):
    from interpret.glassbox import ExplainableBoostingClassifier

    for name, frame in binary_sets(folder):
        if not sets or name in sets:
            run = measure(ExplainableBoostingClassifier(outer_bags=bags), text_as(frame, object))
            row = pd.DataFrame([{"dataset": name, "bags": bags, **run}])
            row.to_csv(path, mode="a", header=not path.exists(), index=False)


def compare(folder, path):
    runs = []
    for name, frame in binary_sets(folder):
        for label, model in CONTENDERS.items():
            run = measure(model, frame)
            leaf = max((abs(value) for *_, value in model.rules()), default=0)
            runs.append({"dataset": name, "model": label, **run, "cuts": model.n_splits_, "leaf": leaf})
    runs = pd.DataFrame(runs)
    summaries = {"auc": "mean", "cuts": "mean", "seconds": geometric_mean, "leaf": "max"}
    print(runs.groupby("model", sort=False).agg(summaries).round(3).to_string())
    print("\nLargest leaf\n" + runs.pivot_table("leaf", "dataset", "model").max(axis=1).round(1).to_string())
    for label, ours in runs[runs.model.str.startswith("Additive")].groupby("model"):
        both = ours.drop(columns=["model", "leaf"]).merge(
            pd.read_csv(path), on="dataset", suffixes=("", "_ebm")
        )
        both = both.assign(lead=both.auc - both.auc_ebm, speedup=both.seconds_ebm / both.seconds)
        print(f"\n{label}\n{both.round(2).to_string(index=False)}")
        print(f"mean lead {both.lead.mean():+.2f} points, speedup {geometric_mean(both.speedup):.0f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=["ebm", "compare"])
    parser.add_argument("folder")
    parser.add_argument("runs", type=Path, help="the CSV file of EBM's runs")
    parser.add_argument("--sets", nargs="+", help="the tables that EBM runs on; by default all")
    parser.add_argument("--bags", type=int, default=14, help="EBM's outer_bags")
    given = parser.parse_args()
    if given.command == "ebm":
        ebm(given.folder, given.runs, given.sets, given.bags)
    else:
        compare(given.folder, given.runs)
