"""What is done with a fitted model, beside the fastest peer that can do it, on one thread.

python benches/operations.py [--only models|processes] [--cases ...]

A ratio is the fastest peer's time over ours. The peers' models are of the same size as ours.
"""

import argparse
import os
import pickle
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import lightgbm
import numpy as np
import onnx  # noqa: F401  Otherwise the first export would pay for it.
import pandas as pd
import shap
import xgboost
from cases import add_cases_option, make_case
from peers import RATE, boosters, forests
from threadpoolctl import threadpool_limits
from timing import OURS, best_times, median_and_worst, row, show, show_markdown

import bettertrees as bt

ROWS = 50_000
EXPLAINED = 1_000
FILE_ROWS = 500_000
ROUNDS = 3
# Seconds after which a measurement is not repeated.
ENOUGH = 0.3

PEER_FIT = f"""
import sys, lightgbm, pandas
path, model = sys.argv[1:]
X = pandas.read_csv(path, engine="pyarrow") if path.endswith("csv") else pandas.read_parquet(path)
X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
y = X.pop("target")
settings = dict(objective="binary", num_leaves=5, learning_rate={RATE}, verbose=-1)
lightgbm.train(settings, lightgbm.Dataset(X, y), 4).save_model(model)
"""
PEER_PREDICT = """
import sys, lightgbm, pandas, pyarrow, pyarrow.csv, pyarrow.parquet
model, path, scores = sys.argv[1:]
X = pandas.read_csv(path, engine="pyarrow") if path.endswith("csv") else pandas.read_parquet(path)
X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category")).drop(columns="target")
write = pyarrow.csv.write_csv if path.endswith("csv") else pyarrow.parquet.write_table
write(pyarrow.table({"p": lightgbm.Booster(model_file=model).predict(X)}), scores)
"""


def pickling(model):
    pickled = pickle.dumps(model)
    return {"pickle": pickle.dumps, "unpickle": lambda _: pickle.loads(pickled)}


def top_reasons(contributions):
    return np.argsort(-contributions[:, :-1], axis=1)[:, :4]


# Each of these gives a library's operations as functions of its model. Loading follows saving.


def with_ours(case, path, few):
    return {
        "refit": lambda model: model.refit_leaves(case.X, case.y, case.weights),
        "save": lambda model: model.save(path),
        "load": lambda _: bt.load(path),
        "to_dict": lambda model: model.to_dict(),
        "to_sql": lambda model: model.to_sql(),
        "to_onnx": lambda model: model.to_onnx(),
        "to_shap_model": lambda model: model.to_shap_model(),
        "explain": lambda model: model.explain(),
        "export_text": lambda model: model.export_text(),
        "SHAP": lambda model: model.to_shap_explanation(few),
        "scorecard": lambda model: model.scorecard().table(),
        "reasons": lambda model: model.scorecard().reasons(few),
        "report": lambda model: model.report(case.X_test, case.y_test, path.with_suffix(".html")),
    }


def with_lightgbm(case, path, few):
    def contributions(model):
        return model.booster_.predict(few, pred_contrib=True)

    return {
        "refit": lambda model: model.booster_.refit(case.X, case.y, 0, weight=case.weights),
        "save": lambda model: model.booster_.save_model(path),
        "load": lambda _: lightgbm.Booster(model_file=path),
        "to_dict": lambda model: model.booster_.dump_model(),
        "to_shap_model": shap.TreeExplainer,
        "SHAP": contributions,
        "reasons": lambda model: top_reasons(contributions(model)),
    }


def with_xgboost(case, path, few):
    path = path.with_suffix(".ubj")  # Its faster format.

    def refit(model):
        table = xgboost.DMatrix(case.X, case.y, weight=case.weights, enable_categorical=True)
        settings = {"objective": "binary:logistic", "process_type": "update", "updater": "refresh"}
        return xgboost.train(settings, table, model.n_estimators, xgb_model=model.get_booster())

    def contributions(model):
        return model.get_booster().predict(xgboost.DMatrix(few, enable_categorical=True), pred_contribs=True)

    return {
        "refit": refit,
        "save": lambda model: model.get_booster().save_model(path),
        "load": lambda _: xgboost.Booster(model_file=path),
        "export_text": lambda model: model.get_booster().get_dump(),
        "SHAP": contributions,
        "reasons": lambda model: top_reasons(contributions(model)),
    }


def with_sklearn(_, path, few):
    return {
        "save": lambda model: path.write_bytes(pickle.dumps(model)),
        "load": lambda _: pickle.loads(path.read_bytes()),
        "to_shap_model": shap.TreeExplainer,
        "SHAP": lambda model: shap.TreeExplainer(model).shap_values(few, check_additivity=False),
    }


LIBRARIES = {
    OURS: with_ours,
    "LightGBM": with_lightgbm,
    "XGBoost": with_xgboost,
    "scikit-learn": with_sklearn,
}


