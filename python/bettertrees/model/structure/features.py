"""Features, and conditions on their values."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from bettertrees.input.columns import EPOCH

_LATEST = dt.datetime.max - EPOCH


@dataclass(frozen=True)
class Profile:
    """A rough outline of a feature's training values."""

    missing: float
    #: The share of each level, or of each special code.
    shares: tuple[float, ...]
    #: The medians of equally heavy slices of the ordinary values.
    quantiles: tuple[float, ...]


@dataclass(frozen=True)
class Feature:
    """An input column. Encoded, a level is its position and a time is microseconds since 1970."""

    index: int
    name: str
    #: The name as printouts show it.
    label: str
    kind: Literal["number", "boolean", "date", "timestamp", "text", "code"]
    utc: bool
    levels: tuple[Any, ...]
    special: tuple[float, ...]
    profile: Profile | None
    #: Numbers up to this magnitude are read as 0.
    zero_within: float | None = None
    #: The precision in which a fraction is cut off a code.
    truncate: Literal["double", "single"] | None = None

    @property
    def is_categorical(self) -> bool:
        return self.kind in ("text", "code")

    @property
    def is_time(self) -> bool:
        return self.kind in ("date", "timestamp")

    def decode(self, value: float) -> Any:
        """An encoded value as users hold it."""
        if self.is_categorical:
            return self.levels[int(value)]
        if not self.is_time:
            return value
        # As a float, the last instant of 9999, a common "never", rounds up beyond Python's range.
        moment = EPOCH + min(dt.timedelta(microseconds=int(value)), _LATEST)
        if self.kind == "date" and moment.time() == dt.time():
            return moment.date()
        return moment.replace(tzinfo=dt.timezone.utc) if self.utc else moment


class Interval(NamedTuple):
    """The values with ``above < value <= up_to``; a bound of ``None`` admits infinity too."""

    above: float | None
    up_to: float | None


class Condition(NamedTuple):
    """The values of one feature that are admitted. A special code is never inside ``interval``."""

    feature: int
    interval: Interval | None
    codes: tuple[float, ...]
    #: Positions in the feature's levels.
    levels: tuple[int, ...]
    #: Whether missing values, and so unknown levels, are admitted.
    missing: bool


class Levels(NamedTuple):
    """The admitted values of a feature whose unknown levels count as present."""

    feature: int
    listed: Sequence[int]
    #: Whether all levels but the listed ones are admitted, rather than the listed ones.
    negated: bool
    missing: bool


#: What a box of a joint test's cells admits of one feature.
Span = Condition | Levels


def parse_feature(index: int, label: str, fields: dict[str, Any]) -> Feature:
    outline = fields.get("profile")
    return Feature(
        index=index,
        name=fields["name"],
        label=label,
        kind=fields["kind"],
        utc=fields.get("utc", False),
        levels=tuple(fields.get("levels", ())),
        special=tuple(fields.get("special", ())),
        zero_within=fields.get("zero_within"),
        truncate=fields.get("truncate"),
        profile=outline
        and Profile(
            outline["missing"], tuple(outline.get("shares", ())), tuple(outline.get("quantiles", ()))
        ),
    )


def parse_condition(fields: dict[str, Any]) -> Condition:
    interval = fields["interval"] and Interval(**fields["interval"])
    return Condition(
        fields["feature"], interval, tuple(fields["codes"]), tuple(fields["levels"]), fields["missing"]
    )


def parse_span(fields: dict[str, Any]) -> Span:
    return Levels(**fields) if "listed" in fields else parse_condition(fields)
