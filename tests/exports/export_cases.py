"""Models that are hard to export, each with rows that probe every edge of its cuts."""

import datetime as dt
import math
import sys
from collections.abc import Callable
from decimal import Decimal
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

import bettertrees
from bettertrees.input.columns import microseconds

UTC = dt.timezone.utc
HOSTILE = [
    'say "hi"',
    "it's",
    "line\nbreak",
    "a -- b",
    "/* c */",
    "größe 年齢 🙂",
    "order",
    "null",
    "current_date",
    "back`tick",
    "[x]",
    "slash\\",
    "a.b",
    "50%s ?",
    "{0}",
    "src",
    "trees",
]


class Case(NamedTuple):
    model: bettertrees.TreeModel
    rows: pa.Table


class Column(NamedTuple):
    """A feature of the file format, the thresholds to cut it at, and the values to try."""

    feature: dict[str, Any]
    thresholds: list[float]
    values: pa.Array


def around(*points: float) -> list[float]:
    return [math.nextafter(point, way) for point in points for way in (-math.inf, point, math.inf)]


def number(name: str, thresholds: list[float], special: tuple[float, ...] = ()) -> Column:
    values = [*around(*thresholds, *special), -math.inf, math.inf, -0.0, math.nan, None]
    return Column({"name": name, "kind": "number", "special": list(special)}, thresholds, pa.array(values))


def stored_as(name: str, thresholds: list[float], values: list[Any], dtype: pa.DataType) -> Column:
    return Column({"name": name, "kind": "number"}, thresholds, pa.array([*values, None], dtype))


def text(name: str, levels: list[str], unseen: list[str]) -> Column:
    feature = {"name": name, "kind": "text", "levels": sorted(levels)}
    return Column(feature, [], pa.array([*levels, *unseen, None]))


def moments(feature: dict[str, Any], cuts: list[Any], step: dt.timedelta, dtype: pa.DataType) -> Column:
    values = [cut + step * steps for cut in cuts for steps in (-1, 0, 1)]
    return Column(feature, list(map(microseconds, cuts)), pa.array([*values, None], dtype))


def every_kind() -> list[Column]:
    times = [
        dt.datetime(1969, 12, 31, 23, 59, 59, 999_999),
        dt.datetime(2024, 1, 10),
        dt.datetime(2024, 3, 31, 2, 30, 0, 500_000),
    ]
    days, tick = [dt.date(1960, 2, 29), dt.date(2024, 1, 10)], dt.timedelta(microseconds=1)
    codes = [float(code) for code in range(-2, 26, 2)]
    return [
        number("income", [-2.5, 0.0, 0.1, 50.0]),
        number("months", [-8.5, -8.0, 3.0, 120.0], special=(-9.0, -8.0, 0.0, 99.0)),
        Column({"name": "owner", "kind": "boolean"}, [0.0, 0.5], pa.array([True, False, None])),
        moments({"name": "opened", "kind": "date"}, days, dt.timedelta(days=1), pa.date32()),
        moments({"name": "seen", "kind": "timestamp", "utc": False}, times, tick, pa.timestamp("us")),
        moments(
            {"name": "paid", "kind": "timestamp", "utc": True},
            [time.replace(tzinfo=UTC) for time in times],
            tick,
            pa.timestamp("us", "Asia/Kolkata"),
        ),
        text("job", ["clerk", "driver", "nurse", "pilot", "smith"], ["actor", "judge", "zoologist"]),
        Column(
            {"name": "branch", "kind": "code", "levels": codes},
            [],
            pa.array([*codes, -0.0, -5.0, 1.0, 2.5, 99.0, math.inf, math.nan, None]),
        ),
    ]


def document(features: list[dict[str, Any]], trees: list[Any], **fields: Any) -> dict[str, Any]:
    defaults = {"named": True, "classes": [0, 1], "link": "logit", "combine": "sum", "base": [-0.3]}
    return {"format": "bettertrees", "version": 1, "features": features, "trees": trees} | defaults | fields


def random_test(rng: np.random.Generator, columns: list[Column], index: int) -> dict[str, Any]:
    feature, thresholds, _ = columns[index]
    codes = [code for code in feature.get("special", []) if rng.random() < 0.5]
    if rng.random() < 0.1:
        return {"type": "is_missing", "feature": index}
    if "levels" in feature:
        left = np.flatnonzero(rng.random(len(feature["levels"])) < rng.random())
        return {"type": "categories", "feature": index, "left": left.tolist()}
    if codes and rng.random() < 0.3:
        return {"type": "codes", "feature": index, "left": codes}
    return {"type": "threshold", "feature": index, "at": float(rng.choice(thresholds)), "codes_left": codes}


