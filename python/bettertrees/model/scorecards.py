"""The way from a model to its scorecard."""

from typing import TYPE_CHECKING, Any

from bettertrees.model.state import Holder

if TYPE_CHECKING:
    from bettertrees.scorecard import Scorecard


class Scorecards(Holder):
    def scorecard(
        self, points: float = 600, odds: float = 50, pdo: float = 20, bad: Any = None
    ) -> "Scorecard":
        """The model as a table of whole points, in which a higher score is always safer.

        The model must be a sum of trees for two classes. Later edits leave the card as it is.

        Parameters
        ----------
        points : float, default=600
            The score at ``odds``.
        odds : float, default=50
            The good outcomes per bad one at a score of ``points``.
        pdo : float, default=20
            The further points that double the odds.
        bad : label, optional
            The class of the bad outcome. It is needed unless the classes are 0 and 1 or booleans,
            where it is 1 or ``True`` by default.
        """
        from bettertrees.scorecard import Scorecard

        return Scorecard(self._state.detached(), points, odds, pdo, bad, self._threads())
