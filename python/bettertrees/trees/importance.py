"""Three answers to which features a model relies on."""

from collections.abc import Callable, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import check_scoring
from sklearn.utils import Bunch

from bettertrees.input import settings
from bettertrees.input.tables import by_name, outline
from bettertrees.model import ModelMethods, TreeModel

Order = NDArray[np.intp]


def impurity_importance(estimator: ModelMethods) -> NDArray[np.float64]:
    """Each feature's share of the gain of all cuts. The shares add up to 1, or are 0 without gain."""
    return np.array(_checked(estimator)._model.importances())


def surrogate_importance(estimator: ModelMethods) -> NDArray[np.float64]:
    """Like :func:`impurity_importance`, but each surrogate also earns its association times the gain.

    This reveals a feature that a near copy of it has kept out of the cuts.
    """
    return np.array(_checked(estimator)._model.surrogate_importances())


def permutation_importance(
    estimator: Any, X: Any, y: Any, n_repeats: int = 10, random_state: Any = None, scoring: Any = None
) -> Bunch:
    """How much the score falls when one column of ``X`` is shuffled, missing values included.

    Parameters
    ----------
    estimator : fitted estimator or TreeModel
    X, y : table and targets
        Preferably rows that the model was not fitted on. Neither is changed.
    n_repeats : int, default=10
        The number of shuffles. Every column gets the same ones.
    random_state : int, RandomState or Generator, optional
        ``None`` is a fixed seed too.
    scoring : str or callable, optional
        A scikit-learn scorer or its name; by default accuracy, or R² for regression.

    Returns
    -------
    Bunch
        ``importances`` with a row per column of ``X`` and a column per repeat, and each row's
        ``importances_mean`` and ``importances_std``.
    """
    repeats, random = (
        settings.whole("n_repeats", n_repeats, 1),
        np.random.default_rng(settings.seed(random_state)),
    )
    if isinstance(estimator, TreeModel):
        estimator = (_Classifier if len(estimator.classes_) else _Regressor)(estimator)
    scorer, table = check_scoring(estimator, settings.scorer(scoring)), outline(X)
    baseline, shuffled = scorer(estimator, X, y), _shuffler(X)
    importances = np.empty((table.n_columns, repeats))
    for repeat in range(repeats):
        order = random.permutation(table.rows)
        for column in range(table.n_columns):
            importances[column, repeat] = baseline - scorer(estimator, shuffled(column, order), y)
    return Bunch(
        importances=importances,
        importances_mean=importances.mean(axis=1),
        importances_std=importances.std(axis=1),
    )


def _checked(estimator: object) -> ModelMethods:
    if not isinstance(estimator, ModelMethods):
        raise TypeError(f"expected a bettertrees estimator or model, not {type(estimator).__name__}")
    return estimator


def _shuffler(X: Any) -> Callable[[int, Order], Any]:
    """A function that gives ``X`` with one column reordered, and every column's type kept."""
    if nw.dependencies.is_pandas_dataframe(X):

        def of_pandas(column: int, order: Order) -> Any:
            frame = X.copy(deep=False)
            frame.isetitem(column, X.iloc[order, column].set_axis(X.index))
            return frame

        return of_pandas
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return lambda column, order: frame.with_columns(frame[:, column][order]).to_native()
    if isinstance(X, (list, tuple)) and isinstance(by_name(X[0]), Mapping):
        X = list(map(by_name, X))
        keys = list(dict.fromkeys(key for row in X for key in row))
        return lambda column, order: [
            {**row, keys[column]: X[other].get(keys[column])} for row, other in zip(X, order, strict=True)
        ]
    # As objects, numbers that stand beside text stay numbers.
    source = np.array(X, dtype=object) if isinstance(X, (list, tuple)) else np.asanyarray(X)

    def of_array(column: int, order: Order) -> Any:
        matrix = source.copy(order="K")
        place: Any = source.dtype.names[column] if source.dtype.names else (slice(None), column)
        matrix[place] = source[place][order]
        return matrix

    return of_array


class _Scorable(BaseEstimator):  # type: ignore[misc]
    """A model without its estimator, in the form that scikit-learn's scorers ask for."""

    def __init__(self, model: TreeModel) -> None:
        self.model = model

    def fit(self, X: object, y: object) -> "_Scorable":
        return self

    def predict(self, X: object) -> NDArray[Any]:
        return self.model.predict(X)


class _Regressor(RegressorMixin, _Scorable):  # type: ignore[misc]
    pass


class _Classifier(ClassifierMixin, _Scorable):  # type: ignore[misc]
    @property
    def classes_(self) -> NDArray[Any]:
        return self.model.classes_

    def predict_proba(self, X: object) -> NDArray[np.float64]:
        return self.model.predict_proba(X)
