"""One search: it starts the readers, feeds the engine, keeps the deadline and ends them."""

from collections.abc import Callable, Mapping
from math import inf

import anyio
from anyio.abc import TaskGroup

from streamfuse._checks import number
from streamfuse._core.engine import Engine
from streamfuse._core.inputs import SingleHits, form_of, refuse_shared_iterators
from streamfuse._core.lane import Lane
from streamfuse._core.options import Options
from streamfuse._errors import SourceError
from streamfuse._fusions.base import Fusion
from streamfuse._model import Ranking, Source
from streamfuse._runtime.pacer import Pacer
from streamfuse._runtime.ration import SECONDS_PER_HIT
from streamfuse._runtime.reader import Reader, refuse_blocking
from streamfuse._runtime.tasks import Bell, PatientTaskGroup

_TURN = 0.001  # seconds for which the readers together may keep the loop busy
_LAST_WAIT = 0.003  # asyncio rounds a short wait up by at most 1 ms, and some long ones by 2


class Search:
    """Made in a running loop. It checks every argument, and reads nothing until `run`."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        fusion: Fusion,
        options: Options,
        timeout: float | None,
        deadline: float | None,
        grace: float,
        strict: bool,
    ) -> None:
        forms = {name: form_of(name, source.hits) for name, source in sources.items()}
        # An awaitable may yet return a Source that says how to read it.
        provisional = [
            name
            for name, source in sources.items()
            if forms[name] == "awaitable" and not source.lower_is_better
        ]
        self.engine = engine = Engine(sources, fusion, options, anyio.current_time, provisional)
        self._deadline = min(
            inf if timeout is None else engine.started + number("timeout", timeout, 0),
            inf if deadline is None else number("deadline", deadline),
        )
        self._grace = number("grace", grace, 0)
        self._strict = strict
        refuse_shared_iterators(sources)
        self._in_memory = [lane for lane in engine.lanes if forms[lane.name] == "in memory"]
        streams = [lane for lane in engine.lanes if forms[lane.name] != "in memory"]
        for lane in streams:
            refuse_blocking(lane.name, lane.source.hits, forms[lane.name])
        turn = _TURN / max(2, len(streams))
        self._bell = Bell()
        self._readers = [Reader(lane, engine, self._bell.ring, turn) for lane in streams]
        self._reading = self._readers
        self._pacer = Pacer(engine)
        self._abandoned = False
        self.on_progress: Callable[[], None] | None = None
        self.steering = False  # while this is true, the engine can be asked for a ranking
        self.result: Ranking | None = None

    def abandon(self) -> None:
        """Make `run` close the sources and return with no result."""
        self._abandoned = True
        self._bell.ring()

    async def run(self) -> None:
        """Set `result` as soon as it is known, and return once every source is closed."""
        async with PatientTaskGroup() as group:
            try:
                self.steering = True
                await self._steer(group)
            finally:
                self.steering = False
                by = anyio.current_time() + self._grace
                for reader in self._readers:
                    reader.stop(by)
        for reader in self._readers:
            raise_if_fatal(reader.error)

    async def _steer(self, group: TaskGroup) -> None:
        for reader in self._readers:
            group.start_soon(reader.run, name=f"streamfuse reader {reader.lane.name!r}")
        for lane in self._in_memory:
            self._deliver(lane, self._add_whole, lane.source.hits)
        alarm = self._review()
        # The deadline is around this wait alone. Around the readers it would cut their clean-up.
        while alarm is not None:
            with anyio.CancelScope(deadline=alarm) as timer:
                while alarm is not None:
                    if alarm != timer.deadline:
                        timer.deadline = alarm
                    await self._bell.wait()
                    alarm = self._review()
            if alarm is not None:
                alarm = self._review()

    def _review(self) -> float | None:
        """Take what has come and act on it. Return when to look again, or `None` if it is over."""
        if self._abandoned:
            return None
        engine = self.engine
        self._take_deliveries()
        now = anyio.current_time()
        self._expire(now)
        finished = not engine.wanted()
        if finished:
            self.result = engine.ranking()
        if self.on_progress is not None:
            self.on_progress()
        if finished:
            return None

        if any(reader.lane.status != "reading" for reader in self._reading):
            for reader in self._reading:
                if reader.lane.status != "reading":
                    reader.stop(now + self._grace)
            self._reading = [reader for reader in self._reading if reader.lane.status == "reading"]
        again = self._pacer.resume(self._reading, now)
        return min(again, self._prepare_for(min(map(self._deadline_of, self._reading)), now))

    def _prepare_for(self, deadline: float, now: float) -> float:
        """Rank shortly ahead, so that little is left to do at it. Return when to look again."""
        if deadline == inf:
            return deadline
        lead = self.engine.size() * SECONDS_PER_HIT
        if lead > _TURN:
            if now < (early := deadline - lead - _TURN):
                return early
            if all(reader.state != "ready" for reader in self._reading):
                self.engine.rank()
        return deadline - _LAST_WAIT if now < deadline - 2 * _LAST_WAIT else deadline

    def _deadline_of(self, reader: Reader) -> float:
        return min(self._deadline, self.engine.started + reader.time_allowed())

    def _expire(self, now: float) -> None:
        late = [reader for reader in self._reading if self._deadline_of(reader) <= now]
        if late:
            # Those that we had parked are to blame only if they matter without the others.
            if stalled := [reader.lane for reader in late if reader.state == "waiting"]:
                self.engine.time_out(stalled)
            self.engine.time_out([reader.lane for reader in late])

    def _take_deliveries(self) -> None:
        engine = self.engine
        failures: list[tuple[Lane, BaseException]] = []
        for reader in self._reading:
            lane = reader.lane
            if reader.hits:
                hits = reader.hits.copy()
                reader.hits.clear()
                self._deliver(lane, self._add_singly, hits)
            if reader.page is not None:
                page, reader.page = reader.page, None
                add = self._add_singly if isinstance(page, SingleHits) else engine.add
                self._deliver(lane, add, page)
                self._pacer.note_page(lane)
            if reader.state != "done":
                continue
            raise_if_fatal(reader.error)
            if reader.error is not None:
                failures.append((lane, reader.error))
            elif reader.broken is not None:
                self._break(lane, reader.broken)
            elif reader.whole is not None:
                self._deliver(lane, self._add_whole, reader.whole)
            else:
                engine.end(lane)
        # Last, since the hits of the others may show that these sources were not needed.
        for lane, error in failures:
            engine.fail(lane, error)

    def _add_whole(self, lane: Lane, hits: object) -> None:
        self.engine.add_whole(lane, hits, self._strict)

    def _add_singly(self, lane: Lane, hits: list[object]) -> None:
        """Add hits that came one by one, so that a bad one does not cost those before it."""
        try:
            self.engine.add(lane, hits)
        except SourceError as error:
            if good := hits[: (error.position or 1) - 1 - lane.received]:
                self._add_singly(lane, good)
            raise

    def _deliver[T](self, lane: Lane, add: Callable[[Lane, T], None], hits: T) -> None:
        try:
            add(lane, hits)
        except SourceError as error:
            self._break(lane, error)

    def _break(self, lane: Lane, error: SourceError) -> None:
        if self._strict:
            raise error
        self.engine.fail(lane, error)


def raise_if_fatal(error: BaseException | None) -> None:
    if error is not None and not isinstance(error, Exception):
        raise error
