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

from bisect import bisect_left, insort
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from copy import copy
from math import inf
from typing import Self

from streamfuse._core.lane import Lane

type Standing = tuple[float, int, int]
type Totals = dict[Hashable, float]

UNSEEN = object()  # an id that no lane has given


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
        self._touched: list[Hashable] = []  # since the bar was last raised
        self._gates: list[Lane] = []
        # The top k of the hits that can only rise, in order and by id. Made when first needed.
        self._ranked: list[tuple[Standing, Hashable]] | None = None
        self._standings: dict[Hashable, Standing] = {}

    @staticmethod
    def combine(totals: Totals, ids: Iterable[Hashable], values: Iterable[float]) -> None:
        """Fold values into totals. Done lane by lane, this leaves the ids in the order of ties."""
        raise NotImplementedError

    def standing(self, id: Hashable, open_lanes: Collection[Lane] = ()) -> Standing:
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

    def fork(self, twins: Mapping[Lane, Lane]) -> Self:
        """Return a throwaway tally for asking what would hold were some lanes to end now."""
        fork = copy(self)
        fork._touched = self._touched.copy()
        if self._ranked is not None:
            fork._ranked, fork._standings = self._ranked.copy(), self._standings.copy()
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

    def _contenders(self, totals: Totals) -> list[Hashable]:
        """Return the ids whose exact scores may reach the bar."""
        least = self.bar - self.slack
        return [id for id, total in totals.items() if total >= least]

    def _sure_leaders(self) -> list[tuple[Standing, Hashable]]:
        if self._ranked is None:
            close = self._contenders(_given_by_all(self.totals, self._gates))
            # No two hits share a standing, so ids are never compared.
            self._ranked = ranked = sorted(zip(map(self.standing, close), close))[: self._size]
            while ranked and -ranked[-1][0][0] < self._min_score:
                ranked.pop()
            self._standings = {id: standing for standing, id in ranked}
        return self._ranked

    def _raise_bar(self, gates: list[Lane]) -> None:
        """Bring the bar up to the k-th best score among hits that can only rise."""
        touched, self._touched = self._touched, []
        if gates == self._gates and not touched:
            return
        if self._size is None:
            self._gates, self._ranked = gates, None
            return
        # Sorting every total pays where many have changed. Where few have, more of the same is
        # likely, so the leaders are kept in order from then on.
        few = gates == self._gates and 4 * len(touched) < len(self.totals)
        if few and self._ranked is not None:
            self._promote(touched, self._ranked, self._size)
            return
        self._gates, self._ranked = gates, None
        totals = _given_by_all(self.totals, gates)
        if len(totals) >= self._size:
            self.bar = max(self.bar, sorted(totals.values())[-self._size])
        if few:
            self._sure_leaders()

    def _promote(
        self, ids: list[Hashable], ranked: list[tuple[Standing, Hashable]], size: int
    ) -> None:
        totals, standings, least = self.totals, self._standings, self.bar - self.slack
        risen = {id: totals[id] for id in ids if totals[id] >= least}
        for id in _given_by_all(risen, self._gates):
            if id in standings:
                del ranked[bisect_left(ranked, (standings.pop(id),))]
            standing = self.standing(id)
            if -standing[0] >= self._min_score:
                standings[id] = standing
                insort(ranked, (standing, id))
                if len(ranked) > size:
                    del standings[ranked.pop()[1]]
        if len(ranked) == size:
            self.bar = max(self.bar, -ranked[-1][0][0])

    def _makes_the_cut(self, best_case: Standing) -> bool:
        margin = -best_case[0] - self.bar
        if abs(margin) > self.slack:
            return margin > 0
        if self._size is not None and len(ranked := self._sure_leaders()) == self._size:
            return best_case <= ranked[-1][0]
        return -best_case[0] >= self._min_score


def _given_by_all(totals: Totals, lanes: list[Lane]) -> Totals:
    for lane in lanes:
        totals = {id: total for id, total in totals.items() if id in lane.rows}
    return totals
