"""The one timing loop, by the wall clock, and the tables that it fills."""

import time

import numpy as np
import pandas as pd

OURS = "bettertrees"


def timed(work, *arguments, **options):
    """What `work` returns, and its seconds."""
    start = time.perf_counter()
    result = work(*arguments, **options)
    return result, time.perf_counter() - start


def best_times(calls, rounds, enough=np.inf):
    """Each call's least time. They take turns, so that a busy spell hits all alike.

    No further round starts once `enough` seconds are spent.
    """
    times, spent = dict.fromkeys(calls, np.inf), 0
    for _ in range(rounds):
        for name, call in calls.items():
            seconds = timed(call)[1]
            times[name], spent = min(times[name], seconds), spent + seconds
        if spent >= enough:
            break
    return times


def best_time(call, rounds, enough=np.inf):
    return best_times({OURS: call}, rounds, enough)[OURS]


def geometric_mean(values):
    return np.exp(np.log(values).mean())


def row(work, times, points=None):
    """Ours beside the fastest peer, if there is one. A ratio above 1 means that ours is faster."""
    found, peers = {"work": work, "ms": 1e3 * times[OURS]}, [name for name in times if name != OURS]
    if peer := min(peers, key=times.get, default=None):
        found |= {"fastest peer": peer, "peer ms": 1e3 * times[peer], "ratio": times[peer] / times[OURS]}
    if points:
        found |= {"points": points[OURS], "best peer's": max(map(points.get, peers), default=np.nan)}
    return found


def show(title, rows, digits=3):
    table = pd.DataFrame(rows)
    labelled = not isinstance(table.index, pd.RangeIndex)
    print(f"\n{title}\n{table.round(digits).to_string(index=labelled, na_rep='')}", flush=True)
    return table


def median_and_worst(table, ratio, case):
    """Two cells of a summary: the median of the column `ratio`, and its least with that row's `case`."""
    if ratio not in table or table[ratio].isna().all():
        return "|"
    worst = table.loc[table[ratio].idxmin()]
    return f"{table[ratio].median():.2f}|{worst[ratio]:.2f}, {worst[case]}"


def show_markdown(head, lines):
    print(
        f"\n|{'|'.join(head)}|\n{'|-' * len(head)}|", *(f"|{line}|" for line in lines), sep="\n", flush=True
    )
