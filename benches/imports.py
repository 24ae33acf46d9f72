"""Importing, scoring, merging and refitting a LightGBM of 500 trees with 31 leaves, on one thread.

python benches/imports.py [parquet files with two classes in `target`]
"""

import argparse
import copy
import os
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import lightgbm
import numpy as np
import pandas as pd
from tables import simulated, text_as
from timing import best_time

from bettertrees import from_lightgbm


def measure(name, X, y, refit):
    settings = {"objective": "binary", "num_leaves": 31, "learning_rate": 0.05, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(X, y), 500)
    model, row = from_lightgbm(booster, X), X[:1]
    error = np.abs(model.predict_proba(X[:2000])[:, 1] - booster.predict(X[:2000])).max()
    batch = X[:20_000]
    times = [
        f"{best_time(lambda: from_lightgbm(booster, X), 2):.2f} s",
        f"{best_time(lambda: booster.predict(batch), 2) / len(batch) * 1e6:.1f} µs",
        f"{best_time(lambda: model.predict_proba(batch), 2) / len(batch) * 1e6:.1f} µs",
        f"{best_time(lambda: booster.predict(row), 200) * 1e6:.0f} µs",
        f"{best_time(lambda: model.predict_proba(row), 200) * 1e6:.0f} µs",
        f"{best_time(lambda: copy.copy(model).merge_duplicates(), 1):.2f} s",
        f"{best_time(lambda: model.refit_leaves(X, y), 1):.1f} s" if refit else "",
    ]
    print("", name, f"{len(X):,} × {X.shape[1]}", f"{error:.0e}", *times, "", sep="|", flush=True)  # noqa: RUF001


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--rows", type=int, default=20_000, help="of the simulated table")
    parser.add_argument("--no-refit", dest="refit", action="store_false")
    options = parser.parse_args()
    print("|Table|Size|Largest difference|Import|LightGBM, per row|Imported, per row", end="")
    print("|LightGBM, one row|Imported, one row|Merge|Refit|\n" + "|-" * 10 + "|")
    measure("simulated", *simulated(options.rows, 20), options.refit)
    for path in options.files:
        frame = pd.read_parquet(path)
        X = text_as(frame.drop(columns="target"), "category")
        measure(path.stem, X, frame["target"].to_numpy(), options.refit)


if __name__ == "__main__":
    main()
