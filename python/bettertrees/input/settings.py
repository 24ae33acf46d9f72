"""Type checks for settings. The core checks their ranges."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

# Above every limit of the core, and within its integers.
_LARGEST = 2**62


def whole(name: str, value: object, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if int(value) > _LARGEST:
        raise ValueError(f"{name} must be a whole number of at most 2**62, not {value!r}")
    return int(value)


def optional_whole(name: str, value: object, least: int = 0) -> int | None:
    return None if value is None else whole(name, value, least)


def real(name: str, value: object) -> float:
    if isinstance(value, (bool, np.timedelta64)) or not isinstance(value, (Real, Decimal)):
        raise ValueError(f"{name} must be a number, not {value!r}")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{name} is too large for float64") from None


def optional_real(name: str, value: object) -> float | None:
    return None if value is None else real(name, value)


def reals(name: str, values: object) -> NDArray[np.float64]:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error


def one_of(name: str, value: object, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def flag(name: str, value: object) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def unless_auto(value: object) -> object:
    """``None`` for ``"auto"``."""
    return None if isinstance(value, str) and value == "auto" else value


def is_list(value: object) -> TypeGuard[Iterable[Any]]:
    """Whether ``value`` holds several values, in any container."""
    single = isinstance(value, (str, bytes, Mapping)) or getattr(value, "ndim", None) == 0
    return not single and isinstance(value, Iterable)


def listed(name: str, value: object) -> list[Any]:
    if not is_list(value):
        raise ValueError(f"{name} must be a list, not {value!r}")
    return list(value)


def jobs(n_jobs: object) -> int | None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or not 0 < abs(int(n_jobs)) <= _LARGEST):
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    return None if n_jobs is None else int(n_jobs)


def scorer(scoring: object) -> Any:
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise ValueError(f"scoring must be None, the name of a scorer or a callable, not {scoring!r}")
    return scoring


def seed(random_state: object) -> int:
    """``None`` is a fixed seed too: the same data gives the same model."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    return optional_whole("random_state", random_state) or 0


def feature_position(setting: str, feature: object, names: Sequence[str]) -> int:
    """The position of a feature given by name or by position."""
    if isinstance(feature, str):
        if feature in names:
            return names.index(feature)
        hint = "".join(f"; did you mean {near!r}?" for near in get_close_matches(feature, names, n=1))
        raise ValueError(f"{setting}: there is no feature named {feature!r}{hint}")
    if isinstance(feature, bool) or not isinstance(feature, Integral) or not 0 <= int(feature) < len(names):
        raise ValueError(f"{setting}: {feature!r} is not a feature's name or a position below {len(names)}")
    return int(feature)


def by_feature(setting: str, mapping: object, names: Sequence[str]) -> dict[int, Any]:
    """A mapping from features, keyed by their positions."""
    if not isinstance(mapping, Mapping):
        raise ValueError(f"{setting} must be a dict keyed by feature, not {mapping!r}")
    resolved = {feature_position(setting, feature, names): value for feature, value in mapping.items()}
    if len(resolved) < len(mapping):
        raise ValueError(f"{setting} gives one feature twice, by name and by position")
    return resolved


def monotone_signs(monotone: object, names: Sequence[str]) -> list[tuple[int, int]]:
    signs = {} if monotone is None else by_feature("monotone", monotone, names)
    for position, sign in signs.items():
        if isinstance(sign, bool) or not isinstance(sign, Real) or float(sign) not in (-1, 0, 1):
            raise ValueError(f"monotone: {names[position]!r} needs 1, -1 or 0, not {sign!r}")
    return [(position, int(sign)) for position, sign in signs.items()]
