"""``bettertrees predict`` on a large parquet file against DuckDB's copy of the same columns. Linux only.

    python benches/cli.py [--rows 10000000] [--table data.parquet --target COLUMN] [--csv]

Both run as whole processes, start-up included. DuckDB copies the columns that ``predict`` reads, and
then also those that it adds. ``--csv`` measures CSV in and out instead.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import best_time

PREPARE = """
import sys, numpy as np, pyarrow as pa, pyarrow.csv, pyarrow.parquet as pq
sys.path.insert(0, sys.argv[1])
from tables import simulated
from bettertrees import BudgetClassifier
table, target, rows, path = sys.argv[2:]
if table:
    X = pq.read_table(table)
    X, y = X.drop_columns([target]), X[target].to_numpy()
else:
    numbers, y = simulated(200_000, 12)
    X = pa.table({f"x{at}": column.round(3) for at, column in enumerate(numbers.T)})
    X = X.set_column(0, "x0", pa.array([f"grade {at}" for at in np.floor(numbers[:, 0] * 2).astype(int)]))
model = BudgetClassifier(16).fit(X, y)
model.save("model.json")
random, Writer = np.random.default_rng(0), pq.ParquetWriter if "parquet" in path else pyarrow.csv.CSVWriter
with Writer(path, X.schema.append(pa.field("id", pa.int64()))) as writer:
    for start in range(0, int(rows), 125_000):
        ids = np.arange(start, min(start + 125_000, int(rows)))
        writer.write(X.take(random.integers(0, len(X), len(ids))).append_column("id", pa.array(ids)))
print(", ".join(f'"{name}"' for name in model.feature_names_in_[model.feature_importances_ > 0]))
"""
COPY = """
import os, sys, duckdb
threads = os.environ.get("OMP_NUM_THREADS")
database = duckdb.connect(config={"threads": threads} if threads else {})
database.execute("SET enable_progress_bar = false").execute(sys.argv[1])
"""


def measured(command, folder, repeats):
    """The least seconds on the clock and of CPU, and the peak memory in MB."""
    usages = []

    def run():
        _, status, usage = os.wait4(subprocess.Popen([sys.executable, *command], cwd=folder).pid, 0)
        assert status == 0
        usages.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))

    clock = best_time(run, repeats)
    return clock, *map(min, zip(*usages, strict=True))


def report(rows, options):
    suffix = "csv" if options.csv else "parquet"
    table, source = os.path.abspath(options.table) if options.table else "", f"rows.{suffix}"
    with TemporaryDirectory() as folder:
        arguments = [str(Path(__file__).resolve().parent), table, options.target, str(rows), source]
        read = subprocess.check_output([sys.executable, "-c", PREPARE, *arguments], cwd=folder, text=True)
        predict = ["-m", "bettertrees", "predict", "model.json", source, "--keep", "id", "-o", f"p.{suffix}"]
        ours = measured(predict, folder, options.repeats)
        inputs = f"COPY (SELECT id, {read} FROM '{source}') TO 'a.{suffix}';"
        outputs = f"COPY (SELECT * EXCLUDE (id) FROM 'p.{suffix}') TO 'b.{suffix}'"
        copies = {"the inputs": inputs, "inputs and outputs": inputs + outputs}
        print(f"{rows:,} rows: predict {ours[0]:.2f} s, {ours[1]:.2f} s of CPU, {ours[2]:.0f} MB")
        for name, sql in copies.items():
            clock, cpu, _ = measured(["-c", COPY, sql], folder, options.repeats)
            ratios = f"{ours[0] / clock:.2f} times by the clock, {ours[1] / cpu:.2f} by CPU"
            print(f"  copying {name}: {clock:.2f} s, {cpu:.2f} s of CPU; predict takes {ratios}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--table", help="a parquet file whose rows are drawn; by default simulated ones")
    parser.add_argument("--target", default="target")
    parser.add_argument("--csv", action="store_true")
    parser.add_argument("--repeats", type=int, default=3)
    chosen = parser.parse_args()
    for count in chosen.rows:
        report(count, chosen)
