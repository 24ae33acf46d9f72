"""The dialects that no test can run. A parser must read back the model's names, levels and numbers."""

import pytest
import sqlglot
from export_cases import CASES, NESTED_CASES, case
from sqlglot import exp

PARSERS = {"mysql": "mysql", "bigquery": "bigquery", "sqlserver": "tsql"}


def parsed(name, dialect):
    query = case(name).model.to_sql("risk.loans", dialect)
    (statement,) = sqlglot.parse(query, read=PARSERS[dialect])
    return statement


@pytest.mark.parametrize("dialect", PARSERS)
@pytest.mark.parametrize("name", [name for name in CASES if name != "512 stumps"])
def test_the_query_is_one_select_with_a_flat_case_per_tree(name, dialect):
    statement, model = parsed(name, dialect), case(name).model
    table = statement.find(exp.Table)
    assert (table.db, table.name) == ("risk", "loans")
    cases = [each for each in table.parent_select.find_all(exp.Case) if not each.find_ancestor(exp.If)]
    outputs = len(model.to_dict()["base"])
    assert [len(case.args["ifs"]) for case in cases] == outputs * [
        tree.n_splits for tree in model.trees_ if tree.n_splits
    ]
    assert not any(case.find_ancestor(exp.Case) for case in cases)


@pytest.mark.parametrize("dialect", PARSERS)
@pytest.mark.parametrize("name", NESTED_CASES)
def test_a_nested_query_reads_the_models_columns_and_holds_each_leaf_once(name, dialect):
    select, model = parsed(name, dialect).find(exp.Table).parent_select, case(name).model
    assert {column.name for column in select.find_all(exp.Column)} == {"*", *model.feature_names_in_}
    numbers = [float(literal.name) for literal in select.find_all(exp.Literal) if literal.is_number]
    values = [abs(value) for tree in model.trees_ for leaf in tree.leaves for value in leaf.value]
    assert [numbers.count(value) for value in values] == [1] * len(values)


@pytest.mark.parametrize("dialect", ["mysql", "sqlserver"])
def test_hostile_names_survive_quoting(dialect):
    read = {
        column.name
        for column in parsed("hostile names", dialect).find_all(exp.Column)
        if column.table == "src"
    }
    assert read == {"*", *case("hostile names").model.feature_names_in_}


@pytest.mark.parametrize(
    ("dialect", "fragments"),
    [
        ("mysql", ["COLLATE utf8mb4_0900_bin = _utf8mb4'it''s'", "= _utf8mb4 X'736c6173685c'"]),
        ("bigquery", [r"= 'it\'s'", r"= 'slash\\'", r"= 'line\u000abreak'", r"= '\u2028\U000e0001'"]),
        ("sqlserver", ["_BIN2 = N'it''s|'", "= N'a |'", "= N'line' + NCHAR(10) + N'break|'"]),
    ],
)
def test_levels_are_spelled_for_an_exact_match(dialect, fragments):
    query = case("hostile levels").model.to_sql(dialect=dialect)
    assert [fragment for fragment in fragments if fragment not in query] == []


def test_bigquery_names_use_backslash_escapes():
    query = case("hostile names").model.to_sql(dialect="bigquery")
    assert all(name in query for name in (r"`back\`tick`", r"`slash\\`", r"`line\u000abreak`"))


@pytest.mark.parametrize("dialect", PARSERS)
def test_every_threshold_is_an_exact_double(dialect):
    bounds = [
        test.expression.sql() for test in parsed("awkward numbers", dialect).find_all(exp.LTE, bfs=False)
    ]
    assert all("e" in bound for bound in bounds)
    trees = case("awkward numbers").model.get_trees()
    assert list(map(float, bounds)) == [tree["threshold"][0] for tree in trees]
