"""The forest's settings as the core takes them."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from bettertrees.input import settings

#: What the command line's settings files default to, by the estimator's parameter.
YAML_DEFAULTS: Mapping[str, Any] = MappingProxyType(
    {
        "n_estimators": 1,
        "max_depth": 100,
        "max_eval_fit": 1000,
        "min_eval_fit": 10,
        "frac_eval_cat": 0.5,
        "n_rep": 5,
        "adaptive_n_rep": True,
        "n_cat": 3,
        "n_dims": 3,
        "calcs_per_dim": 5000,
        "score_method": "diff_dir_1.5",
        "smoothing": 0.0,
        "min_split_improvement": 0.0,
        "pair_corr_filter": True,
        "pair_corr_min_main": 0.9,
        "pair_corr_max_features": None,
        "spore_diff": 1.0,
        "leaf_score": "log_odds",
        "leaf_alpha": 0.5,
        "max_parallel_where": 100,
        "tree_combination": "mean",
        "class_combination": "youden",
        "random_state": 0,
    }
)

_LEAST = {
    "n_estimators": 1,
    "max_depth": 0,
    "max_eval_fit": 1,
    "min_eval_fit": 1,
    "n_rep": 1,
    "n_cat": 2,
    "n_dims": 1,
    "max_parallel_where": 1,
}
_REALS = ("frac_eval_cat", "smoothing", "min_split_improvement", "pair_corr_min_main", "spore_diff")


def combinations(tree_combination: object, class_combination: object) -> dict[str, str]:
    trees = settings.one_of("tree_combination", tree_combination, ("mean", "max", "maximum"))
    classes = settings.one_of("class_combination", class_combination, ("softmax", "youden", "max", "maximum"))
    return {
        "tree_combination": trees.replace("maximum", "max"),
        "class_combination": classes.replace("maximum", "max"),
    }


def core_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """An estimator's parameters with their types checked."""
    log_odds = settings.one_of("leaf_score", given["leaf_score"], ("log_odds", "weakened_diff")) == "log_odds"
    alpha = settings.real("leaf_alpha", given["leaf_alpha"])
    return {
        **{name: settings.whole(name, given[name], least) for name, least in _LEAST.items()},
        **{name: settings.real(name, given[name]) for name in _REALS},
        **{name: settings.flag(name, given[name]) for name in ("adaptive_n_rep", "pair_corr_filter")},
        **combinations(given["tree_combination"], given["class_combination"]),
        "calcs_per_dim": settings.optional_whole("calcs_per_dim", given["calcs_per_dim"]) or None,
        "pair_corr_max_features": settings.optional_whole(
            "pair_corr_max_features", given["pair_corr_max_features"]
        ),
        "score_method": str(given["score_method"]),
        "leaf_alpha": alpha if log_odds else None,
        "seed": settings.seed(given["random_state"]),
    }
