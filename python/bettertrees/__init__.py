"""Tree models small enough to read line by line."""

import importlib
from typing import TYPE_CHECKING

from bettertrees import _core
from bettertrees.model import SmallTree, TreeModel, from_dict, load

if TYPE_CHECKING:
    from bettertrees.importers import as_tree_sum, from_lightgbm
    from bettertrees.joint import JointSplitForestClassifier
    from bettertrees.sums import (
        AdditiveTreeBooster,
        BudgetClassifier,
        BudgetClassifierCV,
        BudgetRegressor,
        CompactTreeBooster,
        FIGSClassifier,
        InterleavedTreeClassifier,
        LightGBMRefitClassifier,
        SumOfOptimalTrees,
        TreeSum,
        screen_features,
    )
    from bettertrees.trees import (
        FastDecisionTreeClassifier,
        FastDecisionTreeClassifierCV,
        SurrogateDecisionTreeClassifier,
        SurrogateDecisionTreeRegressor,
        SurrogateRandomForestClassifier,
        SurrogateRandomForestRegressor,
        impurity_importance,
        permutation_importance,
        surrogate_importance,
    )

__version__: str = _core.VERSION

# Names are looked up in these modules on first use, so that loading and scoring a model do not wait for
# scikit-learn. A new name goes in the imports above and in __all__, and a new module here.
_MODULES = ("importers", "sums", "trees", "joint")

__all__ = [
    "AdditiveTreeBooster",
    "BudgetClassifier",
    "BudgetClassifierCV",
    "BudgetRegressor",
    "CompactTreeBooster",
    "FIGSClassifier",
    "FastDecisionTreeClassifier",
    "FastDecisionTreeClassifierCV",
    "InterleavedTreeClassifier",
    "JointSplitForestClassifier",
    "LightGBMRefitClassifier",
    "SmallTree",
    "SumOfOptimalTrees",
    "SurrogateDecisionTreeClassifier",
    "SurrogateDecisionTreeRegressor",
    "SurrogateRandomForestClassifier",
    "SurrogateRandomForestRegressor",
    "TreeModel",
    "TreeSum",
    "as_tree_sum",
    "from_dict",
    "from_lightgbm",
    "impurity_importance",
    "load",
    "permutation_importance",
    "screen_features",
    "surrogate_importance",
]


if not TYPE_CHECKING:

    def __getattr__(name):
        if name in _MODULES:
            return importlib.import_module(f"{__name__}.{name}")
        for home in _MODULES if name in __all__ else ():
            if hasattr(module := importlib.import_module(f"{__name__}.{home}"), name):
                return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
