"""``create-dc``: a data card from the files themselves."""

import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from bettertrees.cli import card
from bettertrees.cli.data import training
from bettertrees.cli.data.files import DataFile, Notation
from bettertrees.cli.data.opening import open_files
from bettertrees.cli.data.values import Kind, single
from bettertrees.cli.paths import destination, write_text
from bettertrees.cli.terminal import listing, say
from bettertrees.model.text import counted

Answer = TypeVar("Answer")


def create_dc(options: Namespace) -> None:
    asks = options.target is None
    files = open_files(options.src, Notation.of(options), [] if asks else [options.target])
    out, first = destination(options.out, [file.path for file in files]), files[0]
    target = _ask_target(first) if asks else first.spelling(options.target)
    if target in first.resolve(options.drop):
        raise ValueError(f"the target {target!r} cannot be dropped")
    columns = training.other_columns(first, options.drop, options.categorical)
    cells = training.read_columns(files, [column.name for column in columns])
    given = _fills(options.fill, first)

    entries, classes = [], []
    for column in columns:
        name, kind = column.name, training.decided(column, cells[column.name])
        kind = "flag" if kind == "boolean" else kind
        values = training.whole_column(column._replace(kind=kind), cells[name])
        whole = kind in ("number", "code") and _is_whole(values)
        fill = _fill(name, given[name], kind) if name in given else None
        if asks and name not in (target, *given) and values.null_count:
            fill = _ask_fill(name, kind, values.null_count)
        if name == target:
            label = column._replace(kind="flag" if kind == "flag" else None, fill=given.get(name))
            labels, task = training.target_labels(label, cells[name], None)
            if task == "classification":
                classes = sorted(labels.unique().drop_null().to_pylist())
                kind = "code" if kind == "number" else kind if kind in ("code", "flag") else "text"
        entries.append(card.entry(name, kind, whole=whole, fill=fill))
    description = options.description or (asks and _ask("A description of the data (optional)", str)) or ""
    write_text(out, card.as_yaml(entries, target, classes, description))
    categories = [entry["name"] for entry in entries if entry["statistical"] == "categorial"]
    print(f"wrote {out}: {counted(len(entries), 'column')}; categories: {listing(categories) or 'none'}")


def _fills(typed: list[str], file: DataFile) -> dict[str, str]:
    fills = {}
    for pair in typed:
        name, equals, value = pair.partition("=")
        if not equals:
            raise ValueError(f"--fill takes COLUMN=VALUE, not {pair!r}")
        fills[file.spelling(name)] = value
    return fills


def _fill(name: str, text: str, kind: Kind) -> object:
    value = single(name, text, kind)
    return (int(value) if value.is_integer() else value) if isinstance(value, float) else text


def _is_whole(values: Any) -> bool:
    numbers = values.drop_null().cast("float64").to_numpy()
    return bool((np.isfinite(numbers) & (numbers == numbers.round())).all())


def _ask_target(file: DataFile) -> str:
    say(f"the columns are {', '.join(file.columns)}")
    target = _ask("The column to predict", file.spelling)
    if target is None:
        raise ValueError("no target was given; name it with --target")
    return target


def _ask_fill(name: str, kind: Kind, gaps: int) -> object:
    question = f"{name!r} has {counted(gaps, 'gap')}. A value to fill in (Enter lets the model learn them)"
    return _ask(question, lambda text: _fill(name, text, kind))


def _ask(question: str, understand: Callable[[str], Answer]) -> Answer | None:
    """``None`` for an empty answer or the end of the input. A person who slips is asked again."""
    while True:
        print(f"{question}: ", end="" if sys.stdin.isatty() else "\n", file=sys.stderr, flush=True)
        if not (answer := sys.stdin.readline().strip()):
            return None
        try:
            return understand(answer)
        except ValueError as error:
            if not sys.stdin.isatty():
                raise
            say(str(error))