def random_tree(rng: np.random.Generator, columns: list[Column], root: int, cuts: int, outputs: int) -> Any:
    """Half of the cuts return to the root's feature. All values differ, so each tells its leaf."""

    def leaf() -> dict[str, Any]:
        return {"value": rng.normal(0, 0.3, outputs).tolist(), "weight": float(rng.integers(1, 100))}

    nodes = [leaf()]
    for cut in range(cuts):
        test = random_test(rng, columns, int(rng.integers(len(columns))) if cut % 2 else root)
        side = "left" if test["type"] == "is_missing" or rng.random() < 0.5 else "right"
        leaves = [node for node in nodes if "split" not in node]
        leaves[rng.integers(len(leaves))]["split"] = {
            "test": test,
            "missing": side,
            "first_child": len(nodes),
        }
        nodes += [leaf(), leaf()]
    for node in reversed(nodes):
        if "split" in node:
            node["weight"] = sum(nodes[node["split"]["first_child"] + side]["weight"] for side in (0, 1))
    return nodes


def random_rows(columns: list[Column], count: int = 300) -> pa.Table:
    """Each value of each column, in random company."""
    rng = np.random.default_rng(1)
    picks = {c.feature["name"]: c.values.take(rng.permutation(count) % len(c.values)) for c in columns}
    return pa.table({"id": np.arange(count), **picks})


def random_case(columns: list[Column], sizes: list[int], seed: int = 0, **fields: Any) -> Case:
    """A tree for each of ``sizes``, with that many cuts. The roots take the columns in turn."""
    rng, outputs = np.random.default_rng(seed), len(fields.get("base", [0]))
    trees = [random_tree(rng, columns, at % len(columns), cuts, outputs) for at, cuts in enumerate(sizes)]
    model = bettertrees.from_dict(document([column.feature for column in columns], trees, **fields))
    return Case(model, random_rows(columns))


def with_surrogates(columns: list[Column], sizes: list[int], **fields: Any) -> Case:
    """A :func:`random_case` whose cuts have up to three surrogates, and whose rows lack many values."""
    model, rows = random_case(columns, sizes, **fields)
    saved, rng = model.to_dict(), np.random.default_rng(2)
    for node in (node for tree in saved["trees"] for node in tree):
        if "split" in node and node["split"]["test"]["type"] != "is_missing":
            node["split"]["surrogates"] = [
                {
                    "test": random_test(rng, columns, int(index)),
                    "mirror": rng.random() < 0.5,
                    "association": 0.5,
                }
                for index in rng.integers(len(columns), size=rng.integers(4))
            ]
    blanked = {
        name: rows[name].take(pa.array(np.arange(len(rows)), mask=rng.random(len(rows)) < 0.3))
        for name in rows.column_names[1:]
    }
    return Case(bettertrees.from_dict(saved), pa.table({"id": rows["id"], **blanked}))


def stumps(columns: list[Column]) -> Case:
    """A cut at every threshold and for every level, once with each side for missing values."""
    model, rows = random_case(columns, [])
    for feature, thresholds, _ in columns:
        for cut in thresholds or [{level} for level in feature["levels"]]:
            for side in ("left", "right"):
                model.add_stump(feature["name"], cut, -0.125, 0.1, missing=side)
    return Case(model, rows)


def awkward_numbers() -> Case:
    huge = [-1.7e308, 1e308, 2.0**30 + 29.5, 1.7e9 + 29, 25e6 + 0.29, 20240110.0]
    tiny = [1e-50, -1e-50, 1e-300, 5e-324, sys.float_info.min, 0.1 + 0.2, 1.0, math.nextafter(1.0, 2.0)]
    return stumps([number("huge", huge), number("tiny", tiny)])


def column_types() -> Case:
    singles = np.float32([0.1, 0.7, 2**24, 2**24 + 2, np.inf, np.nan]).tolist()
    wholes = [2, 3, -3, 2**53, 2**53 + 1, 2**53 + 2, 2**63 - 1]
    decimals = [Decimal(digits) for digits in ("0.09", "0.10", "0.11", "50.00", "1234567.89")]
    return stumps(
        [
            stored_as("single", [0.1, 0.7, singles[0], 2.0**24 + 1.5], singles, pa.float32()),
            stored_as("whole", [2.5, -3.0, 2.0**53, 1e300], wholes, pa.int64()),
            stored_as("small", [2.0, 2.5, 1e10], [2, 3, 30_000], pa.int16()),
            stored_as("money", [*around(0.1), 50.0, 1234567.89], decimals, pa.decimal128(12, 2)),
            Column({"name": "zip", "kind": "code", "levels": [7, 9.5]}, [], pa.array([7, 9, 10, None])),
        ]
    )


def truncated_codes() -> Case:
    codes = [-2.0, 0.0, 1.0, 3.0, 4.0, 1000.0, 2.0**23 + 1]
    # Halfway to the single below a code, and to the one below 0.
    ties = [*((code + float(np.nextafter(np.float32(code), np.float32(-9)))) / 2 for code in codes), 2.0**31]
    others = [-1.5, -0.5, 0.5, 3.7, 1e300, -1e300, math.inf, -math.inf, math.nan, None]
    values = pa.array([*around(-1.0, *codes, *ties), *others])
    wholes, columns = pa.array([-2, 0, 3, 2**23 + 1, 2**40, None]), []
    for precision in ("double", "single"):
        feature = {"truncate": precision, "kind": "code", "levels": codes}
        columns += [
            Column(feature | {"name": f"{precision} code"}, [], values),
            Column(feature | {"name": f"{precision} whole"}, [], wholes),
            Column({"name": precision, "kind": "number", "truncate": precision}, [-0.7, 0.2, 3.5], values),
        ]
    return stumps(columns)


