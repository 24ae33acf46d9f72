"""Unusable input is refused with the column or value at fault."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from bettertrees import BudgetClassifier

SECOND = dt.timedelta(seconds=1)


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (np.zeros(2), ValueError, "Reshape your data"),
        (np.zeros((2, 1, 1)), ValueError, "3 dimension"),
        (np.zeros((2, 0)), ValueError, "0 feature"),
        (np.zeros((3, 1)), ValueError, "inconsistent numbers of samples: 3 and 2"),
        (np.zeros((2, 1), dtype=complex), ValueError, "Complex data"),
        ([[1, 2], [1]], ValueError, "same number of single values"),
        ([[10**400], [1]], ValueError, "'x0' holds a whole number that is too large"),
        ([["\ud800"], ["a"]], ValueError, "'x0' holds text that is not valid Unicode"),
        ({"a": [1, 2]}, TypeError, "X is a dict"),
        (sparse.eye(2), TypeError, "toarray"),
        (pl.LazyFrame({"a": [1, 2]}), TypeError, "collect it first"),
        (pd.DataFrame({"a": [1, "b"]}), ValueError, "'a' mixes values such as 1 and 'b'"),
        (pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]), ValueError, 'two columns are named "a"'),
        (pa.table([[1, 2], [3, 4]], names=["a", "a"]), ValueError, 'two columns are named "a"'),
        (pd.DataFrame({"a": [[1], [2]]}), TypeError, "column 'a' holds"),
        (pd.DataFrame({"a": [SECOND] * 2}), TypeError, "column 'a' holds timedelta"),
        (pl.DataFrame({"a": [SECOND] * 2}), TypeError, "column 'a' holds Duration"),
        (pa.table({"a": [b"x", b"y"]}), TypeError, "column 'a' holds binary"),
        (pa.table({"a": [[1], [2]]}).to_pandas(types_mapper=pd.ArrowDtype), TypeError, "'a' holds list"),
    ],
)
def test_a_bad_table(X, error, message):
    with pytest.raises(error, match=message):
        BudgetClassifier().fit(X, [0, 1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop(columns="income"), 'needs a column named "income"'),
        (lambda X: pd.concat([X, X.income], axis=1), 'two columns are named "income"'),
        (lambda X: X.assign(income="high"), '"income" holds text such as "high".* expects numbers'),
        (lambda X: X.assign(city=7), '"city" holds numbers such as 7.* expects text'),
        (lambda X: X.assign(seen=X.paid), '"seen" holds times with a time zone'),
        (lambda X: X.assign(paid=X.seen), '"paid" holds dates or times without a zone'),
        (lambda X: X.assign(opened="2020-01-01"), '"opened" holds text'),
        (lambda X: np.zeros((1, 3)), "X has 3 features, but BudgetClassifier is expecting 9"),
    ],
)
def test_a_table_that_does_not_match_the_model(fitted, loans, change, message):
    with pytest.raises(ValueError, match=message):
        fitted.predict(change(loans[0]))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y"),
        ([1, 1, 1, 1], "only one class, 1"),
        ([0.1, 0.2, 0.3, 0.4], "continuous"),
        ([0, 1, np.nan, 1], "missing value .* row 2"),
        (["a", "b", None, "a"], "missing value .* row 2"),
        (["a", "a", np.nan, "a"], "missing value .* row 2"),
        (pd.array([True, False, None, True]), "missing value .* row 2"),
        (pl.Series(["a", "b", None, "a"]), "missing value .* row 2"),
        (np.ma.masked_array([0, 1, 0, 1], [0, 0, 1, 0]), "missing value .* row 2"),
        ([1, "a", 1, "a"], "y holds 1 and 'a'"),
        ([0, np.inf, 0, 0], "Unknown label type"),
        (np.eye(4), "1d array"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        BudgetClassifier().fit(np.eye(4), y)


@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 2}])
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1, -1, 1], "row 2 has -1"),
        ([-1, -1, -1, -1], "row 0 has -1"),
        ([1, 1, 1, np.nan], "row 3 has nan"),
        ([1, np.inf, 1, 1], "row 1 has inf"),
        ([0, 0, 0, 0], "every sample_weight is zero"),
        ([1, 0, 1, 0], "only one class has any weight"),
        ([1, 1], r"shape \(2,\), but there are 4 rows"),
        (list("abcd"), "sample_weight must hold numbers"),
    ],
)
def test_bad_weights(weights, message, class_weight):
    with pytest.raises(ValueError, match=message):
        BudgetClassifier(class_weight=class_weight).fit(np.eye(4), [0, 1, 0, 1], weights)
