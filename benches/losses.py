"""Sums for many classes and for numbers, beside CART and a tuned LightGBM with as many cuts.

    python benches/losses.py accuracy DATA
    python benches/losses.py speed

DATA is a folder of parquet files with the outcome in `target`, and an `index.csv` that gives each
one's `name` and `task`. Everything runs on one thread.
"""

import argparse
import itertools
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tables import hold_out, indexed_sets, simulated, text_as
from timing import best_times

from bettertrees import BudgetClassifier, BudgetRegressor

BUDGETS = (8, 16, 32)


def booster(classes, cuts, leaves, rate=0.5, **settings):
    """A LightGBM of at most `cuts` cuts, or None if one round of such trees has more."""
    rounds = cuts // ((leaves - 1) * max(classes, 1))
    kind = lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor
    shape = {"n_estimators": rounds, "num_leaves": leaves, "learning_rate": rate}
    return kind(**shape, n_jobs=1, verbose=-1, **settings) if rounds else None


def merit(model, X, y):
    """Higher is better: R², or the log-loss negated."""
    if hasattr(model, "classes_"):
        return -log_loss(y, model.predict_proba(X), labels=model.classes_)
    return r2_score(y, model.predict(X))


def tuned_booster(classes, cuts, X, y):
    part, held, y_part, y_held = train_test_split(X, y, stratify=y if classes else None, random_state=0)
    shapes = itertools.product((2, 3, 5, 9, 17, 33), (0.3, 0.5, 0.75, 1.0))
    models = [model for shape in shapes if (model := booster(classes, cuts, *shape)) is not None]
    return max(models, key=lambda model: merit(model.fit(part, y_part), held, y_held))


def accuracy(folder):
    runs = []
    for name, task, raw in indexed_sets(folder, ["multiclass", "regression"]):
        y = raw.pop("target")
        classes = y.nunique() if task == "multiclass" else 0
        typed = text_as(raw, "category")
        cart = DecisionTreeClassifier if classes else DecisionTreeRegressor
        for seed, cuts in itertools.product(range(3), BUDGETS):
            train, test, *_ = hold_out(np.arange(len(y)), y, seed, stratify=bool(classes))
            contenders = {
                "ours": ((BudgetClassifier if classes else BudgetRegressor)(cuts, n_jobs=1), raw),
                "lightgbm": (tuned_booster(classes, cuts, typed.iloc[train], y.iloc[train]), typed),
                "cart": (
                    cart(max_leaf_nodes=cuts + 1, min_samples_leaf=20, random_state=0),
                    pd.get_dummies(raw),
                ),
            }
            for label, (model, X) in contenders.items():
                score = abs(merit(model.fit(X.iloc[train], y.iloc[train]), X.iloc[test], y.iloc[test]))
                runs.append({"task": task, "set": name, "cuts": cuts, "model": label, "score": score})
    for task, own in pd.DataFrame(runs).groupby("task"):
        table = own.pivot_table("score", "set", ["cuts", "model"], margins=True, margins_name="mean")
        print(f"\n{'log-loss' if task == 'multiclass' else 'R²'}\n{table.iloc[:, :-1].round(3).to_string()}")


def speed():
    X, flags = simulated(100_000, 50)
    random = np.random.default_rng(0)
    margin = X[:, 0] - 0.7 * X[:, 1] + 0.4 * X[:, 2] ** 2 + X[:, 3] * (X[:, 4] > 0)
    noisy = margin + random.standard_normal(len(X))
    quartile = np.digitize(noisy, np.quantile(noisy, [0.25, 0.5, 0.75]))
    cases = {
        "4 classes": (4, None, quartile),
        "8 classes": (8, None, 2 * quartile + flags),
        "squared_error": (0, "regression", noisy),
        "poisson": (0, "poisson", random.poisson(np.exp(margin / 2))),
        "gamma": (0, "gamma", random.gamma(2, np.exp(margin / 2))),
    }
    for (name, (classes, objective, y)), cuts in itertools.product(cases.items(), BUDGETS):
        ours = BudgetClassifier(cuts, n_jobs=1) if classes else BudgetRegressor(cuts, loss=name, n_jobs=1)
        peer = booster(classes, cuts, min(5, cuts // max(classes, 1) + 1), objective=objective)
        own, other = best_times(
            {"ours": partial(ours.fit, X, y), "peer": partial(peer.fit, X, y)}, 3
        ).values()
        print(
            f"{name:14}{cuts:3} cuts {own * 1e3:6.0f} ms, LightGBM {other * 1e3:5.0f} ms: {other / own:.1f}x"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    studies = parser.add_subparsers(dest="study", required=True)
    studies.add_parser("accuracy").add_argument("folder", type=Path)
    studies.add_parser("speed")
    options = vars(parser.parse_args())
    {"accuracy": accuracy, "speed": speed}[options.pop("study")](**options)
