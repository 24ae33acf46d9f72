"""A CSV file. It gives only text: no type is guessed here."""

import csv
import gzip
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

import duckdb
import pyarrow as pa

from bettertrees.cli.data import layout
from bettertrees.cli.data.engine import connection, exact_path, literal
from bettertrees.cli.data.files import DataFile, Notation, folded
from bettertrees.cli.data.numbers import evident_mark

_HEAD_LINES = 200


class CsvFile(DataFile):
    states_types = False

    def __init__(self, path: Path, notation: Notation, expected: Collection[str]) -> None:
        super().__init__(path, notation)
        wanted = set(map(folded, expected))
        with self._opened() as text:
            self._layout = layout.of(list(islice(text, _HEAD_LINES)), lambda name: folded(name) in wanted)
        if not self._layout.names:
            raise ValueError(f"{path} is empty")
        self.names = self._layout.names
        self.types = [pa.string()] * len(self.names)
        self.evident_mark = evident_mark(cell for row in self._layout.rows for cell in row)
        # Spreadsheets write semicolons where the comma is the decimal mark, but other programs do so too.
        self.usual_mark = None if self._layout.separator == ";" else "."

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        opener, encoding = gzip.open if self.path.suffix.lower() == ".gz" else open, self.notation.encoding
        try:
            with opener(self.path, "rt", encoding=encoding) as text:
                yield text
        except UnicodeError:
            raise ValueError(
                f"{self.path} is not {encoding} text; save it as UTF-8, or name its encoding, as in "
                "--encoding cp1252 (Windows-1252) or --encoding utf-16"
            ) from None
        except (LookupError, EOFError, csv.Error, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{self.path}: {error}") from None

    @contextmanager
    def _query(self, positions: list[int]) -> Iterator[tuple[duckdb.DuckDBPyRelation, int]]:
        # DuckDB knows few encodings, and can lose rows where line ends are mixed. So it reads a copy.
        with TemporaryDirectory(prefix="bettertrees-") as folder:
            body, lines = Path(folder, "body.csv"), 0
            with self._opened() as text, body.open("w", encoding="utf-8", newline="") as copy:
                # Empty lines in place of the header keep the line numbers of errors true.
                copy.writelines("\n" for _ in islice(text, self._layout.lines_above))
                while chunk := text.read(1 << 20):
                    copy.write(chunk)
                    lines += chunk.count("\n")
            # DuckDB keeps all that it has read until it meets a limit. This one leaves room for 16,000 rows.
            room = 64e6 + 16_000 * (body.stat().st_size / max(lines, 16_000) + 16 * len(self.names))
            with connection(self.path) as database:
                database.execute(f"SET temp_directory = {literal(folder)}; SET memory_limit = '{room:.0f}B'")
                yield database.sql(self._select(body, positions)), lines

    def _select(self, body: Path, positions: list[int]) -> str:
        """Short rows are padded with NULL, which no cell gives, and long ones spill into further columns."""
        width = len(self.names)
        cells = [f"c{at}" for at in range(max(width, self._layout.widest) + 1)]
        schema = ", ".join(f"{cell}: 'VARCHAR'" for cell in cells)
        return f"""
            SELECT {"".join(f"c{at}, " for at in positions)}
                c{width - 1} IS NULL AS short,
                {_any_content(cells[width:])} AS long,
                regexp_matches(c0, '^ *((grand )?totals?|sum) *:? *$', 'i') AS total
            FROM read_csv(
                {exact_path(body)}, columns = {{{schema}}}, delim = {literal(self._layout.separator)},
                auto_detect = false, header = false, quote = '"', escape = '"', hive_partitioning = false,
                null_padding = true, parallel = false, nullstr = chr(1), allow_quoted_nulls = false,
                buffer_size = 4000000
            )
            WHERE CASE WHEN c0 IS NULL OR {_any_content(cells[:1])} THEN true ELSE {_any_content(cells)} END
        """

    def _checked(self, batches: Iterator[Any]) -> Iterator[Any]:
        faults = {
            "short": "fewer cells than the header, or a quote that is never closed",
            "long": "more cells than the header has names",
        }
        rows, totals, ends_in_total = 0, 0, False
        for batch in filter(len, batches):
            for flag, fault in faults.items():
                if batch[flag].true_count:
                    row = rows + batch[flag].to_pylist().index(True) + 1
                    raise ValueError(f"{self.path}, data row {row:,} has {fault}")
            rows += len(batch)
            totals, ends_in_total = totals + batch["total"].true_count, batch["total"][-1].as_py()
            yield batch
        if ends_in_total and totals == 1 < rows:
            raise ValueError(f"{self.path} ends with a row of totals (data row {rows:,}); delete it")


def _any_content(cells: list[str]) -> str:
    return f"regexp_matches(concat({', '.join(cells)}), '\\S')"
