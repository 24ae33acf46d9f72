"""Time beside LightGBM, XGBoost and HistGradientBoosting at the same size, on one thread."""

from functools import partial

from peers import able, boosters
from tables import binary_sets, points, simulated, split, target_encoded
from threadpoolctl import threadpool_limits
from timing import OURS, best_times, geometric_mean, row, show

from bettertrees import BudgetClassifier


def contenders(cuts):
    return {OURS: BudgetClassifier(cuts, n_jobs=1), **boosters(cuts)}


def fit_row(work, models, X, y, X_test, y_test, rounds=3):
    times = best_times({name: partial(model.fit, X, y) for name, model in models.items()}, rounds)
    aucs = {name: points(y_test, model.predict_proba(X_test)) for name, model in models.items()}
    return row(work, times, aucs)


def simulated_rows():
    for rows, columns in [(10_000, 1_000), (10_000, 50), (100_000, 50), (1_000_000, 50)]:
        X, y = simulated(rows, columns)
        models = contenders(16)
        yield fit_row(
            f"fit {rows:,} x {columns:,}",
            models,
            X,
            y,
            *simulated(20_000, columns, seed=1),
            rounds=2 if X.size > 5e6 else 5,
        )
    for work, part, rounds in [
        (f"predict_proba {len(X):,} x 50", X, 3),
        ("predict_proba, one row", X[:1], 500),
    ]:
        calls = {name: partial(model.predict_proba, part) for name, model in models.items()}
        yield row(work, best_times(calls, rounds))
    calls = {
        OURS: lambda: BudgetClassifier(16, n_jobs=2).fit(X, y),
        "one thread": lambda: models[OURS].fit(X, y),
    }
    yield row(f"fit {len(X):,} x 50, two threads", best_times(calls, 7))


def editing_rows():
    X, y = simulated(100_000, 50)
    model = BudgetClassifier(16, n_jobs=1).fit(X, y)
    edits = {
        "refit_leaves": lambda: model.refit_leaves(X, y),
        "cut_alternatives": lambda: model.cut_alternatives(X, y, 0, 0),
    }
    for name, edit in edits.items():
        calls = {OURS: edit, "our fit": lambda: BudgetClassifier(16, n_jobs=1).fit(X, y)}
        yield row(f"{name} 100,000 x 50", best_times(calls, 5))


def real_rows(folder, cuts, *, encoded):
    """Everyone gets the same input: the raw frame, or a float matrix with text target-encoded."""
    for name, frame in binary_sets(folder):
        X, X_test, y, y_test = split(frame, 0)
        if encoded:
            X, X_test = target_encoded(X, X_test, y)
        yield fit_row(name, able(contenders(cuts), X), X, y, X_test, y_test)


def report(folder, budgets):
    with threadpool_limits(1):
        if folder is None:
            show("Simulated tables, 16 cuts", [*simulated_rows(), *editing_rows()])
            return
        for cuts in budgets:
            for encoded in (False, True):
                title = f"{'Encoded matrices' if encoded else 'Raw frames'}, {cuts} cuts"
                table = show(title, real_rows(folder, cuts, encoded=encoded))
                ours, peers = table["points"].mean(), table["best peer's"].mean()
                ratio = geometric_mean(table["ratio"])
                print(f"geometric mean ratio {ratio:.2f}; mean AUC {ours:.2f} against {peers:.2f}")
