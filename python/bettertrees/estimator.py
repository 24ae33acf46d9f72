"""What every estimator shares: scikit-learn's conventions around one fitted model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from bettertrees._extras import require
from bettertrees.input import settings
from bettertrees.input.roles import categorical_positions
from bettertrees.input.tables import Table
from bettertrees.model import ModelMethods, TreeModel, html
from bettertrees.model.state import State

Relative = TypeVar("Relative", bound="TreeEstimator")


def hidden(reason: str) -> Any:
    """Hides an inherited member from scikit-learn, whose tools go by ``hasattr``."""

    def refuse(_: object) -> None:
        raise AttributeError(reason)

    return property(refuse)


class TreeEstimator(ModelMethods, BaseEstimator):  # type: ignore[misc]
    """An estimator whose ``fit`` ends by setting ``model_``, so that a failed fit keeps the last one."""

    model_: TreeModel
    categorical_features: Any
    n_jobs: int | None
    verbose: bool | int

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keeps the ``locals()`` of ``__init__`` as attributes, which scikit-learn wants unchanged."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    @property
    def _state(self) -> State:
        if "model_" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet; call fit first.")
        return self.model_._state

    def _threads(self) -> int | None:
        return settings.jobs(self.n_jobs)

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _repr_html_inner(self) -> str:
        # scikit-learn's _repr_html_ calls this unless its display is set to "text".
        if self.__sklearn_is_fitted__():
            return html.table(self._structure, type(self).__name__)
        return str(super()._repr_html_inner())

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        # Notebooks prefer the bundle, and scikit-learn's does not go through _repr_html_.
        page = {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self), **page}

    def _relative(self, kind: type[Relative], **changed: Any) -> Relative:
        """A new estimator of another kind, with the settings that it has in common with this one."""
        shared = {name: getattr(self, name) for name in kind._get_param_names() if name in self.__dict__}
        return kind(**shared | changed)

    def _categorical(self, table: Table) -> list[int]:
        return categorical_positions(self.categorical_features, table)

    @contextmanager
    def _progress(self, total: int, unit: str) -> Iterator[Callable[[int], object] | None]:
        if not self.verbose:
            yield None
            return
        with require("tqdm.auto", "progress").tqdm(total=total, unit=unit) as bar:
            yield lambda done: bar.update(done - bar.n)
            bar.update(total - bar.n)


class WeightedClassifier(ClassifierMixin, TreeEstimator):  # type: ignore[misc]
    """An estimator that predicts a class, and has a ``class_weight``."""

    class_weight: Any

    def _class_weight(self) -> object:
        return self.class_weight


class TreeRegressor(RegressorMixin, TreeEstimator):  # type: ignore[misc]
    """An estimator that predicts a number."""

    decision_function = hidden("a regressor has no decision function; use predict")
    predict_proba = hidden("a regressor has no probabilities; use predict")
    classes_ = hidden("a regressor has no classes")
