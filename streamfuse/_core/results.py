"""From lanes to the hits and reports that callers get."""

from collections.abc import Hashable, Iterable, Sequence
from math import isnan
from typing import Any

from streamfuse._checks import to_float
from streamfuse._core.lane import Lane
from streamfuse._errors import SourceError, describe
from streamfuse._model import Contribution, FusedHit, Reason, SourceReport


def fused_hits(
    ids: Sequence[Hashable], scores: Sequence[float], lanes: Sequence[Lane], explain: bool
) -> list[FusedHit]:
    columns: list[Iterable[Any]] = [ids, scores]
    if explain or any(lane.payloads for lane in lanes):
        columns.append(map(_payloads(ids, lanes).get, ids))
    if explain:
        columns.append(_contributions(ids, lanes).values())
    return list(map(FusedHit, *columns))


def _payloads(ids: Sequence[Hashable], lanes: Sequence[Lane]) -> dict[Hashable, Any]:
    found: dict[Hashable, Any] = {}
    lacking = set(ids)
    for lane in lanes:
        given = lane.payloads
        new = {id: given[id] for id in given.keys() & lacking if given[id] is not None}
        found.update(new)
        lacking.difference_update(new)
    return found


def _contributions(
    ids: Sequence[Hashable], lanes: Sequence[Lane]
) -> dict[Hashable, dict[str, Contribution]]:
    found: dict[Hashable, dict[str, Contribution]] = {id: {} for id in ids}
    for lane in lanes:
        for id in lane.rows.keys() & found.keys():
            row = lane.rows[id]
            rank, score = lane.notes[row]
            if not lane.uses_scores:  # so they are as the source gave them, unchecked
                score = None if isnan(score := to_float(score)) else score
            elif lane.source.lower_is_better:
                score = 0.0 - score
            found[id][lane.name] = Contribution(rank, score, lane.values[row])
    return found


def report(lane: Lane, being_read: bool, started: float, elapsed: float) -> SourceReport:
    status, read = lane.status, lane.received
    if lane.backlog and not lane.reads_all:
        status, read = "reading" if being_read else "stopped", lane.absorbed
    if lane.ended_at is not None:
        elapsed = lane.ended_at - started
    return SourceReport(status, read, elapsed, None if lane.error is None else describe(lane.error))


def reason_for_ending(reports: Iterable[SourceReport]) -> Reason:
    statuses = [report.status for report in reports]
    if "timed_out" in statuses:
        return "deadline"
    return "proven" if "stopped" in statuses else "exhausted"


def raise_if_all_failed(lanes: Sequence[Lane]) -> None:
    """An outage must not look like a query with no matches."""
    needed = [
        lane
        for lane in lanes
        if lane.status != "skipped" and (lane.status != "stopped" or lane.received)
    ]
    if all(lane.status == "failed" for lane in needed):
        causes = {lane.name: lane.error for lane in needed if lane.error is not None}
        details = "; ".join(f"{name!r} with {describe(error)}" for name, error in causes.items())
        only = needed[0].name if len(needed) == 1 else None
        raise SourceError(f"every source failed: {details}", source=only, causes=causes)
