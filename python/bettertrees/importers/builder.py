"""The one builder: a reader's account of a model becomes a :class:`TreeModel`."""

import json
from typing import Any

import numpy as np

from bettertrees import _core
from bettertrees.importers.source import Column, Nodes, Source
from bettertrees.input.columns import from_levels
from bettertrees.input.tables import Table
from bettertrees.model import TreeModel
from bettertrees.model.state import State

_DTYPES = {"left": np.int64, "right": np.int64, "features": np.int64, "missing_left": np.bool_}
_DTYPES |= dict.fromkeys(("thresholds", "gains", "weights", "values"), np.float64)
_KINDS: dict[str, dict[str, Any]] = {
    "boolean": {"kind": "boolean"},
    "date": {"kind": "date"},
    "timestamp": {"kind": "timestamp", "utc": False},
    "utc": {"kind": "timestamp", "utc": True},
}


def build(source: Source) -> TreeModel:
    if source.link == "softmax" and len(source.base) == 2:
        source = _as_log_odds(source)
    classes = source.classes
    if classes is None:
        classes = np.arange({"logit": 2, "softmax": len(source.base)}.get(source.link, 0))
    features = [_feature(column) for column in source.columns]
    document = {
        "format": "bettertrees",
        "version": 1,
        "features": [fields for fields, _ in features],
        "named": source.named,
        "classes": classes.tolist(),
        "link": source.link,
        "combine": source.combine,
        "base": list(map(float, source.base)),
        "trees": [],
        "loss": "gamma" if "gamma" in source.objective else None,
        "monotone": [
            (feature, "increasing" if sign > 0 else "decreasing")
            for feature, sign in enumerate(source.signs)
            if sign and len(source.base) == 1 and "levels" not in features[feature][0]
        ],
    }
    views = [(codes, list(of.absent)) for (_, codes), of in zip(features, source.columns, strict=True)]
    blocks = [column.given for column in source.columns if column.given]
    table = Table(len(blocks[0].values), None, blocks) if blocks and len(blocks[0].values) else None
    empty = _core.Model.from_json(json.dumps(document))
    return TreeModel(State(with_trees(empty, views, source.trees, table), np.array(classes)))


def with_trees(
    empty: _core.Model, views: list[tuple[list[float], list[float]]], trees: list[Nodes], table: Table | None
) -> _core.Model:
    """``views`` has each feature's codes in the library, and those that go with the missing values."""
    return _core.with_foreign_trees(empty, views, list(map(_as_arrays, trees)), table)


def _as_log_odds(source: Source) -> Source:
    """Two classes share one margin here."""

    def contrast(tree: Nodes) -> Nodes:
        signs = [-1.0, 1.0] if tree.output is None else [2.0 * tree.output - 1]
        return tree._replace(values=np.reshape(tree.values, (-1, len(signs))) @ signs, output=None)

    base = [source.base[1] - source.base[0]]
    return source._replace(link="logit", base=base, trees=list(map(contrast, source.trees)), signs=())


def _feature(column: Column) -> tuple[dict[str, Any], list[float]]:
    """The feature as the file format states it, and the library's code for each level or special code."""
    fields: dict[str, Any] = {"name": column.name}
    if column.labels is not None:
        # The labels pass through the same conversion as a column that is scored.
        labels = from_levels(
            np.arange(len(column.labels)), list(column.labels), column.name, categorical=True
        )
        if labels.kind in ("date", "timestamp", "utc"):
            raise ValueError(
                f"the categories of {column.name!r} are times; convert them to text and fit again"
            )
        is_text = labels.kind == "text"
        values = [labels.texts[at] for at in labels.values] if is_text else labels.values.tolist()
        order = sorted(range(len(values)), key=values.__getitem__)
        fields |= {"kind": "text" if is_text else "code", "levels": [values[code] for code in order]}
        return fields, list(map(float, order))
    fields["truncate"] = column.truncate
    if column.codes is not None:
        return fields | {"kind": "code", "levels": list(column.codes)}, list(column.codes)
    special = sorted({*column.special, *column.absent})
    if column.given and column.given.kind in _KINDS and not special:
        return fields | _KINDS[column.given.kind], []
    return fields | {"kind": "number", "special": special, "zero_within": column.zero_within}, special


def _as_arrays(nodes: Nodes) -> Nodes:
    arrays: dict[str, Any] = {
        name: np.ascontiguousarray(getattr(nodes, name), dtype).ravel() for name, dtype in _DTYPES.items()
    }
    return nodes._replace(**arrays)
