"""Ratio and difference columns."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from itertools import combinations
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import ClassifierTags
from sklearn.utils.validation import check_is_fitted

from bettertrees.input import settings
from bettertrees.input.labels import as_labels, two_classes
from bettertrees.input.tables import by_name, training_table
from bettertrees.lab.pieces import treeless
from bettertrees.model import TreeModel
from bettertrees.sums import BudgetClassifier

_Term = tuple[int, str, int]
_JUDGING_CUTS = 32


@dataclass(eq=False, repr=False)
class RatioVocabulary(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Appends up to ``n_terms`` columns such as ``debt / income`` and ``assets - debt``, for two classes.

    The candidates come from the pairs of the ``n_features`` numeric columns that a sum of trees finds most
    important. Those that a second sum gains most from are kept, and named in ``terms_``. A division by 0
    gives a missing value. Special codes count as numbers, so replace them first.
    """

    n_terms: int = 4
    _: KW_ONLY
    n_features: int = 8
    n_jobs: int | None = None

    def fit(self, X: object, y: object) -> "RatioVocabulary":
        count, width = settings.whole("n_terms", self.n_terms), settings.whole("n_features", self.n_features)
        judge = BudgetClassifier(_JUDGING_CUTS, n_jobs=self.n_jobs)
        table, (_, y) = training_table(X), two_classes(as_labels(y))
        plain = judge.fit(X, y).model_
        names, kinds = table.feature_names(), table.kinds()
        ranked = np.argsort(-plain.feature_importances_, kind="stable").tolist()
        pairs = combinations([index for index in ranked if kinds[index] == "number"][:width], 2)
        terms = {f"{names[a]} {sign} {names[b]}": (a, sign, b) for a, b in pairs for sign in "/-"}
        terms = {name: term for name, term in terms.items() if name not in names}
        gains = judge.fit(_extended(X, _reader(plain, terms), terms), y).feature_importances_[len(names) :]
        best = sorted(zip(gains, terms, strict=True), key=lambda found: -found[0])[:count]
        self._terms = {name: terms[name] for gain, name in best if gain > 0}
        self._reader, self._names = _reader(plain, self._terms), names
        self.terms_, self.n_features_in_ = list(self._terms), len(names)
        return self

    def transform(self, X: object) -> Any:
        """``X``, as its own kind of frame, a list of dicts or a matrix, with the new columns last."""
        check_is_fitted(self)
        return _extended(X, self._reader, self._terms)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array([*self._names, *self.terms_], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


def _reader(model: TreeModel, terms: dict[str, _Term]) -> TreeModel:
    """A model that reads just the columns of ``terms``, to find and check them as every model does."""
    reader = treeless(model)
    for feature in {feature for a, _, b in terms.values() for feature in (a, b)}:
        reader.add_stump(feature, 0)
    return reader


def _extended(X: Any, reader: TreeModel, terms: dict[str, _Term]) -> Any:
    values = reader.encode(X).T
    with np.errstate(all="ignore"):
        columns = {
            name: values[a] - values[b] if sign == "-" else values[a] / np.where(values[b], values[b], np.nan)
            for name, (a, sign, b) in terms.items()
        }
    if isinstance(X, (list, tuple)) and X and isinstance(by_name(X[0]), Mapping):
        return [
            {**by_name(row), **{name: float(column[at]) for name, column in columns.items()}}
            for at, row in enumerate(X)
        ]
    if not hasattr(reader, "feature_names_in_") or isinstance(X, (np.ndarray, list, tuple)):
        matrix = np.asarray(X)
        # NumPy would turn numbers that stand beside text into text.
        return np.column_stack(
            [np.array(X, object) if matrix.dtype.kind == "U" else matrix, *columns.values()]
        )
    frame = nw.from_native(X, eager_only=True)
    added = (nw.new_series(name, column, backend=frame.implementation) for name, column in columns.items())
    return frame.with_columns(*added).to_native()
