"""A first look at the columns, one cut at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bettertrees import _core
from bettertrees.input import settings
from bettertrees.input.roles import SpecialValues, column_roles
from bettertrees.input.tables import training_table
from bettertrees.input.targets import class_target, per_row

_FIGURES = ("gain", "threshold", "rank_mean", "top_k_freq", "threshold_iqr")


def screen_features(
    X: object,
    y: object,
    margin: object = None,
    sample_weight: object = None,
    *,
    n_boot: int = 30,
    top_k: int = 5,
    min_weight: float = 20.0,
    special_values: SpecialValues = None,
    categorical_features: Any = "auto",
    n_jobs: int | None = None,
    random_state: Any = None,
) -> dict[str, NDArray[Any]]:
    """Each column's best single cut for two classes, and how well it stands up to resampling.

    Parameters
    ----------
    margin : array, optional
        A model's log-odds per row. The gains are then what each column would add to that model,
        once its intercept is refitted.
    n_boot : int, default=30
        The number of Poisson bootstrap resamples.
    top_k : int, default=5
        The ranks that count for ``top_k_freq``.

    The other parameters are those of :class:`SumOfOptimalTrees`.

    Returns
    -------
    Arrays in the order of the columns, in a dict that ``pandas.DataFrame`` takes: the ``feature``'s
    name; its best ``cut`` in words, with the ``gain`` and ``threshold``; and over the resamples its mean
    rank by gain from 1 (``rank_mean``), how often it is among the best (``top_k_freq``), and the
    interquartile range of its threshold (``threshold_iqr``). A figure that does not exist is NaN; dates
    count microseconds since 1970.
    """
    table = training_table(X)
    _, target = class_target(y, sample_weight, only_two=True)
    if margin is not None:
        target = target._replace(offsets=per_row("margin", margin, len(target.values), 1).ravel())
    chosen = {
        "n_boot": settings.whole("n_boot", n_boot),
        "top_k": settings.whole("top_k", top_k, 1),
        "min_weight": settings.real("min_weight", min_weight),
        **column_roles(table, categorical_features, special_values),
        "seed": settings.seed(random_state),
    }
    cuts, figures = zip(*_core.screen(table, target, chosen, settings.jobs(n_jobs)), strict=True)
    words = {"feature": np.array(table.feature_names(), dtype=object), "cut": np.array(cuts, dtype=object)}
    return words | dict(zip(_FIGURES, np.array(figures).T, strict=True))
