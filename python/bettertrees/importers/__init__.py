"""Models of other libraries as editable models with the same predictions."""

import importlib
from typing import Any

from bettertrees.importers import lightgbm
from bettertrees.importers.builder import build
from bettertrees.input.settings import optional_whole
from bettertrees.input.targets import class_target
from bettertrees.model import ModelMethods, TreeModel

__all__ = ["as_tree_sum", "from_lightgbm"]

# Each has a module here. scikit-learn comes last, because the others' estimators derive from its classes.
_LIBRARIES = ("lightgbm", "xgboost", "catboost", "sklearn")


def as_tree_sum(model: Any, X: object = None) -> TreeModel:
    """A fitted model of LightGBM, XGBoost, CatBoost or scikit-learn as an editable model.

    The predictions are those of the model's own ``predict`` or ``predict_proba``. A model that trees
    of constant leaves cannot express raises ``ValueError`` with the reason.

    Parameters
    ----------
    model : booster or estimator
        From scikit-learn: a tree, a random forest, extra trees or either gradient booster.
    X : table, optional
        The training table, or a sample of it. It supplies what a library does not store: the columns'
        names and kinds, some labels of categories, and the outlines that plots show.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> as_tree_sum(DecisionTreeClassifier(max_depth=2).fit(X, y)).n_splits_
    2
    """
    if isinstance(model, ModelMethods):
        return TreeModel(model._state.detached())
    library = _library(model)
    if library is None:
        raise TypeError(
            "as_tree_sum takes a model of LightGBM, XGBoost, CatBoost or scikit-learn, "
            f"not {type(model).__name__}"
        )
    return build(importlib.import_module(f"{__name__}.{library}").read(model, X))


def from_lightgbm(model: Any, X: object = None, y: object = None, n_trees: int | None = None) -> TreeModel:
    """A LightGBM booster or estimator as an editable model with the same predictions.

    Parameters
    ----------
    X : table, optional
        As in :func:`as_tree_sum`.
    y : labels, optional
        The classes of a booster, which knows them only as 0, 1, ...: the distinct labels, ascending.
    n_trees : int, optional
        The first rounds to keep, each a tree or a tree per class. By default those that LightGBM
        predicts with: all, or up to the best one after early stopping.
    """
    if _library(model) != "lightgbm":
        raise TypeError(f"from_lightgbm takes a model of LightGBM, not {type(model).__name__}")
    source = lightgbm.read(model, X, optional_whole("n_trees", n_trees, 1))
    if y is not None and source.classes is None and source.link in ("logit", "softmax"):
        classes, expected = class_target(y)[0], max(2, len(source.base))
        if len(classes) != expected:
            raise ValueError(f"y has {len(classes)} classes, but the model has {expected}")
        source = source._replace(classes=classes)
    return build(source)


def _library(model: object) -> str | None:
    packages = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    return next((name for name in _LIBRARIES if name in packages), None)
