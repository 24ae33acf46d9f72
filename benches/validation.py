"""The cost and the accuracy of budget choice, bootstrap stability and the report.

OMP_NUM_THREADS=1 python benches/validation.py DATA [cost shuffled refits correction origin report]
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from tables import binary_sets, simulated, split
from timing import geometric_mean, timed

from bettertrees import BudgetClassifier, BudgetClassifierCV, SurrogateRandomForestClassifier

MOST_ROWS = 20_000


def sets(folder, most=MOST_ROWS):
    for small in (True, False):
        yield from ((name, frame[:most]) for name, frame in binary_sets(folder, small=small))


def cost(folder):
    ratios, folds = [], StratifiedKFold(5)
    for name, frame in sets(folder):
        X, y, model = frame.drop(columns="target"), frame["target"], BudgetClassifierCV(cv=folds)
        grid = GridSearchCV(
            BudgetClassifier(), {"max_splits": model.budgets}, cv=folds, scoring="neg_log_loss"
        )
        ours, theirs = timed(model.fit, X, y)[1], timed(grid.fit, X, y)[1]
        ratios.append(ours / theirs)
        print(
            f"{name:24}{ours:6.2f} s, GridSearchCV {theirs:6.2f} s, chose {model.best_params_['max_splits']}"
        )
    print(f"share of GridSearchCV's time: {geometric_mean(ratios):.2f}, at most {max(ratios):.2f}")


def shuffled(folder):
    chosen = Counter()
    for _, frame in sets(folder, 3000):
        for seed in range(4):
            y = np.random.default_rng(seed).permutation(frame["target"])
            chosen[BudgetClassifierCV().fit(frame.drop(columns="target"), y).best_params_["max_splits"]] += 1
    print("budgets chosen on shuffled labels:", dict(chosen))


def refits(folder):
    X = pd.read_parquet(Path(folder, "heloc.parquet"))
    y = X.pop("target")
    model = BudgetClassifier(16, special_values=[-9, -8, -7]).fit(X, y)
    print(f"200 refits on heloc: {timed(model.stability, X, y)[1]:.1f} s")


def correction(folder):
    """Small training sets, whose optimism is large, against all the other rows."""
    errors = []
    for _, frame in binary_sets(folder):
        X, y = frame.drop(columns="target"), frame["target"]
        model = BudgetClassifier(16).fit(X[:1500], y[:1500])
        auc = model.stability(X[:1500], y[:1500], n_boot=50).performance["auc"]
        truth = roc_auc_score(y[1500:], model.predict_proba(X[1500:])[:, 1])
        errors.append(100 * (np.array([auc.apparent, auc.corrected, auc.out_of_bag]) - truth))
    print(f"AUC points above held-out rows on {len(errors)} sets (apparent, corrected, out of bag)")
    print("mean", np.mean(errors, axis=0).round(2), "mean absolute", np.abs(errors).mean(axis=0).round(2))


def origin(folder):
    for model in (BudgetClassifier(16), SurrogateRandomForestClassifier(20, max_depth=6)):
        found = {"training": Counter(), "held out": Counter(), "both": Counter()}
        for _, frame in sets(folder, 5000):
            X, X_test, y, y_test = split(frame, 0)
            model.fit(X, y)
            given = (X, y), (X_test, y_test), (frame, frame["target"])
            for verdicts, rows in zip(found.values(), given, strict=True):
                verdicts[model.report(*rows).origin] += 1
        print(model, {rows: dict(verdicts) for rows, verdicts in found.items()})


def report(_):
    X, y = simulated(1_000_000, 20)
    model = BudgetClassifier(16).fit(X, y)
    print(f"report on a million rows and as many new ones: {timed(model.report, X, y, X_new=X)[1]:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cost, shuffled, refits, correction, origin, report)}
    for name in sys.argv[2:] or parts:
        parts[name](sys.argv[1])
