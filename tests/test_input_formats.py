"""The same table gives the same model, whatever holds it."""

import datetime as dt
import tracemalloc
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bettertrees import BudgetClassifier
from synthetic import CODES, conditions, numbers, without_trees

NATIVE = ["f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "q"]
LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
}


def whole_numbers(rows, columns=5):
    X, y = numbers(rows, columns)
    return np.clip(X * 10 + 50, 0, 100).round(), y


def document(X, y, **settings):
    return BudgetClassifier(8, **settings).fit(X, y).to_dict()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [*NATIVE, "f2", "g", ">f8", ">i4", "O"])
def test_numpy_of_any_type_and_order(dtype, layout):
    X, y = whole_numbers(400)
    given = LAYOUTS[layout](X.astype(dtype))
    given.flags.writeable = False
    model = BudgetClassifier(8).fit(given, y)
    assert model.to_dict() == document(X, y)
    np.testing.assert_array_equal(model.decision_function(given), model.decision_function(X))


@pytest.mark.parametrize(
    ("dtype", "layout"), [(dtype, "C") for dtype in [*NATIVE, "?"]] + [("f8", layout) for layout in LAYOUTS]
)
def test_numpy_is_not_copied(dtype, layout):
    X, y = whole_numbers(8000, 64)
    X = LAYOUTS[layout](X.astype(dtype))
    tracemalloc.start()
    try:
        BudgetClassifier(1).fit(X, y).predict_proba(X)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < X.size, "even a copy of one byte per value would take this much"


def test_unaligned_masked_and_listed_numbers():
    X, y = whole_numbers(400)
    X[::7, 0] = np.nan
    unaligned = np.zeros(X.shape, dtype="i1,f8")["f1"]
    unaligned[:] = X
    masked = np.ma.masked_array(np.nan_to_num(X).astype(int), np.isnan(X))
    for given in (unaligned, masked, X.tolist(), masked.tolist(), tuple(X), pd.DataFrame(X)):
        assert document(given, y) == document(X, y)


def arrow(X):
    table = pa.Table.from_pandas(X.astype({"branch": float}), preserve_index=False)
    return table.replace_schema_metadata()


def recast(table, name, column):
    return table.set_column(table.schema.get_field_index(name), name, column)


def in_chunks(table, encoding="mask"):
    """Chunks that each have a dictionary of their own."""
    parts = [table.slice(0, 3), table.slice(3, 0), table.slice(3)]
    return pa.concat_tables(
        recast(part, "city", part["city"].combine_chunks().dictionary_encode(encoding)) for part in parts
    )


def records(X):
    return X.astype(object).where(X.notna(), None).to_dict("records")


FRAMES = {
    "object": lambda X: X.astype(object),
    "object with NA": lambda X: X.astype(object).where(X.notna(), pd.NA),
    "string": lambda X: X.astype({"city": "string[python]"}),
    "category": lambda X: X.astype(
        {"city": pd.CategoricalDtype(["Rome", "?", "Pune", "Oslo", "Lima", "Bern"])}
    ),
    "nullable": lambda X: X.astype({"income": "Float64", "age": "UInt8", "bureau": "Int16"}),
    "nanoseconds": lambda X: X.astype({"seen": "datetime64[ns]"}),
    "another zone": lambda X: X.assign(paid=X.paid.dt.tz_convert("America/Lima")),
    "shuffled index": lambda X: X.set_axis(np.arange(len(X))[::-1]),
    "Arrow-backed": lambda X: arrow(X).to_pandas(types_mapper=pd.ArrowDtype),
    "Arrow-backed dictionary": lambda X: in_chunks(arrow(X)).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda X: pl.from_arrow(arrow(X)),
    "polars categorical": lambda X: pl.from_arrow(arrow(X)).cast({"city": pl.Categorical, "age": pl.Int8}),
    "polars enum": lambda X: pl.from_arrow(arrow(X)).cast(
        {"city": pl.Enum(["Rome", "?", "Pune", "Oslo", "Lima", "Bern"]), "bureau": pl.Int128}
    ),
    "Arrow": arrow,
    "Arrow batch": lambda X: arrow(X).combine_chunks().to_batches()[0],
    "Arrow chunks": lambda X: in_chunks(arrow(X)),
    "Arrow nulls in dictionaries": lambda X: in_chunks(arrow(X), "encode"),
    "Arrow string view": lambda X: recast(
        arrow(X), "city", pa.array(arrow(X)["city"].to_pylist(), pa.string_view())
    ),
    "Arrow date64": lambda X: recast(arrow(X), "opened", arrow(X)["opened"].cast(pa.date64())),
    "records": records,
    "records with gaps": lambda X: [
        {name: value for name, value in row.items() if value is not None or position == 0}
        for position, row in enumerate(records(X))
    ],
}


@pytest.mark.parametrize("holder", FRAMES)
def test_every_kind_of_frame(loans, fitted, holder):
    X, y = loans
    given = FRAMES[holder](X)
    model = BudgetClassifier(16, special_values=CODES, categorical_features=["branch"]).fit(given, y)
    assert model.to_dict() == fitted.to_dict()
    np.testing.assert_array_equal(fitted.decision_function(given), fitted.decision_function(X))
    np.testing.assert_array_equal(fitted.encode(given[:20]), fitted.encode(X)[:20])
    if not isinstance(given, list):
        assert fitted.predict_proba(given[:0]).shape == (0, 2)


