"""The running scores, and the proof that a top k can no longer change.

This is NRA (Fagin, Lotem and Naor, 2003) with the two phases of LARA (Mamoulis et al., 2007).
The rules:

- A hit's *standing* is `(-score, lane, row)`: its place in the order, ties included.
- Its *best case* is its standing if each open lane that lacks it gave it next, at that lane's
  ceiling. Float addition is monotone, so with the terms in declared order this is a true bound.
- The *cutoff* is the k-th best standing among hits that can only rise. A hit whose best case is
  behind the cutoff is out, for good.
- `totals` adds values as they arrive, which is fast but can differ from the declared order by up
  to `slack`. Totals and the `bar` drawn from them only filter; what is close goes to standings.
"""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from copy import copy
from math import inf
from typing import Self

from streamfuse._core.lane import Lane

type Standing = tuple[float, int, int]
type Totals = dict[Hashable, float]

UNSEEN = object()  # an id that no lane has given
_NO_LANES: frozenset[Lane] = frozenset()


class Tally:
    """What is common to sums and maxima: the totals, the bar and the cutoff."""

    # Ids that no lane has given can still make the top k. After that, only `totals` matter.
    growing = True
    adds = False  # whether a hit's values from several lanes add up

    def __init__(self, lanes: Sequence[Lane], size: int | None, min_score: float | None) -> None:
        self.lanes = lanes
        self.totals: Totals = {}
        self.slack = 0.0
        self._size = size
        self._min_score = self.bar = -inf if min_score is None else min_score
        self._above: Totals | None = None  # the totals over the bar that can only rise
        self._touched: list[Hashable] = []
        self._gates: list[Lane] = []
        self._cutoff: Standing | None = None

    @staticmethod
    def combine(totals: Totals, ids: Iterable[Hashable], values: Iterable[float]) -> None:
        """Fold values into totals. Done lane by lane, this leaves the ids in the order of ties."""
        raise NotImplementedError

    def standing(self, id: Hashable, open_lanes: Collection[Lane] = _NO_LANES) -> Standing:
        """Return a hit's standing or, given the lanes that may go on, its best case."""
        raise NotImplementedError

    def needed(self, open_lanes: list[Lane]) -> list[Lane]:
        """Return the open lanes that can still change the top k. Lanes never reopen."""
        raise NotImplementedError

    def best_unseen(self, open_lanes: Collection[Lane]) -> Standing:
        return self.standing(UNSEEN, open_lanes)

    def reach(self, open_lanes: Collection[Lane]) -> float:
        """The most that these lanes can add to a total."""
        return 0.0

    def gates(self, open_lanes: Collection[Lane]) -> list[Lane]:
        """The lanes that can lower the score of a hit that they have yet to give."""
        return []

    def count(self, ids: Sequence[Hashable], values: list[float]) -> None:
        self.combine(self.totals, ids, values)
        self._touched += ids
        self._cutoff = None

    def fork(self, twins: Mapping[Lane, Lane]) -> Self:
        """Return a throwaway tally for asking what would hold were some lanes to end now."""
        fork = copy(self)
        fork._above = None if self._above is None else self._above.copy()
        fork._touched = self._touched.copy()
        if twins:
            fork.lanes = [twins.get(lane, lane) for lane in self.lanes]
            fork.totals = self.totals.copy()
            for twin in twins.values():
                fork.count(*twin.absorb(twin.backlog))
        return fork

    def leaders(self, open_lanes: Collection[Lane]) -> list[tuple[Standing, Hashable]]:
        """Return the top k as things stand, best first."""
        gates = self.gates(open_lanes)
        tally = self.fork({}) if gates else self
        tally._raise_bar([])
        return tally._sure_leaders()

    def _sure_leaders(self) -> list[tuple[Standing, Hashable]]:
        least = self.bar - self.slack
        close = [id for id, total in _within(self.totals, self._gates).items() if total >= least]
        # No two hits share a standing, so ids are never compared.
        ranked = sorted(zip(map(self.standing, close), close))[: self._size]
        while ranked and -ranked[-1][0][0] < self._min_score:
            ranked.pop()
        return ranked

    def _raise_bar(self, gates: list[Lane]) -> None:
        """Bring the bar up to the k-th best total among hits that can only rise."""
        touched, size = self._touched, self._size
        if gates != self._gates:
            self._gates, self._above, self._cutoff = gates, None, None
        elif not touched:
            return
        self._touched = []
        if size is None:
            return
        totals = self.totals
        if self._above is None or 4 * len(touched) >= len(totals):
            above = _within(totals, gates)
            # Where few were touched, more of the same is likely: keep the leaders from now on.
            self._above = None if 4 * len(touched) >= len(totals) else above.copy()
        else:
            above = self._above
            above.update(
                _within({id: totals[id] for id in touched if totals[id] > self.bar}, gates)
            )
        if len(above) >= size:
            self.bar = max(self.bar, sorted(above.values())[-size])
            if self._above is not None:
                self._above = {id: total for id, total in above.items() if total > self.bar}

    def _makes_the_cut(self, best_case: Standing) -> bool:
        margin = -best_case[0] - self.bar
        if abs(margin) > self.slack:
            return margin > 0
        if self._cutoff is None:
            ranked = self._sure_leaders()
            full = len(ranked) == self._size
            self._cutoff = ranked[-1][0] if full else (-self._min_score, len(self.lanes), 0)
        return best_case <= self._cutoff


def _within(totals: Totals, lanes: list[Lane]) -> Totals:
    for lane in lanes:
        totals = {id: total for id, total in totals.items() if id in lane.rows}
    return totals
