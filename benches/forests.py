"""Speed and accuracy of the trees and forests beside their peers.

    python benches/forests.py speed DATA     # needs scikit-learn-intelex and ydf
    python benches/forests.py missing DATA   # training on complete rows, scoring with blanks
    python benches/forests.py harm DATA      # surrogates against none, on the data as it is

DATA is a folder of parquet files with the outcome in `target`, and an `index.csv` that gives each
one's `name` and `task`. Everything runs on one thread.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.datasets import make_classification
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.tree import DecisionTreeClassifier
from tables import hold_out, indexed_sets, points
from threadpoolctl import threadpool_limits
from timing import best_time, geometric_mean, show

import bettertrees as bt

BLANKED = 0.3
SYNTHETIC = "50000x50"


def tables(options, tasks):
    for name, task, frame in indexed_sets(options.data, tasks):
        if not options.sets or name in options.sets:
            frame = frame.sample(min(len(frame), options.rows), random_state=0)
            yield name, task, frame.drop(columns="target"), frame.target


def as_numbers(X):
    """The one matrix that every library gets: text as its ordinal code, blanks as the median."""
    text = {
        name: X[name].astype("category").cat.codes for name in X.select_dtypes(exclude=["number", "bool"])
    }
    X = X.assign(**text).astype(float)
    return np.ascontiguousarray(X.fillna(X.median()).to_numpy())


def seconds(work, *arguments):
    """The least time of up to three runs: a second's worth."""
    return best_time(partial(work, *arguments), 3, enough=1)


class Ydf:
    """YDF's forest, fully grown, behind scikit-learn's two methods."""

    def __init__(self, trees):
        self.trees = trees

    def fit(self, X, y):
        import ydf

        learner = ydf.RandomForestLearner(
            label="y",
            num_trees=self.trees,
            max_depth=-1,
            min_examples=1,
            num_candidate_attributes=int(np.sqrt(X.shape[1])),
            winner_take_all=False,
            compute_oob_performances=False,
            num_threads=1,
        )
        self.model = learner.train(self._columns(X) | {"y": y}, verbose=0)
        return self

    def predict_proba(self, X):
        return self.model.predict(self._columns(X), num_threads=1)

    def _columns(self, X):
        return {f"x{index}": column for index, column in enumerate(X.T)}


def speed(options):
    from sklearnex.ensemble import RandomForestClassifier as OneDal

    same = {"n_jobs": 1, "random_state": 0}
    models = {
        "ours": bt.SurrogateRandomForestClassifier(options.trees, max_surrogates=0, **same),
        "surrogates": bt.SurrogateRandomForestClassifier(options.trees, **same),
        "onedal": OneDal(options.trees, **same),
        "sklearn": ensemble.RandomForestClassifier(options.trees, **same),
        "ydf": Ydf(options.trees),
        "tree": bt.FastDecisionTreeClassifier(**same),
        "sklearn_tree": DecisionTreeClassifier(random_state=0),
    }
    found = tables(options, ["binary", "multiclass"])
    cases = {name: hold_out(as_numbers(X), pd.factorize(y, sort=True)[0]) for name, _, X, y in found}
    if not options.sets or SYNTHETIC in options.sets:
        X, y = make_classification(70_000, 50, n_informative=15, random_state=0)
        cases[SYNTHETIC] = (X[:50_000], X[50_000:], y[:50_000], y[50_000:])
    for name, (X, X_test, y, y_test) in cases.items():
        for label, model in models.items():
            if label not in options.skip:
                yield {
                    "set": name,
                    "model": label,
                    "fit": seconds(model.fit, X, y),
                    "predict": seconds(model.predict_proba, X_test),
                    "auc": points(y_test, model.predict_proba(X_test)),
                }


def blanked(X, mechanism, random):
    """About 30% of cells: at random, where another column is high, or where the value itself is."""
    ranks = pd.DataFrame(X).rank(pct=True).to_numpy()
    driver = {"random": 0.5, "other columns": np.roll(ranks, 1, axis=1), "own value": ranks}[mechanism]
    return np.where(random.random(X.shape) < 2 * BLANKED * driver, np.nan, X)


def missing(options):
    same = {"n_jobs": 1, "random_state": 0}
    for name, _, X, y in tables(options, ["binary", "multiclass"]):
        X, X_test, y, y_test = hold_out(as_numbers(X), y)
        ours = bt.SurrogateRandomForestClassifier(options.trees, **same).fit(X, y)
        peer = ensemble.RandomForestClassifier(options.trees, **same).fit(X, y)
        median, iterative = (
            SimpleImputer(strategy="median").fit(X),
            IterativeImputer(max_iter=3).fit(X[:5000]),
        )
        for mechanism in ("random", "other columns", "own value"):
            holed = blanked(X_test, mechanism, np.random.default_rng(0))
            for label, probabilities in {
                "ours": ours.predict_proba(holed),
                "native": peer.predict_proba(holed),
                "median": peer.predict_proba(median.transform(holed)),
                "iterative": peer.predict_proba(iterative.transform(holed)),
            }.items():
                yield {"set": name, "case": mechanism, "model": label, "auc": points(y_test, probabilities)}


def harm(options):
    for name, task, X, y in tables(options, ["binary", "multiclass", "regression"]):
        numeric = task == "regression"
        method = "predict" if numeric else "predict_proba"
        tree = bt.SurrogateDecisionTreeRegressor if numeric else bt.SurrogateDecisionTreeClassifier
        forest = bt.SurrogateRandomForestRegressor if numeric else bt.SurrogateRandomForestClassifier
        cases = {"depth 4": tree(max_depth=4), "depth 8": tree(max_depth=8), "full": tree()}
        for seed in range(options.splits):
            train, test, y_train, y_test = hold_out(X, y, seed, stratify=not numeric)
            for case, model in (cases | {"forest": forest(options.trees)}).items():
                for label, count in (("surrogates", 5), ("none", 0)):
                    model.set_params(max_surrogates=count, n_jobs=1).fit(train, y_train)
                    found = points(y_test, getattr(model, method)(test), method)
                    yield {"set": name, "case": case, "model": label, "auc": found}


def report(study, runs):
    if study == "speed":
        for measure in ("fit", "predict"):
            times = runs.pivot(index="set", columns="model", values=measure) * 1000
            times.loc["geometric mean"] = geometric_mean(times)
            show(f"{measure}, ms", times, 1)
    aucs = runs.pivot_table("auc", "set", ["case", "model"] if "case" in runs else "model")
    if study == "harm":
        aucs = aucs.xs("surrogates", axis=1, level=1) - aucs.xs("none", axis=1, level=1)
    aucs.loc["mean"], aucs.loc["least"] = aucs.mean(), aucs.min()
    show("points of AUC (R² for regression)", aucs, 2)


def main():
    studies = {study.__name__: study for study in (speed, missing, harm)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trees", type=int, default=30)
    parser.add_argument("--splits", type=int, default=3, help="of each set, in the harm study")
    parser.add_argument("--rows", type=int, default=60_000, help="larger sets are sampled down to this")
    parser.add_argument("--sets", nargs="*", help=f"only these; the synthetic one is {SYNTHETIC}")
    parser.add_argument("--skip", nargs="*", default=[], help="models to leave out of the speed study")
    parser.add_argument("--csv", type=Path, help="where to save every run")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        runs = pd.DataFrame(studies[options.study](options))
    if options.csv:
        runs.to_csv(options.csv, index=False)
    report(options.study, runs)


if __name__ == "__main__":
    main()
