"""The joint-split forest beside scikit-learn's default random forest.

    python benches/joint.py speed DATA      # 10 trees per class, on 75% of hmeq and of adult
    python benches/joint.py accuracy DATA   # the estimator's defaults, on every classification set

DATA is as for forests.py. Everything runs on one thread.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from tables import SMALL_ROWS, hold_out, points, target_encoded
from timing import geometric_mean

from bettertrees.joint import YAML_DEFAULTS, JointSplitForestClassifier
from forests import seconds, tables

TEN_TREES = {**YAML_DEFAULTS, "n_estimators": 10}
PAIRS = TEN_TREES | {"max_depth": 20, "n_dims": 2, "calcs_per_dim": 2000, "min_eval_fit": 5}


def compared(parts, settings):
    """The AUC and seconds of the random forest, and then of ours under each of `settings`."""
    X_train, X_test, y_train, y_test = parts
    runs = [(RandomForestClassifier(random_state=0), *target_encoded(X_train, X_test, y_train))]
    runs += [(JointSplitForestClassifier(**each, n_jobs=1), X_train, X_test) for each in settings]
    times = [seconds(model.fit, train, y_train) for model, train, _ in runs]
    aucs = [points(y_test, model.predict_proba(test)) for model, _, test in runs]
    return list(zip(aucs, times, strict=True))


def speed(options):
    for name in options.sets or ["hmeq", "adult"]:
        X = pd.read_parquet(options.data / f"{name}.parquet")
        y = X.pop("target").to_numpy()
        splits = (train_test_split(X, y, stratify=y, random_state=seed) for seed in range(2))
        means = np.mean([compared(parts, [PAIRS, TEN_TREES]) for parts in splits], axis=0)
        for model, (auc, time) in zip(["random forest", "pairs", "triples"], means, strict=True):
            print(f"{name:8} {model:14} AUC {auc:.2f} {time:6.2f} s", flush=True)


def accuracy(options):
    gaps, ratios = [], []
    for name, _, X, y in tables(options, ["binary", "multiclass"]):
        y, seeds = pd.factorize(y, sort=True)[0], range(5 if len(X) < SMALL_ROWS else 1)
        (theirs, usual), (ours, time) = np.mean(
            [compared(hold_out(X, y, seed), [{}]) for seed in seeds], axis=0
        )
        gaps.append(ours - theirs)
        ratios.append(time / usual)
        print(
            f"{name:22} forest {theirs:.2f} ours {ours:.2f} {gaps[-1]:+.2f}  time x{ratios[-1]:.2f}",
            flush=True,
        )
    print(f"mean {np.mean(gaps):+.2f}, worst {min(gaps):+.2f}, time x{geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bench", choices=["speed", "accuracy"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--rows", type=int, default=30_000, help="the most rows of a set, for accuracy")
    options = parser.parse_args()
    {"speed": speed, "accuracy": accuracy}[options.bench](options)
