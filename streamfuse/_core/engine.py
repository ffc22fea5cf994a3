"""The one engine behind `fuse`, `afuse`, `stream` and `Accumulator`.

A driver feeds it pages and ends, and asks which lanes are still wanted. Feeding only checks and
queues; the work is done when a question is asked, so many small pages cost what one large one does.
"""

from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any

from streamfuse._core.inputs import as_list
from streamfuse._core.lane import Lane
from streamfuse._core.maxima import MaxTally
from streamfuse._core.options import Options
from streamfuse._core.pacing import Steps
from streamfuse._core.results import fused_hits, raise_if_all_failed, reason_for_ending, report
from streamfuse._core.settled import count_settled
from streamfuse._core.sums import SumTally
from streamfuse._core.tally import Tally
from streamfuse._errors import ConfigError, SourceError, brief, describe, log_failure
from streamfuse._fusions.base import Fusion
from streamfuse._model import FusedHit, Ranking, Source, Status


class Engine:
    def __init__(
        self,
        sources: Mapping[str, Source],
        fusion: Fusion,
        options: Options,
        clock: Callable[[], float],
        provisional: Collection[str] = (),
    ) -> None:
        """The options of `provisional` sources may yet be replaced, through `configure`."""
        if not isinstance(fusion, Fusion) or type(fusion) is Fusion:
            raise ConfigError(
                f"fusion must be RRF(), Weighted(), Max() or from_config(...), not {brief(fusion)}"
            )
        self._fusion = fusion
        self._options = options
        self._clock = clock
        self.started = clock()
        self._owners: dict[Hashable, str] | None = {} if options.disjoint else None
        self.lanes: list[Lane] = []
        for (name, source), weight in zip(sources.items(), fusion._weights_of(sources)):
            if not isinstance(name, str):
                raise ConfigError(f"the name of a source must be a str, not {brief(name)}")
            lane = Lane(name, len(self.lanes), weight, options)
            self.configure(lane, source, name in provisional)
            self.lanes.append(lane)
            if not weight:
                self._end(lane, "skipped")
            elif options.size == 0:
                self._stop(lane)

        kind = SumTally if fusion._combines == "sum" and not options.disjoint else MaxTally
        self._tally: Tally = kind(self.lanes, options.size, options.min_score)
        self._can_stop_early = options.size is not None or options.min_score is not None
        self._steps = Steps(options.size, len(self.lanes), kind.adds)
        self._open = self._wanted = [lane for lane in self.lanes if lane.status == "reading"]
        self._lost = False  # whether a lane failed or timed out while needed
        self._reviewed = False
        self._hits: list[FusedHit] | None = None
        self._settled = 0

    def configure(self, lane: Lane, source: Source, provisional: bool = False) -> None:
        direction = None if provisional else bool(source.lower_is_better)
        lane.configure(source, self._fusion._scale(lane.name, lane.weight, direction), self._owners)

    # Feeding. A lane that is no longer being read ignores all of it.

    def add(self, lane: Lane, page: list[Any], may_defer: bool = False) -> None:
        if lane.status == "reading":
            lane.receive(page, may_defer)
            self._reviewed, self._hits = False, None
            if lane.received == lane.depth:
                self.end(lane)

    def add_whole(self, lane: Lane, hits: object, strict: bool = True) -> None:
        """Add all of a source. If `strict`, a question may raise `SourceError` for it later."""
        if lane.status == "reading":
            lane.whole = True
            self.add(lane, as_list(hits, lane.depth), strict and self._can_stop_early)
            self.end(lane)

    def end(self, lane: Lane) -> None:
        if lane.status == "reading":
            self._end(lane, "exhausted")
            self._hits = None

    def fail(self, lane: Lane, error: BaseException) -> None:
        """End a lane that raised. Unless it was still needed, the answer is none the worse."""
        lane.error = error
        if lane in self.wanted():
            self._lose(lane, "failed", f"failed with {describe(error)}")
            self._hits = None
        log_failure(lane.name, "failed", error)

    def time_out(self, lanes: Collection[Lane]) -> None:
        # Ranked first, while the proof still allows for these lanes. Their end changes no hit.
        self.rank()
        for lane in self._wanted:
            if lane in lanes:
                self._lose(lane, "timed_out", "ran out of time")

    def _lose(self, lane: Lane, status: Status, what: str) -> None:
        if lane.source.required:
            causes = {} if lane.error is None else {lane.name: lane.error}
            message = f"required source {lane.name!r} {what}"
            raise SourceError(message, source=lane.name, causes=causes)
        self._end(lane, status)
        self._lost = True

    def _end(self, lane: Lane, status: Status) -> None:
        lane.status, lane.ended_at = status, self._clock()
        lane.end()
        self._reviewed = False

    def _stop(self, lane: Lane) -> None:
        if lane.status == "reading":
            lane.status, lane.ended_at = "stopped", self._clock()
        if lane.backlog and lane.reads_all and lane.has_details():
            # These hits cannot change a score, but were read, so they may hold a payload.
            lane.absorb(lane.backlog, None if self._tally.growing else self._tally.totals)

    # Asking.

    def wanted(self) -> list[Lane]:
        """Return the lanes whose further hits can change the answer, and stop the others."""
        if not self._reviewed:
            if self._can_stop_early:
                self._prove()
            self._wanted = [lane for lane in self._open if not lane.ended]
            self._reviewed = True
        return self._wanted

    def wanted_without(self, stalled: Collection[Lane]) -> list[Lane]:
        """Return the lanes that would be wanted were the stalled ones to end now."""
        ready = [lane for lane in self.wanted() if lane not in stalled]
        if not (ready and stalled and self._can_stop_early):
            return ready
        in_backlog = [lane for lane in self._open if lane.ended]
        needed = self._tally.fork(_twins(stalled)).needed(ready + in_backlog)
        return [lane for lane in needed if not lane.ended]

    def next_batch(self, lane: Lane) -> int:
        """How many single hits to read before asking again whether the lane is wanted."""
        if lane.held or not self._can_stop_early:
            return lane.room()
        return min(lane.room(), self._steps.to_read(lane))

    def size(self) -> int:
        """Roughly how many hits `rank` and `wanted_without` have to look at."""
        return sum(len(lane.rows) + lane.backlog for lane in self.lanes)

    def _prove(self) -> None:
        """Absorb backlogs in growing steps, until no lane that is needed has one."""
        tally, lanes = self._tally, self._open
        ready = self._worth_absorbing(lanes)
        while True:
            for lane in ready:
                step = self._steps.to_absorb(lane, tally.growing)
                tally.count(*lane.absorb(step, None if tally.growing else tally.totals))
            lanes = [lane for lane in lanes if lane.backlog or not lane.ended]
            needed = tally.needed(lanes) if lanes else lanes
            if len(needed) < len(lanes):
                for lane in lanes:
                    if lane not in needed:
                        self._stop(lane)
            self._open = lanes = needed
            if not (ready := self._worth_absorbing(lanes)):
                return

    def _worth_absorbing(self, lanes: list[Lane]) -> list[Lane]:
        ready = [lane for lane in lanes if lane.backlog and not lane.held]
        if ready and 0 < len(self._tally.totals) < self._steps.few_candidates:
            heard = [lane for lane in lanes if lane.received]
            if len(heard) < len(lanes) and any(lane.whole for lane in ready):
                # A lane that has yet to answer would have every list read to its end.
                needed = self._tally.fork({}).needed(heard)
                return [lane for lane in ready if lane in needed or not lane.whole]
        return ready

    def rank(self) -> list[FusedHit]:
        """Return the fusion of what has come. It is kept until more does."""
        wanted = self.wanted()
        if self._hits is not None:
            return self._hits
        options, twins = self._options, _twins(self._open)
        if options.size == 0:
            tally, ids, scores = self._tally, [], []
        elif self._can_stop_early:
            tally = self._tally.fork(twins) if twins else self._tally
            leaders = tally.leaders(self._open)
            ids, scores = [id for _, id in leaders], [0.0 - place[0] for place, _ in leaders]
        else:
            tally = self._total_everything(twins)
            ids = sorted(tally.totals, key=tally.totals.__getitem__, reverse=True)
            scores = list(map(tally.totals.__getitem__, ids))
        if wanted or self._lost:
            self._settled = max(self._settled, count_settled(tally, ids, self.lanes, bool(wanted)))
        skip = options.offset
        self._hits = fused_hits(ids[skip:], scores[skip:], tally.lanes, options.explain)
        return self._hits

    def _total_everything(self, twins: Mapping[Lane, Lane]) -> Tally:
        """Total the lanes one after another, which gives exact scores and the order of ties."""
        lanes = [twins.get(lane, lane) for lane in self.lanes]
        tally = type(self._tally)(lanes, None, None)
        for lane in lanes:
            if lane.backlog:
                lane.absorb(lane.backlog)
            tally.count(list(lane.rows), lane.values)
        return tally

    def ranking(self) -> Ranking:
        hits = self.rank().copy()
        final = not self._wanted
        if final and self._lost and not hits:
            raise_if_all_failed(self.lanes)
        exact = final and not self._lost
        settled = len(hits) if exact else max(0, self._settled - self._options.offset)
        elapsed = self._clock() - self.started
        being_read = () if final else self._open
        reports = {
            lane.name: report(lane, lane in being_read, self.started, elapsed)
            for lane in self.lanes
        }
        reason = reason_for_ending(reports.values()) if final else None
        return Ranking(hits, exact, settled, final, reason, reports, elapsed)


def _twins(lanes: Collection[Lane]) -> dict[Lane, Lane]:
    return {lane: lane.as_if_ended() for lane in lanes if lane.held and lane.backlog}
