"""A parquet file, whose columns keep their types."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from pyarrow.parquet import read_schema

from bettertrees.cli.data.engine import connection, exact_path, identifier
from bettertrees.cli.data.files import DataFile, Notation


class ParquetFile(DataFile):
    def __init__(self, path: Path, notation: Notation) -> None:
        super().__init__(path, notation)
        self._source = f"read_parquet({exact_path(path)}, hive_partitioning = false)"
        with connection(path) as database:
            schema = database.sql(f"FROM {self._source} LIMIT 0").to_arrow_table().schema
            [(self._rows,)] = database.sql(f"SELECT count(*) FROM {self._source}").fetchall()
        self._stored, self.types = schema.names, schema.types
        # DuckDB renames columns that differ only in case.
        self.names = ["" if name.startswith("__index_level_") else name for name in read_schema(path).names]

    @contextmanager
    def _query(self, positions: list[int]) -> Iterator[tuple[duckdb.DuckDBPyRelation, int]]:
        items = ", ".join(identifier(self._stored[at]) for at in positions)
        with connection(self.path) as database:
            yield database.sql(f"SELECT {items or 0} FROM {self._source}"), self._rows
