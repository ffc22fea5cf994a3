"""How many leading hits can no longer lose their place."""

from bisect import bisect_left
from collections.abc import Hashable, Sequence
from itertools import chain

from streamfuse._core.lane import Lane
from streamfuse._core.tally import Standing, Tally


def count_settled(
    tally: Tally, top: Sequence[Hashable], lanes: Sequence[Lane], reading: bool
) -> int:
    """Count the hits at the head of `top` that can neither fall nor be overtaken.

    A lane that failed has no more hits. One that timed out may have had any number.
    """
    timed_out = [lane for lane in lanes if lane.status == "timed_out"]
    if not (reading or timed_out):
        return len(top)
    open_lanes = {lane for lane in lanes if lane.backlog or not lane.ended}.union(timed_out)
    if any(lane.buffers and lane.status in ("reading", "timed_out") for lane in open_lanes):
        return 0
    best_unknown = tally.best_unseen(open_lanes)
    if timed_out and not tally.growing:
        # Hits have been dropped on the footing that these lanes had ended.
        dropped = tally.bar + 2 * tally.slack + tally.reach(timed_out)
        best_unknown = min(best_unknown, (-dropped, -1, 0))
    return _count_safe(tally, top, open_lanes, best_unknown)


def _count_safe(
    tally: Tally, top: Sequence[Hashable], open_lanes: set[Lane], best_unknown: Standing
) -> int:
    """`best_unknown` is the best case of any id that the tally does not hold."""
    standing, totals = tally.standing, tally.totals
    settled = bisect_left(top, best_unknown, key=standing)
    for gate in tally.gates(open_lanes):
        settled = next((place for place in range(settled) if top[place] not in gate.rows), settled)
    if not (settled and tally.adds):
        return settled
    reach = tally.reach(open_lanes)

    # Walk down the rivals, until they are too far behind the last hit that is still settled.
    last = standing(top[settled - 1])
    least = -last[0] - reach - 2 * tally.slack
    leading = set(top)
    others = [id for id, total in totals.items() if total >= least and id not in leading]
    others.sort(key=totals.__getitem__, reverse=True)
    for place, id in enumerate(chain(top, others)):
        if totals[id] + reach + 2 * tally.slack < -last[0]:
            break
        best_case = standing(id, open_lanes)
        ahead = min(place, settled)
        if ahead and best_case < (last if ahead == settled else standing(top[ahead - 1])):
            settled = bisect_left(top, best_case, hi=ahead, key=standing)
            if not settled:
                break
            last = standing(top[settled - 1])
    return settled
