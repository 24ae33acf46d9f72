"""``fit``: from files to a small model."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from sklearn.base import clone

from bettertrees.cli import held_out
from bettertrees.cli.data import training
from bettertrees.cli.data.files import DataFile, Notation
from bettertrees.cli.data.opening import open_files
from bettertrees.cli.paths import destination
from bettertrees.cli.terminal import note, progress
from bettertrees.input.settings import whole
from bettertrees.sums import BudgetClassifier, BudgetRegressor

_SIGNS = {"1": 1, "+1": 1, "+": 1, "increasing": 1, "-1": -1, "-": -1, "decreasing": -1}


def fit(options: Namespace) -> None:
    whole("--cuts", options.cuts, 1)
    if options.folds:
        whole("--folds", options.folds, 2)
    files = open_files(options.files, Notation.of(options), [options.target])
    out = options.out and destination(options.out, [file.path for file in files])
    first = files[0]
    monotone = _monotone(options.monotone, first)
    features, target = training.roles(first, options.target, options.drop, options.categorical)
    given: training.Task | None = options.task or ("regression" if options.loss else None)
    data, task = training.labelled(
        files, features, target, given, weight=options.weight, offset=options.offset
    )
    training.describe(data, target.name, task)
    if task == "classification" and not given and data.y.dtype.kind == "i" and len(set(data.y)) > 2:
        note(f"if {target.name!r} is an amount rather than a class, add --task regression")

    special = _special(options.special, first, data.X)
    estimator = _estimator(task, options, monotone=monotone, special_values=special)
    folds = held_out.folds(data.y, task, options.folds, options.seed)
    with progress("fitting", len(folds) + 1, "fit") as advance:
        model, figures = data.fit(clone(estimator)).model_, []
        for held in folds:
            advance(1)
            figures.append(held_out.measured(estimator, data, held))
    if out:
        model.save(out)
    print(model.explain())
    if options.folds:
        print(f"\n{held_out.verdict(figures, sum(map(len, folds)), len(model.classes_))}")
    if not out:
        note("the model is not saved; add -o model.json")


def _estimator(task: training.Task, options: Namespace, **constraints: object) -> Any:
    shared: dict[str, Any] = {"max_depth": options.max_depth, "random_state": options.seed, **constraints}
    if task == "regression":
        return BudgetRegressor(options.cuts, loss=options.loss or "squared_error", **shared)
    if options.loss:
        raise ValueError("--loss is for regression")
    return BudgetClassifier(options.cuts, **shared)


def _monotone(typed: Sequence[str], file: DataFile) -> dict[str, int]:
    signs = {}
    for each in typed:
        for pair in each.split(",") if each.count("=") > 1 else [each]:
            name, _, sign = pair.rpartition("=")
            if not name or sign not in _SIGNS:
                raise ValueError(f"--monotone takes COLUMN=+1 or COLUMN=-1, not {pair!r}")
            signs[file.spelling(name)] = _SIGNS[sign]
    return signs


def _special(typed: Sequence[str], file: DataFile, X: Any) -> dict[str, list[float]]:
    codes: dict[str, list[float]] = {}
    numeric = [field.name for field in X.schema if field.type == "double"]
    for each in typed:
        name, _, listed = each.rpartition("=")
        try:
            values = [float(code) for code in listed.split(",")]
        except ValueError:
            raise ValueError(f"--special takes codes such as -9,-8 or COLUMN=999, not {each!r}") from None
        for column in [file.spelling(name)] if name else numeric:
            codes[column] = sorted({*codes.get(column, ()), *values})
    return codes
