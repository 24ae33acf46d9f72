"""DuckDB, which reads and writes the files."""

import glob
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from bettertrees._threads import thread_limit
from bettertrees.export.sql.literals import doubling

literal, identifier = doubling("'", "'"), doubling('"', '"')

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    # Nothing is ever downloaded.
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    # The cache would grow with the file.
    "enable_external_file_cache": False,
}


@contextmanager
def connection(path: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """A database of its own for the work on ``path``, which its errors name."""
    limit = {"threads": threads} if (threads := thread_limit()) else {}
    try:
        with duckdb.connect(config={**_SETTINGS, **limit}) as database:
            database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            yield database
    except duckdb.Error as error:
        raise failure(path, error) from None


def failure(path: Path, error: Exception) -> ValueError:
    """The cause alone: DuckDB goes on to suggest options of its own, and to list its settings."""
    cause = re.split(r"\n\s*(?:Possible |LINE \d|Stack Trace)", str(error))[0]
    cause = re.sub(r"(?s)Original Line:.*\n(?=.+)", "", cause.strip())
    cause = re.sub(r"Expected Number of Columns.*", "it has more cells than the header", cause)
    cause = re.sub(r"CSV Error on Line: (\d+)", r"line \1:", cause)
    return ValueError(f"{path}: {' '.join(re.sub(r'^[A-Za-z ]*Error: ', '', cause).split())}")


def exact_path(path: Path) -> str:
    """DuckDB takes every path for a glob, and a relative one perhaps for a URL."""
    return literal(glob.escape(str(path.resolve())))
