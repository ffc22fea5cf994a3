"""The proof where one lane gives a hit its whole score: under `Max`, or with disjoint sources."""

from collections.abc import Collection, Hashable, Iterable
from math import inf

from streamfuse._core.lane import Lane
from streamfuse._core.tally import Standing, Tally, Totals


class MaxTally(Tally):
    @staticmethod
    def combine(totals: Totals, ids: Iterable[Hashable], values: Iterable[float]) -> None:
        for id, value in zip(ids, values):
            if id not in totals:
                totals[id] = value
            elif value > totals[id]:
                del totals[id]  # its ties now go by this lane
                totals[id] = value

    def standing(self, id: Hashable, open_lanes: Collection[Lane] = ()) -> Standing:
        best = (inf, 0, 0)
        for lane in self.lanes:
            if (row := lane.rows.get(id)) is not None:
                best = min(best, (-lane.values[row], lane.index, row))
            elif lane in open_lanes:
                best = min(best, _next_hit(lane))
        return best

    def needed(self, open_lanes: list[Lane]) -> list[Lane]:
        self._raise_bar([])
        return [lane for lane in open_lanes if self._makes_the_cut(_next_hit(lane))]


def _next_hit(lane: Lane) -> Standing:
    return -lane.ceiling, lane.index, len(lane.rows)
