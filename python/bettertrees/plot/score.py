"""The one score that a plot shows."""

import math
from typing import Any

from bettertrees.model.structure import Node, Rule, Structure
from bettertrees.model.wording import amount, percent


class Score:
    """One output of a model: its only one, or that of a class."""

    def __init__(self, structure: Structure, for_class: Any) -> None:
        classes, self._link = list(structure.classes), structure.link
        if structure.vote:
            raise ValueError("the plots do not apply to a joint-split forest; read it with export_text()")
        if len(structure.base) == 1:
            if for_class is not None:
                raise ValueError("for_class needs a model with a score per class, but this has one score")
            self.output, label = 0, classes[-1] if classes else None
        elif for_class in classes:
            self.output = classes.index(for_class)
            label = classes[self.output]
        else:
            raise ValueError(f"the model has a score per class: for_class must be one of {classes}")
        self._needs_offset = structure.offset
        self.base = structure.base[self.output]
        self._divisor = structure.n_trees if structure.combine == "mean" else 1
        self.name = {
            "logit": f"log-odds of class {label!r}",
            "softmax": f"margin of class {label!r}",
            "identity": f"probability of class {label!r}" if classes else "prediction",
            "log": "log of the prediction",
        }[self._link] + (", before the offset" if structure.offset else "")

    def added_by(self, leaf: Node | Rule) -> float:
        """What a leaf adds to the base."""
        return leaf.value[self.output] / self._divisor

    def outcome(self, margins: tuple[float, ...]) -> str:
        """What a row's margins predict, in words; empty if they are the prediction or lack an offset."""
        if self._link == "identity" or self._needs_offset:
            return ""
        if self._link == "log":
            return f"prediction {amount(math.exp(margins[0]), sign='-')}"
        rivals = (*margins, 0.0) if self._link == "logit" else margins
        odds = [math.exp(margin - max(rivals)) for margin in rivals]
        return f"probability {percent(odds[self.output] / sum(odds))}"