def on_copies(operation, pickled):
    """Each call gets a fresh model, so that it neither finds a cache nor sees an earlier refit."""
    copies = [pickle.loads(pickled) for _ in range(ROUNDS)]
    unused = iter(copies)
    return lambda: operation(next(unused))


def operated(label, case, models, folder, explained=EXPLAINED):
    pickled = {name: pickle.dumps(model) for name, model in models.items()}
    offers = {
        name: LIBRARIES[name](case, folder / f"{name}.json", case.X_test[:explained]) | pickling(model)
        for name, model in models.items()
    }
    for work in offers[OURS]:
        calls = {name: on_copies(own[work], pickled[name]) for name, own in offers.items() if work in own}
        try:
            yield {"case": label} | row(work, best_times(calls, ROUNDS, ENOUGH))
        except ValueError as error:
            print(f"\nREFUSED: {work} on {label}: {error}")
    for name in [name for name in models if name != OURS]:
        calls = {OURS: partial(bt.as_tree_sum, models[name], case.X)}
        yield {"case": label} | row(f"import from {name}", best_times(calls, ROUNDS, ENOUGH))


def fitted(case, models):
    return {name: case.fit(model) for name, model in models.items() if name in LIBRARIES}


def models(options, folder):
    for label in options.cases:
        case = make_case(label, ROWS)
        same = fitted(case, {OURS: bt.BudgetClassifier(case.cuts, n_jobs=1), **boosters(case.cuts)})
        yield f"BudgetClassifier, {label}", operated(label, case, same, folder)
    case, label = make_case("plain", 20_000), "an imported booster of 100 trees"
    large = fitted(case, boosters(3_000, leaves=31, rate=0.1))
    yield label, operated(label, case, {OURS: bt.as_tree_sum(large["LightGBM"], case.X), **large}, folder)
    # Most exports refuse surrogates.
    label, forest = "a forest of 10 trees", bt.SurrogateRandomForestClassifier(10, max_surrogates=0, n_jobs=1)
    grown = fitted(case, {OURS: forest, "scikit-learn": forests(10)["scikit-learn"].model})
    yield label, operated(label, case, grown, folder, explained=20)


def raced(work, case, commands):
    run = partial(subprocess.run, check=True, capture_output=True)
    calls = {name: partial(run, [sys.executable, *command]) for name, command in commands.items()}
    return {"case": case} | row(work, best_times(calls, ROUNDS, enough=5))


def commands(folder):
    for work, statements in {
        "import bettertrees": ("import bettertrees", "import lightgbm", "import xgboost"),
        "import an estimator": (
            "from bettertrees import BudgetClassifier",
            "from lightgbm import LGBMClassifier",
            "from xgboost import XGBClassifier",
        ),
    }.items():
        yield raced(
            work, "a process", {name: ["-c", code] for name, code in zip(LIBRARIES, statements, strict=False)}
        )
    case, model, booster = make_case("pandas with categories", FILE_ROWS), folder / "a.json", folder / "b.txt"
    frame = case.X.round(4).assign(target=case.y)
    for rows in (300, FILE_ROWS):
        for kind in ("csv", "parquet"):
            path, scores, label = (
                folder / f"rows.{kind}",
                folder / f"scores.{kind}",
                f"{rows:,} rows of {kind}",
            )
            getattr(frame[:rows], f"to_{kind}")(path, index=False)
            fit = ["-m", "bettertrees", "fit", path, "--target", "target", "--folds", "0", "-o", model]
            yield raced("bettertrees fit", label, {OURS: fit, "LightGBM": ["-c", PEER_FIT, path, booster]})
            predict = ["-m", "bettertrees", "predict", model, path, "-o", scores]
            peer = ["-c", PEER_PREDICT, booster, path, scores]
            yield raced("bettertrees predict", label, {OURS: predict, "LightGBM": peer})


def processes(_, folder):
    yield "Whole processes, start-up included", commands(folder)


def summary(table):
    for work, own in table.groupby("work", sort=False):
        slowest = own.loc[own["ms"].idxmax()]
        times = f"{own['ms'].median():,.2f}|{slowest['ms']:,.1f}, {slowest['case']}"
        yield f"{work}|{times}|{median_and_worst(own, 'ratio', 'case')}"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (models, processes)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=parts)
    add_cases_option(parser)
    chosen = parser.parse_args()
    warnings.filterwarnings("ignore", ".*`updater` parameter")
    os.environ["OMP_NUM_THREADS"] = "1"
    with threadpool_limits(1), TemporaryDirectory() as name:
        run = [parts[chosen.only]] if chosen.only else parts.values()
        tables = [show(title, rows) for part in run for title, rows in part(chosen, Path(name))]
    head = ["Operation", "Median ms", "Most ms", "Median ratio", "Worst"]
    show_markdown(head, summary(pd.concat(tables, ignore_index=True)))
