"""``train``: the model that a YAML file describes."""

import hashlib
import importlib
import inspect
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
from sklearn.base import BaseEstimator, is_regressor

from bettertrees.cli.card import Card, read_card
from bettertrees.cli.data import training
from bettertrees.cli.data.files import DataFile, Notation, matches
from bettertrees.cli.data.opening import open_files
from bettertrees.cli.data.training import Labelled
from bettertrees.cli.data.values import label_kind, single
from bettertrees.cli.documents import Document, typed
from bettertrees.cli.fills import with_fills
from bettertrees.cli.folder import Folder
from bettertrees.cli.terminal import listing, progress, suggestion
from bettertrees.input.settings import whole
from bettertrees.joint import YAML_DEFAULTS, JointSplitForestClassifier
from bettertrees.model.text import counted

_FILE_KEYS = ("train_files", "out_folder", "target", "offset", "model")
#: They never change a model, so a run may resume with other values.
_INCIDENTAL = ("n_estimators", "n_jobs", "verbose", "max_parallel_where")


def train(options: Namespace) -> None:
    settings = Document.read(options.settings)
    estimator = _estimator(settings)
    patterns = settings.texts("train_files", required=True)
    folder = Folder(Path(settings.required_text("out_folder")).expanduser())
    if folder.path.is_file():
        raise settings.error(f"out_folder {folder.path} is a file")
    card, files = _card(options, settings, patterns)
    task: training.Task = "regression" if is_regressor(estimator) else "classification"
    offset = options.offset or settings.texts("offset")
    if offset and "offset" not in inspect.signature(estimator.fit).parameters:
        raise settings.error(f"{type(estimator).__name__} takes no offset")
    data, _ = training.labelled(files, card.features, card.target, task, offset=offset)
    counts = dict(sorted(Counter(data.y.tolist()).items())) if task == "classification" else {}
    if counts:
        _check_classes(card, list(counts))
    _name_classes(estimator, list(counts))
    training.describe(data, card.target.name, task)

    is_joint, chosen = isinstance(estimator, JointSplitForestClassifier), estimator.get_params(deep=False)
    incidental = _INCIDENTAL if is_joint else _INCIDENTAL[1:]
    columns = dict(zip(data.X.column_names, data.X.columns, strict=True))
    columns[card.target.name] = pa.array(data.y)
    if data.offset is not None:
        columns |= zip(offset, map(pa.array, data.offset.T), strict=True)
    record = {
        "model": type(estimator).__name__,
        "settings": {key: value for key, value in chosen.items() if key not in incidental},
        "n": whole("n", chosen["n_estimators"], 1) if is_joint else 0,
        "target": card.target.name,
        "offset": offset,
        "classes": list(counts),
        "fills": card.fills,
        "rows": len(data.y),
        "columns": {name: _digest(column) for name, column in columns.items()},
    }
    folder.require_resumable(record)
    (_grow_trees if is_joint else _fit_whole)(estimator, data, folder, record, counts)


def _estimator(settings: Document) -> Any:
    name = settings.text("model")
    kind = JointSplitForestClassifier if name is None else _estimator_named(name, settings)
    defaults = kind().get_params(deep=False)
    if kind is not JointSplitForestClassifier:
        settings.allow([*_FILE_KEYS, *defaults])
        return kind(
            **{key: typed(value, defaults[key]) for key, value in settings.fields.items() if key in defaults}
        )
    defaults = {"n" if key == "n_estimators" else key: value for key, value in YAML_DEFAULTS.items()}
    # How trees are combined is chosen when they are scored.
    defaults = {key: value for key, value in defaults.items() if "combination" not in key} | {"n_jobs": None}
    settings.allow([*_FILE_KEYS, *defaults])
    chosen = {key: typed(settings.fields.get(key, default), default) for key, default in defaults.items()}
    chosen["n_estimators"] = whole("n", chosen.pop("n"), 1)
    return kind(**chosen)


def _estimator_named(name: str, settings: Document) -> Any:
    modules = map(importlib.import_module, ["bettertrees", "bettertrees.experimental"])
    public = {each: getattr(module, each) for module in modules for each in module.__all__}
    known = {
        each: kind
        for each, kind in public.items()
        if isinstance(kind, type) and issubclass(kind, BaseEstimator)
    }
    if name not in known:
        raise settings.error(f"there is no model {name!r}; {suggestion(name, known)}")
    return known[name]


