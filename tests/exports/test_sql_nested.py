"""Deep trees, forests and surrogates in the engines."""

import numpy as np
import pyarrow as pa
import pytest
from export_cases import NESTED_CASES, Case, case, document
from sql_engines import DuckDB, SQLite, assert_agrees

import bettertrees

FEATURES = [{"name": name, "kind": "number"} for name in "xy"]


def tree_of(parts, size, surrogates=True):
    """A tree with a leaf for each whole number below ``size``. ``parts`` places the cut in a range."""
    nodes, ranges = [], [(0, size)]
    for low, high in ranges:
        nodes.append({"value": [low / size], "weight": high - low})
        if high - low > 1:
            middle = parts(low, high)
            tests = [{"type": "threshold", "feature": 0, "at": middle - 1}]
            tests.append({"type": "threshold", "feature": 1, "at": -middle})
            stand_ins = [{"test": tests[1], "mirror": True, "association": 1}] * surrogates
            split = {
                "test": tests[0],
                "surrogates": stand_ins,
                "missing": "right",
                "first_child": len(ranges),
            }
            nodes[-1]["split"] = split
            ranges += [(low, middle), (middle, high)]
    x = np.random.default_rng(0).integers(size, size=60)
    rows = {"id": range(60), "x": pa.array(x, mask=x % 2 == 0), "y": pa.array(-x, mask=x % 3 == 0)}
    return Case(bettertrees.from_dict(document(FEATURES, [nodes])), pa.table(rows))


def halves(low, high):
    return (low + high) // 2


def zigzag(low, high):
    return low + 1 if (high - low) % 2 else high - 1


@pytest.mark.parametrize("engine", [DuckDB, SQLite])
@pytest.mark.parametrize("name", NESTED_CASES)
def test_the_query_reaches_the_models_leaves(engine, name):
    assert_agrees(engine(), case(name))


@pytest.mark.parametrize("engine", [DuckDB, SQLite])
def test_a_tree_deeper_than_any_engine_can_nest(engine):
    assert_agrees(engine(), tree_of(zigzag, 1200))


def test_sqlite_runs_the_deepest_nesting_that_is_allowed():
    assert_agrees(SQLite(), tree_of(halves, 2**11))
    with pytest.raises(ValueError, match="SQLite can nest CASE 12 deep, but tree 0 needs 13"):
        tree_of(halves, 2**12).model.to_sql(dialect="sqlite")


@pytest.mark.parametrize(("leaves", "nests"), [(2**9, True), (2**10, False)])
def test_a_recoded_column_counts_towards_the_nesting(leaves, nests):
    model, rows = tree_of(halves, leaves, surrogates=False)
    model = bettertrees.from_dict(
        model.to_dict() | {"features": [f | {"truncate": "single"} for f in FEATURES]}
    )
    assert ("THEN\n" in model.to_sql(dialect="sqlite")) == nests
    assert_agrees(SQLite(), Case(model, rows))


def test_a_tree_too_bushy_to_nest_is_written_flat_if_it_has_no_surrogates():
    query = tree_of(halves, 2**11, surrogates=False).model.to_sql(dialect="sqlserver", keep_columns=False)
    assert query.partition("AS score")[2].count("CASE") == 1


@pytest.mark.parametrize("parts", [halves, zigzag])
def test_each_cut_is_stated_once(parts):
    query = tree_of(parts, 256).model.to_sql(dialect="sqlite")
    assert query.count('"x"') == query.count('"y"') == 2 * 255


def test_more_columns_than_the_engine_allows_are_refused():
    model = bettertrees.from_dict(document(FEATURES, [[{"value": [0], "weight": 1}]] * 1700))
    with pytest.raises(ValueError, match="PostgreSQL allows 1664 columns"):
        model.to_sql(dialect="postgres")
