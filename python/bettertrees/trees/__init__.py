"""Single trees and forests."""

from bettertrees.trees.fast import FastDecisionTreeClassifier, FastDecisionTreeClassifierCV
from bettertrees.trees.forests import SurrogateRandomForestClassifier, SurrogateRandomForestRegressor
from bettertrees.trees.importance import impurity_importance, permutation_importance, surrogate_importance
from bettertrees.trees.surrogate import SurrogateDecisionTreeClassifier, SurrogateDecisionTreeRegressor

__all__ = [
    "FastDecisionTreeClassifier",
    "FastDecisionTreeClassifierCV",
    "SurrogateDecisionTreeClassifier",
    "SurrogateDecisionTreeRegressor",
    "SurrogateRandomForestClassifier",
    "SurrogateRandomForestRegressor",
    "impurity_importance",
    "permutation_importance",
    "surrogate_importance",
]