def test_rows_of_mixed_values_keep_their_kinds(loans, fitted):
    X, y = loans
    rows = [list(row.values()) for row in records(X)]
    model = BudgetClassifier(16, special_values={2: CODES["bureau"]}, categorical_features=[4]).fit(rows, y)
    assert model.to_dict()["trees"] == fitted.to_dict()["trees"]
    assert not hasattr(model, "feature_names_in_")


@pytest.mark.parametrize(
    ("X", "kinds"),
    [
        ([[True, 1.5], [False, 2.5]], ["boolean", "number"]),
        ([["a", 1], ["b", np.nan]], ["text", "number"]),
        ([[np.datetime64("2020-01-01"), 1], [None, 2]], ["date", "number"]),
        (np.array([["a"], ["b"]]), ["text"]),
        (np.array([["2020-01-01"], ["NaT"]], dtype="M8[D]"), ["date"]),
        (np.ma.masked_array([[True], [False]], [[0], [1]]), ["boolean"]),
        (np.ma.masked_array(np.array([[0], [1]], dtype="M8[ns]"), [[0], [1]]), ["timestamp"]),
        (np.array([(1.5, "a"), (2.5, "b")], dtype="f8,U1"), ["number", "text"]),
        (pd.DataFrame({"band": pd.cut([1, 9], 2), "empty": [None, None]}), ["text", "number"]),
        (pa.table({"code": pa.array([3, 5]).dictionary_encode(), "empty": pa.nulls(2)}), ["code", "number"]),
        (pl.DataFrame({"text": pl.Series(["a", "b"], dtype=pl.Object)}), ["text"]),
    ],
)
def test_the_kind_of_a_column(X, kinds):
    assert [feature["kind"] for feature in document(X, [0, 1])["features"]] == kinds


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table,
        pl.from_arrow,
        lambda table: table.to_pandas(),
        lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    ],
    ids=["Arrow", "polars", "pandas", "Arrow-backed"],
)
@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([2**60 + 1, None]), [2.0**60, np.nan]),
        (pa.array([Decimal(n) / 1000 for n in range(999)]), [n / 1000 for n in range(999)]),
        (pa.array([dt.date(9999, 12, 31), None]), [253402214400e6, np.nan]),
        (pa.array([-1500, 1500, None], pa.timestamp("ns")), [-2, 1, np.nan]),
    ],
    ids=["large integer", "decimal", "far date", "nanoseconds"],
)
def test_a_value_becomes_the_same_double_from_every_library(convert, column, expected):
    X = convert(pa.table({"value": column}))
    model = without_trees(X, np.arange(len(column)) == 0)
    model.add_stump("value", np.nan)
    np.testing.assert_array_equal(model.encode(X)[:, 0], expected)


@pytest.mark.parametrize("holder", ["nullable", "polars", "Arrow", "Arrow batch", "records"])
def test_columns_are_matched_by_name(built, loans, holder):
    X, _ = loans
    given = FRAMES[holder](X[X.columns[::-1]].assign(extra=pd.Timedelta(1, "s")))
    np.testing.assert_array_equal(built.decision_function(given), built.decision_function(X))


def test_unused_columns_may_be_absent_or_unreadable(built, loans):
    X, _ = loans
    given = X[["city", "bureau", "age", "income"]].assign(owner=[[]] * len(X))
    np.testing.assert_array_equal(built.decision_function(given), built.decision_function(X))
    assert built.feature_names_in_.tolist() == list(X.columns)


def test_without_names_on_either_side_columns_are_matched_by_position():
    X, y = numbers(400)
    frame = pd.DataFrame(X, columns=list("edcba"))
    named, unnamed = BudgetClassifier(4).fit(frame, y), BudgetClassifier(4).fit(X, y)
    np.testing.assert_array_equal(named.decision_function(X), unnamed.decision_function(frame))
    assert conditions(unnamed)[0][1][0].startswith("x")


@pytest.mark.parametrize("extra", [0.5, True, "text"])
def test_a_few_rows_of_a_wide_frame_are_read_as_many_are(extra):
    X, y = numbers(100, 12)
    X = pd.DataFrame(X).add_prefix("c").astype({"c0": "f4", "c1": "i1"}).assign(c2=2**53 + np.arange(100))
    model = without_trees(X, y)
    for name in X:
        model.add_stump(name, 0)
    given = X.iloc[:, ::-1].assign(extra=extra)
    np.testing.assert_array_equal(model.encode(given[:3]), model.encode(X)[:3])


@pytest.mark.parametrize("holder", ["nullable", "polars", "Arrow"])
def test_a_narwhals_frame_is_read_as_the_one_it_wraps(built, loans, holder):
    given = nw.from_native(FRAMES[holder](loans[0]))
    np.testing.assert_array_equal(built.encode(given), built.encode(loans[0]))


def test_rows_that_carry_names_are_matched_by_them():
    X, y = numbers(400)
    X = pd.DataFrame(X, columns=list("abcde"))
    model, turned = BudgetClassifier(4).fit(X, y), X.iloc[:5, ::-1]
    for rows in (list(turned.itertuples()), [row for _, row in turned.iterrows()]):
        np.testing.assert_array_equal(model.decision_function(rows), model.decision_function(X[:5]))


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table])
@pytest.mark.parametrize("kind", [str, int])
def test_a_few_rows_among_many_levels(convert, kind):
    levels = [kind(level) for level in range(5000)]
    X = pd.DataFrame({"zip": pd.Categorical.from_codes([4999, -1, 7] * 400, levels)})
    model = without_trees(X, np.arange(len(X)) % 2)
    model.add_stump("zip", {kind(7)})
    np.testing.assert_array_equal(model.encode(convert(X[:3])), model.encode(X)[:3])
