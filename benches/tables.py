"""The tables that the benchmarks run on, and how a model is judged on them."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import train_test_split

MAX_ROWS = 60_000
SMALL_ROWS = 3_000
PRIOR_WEIGHT = 20
CLASSES = 4


def binary_sets(folder, *, small=False):
    """Each parquet file with two classes in `target`, at or (`small`) under 3,000 rows."""
    for path in sorted(Path(folder).glob("*.parquet")):
        frame = pd.read_parquet(path)
        if frame["target"].nunique() == 2 and (len(frame) < SMALL_ROWS) == small:
            yield path.stem, frame.sample(min(len(frame), MAX_ROWS), random_state=0)


def indexed_sets(folder, tasks):
    """The name, task and frame of each set that the folder's `index.csv` lists under one of `tasks`."""
    index = pd.read_csv(Path(folder) / "index.csv")
    for name, task in index.loc[index.task.isin(tasks), ["name", "task"]].itertuples(index=False):
        yield name, task, pd.read_parquet(Path(folder) / f"{name}.parquet")


def hold_out(X, y, seed=0, *, stratify=True):
    """`X_train, X_test, y_train, y_test`, with 30% held out."""
    return train_test_split(X, y, test_size=0.3, stratify=y if stratify else None, random_state=seed)


def split(frame, seed):
    return hold_out(frame.drop(columns="target"), frame["target"].to_numpy(), seed)


def points(y, predicted, method="predict_proba"):
    """Hundredths of the AUC of what `predict_proba` gave, or of the R² of what `predict` gave."""
    if method == "predict":
        return 100 * r2_score(y, predicted)
    shares = predicted.reshape(len(y), -1)
    if shares.shape[1] <= 2:
        return 100 * roc_auc_score(y, shares[:, -1])
    return 100 * roc_auc_score(y, shares / shares.sum(axis=1, keepdims=True), multi_class="ovr")


def target_encoded(train, test, y):
    """Both frames as matrices, each text column replaced by its smoothed target mean in training."""
    train, test = train.copy(), test.copy()
    for name in train.select_dtypes(exclude=["number", "bool"]):
        levels = [frame[name].astype(object).fillna("(missing)") for frame in (train, test)]
        groups = pd.Series(y, index=train.index).groupby(levels[0])
        means = (groups.sum() + PRIOR_WEIGHT * y.mean()) / (groups.count() + PRIOR_WEIGHT)
        train[name], test[name] = (column.map(means).fillna(y.mean()) for column in levels)
    return train.to_numpy(float), test.to_numpy(float)


def text_as(frame, dtype):
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude=["number", "bool"]), dtype))


def simulated(rows, columns, seed=0, task="binary"):
    """Normal columns, of which ten matter: through slopes, a bend, a step and two interactions."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, columns))
    margin = X[:, :4] @ [1.0, -0.7, 0.5, 0.3] + 0.4 * X[:, 4] ** 2 + 0.8 * (X[:, 5] > 0.5) - 1.5
    margin += 0.5 * X[:, 6] * X[:, 7] + 1.0 * (X[:, 8] > 0) * (X[:, 9] > 0)
    outcome = margin - random.logistic(size=rows)
    if task == "regression":
        return X, outcome
    edges = [0] if task == "binary" else np.quantile(outcome, np.arange(1, CLASSES) / CLASSES)
    return X, np.digitize(outcome, edges)
