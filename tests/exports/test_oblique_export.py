"""Oblique cuts in real engines, on rows that lie on the cuts' planes and next to them."""

import math
from decimal import Decimal
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
import sqlglot
from export_cases import Case, Column, document, every_kind, number, random_case, stored_as
from sql_engines import DuckDB, SQLite, assert_agrees
from test_onnx_export import assert_agrees_by_name

import bettertrees
from bettertrees.datasets import make_credit
from bettertrees.experimental import ObliqueFIGSClassifier


@cache
def oblique_case(sizes):
    """Random trees in which most cuts are oblique, each at a sum that some row has exactly."""
    columns = [
        number("income", [0.1, 0.3, 50.0]),
        number('say "hi"', [-2.5, 0.2, 1e307], special=(-9.0,)),
        Column({"name": "owner", "kind": "boolean"}, [0.5], pa.array([True, False, None])),
        stored_as("whole", [2.5], [2, -3, 2**53 + 1, 2**63 - 1], pa.int64()),
        stored_as("single", [0.1], [0.1, 0.7, math.nan], pa.float32()),
        stored_as("money", [0.1], [Decimal("0.10"), Decimal("1234567.89")], pa.decimal128(12, 2)),
    ]
    model, rows = random_case(columns, list(sizes))
    values = np.column_stack([np.array(column.to_pylist(), float) for column in rows.columns[1:]]).tolist()
    document, random = model.to_dict(), np.random.default_rng(0)
    for split in (node["split"] for tree in document["trees"] for node in tree if "split" in node):
        read = random.permutation(len(columns))[: random.integers(2, 5)].tolist()
        terms = [[index, float(random.choice([1, -1, 0.1, -3.7, 250]))] for index in read]
        at, row = 0.0, values[random.integers(len(values))]
        for index, by in terms:
            at += by * row[index]
        if math.isfinite(at):
            split["test"] = {"type": "oblique", "terms": terms, "at": at}
    return Case(bettertrees.from_dict(document), rows)


def test_a_fitted_model_agrees_on_real_rows():
    X, y = make_credit(3000)
    model = ObliqueFIGSClassifier(12).fit(X, y)
    assert " * " in model.explain()
    case = Case(model.model_, pa.table({"id": np.arange(len(X)), **X}))
    assert_agrees(DuckDB(), case)
    assert_agrees(SQLite(), case)
    assert_agrees_by_name(*case)


@pytest.mark.parametrize("terms", [{"a": 1, "b": 1}, {"b": 1, "a": 1}])
def test_each_term_is_read_as_zero_within_its_own_bound(terms):
    features = [{"name": "a", "kind": "number", "zero_within": 0.5}, {"name": "b", "kind": "number"}]
    model = bettertrees.from_dict(document(features, []))
    model.add_stump(terms, 0.25, -1, 1)
    rows = pa.table({"id": [0, 1, 2], "a": [0.4, 0.0, 0.6], "b": [0.2, 0.4, 0.0]})
    assert model.apply(rows).ravel().tolist() == [1, 2, 2]
    assert_agrees(DuckDB(), Case(model, rows))
    assert_agrees_by_name(model, rows)


SIZES = {"flat": (1,) * 60 + (5,) * 10, "nested": (90,)}


@pytest.mark.parametrize("engine", [DuckDB, SQLite])
@pytest.mark.parametrize("shape", SIZES)
def test_sql_reaches_the_same_leaves(engine, shape):
    assert_agrees(engine(), oblique_case(SIZES[shape]))


@pytest.mark.parametrize("shape", SIZES)
def test_onnx_gives_the_same_scores(shape):
    assert_agrees_by_name(*oblique_case(SIZES[shape]))


@pytest.mark.parametrize(
    ("dialect", "parser"),
    [*((name, name) for name in ("postgres", "mysql", "spark", "bigquery")), ("sqlserver", "tsql")],
)
def test_the_other_dialects_parse(dialect, parser):
    model = oblique_case((5,) * 4).model
    (statement,) = sqlglot.parse(model.to_sql(dialect=dialect), read=parser)
    read = {column.name for column in statement.find_all(sqlglot.exp.Column) if column.table == "src"}
    assert read == {"*", *model.feature_names_in_}


def test_sql_refuses_a_sum_of_times():
    document = random_case(every_kind(), [1]).model.to_dict()
    document["trees"][0][0]["split"]["test"] = {"type": "oblique", "terms": [[0, 1], [3, 2]], "at": 0}
    with pytest.raises(ValueError, match="oblique cut that adds the time 'opened'"):
        bettertrees.from_dict(document).to_sql()
