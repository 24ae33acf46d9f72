"""Refitting a model to bootstrap samples. A sample is a count per row, which a fit takes as a weight."""

import copy
import inspect
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bettertrees._threads import in_threads
from bettertrees.input import settings
from bettertrees.input.columns import is_missing
from bettertrees.input.labels import as_labels
from bettertrees.model import TreeModel
from bettertrees.model.scoring import predictions_of
from bettertrees.model.state import Holder, State
from bettertrees.validation.leaves import Leaves
from bettertrees.validation.metrics import Floats
from bettertrees.validation.origin import StoredWeights
from bettertrees.validation.rows import Rows
from bettertrees.validation.stability import Refit, Stability

MOST_REFITS = 100_000
#: In all refits together, which stay in memory.
MOST_CUTS = 50_000_000
_MOST_DRAWS = 200


def run(
    holder: Holder,
    data: tuple[object, object, object],
    per_row: dict[str, object],
    n_boot: int,
    refit: str | None,
    estimator: Any,
    random_state: object,
) -> Stability:
    (X, y, sample_weight), structure = data, holder._structure
    n_boot = settings.whole("n_boot", n_boot, 2)
    most = min(MOST_REFITS, MOST_CUTS // max(1, structure.n_cuts))
    if n_boot > most:
        raise ValueError(f"n_boot can be at most {most:,} for a model of this size, not {n_boot:,}")
    recipe = _recipe(holder, refit, estimator)
    table = holder._table(X, every_feature=recipe is not None)
    if recipe is not None:
        table = table.in_order(structure.names if structure.named else None)
    rows = Rows(structure, table, y, sample_weight, per_row["offset"], holder._threads())
    given = {name: per_row[name] for name in ("y_soft", "groups") if per_row[name] is not None}
    extras = {name: rows.along(name, values) for name, values in given.items()}
    if rows.offset is not None:
        extras["offset"] = rows.offset
    units = _units(extras.pop("groups")) if "groups" in extras else np.arange(len(rows))
    model = TreeModel(State(holder._model, holder._state.classes))
    stored = StoredWeights(Leaves(rows))
    known = holder._class_weight() if recipe is None else getattr(recipe, "class_weight", None)
    class_weight = known or stored.class_weight()
    fit = _fitter(model, recipe, rows, as_labels(y)[rows.kept], extras, class_weight)
    if stored.origin(class_weight) == "other" and (recipe is None or not _repeats(fit, rows)):
        raise ValueError(
            "these are not the rows that the model was fitted to, or not their weights; "
            "stability needs the arguments of the fit, and report takes other rows"
        )

    def measured(counts: Floats) -> Refit:
        refitted = fit(counts)
        predictions = predictions_of(refitted._structure, rows.table, rows.offset, 1)
        measures = rows.measured(refitted._structure, predictions, 1)
        return Refit(refitted, *(measures.under(rows.weights * each) for each in (counts, 1, counts == 0)))

    samples = _samples(rows, units, n_boot, np.random.default_rng(settings.seed(random_state)))
    owner: Any = holder if estimator is None else estimator
    refits = []
    with owner._progress(n_boot, "refit") if hasattr(owner, "verbose") else nullcontext() as progress:
        for done in in_threads(measured, samples, owner._threads()):
            refits.append(done)
            if progress:
                progress(len(refits))
    return Stability(model, rows, refits, searched=recipe is not None)


def _recipe(holder: Holder, refit: str | None, estimator: Any) -> Any:
    """An unfitted estimator that repeats the search on one thread, or ``None`` to keep the cuts."""
    if refit not in (None, "search", "leaves"):
        raise ValueError(f"refit must be 'search' or 'leaves', not {refit!r}")
    if refit is None and holder._structure.edits:
        raise ValueError(
            "the model has been edited, which no refit can repeat. Pass refit='search' to repeat the fit "
            "without the edits, or refit='leaves' to keep the cuts as they are now and refit their values"
        )
    if refit == "leaves":
        if estimator is not None:
            raise ValueError("estimator gives the settings of a search, but refit='leaves' keeps the cuts")
        return None
    if estimator is None and not hasattr(holder, "fit"):
        raise ValueError(
            "this model does not know the settings of its fit. Pass them, as in "
            "estimator=BudgetClassifier(16), or pass refit='leaves' to keep its cuts and refit their values"
        )
    source: Any = holder if estimator is None else estimator
    if not (isinstance(source, Holder) and hasattr(source, "fit")):
        raise ValueError(f"estimator must be an estimator of bettertrees, not {estimator!r}")
    from sklearn.base import clone

    recipe = clone(getattr(source, "best_estimator_", source))
    quiet = {"n_jobs": 1, "verbose": False, "oob_score": False}
    return recipe.set_params(**{name: quiet[name] for name in quiet.keys() & recipe.get_params().keys()})


def _fitter(
    model: TreeModel,
    recipe: Any,
    rows: Rows,
    labels: NDArray[Any],
    extras: dict[str, Any],
    class_weight: object,
) -> Callable[[Floats], TreeModel]:
    """What fits a model to the rows, given how often each was drawn."""
    accepted = inspect.signature(model.refit_leaves if recipe is None else recipe.fit).parameters
    for name in [*extras, *["sample_weight"] * rows.is_weighted]:
        if name not in accepted:
            raise ValueError(f"{type(recipe).__name__} is not fitted with {name}")

    def fit(counts: Floats) -> TreeModel:
        if recipe is None:
            weights = counts * rows.mean_weight * rows.weights_by(class_weight)
            return copy.copy(model).refit_leaves(rows.table, labels, weights, **extras)
        fresh = copy.deepcopy(recipe)
        if "sample_weight" in accepted:
            fresh.fit(rows.table, labels, counts * rows.mean_weight * rows.weights, **extras)
        else:
            drawn = np.arange(len(rows)).repeat(counts.astype(np.intp))
            fresh.fit(rows.table.take(drawn), labels[drawn])
        return TreeModel(fresh._state)

    return fit


def _repeats(fit: Callable[[Floats], TreeModel], rows: Rows) -> bool:
    """Whether the rows give the model again. One that held some out has not counted them all."""
    again = predictions_of(fit(np.ones(len(rows)))._structure, rows.table, rows.offset, 1)
    return bool(np.allclose(again, rows.predictions))


def _units(groups: NDArray[Any]) -> NDArray[Any]:
    """The number of each row's group."""
    if groups.ndim != 1 or any(map(is_missing, groups.tolist())):
        raise ValueError("groups must hold one value for each row, and none may be missing")
    numbers: dict[object, int] = {}
    units = np.array([numbers.setdefault(group, len(numbers)) for group in groups.tolist()])
    if len(numbers) < 2:
        raise ValueError("groups holds a single group, so every sample would be the same")
    return units


def _samples(rows: Rows, units: NDArray[Any], n_boot: int, random: np.random.Generator) -> Iterator[Floats]:
    """How often each row is drawn. A sample that lacks a class is drawn again."""
    size = int(units.max()) + 1
    for _ in range(n_boot):
        for _ in range(_MOST_DRAWS):
            counts = np.bincount(random.integers(size, size=size), minlength=size)[units].astype(np.float64)
            if not rows.n_classes or np.bincount(rows.outcomes, counts)[np.bincount(rows.outcomes) > 0].all():
                break
        else:
            raise ValueError("too many classes are so rare that a bootstrap sample misses them; merge them")
        yield counts
