"""Plots. Each method imports its drawing code, so that nothing else needs matplotlib."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bettertrees._extras import require
from bettertrees.input.settings import whole
from bettertrees.model.row import Row, as_rows
from bettertrees.model.state import Holder
from bettertrees.plot.score import Score

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Plotting(Holder):
    def plot_shapes(self, features: Iterable[int | str] | None = None, *, for_class: Any = None) -> "Figure":
        """A panel for each feature's effect on the score, all on one scale.

        With the other features held fixed, the effect of a value is the score at that value minus
        the mean score over the feature's training values. The line is its average over the other
        features, taken as independent. Where features share a path, a band spans the least and the
        most that they can make of it. Special codes and missing values stand beside the scale.

        Parameters
        ----------
        features : list of int or str, optional
            The features to draw, in this order; by default all that the model reads, strongest first.
        for_class : optional
            The class to draw, for a model with a score per class.
        """
        require("matplotlib", "plot")
        from bettertrees.plot import shapes

        return shapes.draw(self._structure, Score(self._structure, for_class), features)

    def plot_contributions(self, x: object, *, top: int = 16, for_class: Any = None) -> "Figure":
        """A waterfall from the base to one row's score, with the rule that it meets in each tree.

        Parameters
        ----------
        x : one row
            A frame of one row, a Series, a dict, a named tuple, a list or a 1-D array.
        top : int, default=16
            How many trees get a bar of their own, largest first. The others share one.
        for_class : optional
            The class to draw, for a model with a score per class.
        """
        require("matplotlib", "plot")
        from bettertrees.plot import contributions

        score = Score(self._structure, for_class)
        return contributions.draw(self._structure, score, self._row(x), whole("top", top, 1))

    def plot_trees(
        self, x: object = None, *, trees: Iterable[int] | None = None, for_class: Any = None
    ) -> "Figure":
        """The trees, with each node's ``(tree, node)`` handle as the editing methods take it.

        Parameters
        ----------
        x : one row, optional
            A row whose path to mark, given as in :meth:`plot_contributions`.
        trees : list of int, optional
            The trees to draw, counted from 0; by default all.
        for_class : optional
            The class to draw, for a model with a score per class.
        """
        require("matplotlib", "plot")
        from bettertrees.plot.trees import draw

        row = None if x is None else self._row(x)
        return draw(self._structure, Score(self._structure, for_class), row, trees)

    def plot_growth(self) -> "Figure":
        """The cuts in the order of ``growth_``, each with its tree, its handle and its gain."""
        require("matplotlib", "plot")
        from bettertrees.plot import growth

        return growth.draw(self._structure)

    def _row(self, x: object) -> Row:
        return Row(self._structure, self._table(as_rows(x)))
