"""From the names and globs that a user gives to files of either format."""

import glob
import os
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from bettertrees.cli.data.csv_file import CsvFile
from bettertrees.cli.data.files import DataFile, Notation
from bettertrees.cli.data.parquet_file import ParquetFile

_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def open_files(patterns: Iterable[str], notation: Notation, expected: Collection[str] = ()) -> list[DataFile]:
    """The files in the order given, each glob's by name. ``expected`` names help to find a header."""
    paths = [path for pattern in patterns for path in _expanded(os.path.expanduser(pattern))]
    for path, count in Counter(path.resolve() for path in paths).items():
        if count > 1:
            raise ValueError(f"{path} is given {count} times")
    return [
        ParquetFile(path, notation) if is_parquet(path) else CsvFile(path, notation, expected)
        for path in paths
    ]


def is_parquet(path: Path) -> bool:
    if path.suffix.lower() in _WORKBOOKS:
        raise ValueError(f"{path}: workbooks are not supported; use CSV or parquet")
    return path.suffix.lower() in _PARQUET


def _expanded(pattern: str) -> list[Path]:
    found = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True))
    if not found:
        raise ValueError(f"{pattern}: no such file")
    for name in found:
        if not os.path.isfile(name):
            raise ValueError(f"{name} is a folder or a pipe; name files, as in 'data/*.csv'")
    return list(map(Path, found))