def _card(options: Namespace, settings: Document, patterns: list[str]) -> tuple[Card, list[DataFile]]:
    """The data card, or one that leaves every kind to the files, and the files."""
    target = options.target or settings.text("target")
    card = read_card(options.datacard) if options.datacard else None
    if card is None:
        if target is None:
            raise settings.error("name the column to predict: add `target: COLUMN`, or give --datacard")
        files = open_files(patterns, Notation.of(options), [target])
        return Card(*training.roles(files[0], target, options.drop, options.categorical)), files
    if target and not matches(target, [card.target.name]):
        raise ValueError(f"the target is {card.target.name!r} in {options.datacard}, not {target!r}")
    if options.drop or options.categorical:
        raise ValueError("--drop and --categorical are for runs without a data card; edit the card")
    return card, open_files(patterns, Notation.of(options), [card.target.name])


def _check_classes(card: Card, classes: list[Any]) -> None:
    if not card.target.levels:
        return
    name, kind = card.target.name, "flag" if card.target.kind == "flag" else label_kind(classes)
    listed = [single(name, value, kind) for value in card.target.levels]
    if strange := [label for label in classes if label not in listed]:
        raise ValueError(
            f"{name!r} holds {listing(strange)}, but the data card's values are {listing(card.target.levels)}"
        )
    if absent := [
        value for value, label in zip(card.target.levels, listed, strict=True) if label not in classes
    ]:
        raise ValueError(f"the data card's values include {listing(absent)}, which no row of {name!r} has")


def _name_classes(estimator: Any, classes: list[Any]) -> None:
    """The keys of ``class_weight`` are text in YAML, whatever the classes are."""
    if isinstance(weights := getattr(estimator, "class_weight", None), Mapping):
        kind = label_kind(classes)
        estimator.class_weight = {
            single("class_weight", key, kind): factor for key, factor in weights.items()
        }


def _digest(column: Any) -> str:
    """Of the values, so that it outlives a change of the file's name, format or line ends."""
    values = pa.chunked_array(column if isinstance(column, pa.ChunkedArray) else [column]).combine_chunks()
    digest = hashlib.sha256(str(values.type).encode())
    if values.type == "string":
        values = values.dictionary_encode()
    if pa.types.is_dictionary(values.type):
        digest.update(repr(values.dictionary.to_pylist()).encode())
        values = values.indices
    digest.update(values.is_null().to_numpy(zero_copy_only=False).tobytes())
    digest.update(values.drop_null().to_numpy(zero_copy_only=False).tobytes())
    return digest.hexdigest()[:16]


def _grow_trees(
    estimator: Any, data: Labelled, folder: Folder, record: dict[str, Any], counts: dict[Any, int]
) -> None:
    files = folder.planned(record)
    wanted = [key for key, file in files.items() if not file.exists()]
    with progress("growing", len(wanted), "tree") as advance:
        for done, (position, index, tree) in enumerate(estimator.grow_trees(data.X, data.y, wanted)):
            # Not before now: a setting that the estimator refuses must leave the folder as it was.
            if done == 0:
                folder.begin(record, counts)
            files[position, index].parent.mkdir(exist_ok=True)
            with_fills(tree, record["fills"]).save(files[position, index])
            advance(1)
    if not wanted:
        folder.begin(record, counts)
    kept = f", and kept {len(files) - len(wanted)} from an earlier run" if len(wanted) < len(files) else ""
    print(f"wrote {counted(len(wanted), 'tree')} to {folder.path}{kept}")


def _fit_whole(
    estimator: Any, data: Labelled, folder: Folder, record: dict[str, Any], counts: dict[Any, int]
) -> None:
    if folder.model_file.exists():
        print(f"kept {folder.model_file} from an earlier run")
        return
    if "verbose" in estimator.get_params() and sys.stderr.isatty():
        estimator.set_params(verbose=True)
    model = with_fills(data.fit(estimator).model_, record["fills"])
    folder.begin(record, counts)
    model.save(folder.model_file)
    print(f"wrote {folder.model_file}")
