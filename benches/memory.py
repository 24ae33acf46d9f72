"""The memory that a large fit takes beyond its input. Linux with glibc only."""

import ctypes
import re
from pathlib import Path

from tables import simulated

from bettertrees import BudgetClassifier


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def with_peak(work):
    """What `work` returns, and the most megabytes that it added to the process."""
    # Making a table leaves freed memory that a fit could take unseen, and a peak that must be reset.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    return work(), megabytes("VmHWM") - before


def report():
    X, y = simulated(1_000_000, 50)
    extra, given = with_peak(lambda: BudgetClassifier(16).fit(X, y))[1], X.nbytes / 1e6
    print(f"fit 1,000,000 x 50: {extra:.0f} MB beyond the {given:.0f} MB input ({extra / given:.0%})")
