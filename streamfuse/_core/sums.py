"""The proof where a hit's score is a sum over lanes.

While an unseen id can make the top k, every lane is needed. After that a lane is needed only as
long as it has a *witness*: a hit that it lacks and that can still make the cut. Each lane goes
through the suspects once and keeps its last witness, so asking after every hit stays cheap.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, filterfalse, pairwise
from typing import Self

from streamfuse._core.lane import Lane
from streamfuse._core.tally import UNSEEN, Standing, Tally, Totals

_ROUNDING = 2.0**-48  # a few times the relative error of one float addition


class SumTally(Tally):
    adds = True
    _suspects: dict[Lane, Iterator[Hashable]]
    _witnesses: dict[Lane, Hashable]

    @staticmethod
    def combine(totals: Totals, ids: Iterable[Hashable], values: Iterable[float]) -> None:
        if not totals:
            totals.update(zip(ids, values))
            return
        for id, value in zip(ids, values):
            if id in totals:
                totals[id] += value
            else:
                totals[id] = value

    def standing(self, id: Hashable, open_lanes: Collection[Lane] = ()) -> Standing:
        score = 0.0
        first_lane = first_row = -1
        for lane in self.lanes:
            if (row := lane.rows.get(id)) is not None:
                score += lane.values[row]
            elif lane in open_lanes:
                row = len(lane.rows)
                if lane.ceiling > 0.0:  # or else being absent is best
                    score += lane.ceiling
            else:
                continue
            if first_lane < 0:
                first_lane, first_row = lane.index, row
        return -score, first_lane, first_row

    def best_unseen(self, open_lanes: Collection[Lane]) -> Standing:
        best = self.standing(UNSEEN, open_lanes)
        if best[0]:
            return best
        # It cannot be absent everywhere, so where all ceilings are negative it scores below 0.
        return -max(lane.ceiling for lane in open_lanes), best[1], best[2]

    def reach(self, open_lanes: Collection[Lane]) -> float:
        ceilings = [max(0.0, lane.ceiling) for lane in open_lanes]
        if len(ceilings) == len(self.lanes):
            ceilings.remove(min(ceilings))  # some lane has given the hit already
        return sum(ceilings) * (1 + _ROUNDING * len(ceilings))

    def gates(self, open_lanes: Collection[Lane]) -> list[Lane]:
        return [lane for lane in open_lanes if lane.signed]

    def count(self, ids: Sequence[Hashable], values: list[float]) -> None:
        if values:
            super().count(ids, values)
            largest = max(values[0], -values[-1])
            self.slack = max(self.slack, largest * _ROUNDING * len(self.lanes) ** 2)

    def fork(self, twins: Mapping[Lane, Lane]) -> Self:
        fork = super().fork(twins)
        fork.growing = True  # so that it starts to shrink with totals and suspects of its own
        return fork

    def needed(self, open_lanes: list[Lane]) -> list[Lane]:
        self._raise_bar(self.gates(open_lanes))
        if self.growing and self._makes_the_cut(self.best_unseen(open_lanes)):
            return open_lanes
        least = self.bar - self.slack - self.reach(open_lanes)
        if self.growing:
            self.growing = False
            self.totals = {id: total for id, total in self.totals.items() if total >= least}
            suspects = list(self.totals)
            self._suspects = {
                lane: filterfalse(lane.rows.__contains__, suspects) for lane in open_lanes
            }
            self._witnesses = {}
        needed = self._with_witnesses(open_lanes, least)
        if needed and all(map(_is_spent, needed)):
            # The scores are certain, but ties may not be.
            tied = self._tied()
            return [lane for lane in needed if any(first > lane.index for first in tied)]
        return needed

    def _with_witnesses(self, open_lanes: list[Lane], least: float) -> list[Lane]:
        """Return the lanes that have a witness, and drop the suspects that turn out to be none."""
        totals, still_open = self.totals, set(open_lanes)
        witnesses: dict[Lane, Hashable] = {}
        alive: set[Hashable] = set()
        for lane in open_lanes:
            suspects = self._suspects[lane]
            if (last := self._witnesses.get(lane, UNSEEN)) in totals and last not in lane.rows:
                suspects = chain((last,), suspects)
            if _is_spent(lane):  # all that it can do is become a hit's first lane
                suspects = (id for id in suspects if self.standing(id)[1] > lane.index)
            for id in filter(totals.__contains__, suspects):
                if id in alive or (
                    totals[id] >= least and self._makes_the_cut(self.standing(id, still_open))
                ):
                    witnesses[lane] = id
                    alive.add(id)
                    break
                del totals[id]
        self._witnesses = witnesses
        return list(witnesses)

    def _tied(self) -> list[int]:
        """Return the first lane of each contender that is behind another with its score."""
        close = sorted(map(self.standing, self._contenders(self.totals)))
        return [behind[1] for ahead, behind in pairwise(close) if ahead[0] == behind[0]]


def _is_spent(lane: Lane) -> bool:
    """Whether it has only zeros left to give."""
    return not (lane.ceiling or lane.signed)
