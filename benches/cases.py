"""Tables of unusual shape. Each changes one thing about a simulated table of 20 columns."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from tables import simulated

HELD_OUT = 20_000


class Case(NamedTuple):
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray
    weights: np.ndarray | None = None
    cuts: int = 16

    def fit(self, model):
        return model.fit(self.X, self.y, **{} if self.weights is None else {"sample_weight": self.weights})

    def each_table(self, change):
        return self._replace(X=change(self.X), X_test=change(self.X_test))

    def rows(self, kept):
        return self._replace(X=self.X[kept], y=self.y[kept])


def plain(rows, task, columns=20):
    X, y = simulated(HELD_OUT + rows, columns, seed=2, task=task)
    return Case(X[HELD_OUT:], y[HELD_OUT:], X[:HELD_OUT], y[:HELD_OUT])


def with_categories(X):
    frame, edges = pd.DataFrame(X).add_prefix("x"), [-np.inf, *np.linspace(-2.5, 2.5, 11), np.inf]
    for name in ("x0", "x1", "x12", "x13"):
        frame[name] = pd.cut(frame[name], edges, labels=list("abcdefghijkl"), ordered=False)
    return frame


def with_many_levels(X):
    levels = [f"level {number}" for number in range(50_000)]
    codes = (np.abs(X[:, -1]) * 1e9).astype(np.int64) % len(levels)
    return with_categories(X).assign(many=pd.Categorical.from_codes(codes, levels))


def mostly_missing(X):
    return np.where(np.random.default_rng(1).random(X.shape) < 0.9, np.nan, X)


def rare(y):
    """All but a thousandth of the targets become 0."""
    kept = np.random.default_rng(1).choice(np.flatnonzero(y > 0), len(y) // 1000, replace=False)
    return y * np.isin(np.arange(len(y)), kept)


CHANGES = {
    "plain": lambda case: case,
    "300 rows": lambda case: case.rows(slice(300)),
    "Fortran order": lambda case: case.each_table(np.asfortranarray),
    "float32": lambda case: case.each_table(np.float32),
    "pandas with categories": lambda case: case.each_table(with_categories),
    "polars": lambda case: case.each_table(pl.DataFrame),
    "50,000 levels": lambda case: case.each_table(with_many_levels),
    "0.1% positives": lambda case: case._replace(y=rare(case.y), y_test=rare(case.y_test)),
    "90% missing": lambda case: case.each_table(mostly_missing),
    "sorted by label": lambda case: case.rows(np.argsort(case.y)),
    "weights": lambda case: case._replace(weights=np.random.default_rng(1).exponential(size=len(case.y))),
    "256 cuts": lambda case: case._replace(cuts=256),
}
WIDE = "2,000 columns"
CASES = [*CHANGES, WIDE]


def add_cases_option(parser):
    parser.add_argument(
        "--cases", nargs="+", choices=CASES, default=CASES, metavar="CASE", help="%(choices)s"
    )


def make_case(name, rows, task="binary"):
    """The wide table has a twentieth of the rows."""
    return plain(rows // 20, task, 2_000) if name == WIDE else CHANGES[name](plain(rows, task))
