"""The ``bettertrees`` command."""

import importlib
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from bettertrees.cli.arguments import parse
from bettertrees.cli.terminal import note, say

_EXTRA = ("duckdb", "pyarrow", "tqdm", "yaml")
_signals: list[int] = []


class _WithoutPandas:
    """PyArrow and scikit-learn import pandas wherever it is installed, which slows the start."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)


def _interrupt(number: int, _: object) -> None:
    _signals.append(number)
    raise KeyboardInterrupt


def main() -> int:
    """The program: :func:`run` with the settings that belong to a whole process."""
    # Leaving by an exception removes drafts and temporary files.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    if sys.argv[1:2] in (["fit"], ["predict"]):
        sys.meta_path.insert(0, _WithoutPandas())
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Python would flush, and complain, once more.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status


def run(arguments: Sequence[str]) -> int:
    """Carry out a command line and return its status. Whatever a user can get wrong takes one line."""
    try:
        options = parse(arguments)
        # Each command imports only what it needs: scoring would otherwise wait for scikit-learn.
        module, function = options.action
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(str(message))
            getattr(importlib.import_module(f"{__name__}.commands.{module}"), function)(options)
    except BrokenPipeError:
        raise
    except (Exception, KeyboardInterrupt) as error:
        # DuckDB and PyArrow catch an interruption and raise errors of their own.
        if _signals or isinstance(error, KeyboardInterrupt):
            say("interrupted")
            return 130
        if not isinstance(error, (ValueError, TypeError, OSError, MemoryError, ModuleNotFoundError)):
            raise
        say(f"error: {_cause(error)}")
        return 1
    return 0


def _cause(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name in _EXTRA:
        return f"this needs {error.name}: run `pip install 'bettertrees[cli]'`"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return "out of memory" if isinstance(error, MemoryError) else str(error)
