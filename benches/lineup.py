"""Every public estimator, with its peers and the rows that it is timed on."""

from collections.abc import Callable
from typing import NamedTuple

from peers import LightGBMCV, boosters, cart, forests, one_tree, tuned_tree
from tables import CLASSES

import bettertrees as bt
from bettertrees.experimental import ObliqueFIGSClassifier, PrecisionTreeClassifier


class Entry(NamedTuple):
    """`make` takes a budget of cuts, and `peers` takes our fitted model, whose size they match."""

    make: Callable
    peers: Callable
    rows: int
    most_rows: int
    task: str = "binary"


def same_budget(**settings):
    return lambda ours: boosters(ours.max_splits, **settings)


def same_cuts(ours):
    """Trees of three cuts, on as few bins as ours. They are spared our search for where to stop."""
    return boosters(ours.n_splits_, leaves=4, rate=0.3, bins=ours.max_bins)


def same_leaves(ours):
    return one_tree(ours.max_leaf_nodes)


# `FIGSClassifier` is another name for `InterleavedTreeClassifier`, whose default search is the first entry's.
LINEUP = {
    "BudgetClassifier": Entry(bt.BudgetClassifier, same_budget(), 200_000, 10_000_000),
    "BudgetClassifier/multiclass": Entry(
        bt.BudgetClassifier, same_budget(outputs=CLASSES), 30_000, 2_000_000, "multiclass"
    ),
    "BudgetRegressor": Entry(
        bt.BudgetRegressor, same_budget(kind="Regressor"), 50_000, 2_000_000, "regression"
    ),
    "BudgetClassifierCV": Entry(
        lambda cuts: bt.BudgetClassifierCV((4, 8, 16, 32, max(cuts, 64))),
        lambda ours: {"LightGBM": LightGBMCV(max(ours.budgets), ours.cv)},
        10_000,
        500_000,
    ),
    "InterleavedTreeClassifier/stepwise": Entry(
        lambda cuts: bt.InterleavedTreeClassifier(cuts, search="stepwise"), same_budget(), 30_000, 1_000_000
    ),
    "SumOfOptimalTrees": Entry(lambda cuts: bt.SumOfOptimalTrees(cuts // 3), same_cuts, 30_000, 1_000_000),
    "CompactTreeBooster": Entry(bt.CompactTreeBooster, same_cuts, 20_000, 500_000),
    "AdditiveTreeBooster": Entry(lambda _: bt.AdditiveTreeBooster(), same_cuts, 20_000, 200_000),
    "ObliqueFIGSClassifier": Entry(ObliqueFIGSClassifier, same_budget(), 20_000, 500_000),
    "LightGBMRefitClassifier": Entry(bt.LightGBMRefitClassifier, same_budget(leaves=4), 30_000, 1_000_000),
    "FastDecisionTreeClassifier": Entry(
        lambda _: bt.FastDecisionTreeClassifier(), lambda _: cart(), 20_000, 1_000_000
    ),
    "FastDecisionTreeClassifier/budget": Entry(
        lambda cuts: bt.FastDecisionTreeClassifier(max_leaf_nodes=cuts + 1), same_leaves, 20_000, 2_000_000
    ),
    "FastDecisionTreeClassifierCV": Entry(
        lambda _: bt.FastDecisionTreeClassifierCV((4, 16, 64, 256)),
        lambda ours: tuned_tree(ours.leaves_grid, ours.cv),
        5_000,
        500_000,
    ),
    "PrecisionTreeClassifier": Entry(
        lambda cuts: PrecisionTreeClassifier(max_leaf_nodes=cuts + 1), same_leaves, 20_000, 1_000_000
    ),
    "SurrogateDecisionTreeClassifier": Entry(
        lambda _: bt.SurrogateDecisionTreeClassifier(), lambda _: cart(), 20_000, 500_000
    ),
    "SurrogateDecisionTreeRegressor": Entry(
        lambda _: bt.SurrogateDecisionTreeRegressor(),
        lambda _: cart("Regressor"),
        20_000,
        500_000,
        "regression",
    ),
    "SurrogateRandomForestClassifier": Entry(
        lambda _: bt.SurrogateRandomForestClassifier(10), lambda _: forests(10), 20_000, 200_000
    ),
    "SurrogateRandomForestRegressor": Entry(
        lambda _: bt.SurrogateRandomForestRegressor(10),
        lambda _: forests(10, "Regressor"),
        20_000,
        200_000,
        "regression",
    ),
    # Five trees for each of two classes.
    "JointSplitForestClassifier": Entry(
        lambda _: bt.JointSplitForestClassifier(5), lambda _: forests(10), 10_000, 100_000
    ),
}


def ours(name, cuts=16):
    return LINEUP[name].make(cuts).set_params(n_jobs=1, random_state=0)
