"""Means, wins and intervals from runs, of which a slow peer may have only some."""

import pandas as pd
from contenders import NO_LIMIT, OURS
from scipy import stats
from timing import show

RECORDED = " (recorded)"


def means(runs, seeds, column="points"):
    """Models by budgets. Only cells with a run for every table and seed are filled, so all are comparable."""
    cells = runs[runs.seed.isin(seeds)].groupby(["model", "cuts"], sort=False)[column]
    return cells.mean()[cells.count() == runs.dataset.nunique() * len(seeds)].unstack().sort_index(axis=1)


def shared_seeds(runs):
    """The seeds that the most models have on every table."""
    filled = pd.Series({seed: len(means(runs, [seed])) for seed in sorted(set(runs.seed))})
    return filled.index[filled == filled.max()].tolist()


def pairs(runs):
    """Our lead over each run of a peer. One without a size limit meets each of our budgets."""
    both = runs[runs.model != OURS].merge(
        runs.loc[runs.model == OURS, ["dataset", "seed", "cuts", "points"]],
        on=["dataset", "seed"],
        suffixes=("_peer", ""),
    )
    both = both[(both.cuts_peer == both.cuts) | (both.cuts_peer == NO_LIMIT)]
    return both.assign(lead=both.points - both.points_peer)


def leads(runs):
    """By peer and budget: the mean lead, half of its 95% t interval over tables, and the tables won."""
    by_table = pairs(runs).groupby(["model", "cuts", "dataset"]).lead.agg(["mean", "size"])
    cells = by_table.groupby(["model", "cuts"])
    tables = cells.size()
    return pd.DataFrame(
        {
            "lead": cells["mean"].mean(),
            "margin": cells["mean"].sem() * stats.t.ppf(0.975, tables - 1),
            "wins": cells["mean"].agg(lambda lead: (lead > 0).sum()),
            "tables": tables,
            "runs": cells["size"].sum(),
        }
    )


def show_budgets(title, table, digits=2):
    show(title, table.rename(columns={NO_LIMIT: "no limit"}), digits)


def print_standings(runs):
    shared, every = shared_seeds(runs), sorted(set(runs.seed))
    for seeds in [shared] if shared == every else [shared, every]:
        show_budgets(f"Mean test AUC in points, seeds {seeds}", means(runs, seeds))
    show_budgets(f"Mean real cuts, seeds {shared}", means(runs, shared, "real_cuts"), 1)
    if (runs.model != OURS).any():
        show_budgets(f"Lead of {OURS}, with a 95% interval of lead ± margin", leads(runs))
        for model, both in pairs(runs).groupby("model"):
            show_budgets(f"Lead over {model} by table", both.pivot_table("lead", "dataset", "cuts"))
