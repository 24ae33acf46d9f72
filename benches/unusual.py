"""Every estimator on tables of unusual shape, beside its fastest peer, on one thread.

python benches/unusual.py fits      # fitting, scoring 20,000 rows and scoring one
python benches/unusual.py growth    # time and memory at ten times the rows; Linux with glibc only

A ratio is the fastest peer's time over ours. A fit that fails has the ratio 0.
Points are 0.01 of held-out AUC, or of R² for a number.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
from cases import add_cases_option, make_case
from lineup import LINEUP, ours
from memory import with_peak
from peers import able
from sklearn.utils.validation import has_fit_parameter
from tables import points, simulated
from threadpoolctl import threadpool_limits
from timing import OURS, best_times, median_and_worst, row, show, show_markdown, timed

# Seconds after which a measurement is not repeated.
ENOUGH_FITTING, ENOUGH_SCORING = 0.5, 0.15


def applies(name, case):
    """Some estimators have no budget, and one takes no weights."""
    if case == "256 cuts":
        return ours(name, 256).get_params() != ours(name).get_params()
    return case != "weights" or has_fit_parameter(ours(name), "sample_weight")


def compared(name, label, rows):
    entry = LINEUP[name]
    case = make_case(label, rows, entry.task)
    # Ours goes first, since some peers take their size from it.
    try:
        model, first = timed(case.fit, ours(name, case.cuts))
    except ValueError as error:
        print(f"\nFAILED: {name} on {label}: {error}")
        return {"work": label, "ratio": 0, "points": np.nan, "best peer's": np.nan}
    models = able(entry.peers(model), case.X)
    times = {OURS: first} | best_times({key: partial(case.fit, peer) for key, peer in models.items()}, 1)
    models[OURS] = model
    if sum(times.values()) < 2 * ENOUGH_FITTING:
        again = best_times({key: partial(case.fit, each) for key, each in models.items()}, 4, ENOUGH_FITTING)
        times = {key: min(times[key], again[key]) for key in times}
    method = "predict" if entry.task == "regression" else "predict_proba"
    scorers = {key: getattr(each, method) for key, each in models.items()}
    accuracy = {key: points(case.y_test, score(case.X_test), method) for key, score in scorers.items()}
    found = row(label, times, accuracy) | {"cuts": model.n_splits_}
    for work, X, rounds in [("batch", case.X_test, 10), ("row", case.X_test[:1], 50)]:
        calls = {key: partial(score, X) for key, score in scorers.items()}
        scored = row(label, best_times(calls, rounds, ENOUGH_SCORING))
        found |= {f"{work} ms": scored["ms"], f"{work} ratio": scored["ratio"]}
    return found


def fits(options):
    lines = []
    for name in options.models:
        rows = options.rows or LINEUP[name].rows
        if labels := [label for label in options.cases if applies(name, label)]:
            table = show(f"{name}, {rows:,} rows", [compared(name, label, rows) for label in labels])
            ratios = [median_and_worst(table, each, "work") for each in ("ratio", "batch ratio", "row ratio")]
            lead = (table["points"] - table["best peer's"]).median()
            lines.append(f"`{name}`|{rows:,}|{'|'.join(ratios)}|{lead:+.1f}")
    head = ["Estimator", "Rows", "Fit", "Worst", "Batch", "Worst", "One row", "Worst", "Lead in points"]
    show_markdown(head, lines)


def cost(name, rows):
    """The seconds of a fit, and its megabytes beyond the input."""
    (X, y), model = simulated(rows, 10, seed=2, task=LINEUP[name].task), ours(name)
    with threadpool_limits(1):
        model.fit(X[:300], y[:300])  # Pays for the imports.
        (_, seconds), megabytes = with_peak(partial(timed, model.fit, X, y))
    return seconds, megabytes


def growth(options):
    lines = []
    # A process for each fit, since an allocator keeps memory for the next one.
    context = get_context("forkserver")
    context.set_forkserver_preload(["lineup"])
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as children:
        for name in options.models:
            rows = options.rows or LINEUP[name].most_rows
            runs = [[children.submit(cost, name, n).result() for n in (rows // 10, rows)] for _ in range(2)]
            tenth, whole = np.min(runs, axis=0)
            slower, larger = whole / tenth
            lines.append(f"`{name}`|{rows:,}|{whole[0]:.2f} s|{slower:.1f}|{whole[1]:.0f} MB|{larger:.1f}")
    show_markdown(["Estimator", "Rows", "Time", "Against a tenth", "Peak memory", "Against a tenth"], lines)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (fits, growth)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument(
        "--models", nargs="+", choices=LINEUP, default=LINEUP, metavar="MODEL", help="%(choices)s"
    )
    add_cases_option(parser)
    parser.add_argument("--rows", type=int, help="in place of each estimator's own number")
    chosen = parser.parse_args()
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    with threadpool_limits(1):
        studies[chosen.study](chosen)
