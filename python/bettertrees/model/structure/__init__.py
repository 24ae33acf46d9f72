"""Read-only views of a model, from which every printout, plot and export is rendered.

The core derives the conditions and their wording, so no renderer repeats the routing rule.
"""

from bettertrees.model.structure.features import (
    Condition,
    Feature,
    Interval,
    Levels,
    Profile,
    Span,
    parse_condition,
)
from bettertrees.model.structure.trees import Node, SmallTree, Split, codes_left_of, parse_split, threshold_of
from bettertrees.model.structure.whole import Rule, Structure, Vote

__all__ = [
    "Condition",
    "Feature",
    "Interval",
    "Levels",
    "Node",
    "Profile",
    "Rule",
    "SmallTree",
    "Span",
    "Split",
    "Structure",
    "Vote",
    "codes_left_of",
    "parse_condition",
    "parse_split",
    "threshold_of",
]
