"""Choosing the budget by cross-validation."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bettertrees._extras import require
from bettertrees._splitting import Positions
from bettertrees._threads import in_threads
from bettertrees.input import settings
from bettertrees.input.roles import SpecialValues
from bettertrees.sums.base import SumClassifier
from bettertrees.sums.classifiers import BudgetClassifier
from bettertrees.sums.folds import Folds, Part

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Self = TypeVar("Self", bound="BudgetClassifierCV")

# On noise, the budgets differ by chance and their standard errors are tiny, so the rule needs this floor.
_LEAST_GAIN = math.log(20)


class BudgetClassifierCV(SumClassifier):
    """A :class:`BudgetClassifier` with the smallest budget that is within one standard error of the best.

    If no budget makes the held-out labels 20 times as likely as a model without cuts does, the smallest wins.

    Parameters
    ----------
    budgets : list of int, default=(4, 8, 16, 32, 64)
        The values of ``max_splits`` to try.
    cv : int, splitter or list of (train, test), default=5
        A number gives that many stratified folds, shuffled by ``random_state``, which keep any
        ``groups`` together.
    scoring : str or callable, optional
        A scikit-learn scorer, such as ``"roc_auc"``. By default the negative log-loss, weighted as
        in the fit.

    The other parameters are those of :class:`BudgetClassifier`.

    Attributes
    ----------
    cv_results_ : dict of arrays
        By ascending budget: ``param_max_splits``, ``params``, ``split0_test_score`` and so on,
        ``mean_test_score``, ``std_test_score``, ``sem_test_score`` (the standard error),
        ``rank_test_score``, ``mean_test_auc``, ``sem_test_auc``, ``mean_n_splits`` (the cuts made)
        and ``log_likelihood_gain`` (held out, over a model without cuts).
    best_params_, best_index_, best_score_
        The chosen budget as ``{"max_splits": budget}``, its position and its mean score.
    best_estimator_ : BudgetClassifier
        The chosen budget, fitted to all rows. It shares its ``model_`` with this estimator.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> BudgetClassifierCV((1, 8), cv=3).fit(*load_breast_cancer(return_X_y=True)).best_params_
    {'max_splits': 8}
    """

    # Like scikit-learn's group splitters: folds that ignored the groups of an outer search would leak.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        budgets: Sequence[int] = (4, 8, 16, 32, 64),
        cv: Any = 5,
        *,
        scoring: Any = None,
        max_depth: int | None = None,
        monotone: Mapping[Any, int] | None = None,
        special_values: SpecialValues = None,
        categorical_features: Any = "auto",
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self._store(locals())

    def fit(
        self: Self,
        X: object,
        y: object,
        sample_weight: object = None,
        y_soft: object = None,
        offset: object = None,
        groups: object = None,
    ) -> Self:
        """Fit as :class:`BudgetClassifier` does. ``groups`` goes to the splitter."""
        given = settings.listed("budgets", self.budgets)
        budgets = sorted({settings.whole("budgets", budget, 1) for budget in given})
        if not budgets:
            raise ValueError("budgets is empty; give at least one")
        seed = settings.seed(self.random_state)
        extras = {"sample_weight": sample_weight, "y_soft": y_soft, "offset": offset}
        data = Folds(X, y, extras, self.class_weight, self.scoring)
        table = self._cross_validated(data, data.split(self.cv, groups, seed), budgets, seed)
        chosen = (
            int(np.argmax(table["mean_test_score"] >= _least_accepted(table))) if _has_signal(table) else 0
        )
        winner = data.whole.fit(self._candidate(budgets[chosen], seed, self.n_jobs))
        self.cv_results_, self.best_index_, self.best_estimator_ = table, chosen, winner
        self.best_params_, self.best_score_ = table["params"][chosen], float(table["mean_test_score"][chosen])
        self._scoring = self.scoring
        self.model_ = winner.model_
        return self

    def plot_frontier(self) -> "Figure":
        """The cross-validated score and AUC at each budget, with the chosen budget marked."""
        require("matplotlib", "plot")
        from bettertrees.plot import frontier

        check_is_fitted(self)
        results = self.cv_results_
        return frontier.draw(
            results,
            self.best_index_,
            _least_accepted(results),
            self._scoring,
            has_signal=_has_signal(results),
        )

    def _cross_validated(
        self, data: Folds, folds: list[tuple[Positions, Positions]], budgets: list[int], seed: int
    ) -> dict[str, Any]:
        def tasks() -> Iterator[tuple[int, int, Part]]:
            for fold, (train, _) in enumerate(folds):
                part = data.part(train)
                # The largest first, so that one beyond the limit is refused at once.
                yield from ((fold, budget, part) for budget in reversed(budgets))

        def fitted(task: tuple[int, int, Part]) -> tuple[int, BudgetClassifier]:
            fold, budget, part = task
            return fold, part.fit(self._candidate(budget, seed, n_jobs=1))

        results = []
        with self._progress(len(folds) * len(budgets), "fit") as progress:
            for fold, model in in_threads(fitted, tasks(), self._threads()):
                results.append((*data.scores(model, fold, folds[fold][1]), model.n_splits_))
                if progress:
                    progress(len(results))
        scores, areas, losses, cuts = np.reshape(results, (len(folds), len(budgets), 4)).T[:, ::-1]
        return _results(budgets, scores, areas, cuts) | {"log_likelihood_gain": data.evidence(losses, folds)}

    def _candidate(self, budget: int, seed: int, n_jobs: int | None) -> BudgetClassifier:
        return self._relative(
            BudgetClassifier, max_splits=budget, n_jobs=n_jobs, random_state=seed, verbose=False
        )

    def _takes_many_classes(self) -> bool:
        return True


def _has_signal(results: Mapping[str, Any]) -> bool:
    return bool(results["log_likelihood_gain"].max() > _LEAST_GAIN)


def _least_accepted(results: Mapping[str, Any]) -> float:
    """The best mean score less its standard error."""
    best = results["mean_test_score"].argmax()
    return float(results["mean_test_score"][best] - results["sem_test_score"][best])


def _results(budgets: list[int], scores: Any, areas: Any, cuts: Any) -> dict[str, Any]:
    """Each array has a row per budget and a column per fold."""
    # A fold of one class has no AUC, and may have no score.
    usable, ranked = (values[:, np.isfinite(values).all(axis=0)] for values in (scores, areas))
    if usable.size == 0:
        raise ValueError(
            "no fold could be scored at every budget; does scoring need a class that the folds of cv lack?"
        )
    means = usable.mean(axis=1)
    return {
        "param_max_splits": np.array(budgets),
        "params": [{"max_splits": budget} for budget in budgets],
        **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
        "mean_test_score": means,
        "std_test_score": usable.std(axis=1),
        "sem_test_score": _standard_errors(usable),
        "rank_test_score": 1 + (means > means[:, None]).sum(axis=1),
        "mean_test_auc": ranked.mean(axis=1) if ranked.size else np.full(len(budgets), np.nan),
        "sem_test_auc": _standard_errors(ranked),
        "mean_n_splits": cuts.mean(axis=1),
    }


def _standard_errors(values: Any) -> Any:
    folds = values.shape[1]
    return values.std(axis=1, ddof=1) / np.sqrt(folds) if folds > 1 else np.zeros(len(values))
