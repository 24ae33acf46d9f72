"""The commands and their options."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from bettertrees._core import VERSION
from bettertrees.cli.terminal import say, suggestion

_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # Otherwise a list of codes such as -9,-8 is taken for an option.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        say(f"error: {message} (see `{self.prog} --help`)")
        self.exit(2)


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """The options, with ``action`` naming the module and the function that carry the command out."""
    parser = _Parser(prog="bettertrees", description="Tree models small enough to read line by line.")
    parser.add_argument("--version", action="version", version=f"bettertrees {VERSION}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True, metavar="COMMAND")
    for name, module, declare, summary in _COMMANDS:
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        command.set_defaults(action=(module, name.replace("-", "_")))
        declare(command)
    options, unknown = parser.parse_known_args(arguments or ["--help"])
    if unknown:
        command = commands.choices[options.command]
        hint = suggestion(unknown[0].partition("=")[0], command._option_string_actions)
        command.error(f"unknown argument {unknown[0]!r}" + (f"; {hint}" if unknown[0][:1] == "-" else ""))
    return options


def _fit(command: _Parser) -> None:
    _files(command)
    add = command.add_argument
    add("--target", required=True, metavar="COLUMN", help="the column to predict")
    add("-o", "--out", metavar="MODEL", help="where to save the model, as JSON")
    add("--cuts", type=int, default=16, metavar="N", help="the most cuts in all trees together (16)")
    add("--max-depth", type=int, metavar="N", help="the most cuts on a path; 1 gives an additive model")
    add("--monotone", **_SEVERAL, metavar="COLUMN=SIGN", help="+1: the score never falls; -1: never rises")
    add("--special", **_SEVERAL, metavar="[COLUMN=]CODES", help="codes that lie off the scale, as in -9,-8")
    add("--weight", metavar="COLUMN", help="the rows' weights")
    _offset(command)
    add("--task", choices=["classification", "regression"], help="by default, judged from the target")
    add("--loss", choices=["squared_error", "poisson", "gamma"], help="for regression (squared_error)")
    add("--folds", type=int, default=5, metavar="N", help="folds for the held-out figure (5); 0 skips it")
    add("--seed", type=int, default=0, metavar="N", help="fixes the folds and the rows that a fit samples")
    _columns(command)
    _reading(command)


def _predict(command: _Parser) -> None:
    _model(command)
    _files(command)
    add = command.add_argument
    add("-o", "--out", metavar="FILE", help="a .csv or .parquet file; by default CSV on standard output")
    add("--keep", **_SEVERAL, metavar="COLUMN", help="input columns to copy to the output, as they are")
    add("--keep-all", action="store_true", help="copy every input column")
    _offset(command)
    _reading(command)


def _show(command: _Parser) -> None:
    _model(command)
    command.add_argument("--trees", action="store_true", help="indented trees instead of a line per leaf")
    command.add_argument("--digits", type=int, metavar="N", help="decimals of the values (4, or to scale)")


def _export(command: _Parser) -> None:
    _model(command)
    add = command.add_argument
    add("--to", required=True, choices=["sql", "onnx", "json"], help="the format")
    add("-o", "--out", metavar="FILE", help="by default standard output, or MODEL.onnx for ONNX")
    add("--dialect", default="duckdb", help="duckdb, sqlite, postgres, mysql, spark, bigquery or sqlserver")
    add("--table", default="input", help="the table that the query reads (input)")
    add("--keep", **_SEVERAL, metavar="COLUMN", help="the columns that the query passes through (all)")
    _offset(command)


def _report(command: _Parser) -> None:
    _model(command)
    _files(command)
    add = command.add_argument
    add("--target", required=True, metavar="COLUMN", help="the column of true outcomes")
    add("-o", "--out", default="report.html", metavar="PAGE", help="where to write it (report.html)")
    add("--new", **_SEVERAL, metavar="FILE", help="newer rows, to measure how the population has shifted")
    add("--weight", metavar="COLUMN", help="the weights of the labelled rows")
    _offset(command)
    _reading(command)


def _create_dc(command: _Parser) -> None:
    add = command.add_argument
    add("--src", required=True, nargs="+", metavar="FILE", help="CSV or parquet files, or globs")
    add("--out", required=True, metavar="CARD", help="where to write the data card")
    add("--target", metavar="COLUMN", help="the column to predict; with this, nothing is asked")
    add("--fill", **_SEVERAL, metavar="COLUMN=VALUE", help="what stands in for a column's missing values")
    add("--description", metavar="TEXT", help="a note on the data")
    _columns(command)
    _reading(command)


def _train(command: _Parser) -> None:
    _with_settings(command, "--trainsettings")
    _columns(command)
    _reading(command)


def _eval(command: _Parser) -> None:
    _with_settings(command, "--evalsettings")
    _reading(command)


def _with_settings(command: _Parser, option: str) -> None:
    add = command.add_argument
    add(option, required=True, dest="settings", metavar="YAML", help="the settings")
    add("--datacard", metavar="YAML", help="the columns, their types and the target")
    add("--target", metavar="COLUMN", help="the column to predict, where there is no data card")
    _offset(command)


def _offset(command: _Parser) -> None:
    meaning = "a fixed part of each row's score, such as a log exposure; one per class beyond two"
    command.add_argument("--offset", **_SEVERAL, metavar="COLUMN", help=meaning)


def _files(command: _Parser) -> None:
    command.add_argument("files", nargs="+", metavar="FILE", help="CSV or parquet files, or globs")


def _model(command: _Parser) -> None:
    command.add_argument("model", metavar="MODEL", help="a model file, or a folder that `train` wrote")
    add = command.add_argument_group("a folder of joint-split trees").add_argument
    add("--tree-combination", choices=["mean", "max"], default="mean", help="across trees (mean)")
    add("--class-combination", choices=["softmax", "max", "youden"], default="youden", help="(youden)")


def _columns(command: _Parser) -> None:
    add = command.add_argument
    add("--drop", **_SEVERAL, metavar="COLUMN", help="columns that the model must not use, such as ids")
    add("--categorical", **_SEVERAL, metavar="COLUMN", help="columns that hold categories, not amounts")


def _reading(command: _Parser) -> None:
    add = command.add_argument_group("reading CSV").add_argument
    add("--encoding", default="utf-8", metavar="NAME", help="such as cp1252 or utf-16 (utf-8)")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, where a file leaves it open")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y, for dates not written as 2024-01-31")


_COMMANDS = [
    ("fit", "fit", _fit, "fit a small model, and print it with its held-out accuracy"),
    ("predict", "predict", _predict, "score files with a model"),
    ("show", "export", _show, "print a model"),
    ("export", "export", _export, "write a model as SQL, ONNX or JSON"),
    ("report", "report", _report, "write a model's validation report as one HTML page"),
    ("create-dc", "create_card", _create_dc, "write a data card for a file"),
    ("train", "train", _train, "train the model that a YAML file describes, or resume doing so"),
    ("eval", "evaluate", _eval, "score labelled files and chart the results"),
    ("infer", "evaluate", _eval, "score files that need no labels"),
]
