"""From rows to the hits that callers get."""

from collections.abc import Hashable, Sequence
from math import isnan

from streamfuse._checks import to_float
from streamfuse._core.lane import Lane
from streamfuse._model import Contribution, FusedHit


def fused_hits(
    ids: Sequence[Hashable], scores: Sequence[float], lanes: Sequence[Lane], explain: bool
) -> list[FusedHit]:
    with_payloads = [lane.payloads for lane in lanes if lane.payloads]
    if not (with_payloads or explain):
        return list(map(FusedHit, ids, scores))
    payloads = [None] * len(ids)
    for given in with_payloads:
        payloads = [given.get(id) if found is None else found for id, found in zip(ids, payloads)]
    if not explain:
        return list(map(FusedHit, ids, scores, payloads))
    return list(map(FusedHit, ids, scores, payloads, [_contributions(id, lanes) for id in ids]))


def _contributions(id: Hashable, lanes: Sequence[Lane]) -> dict[str, Contribution]:
    found = {}
    for lane in lanes:
        if (row := lane.rows.get(id)) is not None:
            rank, score = lane.notes[row]
            if not lane.scores_are_checked:
                score = None if isnan(score := to_float(score)) else score
            elif lane.source.lower_is_better:
                score = 0.0 - score
            found[lane.name] = Contribution(rank, score, lane.values[row])
    return found
