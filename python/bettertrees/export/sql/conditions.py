"""A condition on one feature as an SQL predicate."""

import datetime as dt
from collections.abc import Iterable

from bettertrees.export.sql.dialects import Dialect
from bettertrees.export.truncation import ABOVE, BELOW, SPLITTER
from bettertrees.model.structure import Condition, Feature, Interval, Span
from bettertrees.model.structure.membership import contains


def _any_of(options: list[list[str]]) -> str:
    if len(options) > 1:
        return "(" + " OR ".join(f"({' AND '.join(o)})" if len(o) > 1 else o[0] for o in options) + ")"
    return " AND ".join(options[0]) if options else "1 = 0"


def _truncated(value: str, precision: str, dialect: Dialect) -> str:
    above, below, splitter = map(dialect.double, (ABOVE[precision], BELOW, SPLITTER))
    rounded = f"{value} * {splitter} - ({value} * {splitter} - {value})" if precision == "single" else value
    return f"CASE WHEN {value} > {above} AND {value} < {below} THEN FLOOR(ABS({rounded})) ELSE {value} END"


class Column:
    """A feature as one dialect reads it from the expression ``reference``."""

    def __init__(self, feature: Feature, reference: str, dialect: Dialect) -> None:
        self._feature, self._reference, self._dialect = feature, reference, dialect
        template = {
            "number": dialect.number_column,
            "code": dialect.number_column,
            "boolean": "{}",
            "text": dialect.text_column,
        }.get(feature.kind, dialect.utc_column if feature.utc else dialect.wall_clock_column)
        self._value = value = template.format(reference)
        if feature.zero_within:
            tiny = dialect.double(feature.zero_within)
            self._value = f"CASE WHEN ABS({value}) <= {tiny} THEN 0 ELSE {value} END"
        if feature.truncate:
            self._value = _truncated(value, feature.truncate, dialect)
        self._is_nan = [dialect.is_nan.format(reference)] if dialect.is_nan and not feature.is_time else []

    def predicate(self, condition: Condition) -> str:
        """True for the admitted rows, and false or NULL for the others; safe to join with ``AND``."""
        feature, interval = self._feature, condition.interval
        if feature.is_categorical:
            options = self._among(len(feature.levels), condition.levels, condition.missing)
        elif feature.kind == "boolean":
            flags = [flag for flag in (0, 1) if contains(interval, flag)]
            options = self._among(2, flags, condition.missing)
        else:
            options = self._ordered(condition)
        return _any_of(options)

    def within(self, span: Span) -> str:
        """Like :meth:`predicate`, for one side of a box of cells."""
        if isinstance(span, Condition):
            return self.predicate(span)
        listing = self._listing(span.listed, negated=span.negated)
        is_nan = self._is_nan if self._feature.kind == "code" else []
        gaps = [[test] for test in (f"{self._reference} IS NULL", *is_nan) if span.missing]
        if not span.negated:
            return _any_of([[test] for test in listing] + gaps)
        present = listing or [f"{self._reference} IS NOT NULL"]
        return _any_of([present + [f"NOT {test}" for test in is_nan if not span.missing], *gaps])

    def as_number(self) -> str:
        """The value as a term of an oblique cut."""
        if self._feature.is_time:
            raise ValueError(f"SQL cannot express an oblique cut that adds the time {self._feature.name!r}")
        if self._feature.kind == "boolean":
            false, true = self._dialect.booleans
            return f"CASE {self._reference} WHEN {true} THEN 1 WHEN {false} THEN 0 END"
        return self._value

    def _among(self, count: int, admitted: Iterable[int], missing: bool) -> list[list[str]]:
        if not missing:
            return [[test] for test in self._listing(admitted)]
        # Naming the other levels lets unknown ones and NaN through with the missing values.
        others = self._listing(sorted(set(range(count)).difference(admitted)), negated=True)
        return [others, [f"{self._reference} IS NULL"]] if others else [["1 = 1"]]

    def _ordered(self, condition: Condition) -> list[list[str]]:
        interval, options = condition.interval, []
        inside = [code for code in self._feature.special if contains(interval, code)]
        if interval:
            barred = self._listing([code for code in inside if code not in condition.codes], negated=True)
            # NaN can pass for the greatest number, so only an upper bound is sure to keep it out.
            guarded = self._is_nan if interval.up_to is None and not condition.missing else []
            options.append(self._bounds(interval) + barred + [f"NOT {test}" for test in guarded])
        options += [[test] for test in self._listing(code for code in condition.codes if code not in inside)]
        if condition.missing:
            options += [[test] for test in (f"{self._reference} IS NULL", *self._is_nan)]
        return options

    def _bounds(self, interval: Interval) -> list[str]:
        bounds = [
            f"{self._value} {operator} {self._literal(bound)}"
            for operator, bound in zip((">", "<="), interval, strict=True)
            if bound is not None
        ]
        return bounds or [f"{self._reference} IS NOT NULL"]

    def _listing(self, values: Iterable[float], *, negated: bool = False) -> list[str]:
        """A test of membership, or nothing when there are no values."""
        shown = list(map(self._literal, values))
        if len(shown) == 1:
            return [f"{self._value} {'<>' if negated else '='} {shown[0]}"]
        return [f"{self._value} {'NOT IN' if negated else 'IN'} ({', '.join(shown)})"] if shown else []

    def _literal(self, encoded: float) -> str:
        feature, dialect = self._feature, self._dialect
        if feature.kind == "boolean":
            return dialect.booleans[int(encoded)]
        if feature.kind == "text":
            return dialect.string(feature.decode(encoded) + dialect.text_end)
        return self._time(encoded) if feature.is_time else dialect.double(feature.decode(encoded))

    def _time(self, microseconds: float) -> str:
        feature, dialect = self._feature, self._dialect
        try:
            moment = feature.decode(microseconds)
        except OverflowError:
            raise ValueError(f"a threshold of {feature.name!r} lies outside the years 1 to 9999") from None
        if not isinstance(moment, dt.datetime):
            if not dialect.times_are_text:
                return dialect.date.format(moment)
            moment = dt.datetime.combine(moment, dt.time())
        shown = moment.replace(tzinfo=None).isoformat(
            " ", "microseconds" if dialect.times_are_text else "auto"
        )
        return (dialect.utc if feature.utc else dialect.wall_clock).format(shown)
