"""Scorecards: test AUC of additive models, the cost of whole points, and the speed of reasons.

python benches/scorecards.py accuracy DATA_FOLDER
python benches/scorecards.py optbinning DATA_FOLDER
python benches/scorecards.py speed
"""

import argparse
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from tables import binary_sets, simulated, split
from timing import best_times, timed

from bettertrees import BudgetClassifier
from bettertrees.datasets import NEVER_IN_ARREARS, make_credit

ROWS = 1_000_000


def accuracy(folder, budgets, seeds):
    runs = []
    for name, frame in binary_sets(folder):
        for seed in seeds:
            X, X_test, y, y_test = split(frame, seed)
            for cuts in budgets:
                for depth in (1, None):
                    model = BudgetClassifier(cuts, max_depth=depth, n_jobs=1).fit(X, y)
                    exact = 100 * roc_auc_score(y_test, model.decision_function(X_test))
                    whole = 100 * roc_auc_score(y_test, -model.scorecard().score(X_test))
                    runs.append(
                        (name, seed, "additive" if depth else "any depth", cuts, whole, exact - whole)
                    )
    runs = pd.DataFrame(runs, columns=["dataset", "seed", "model", "cuts", "auc", "cost"])
    points = runs[runs["model"] == "additive"].pivot_table("auc", "dataset", "cuts")
    if (path := Path(folder) / "reference_auc.csv").exists():
        recorded = pd.read_csv(path).query("model == 'woe_scorecard' and seed in @seeds")
        points["woe_scorecard"] = 100 * recorded.groupby("dataset")["auc"].mean()
    points.loc["mean"] = points.mean()
    print(f"Test AUC in points of the whole-point score, max_depth=1\n{points.round(2)}")
    by_set = (
        runs.groupby(["model", "cuts", "dataset"])["cost"].agg(["mean", "max"]).groupby(["model", "cuts"])
    )
    costs = by_set.agg(mean=("mean", "mean"), worst_set=("mean", "max"), worst_split=("max", "max"))
    print(f"\nAUC points lost to rounding, over all sets and splits\n{costs.round(4)}")


def our_card(X, y, codes):
    card = BudgetClassifier(32, max_depth=1, special_values=codes, n_jobs=1).fit(X, y).scorecard()
    return card, len(card.characteristics)


def optbinning_card(X, y, codes):
    from optbinning import BinningProcess, Scorecard

    text = list(X.select_dtypes(exclude="number"))
    binning = BinningProcess(list(X), max_n_bins=10, special_codes=codes, categorical_variables=text)
    scale = {"scorecard_points": 600, "odds": 50, "pdo": 20}
    card = Scorecard(binning, LogisticRegression(), "pdo_odds", scale, rounding=True)
    return card.fit(X, y, metric_special="empirical", metric_missing="empirical"), X.shape[1]


def beside_optbinning(folder, seeds):
    runs = []
    for name, codes in {"heloc": [-9, -8, -7], "hmeq": None}.items():
        frame = pd.read_parquet(Path(folder) / f"{name}.parquet")
        for seed in seeds:
            X, X_test, y, y_test = split(frame.sample(frac=1, random_state=0), seed)
            for make in (our_card, optbinning_card):
                # The first fit pays for the imports.
                make(X.head(500), y[:500], codes)
                (card, features), seconds = timed(make, X, y, codes)
                auc = roc_auc_score(y_test, -card.score(X_test))
                runs.append((name, make.__name__, 100 * auc, features, len(card.table()), seconds))
    runs = pd.DataFrame(runs, columns=["dataset", "card", "auc", "features", "rows", "seconds"])
    print(runs.groupby(["dataset", "card"]).mean().round(3))


def speed(budgets):
    X, y = make_credit(ROWS)
    codes = {"months_since_arrears": [NEVER_IN_ARREARS]}
    matrix, labels = simulated(ROWS, 20)
    inputs = {
        "credit frame": (X, y, codes),
        "20 numbers, frame": (pd.DataFrame(matrix).add_prefix("x"), labels, None),
        "20 numbers, matrix": (matrix, labels, None),
    }
    rows = {}
    for name, (X, y, special) in inputs.items():
        for cuts in budgets:
            model = BudgetClassifier(cuts, special_values=special, n_jobs=1).fit(X[:100_000], y[:100_000])
            card = model.scorecard()
            calls = {"predict_proba": partial(model.predict_proba, X), "score": partial(card.score, X)}
            calls |= {f"reasons, {each}": partial(card.reasons, X, 4, each) for each in ("mean", "best")}
            seconds = pd.Series(best_times(calls, 5))
            rows[name, model.n_splits_] = {
                **1000 * seconds,
                "ratio": seconds.max() / seconds["predict_proba"],
            }
    print(f"Milliseconds for {ROWS:,} rows on one thread, by input and cuts")
    print(pd.DataFrame(rows).T.round(1).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["accuracy", "optbinning", "speed"])
    parser.add_argument("folder", nargs="?", help="parquet files with the outcome in `target`")
    parser.add_argument("--budgets", type=int, nargs="+", default=[4, 8, 16, 32, 64])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    if options.measure == "speed":
        speed(options.budgets)
    elif options.folder is None:
        parser.error(f"{options.measure} needs a folder")
    elif options.measure == "optbinning":
        beside_optbinning(options.folder, options.seeds)
    else:
        accuracy(options.folder, options.budgets, options.seeds)