def hostile_levels() -> Case:
    levels = [*HOSTILE, "", "a", "a ", "é", "\\n", "tab\t\r\n", "${x}", "None", "\u2028\U000e0001"]
    return stumps([text("job", levels, ["A", "a  ", "e", "e\u0301", " ", "\n", "slash", "linebreak"])])


def hostile_names() -> Case:
    columns = [number(name, [0.5]) for name in [*HOSTILE, "n" * 70]]
    return random_case(columns, [2] * len(columns), classes=["ok\r'", "bad\nSELECT 1; ${x} --\\"])


def clashing_names() -> Case:
    names = ["income", "score", "P", "t1_income", "input_score", "label", "_constant0"]
    return random_case([number(name, [0.5]) for name in names], [2] * len(names))


def extreme_logits() -> Case:
    model, rows = random_case([number("x", [0.0]), number("y", [0.0])], [], base=[0.0])
    model.add_stump("x", 0.0, -45.0, 0.0)
    model.add_stump("y", 0.0, -800.0, 800.0)
    model.add_stump("y", math.nan, 800.0, 0.0, missing="left")
    return Case(model, rows)


def deep_chain() -> Case:
    """One tree of 512 cuts, each below the last."""
    nodes: list[dict[str, Any]] = []
    for cut in range(512):
        test = {"type": "threshold", "feature": 0, "at": cut}
        split = {"test": test, "missing": "right", "first_child": 2 * cut + 1}
        nodes += [{"value": [0], "weight": 513 - cut, "split": split}, {"value": [cut / 100], "weight": 1}]
    nodes.append({"value": [-1], "weight": 1})
    model = bettertrees.from_dict(document([{"name": "x", "kind": "number"}], [nodes]))
    values = [*np.arange(-1, 514, 0.5), math.nan, None]
    return Case(model, pa.table({"id": np.arange(len(values)), "x": values}))


def fitted() -> Case:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "income": np.where(rng.random(1500) < 0.1, np.nan, rng.lognormal(3, 1, 1500)),
            "months": rng.choice([-9, -8, *range(20)], 1500),
            "job": rng.choice(list("abcdefgh"), 1500),
        }
    )
    risk = (frame.income > 20) * 1.5 + frame.job.isin(["b", "e"]) * frame.months / 8 + (frame.months == -9)
    labels = np.where(rng.logistic(size=1500) < risk - 1, "bad", "good")
    model = bettertrees.BudgetClassifier(12, special_values={"months": [-9, -8]}).fit(frame, labels)
    return Case(model.model_, pa.table({"id": np.arange(300), **frame[:300]}))


_linked = partial(random_case, every_kind(), [3, 0, 2, 4])
_BUILDERS: dict[str, Callable[[], Case]] = {
    "every kind": lambda: random_case(every_kind(), [1] * 24 + [5] * 24 + [0]),
    "awkward numbers": awkward_numbers,
    "column types": column_types,
    "truncated codes": truncated_codes,
    "hostile levels": hostile_levels,
    "hostile names": hostile_names,
    "clashing names": clashing_names,
    "no trees": lambda: random_case(every_kind(), [], combine="mean"),
    "extreme logits": extreme_logits,
    "512 stumps": lambda: random_case([number("x", [0.5, 1.5]), text("y", ["a", "b"], ["c"])], [1] * 512),
    "512 deep": deep_chain,
    "fitted": fitted,
    "softmax": lambda: _linked(link="softmax", classes=["a", "b", "c"], base=[0.2, -900.0, 0.0]),
    "forest": lambda: _linked(link="identity", combine="mean", classes=[False, True], base=[0.0, 0.0]),
    "regression": lambda: _linked(link="identity", classes=[], base=[10.0]),
    "counts": lambda: _linked(link="log", classes=[]),
}
CASES = list(_BUILDERS)
#: The cases that have a scorecard.
CARD_CASES = CASES[: CASES.index("softmax")]

_FOREST: dict[str, Any] = {"link": "identity", "combine": "mean", "base": [0.0, 0.0]}
_NESTED_BUILDERS: dict[str, Callable[[], Case]] = {
    "surrogates": lambda: with_surrogates(every_kind(), [1] * 24 + [4] * 8 + [0]),
    "deep forest": lambda: random_case(every_kind(), [150, 70, 3], **_FOREST),
    "deep forest with surrogates": lambda: with_surrogates(every_kind(), [100, 60], **_FOREST),
}
#: The cases whose SQL nests.
NESTED_CASES = list(_NESTED_BUILDERS)


@cache
def case(name: str) -> Case:
    return (_BUILDERS | _NESTED_BUILDERS)[name]()
