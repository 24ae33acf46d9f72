"""All that differs between the engines. In a template, ``{}`` is a column or a literal's content."""

from collections.abc import Callable
from dataclasses import dataclass

from bettertrees.export.sql import literals
from bettertrees.export.sql.literals import concatenating, doubling, escaping
from bettertrees.input.settings import one_of

# EXP raises errors in some engines a little beyond this, in both directions.
_EXP_LIMIT = 700


@dataclass(frozen=True, kw_only=True)
class Dialect:
    title: str
    quote: Callable[[str], str]
    string: Callable[[str], str]
    double: Callable[[float], str] = literals.exponent_double
    #: Names with equal keys mean the same column.
    name_key: Callable[[str], str] = str.lower
    #: ``None`` where no column can hold NaN.
    is_nan: str | None = None
    booleans: tuple[str, str] = ("FALSE", "TRUE")

    # Columns, made to compare with literals as the model's values do.
    number_column: str = "{}"
    text_column: str = "{}"
    wall_clock_column: str = "{}"
    utc_column: str = "{}"
    #: What ``text_column`` appends, and so each level must end in.
    text_end: str = ""

    date: str = "DATE '{}'"
    wall_clock: str = "TIMESTAMP '{}'"
    utc: str = "TIMESTAMP '{}+00:00'"
    #: Whether times compare as text, so that a literal needs every digit.
    times_are_text: bool = False

    clamp: str = "LEAST(GREATEST({value}, -{limit}), {limit})"
    #: The largest of two values or more, and what stands between them.
    greatest: tuple[str, str] = ("GREATEST({})", ", ")
    #: The word that takes columns out of ``*``, if there is one.
    star_except: str | None = None
    #: The clause that keeps a subquery from being merged into its reader, where one is needed.
    fence: str | None = None

    #: How deeply CASE may nest within the query. No tree that fits in memory needs the default.
    most_nesting: int = 64
    #: The most columns of one select, where a limit is known.
    most_columns: int | None = None

    def exp(self, value: str) -> str:
        return f"EXP({self.clamp.format(value=value, limit=_EXP_LIMIT)})"

    def require_columns(self, needed: int, remedy: str) -> None:
        if self.most_columns is not None and needed > self.most_columns:
            raise ValueError(
                f"{self.title} allows {self.most_columns} columns, but the query needs {needed}; "
                f"use {remedy} or another dialect"
            )


def _postgres_key(name: str) -> str:
    return name.encode()[:63].decode(errors="ignore")


DIALECTS = {
    "duckdb": Dialect(
        title="DuckDB",
        quote=doubling('"', '"'),
        string=concatenating("chr", "||"),
        is_nan="isnan({})",
        text_column='{}::VARCHAR COLLATE "C"',
        utc="TIMESTAMPTZ '{}+00:00'",
        star_except="EXCLUDE",
    ),
    "sqlite": Dialect(
        title="SQLite",
        quote=doubling('"', '"'),
        string=concatenating("char", "||"),
        double=literals.sqlite_double,
        number_column="CAST({} AS REAL)",
        text_column="{} COLLATE BINARY",
        wall_clock_column="substr(replace({}, 'T', ' '), 1, 26)",
        # datetime() applies the offset but would round the fraction, which is therefore put back after.
        utc_column=(
            "datetime(substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789'))"
            " || substr(printf('%.9f', '0' || substr({0}, 20)), 2, 7)"
        ),
        wall_clock="'{}'",
        utc="'{}'",
        times_are_text=True,
        clamp="MIN(MAX({value}, -{limit}), {limit})",
        fence="LIMIT -1 OFFSET 0",
        greatest=("MAX({})", ", "),
        most_nesting=12,
        most_columns=2000,
    ),
    "postgres": Dialect(
        title="PostgreSQL",
        quote=doubling('"', '"'),
        string=concatenating("chr", "||"),
        double=literals.postgres_double,
        name_key=_postgres_key,
        most_columns=1664,
        fence="OFFSET 0",
        is_nan="{} = 'NaN'::float8",
        # An enum would refuse a level that it lacks.
        text_column='{}::text COLLATE "C"',
        utc="TIMESTAMPTZ '{}+00:00'",
    ),
    "mysql": Dialect(
        title="MySQL",
        quote=doubling("`", "`"),
        string=literals.mysql_string,
        text_column="CONVERT({} USING utf8mb4) COLLATE utf8mb4_0900_bin",
        fence="LIMIT 18446744073709551615",
    ),
    "spark": Dialect(
        title="Spark",
        quote=literals.spark_name,
        string=escaping("'"),
        is_nan="isnan({})",
        wall_clock="TIMESTAMP_NTZ '{}'",
        star_except="EXCEPT",
    ),
    "bigquery": Dialect(
        title="BigQuery",
        quote=escaping("`"),
        string=escaping("'"),
        is_nan="IS_NAN({})",
        wall_clock="DATETIME '{}'",
        star_except="EXCEPT",
    ),
    "sqlserver": Dialect(
        title="SQL Server",
        quote=doubling("[", "]"),
        string=concatenating("NCHAR", "+", prefix="N"),
        booleans=("0", "1"),
        # Equality ignores trailing spaces under every collation.
        text_column="(CAST({} AS NVARCHAR(MAX)) + N'|') COLLATE Latin1_General_100_BIN2",
        text_end="|",
        greatest=("(SELECT MAX(v) FROM (VALUES ({})) AS candidates (v))", "), ("),
        most_nesting=10,
        date="CAST('{}' AS DATE)",
        wall_clock="CAST('{}' AS DATETIME2)",
        utc="CAST('{} +00:00' AS DATETIMEOFFSET)",
        clamp=(
            "CASE WHEN {value} < -{limit} THEN -{limit} WHEN {value} > {limit} THEN {limit} ELSE {value} END"
        ),
    ),
}

_OTHER_NAMES = {"postgresql": "postgres", "mssql": "sqlserver", "tsql": "sqlserver"}


def dialect_named(name: object) -> Dialect:
    key = name.lower().replace(" ", "") if isinstance(name, str) else ""
    key = _OTHER_NAMES.get(key, key)
    return DIALECTS[key if key in DIALECTS else one_of("dialect", name, DIALECTS)]
