"""The task that reads one source, and closes it.

A reader only collects. It *parks* after a page, a batch or a slice of time, and the search then
takes what it has and says whether to go on. If its source makes it wait first, the search has
been rung and takes the hits meanwhile, so no hit sits unseen behind a stall.
"""

import asyncio
from collections.abc import AsyncIterable, Callable
from contextlib import suppress
from math import inf
from time import perf_counter
from types import AsyncGeneratorType
from typing import Any, Literal

import anyio
from msgspec.structs import replace

from streamfuse._core.engine import Engine
from streamfuse._core.inputs import Form, form_of, unwrap
from streamfuse._core.lane import Lane
from streamfuse._errors import ConfigError, SourceError, brief
from streamfuse._runtime.closing import close_all, log_unless_cancelled
from streamfuse._runtime.frames import is_cleaning_up
from streamfuse._runtime.tasks import Bell, on_asyncio

_CLEAN_UP_POLL = 0.001


def refuse_blocking(name: str, hits: object, form: Form) -> None:
    if form == "iterable":
        raise ConfigError(
            f"source {name!r} is {brief(hits)}, and reading a plain iterator would block the event "
            "loop; wrap the call that makes it in streamfuse.sources.blocking, or pass a list"
        )


class Reader:
    """Reads one lane's source.

    Attributes:
        hits: Single hits that the search has yet to take.
        page: A page that came after them.
        whole: All the hits at once, if that is what an awaitable returned.
        error: What the source raised.
        broken: The promise that it broke by returning something that is no source.
        room: How many single hits to collect before parking.
        state: "waiting" while it is in its source's code, as seen from any other task.
    """

    def __init__(self, lane: Lane, engine: Engine, ring: Callable[[], None], turn: float) -> None:
        self.lane = lane
        self.hits: list[Any] = []
        self.page: list[Any] | None = None
        self.whole: object = None
        self.error: BaseException | None = None
        self.broken: SourceError | None = None
        self.room = 0
        self.state: Literal["ready", "waiting", "parked", "done"] = "ready"
        self._engine = engine
        self._ring = ring
        self._turn = turn
        self._resumed = Bell()
        self._parts: list[Any] = [lane.source.hits]  # innermost last
        self._stopped = False
        self._parked_since: float | None = None
        self._excused = 0.0
        self._interrupt: Callable[[], object] | None = None
        # The outer scope keeps the caller's cancellation out, so that we choose how to stop.
        self._outer = anyio.CancelScope(shield=True)
        self._grace = anyio.CancelScope()

    def time_allowed(self) -> float:
        """The source's own timeout, which does not run while it is parked behind another."""
        return self.lane.timeout + self._excused if self._parked_since is None else inf

    def keep_parked(self, now: float) -> None:
        if self._parked_since is None:
            self._parked_since = now

    def resume(self, now: float) -> None:
        if self._parked_since is not None:
            self._excused += now - self._parked_since
            self._parked_since = None
        self.state = "ready"
        self._resumed.ring()

    def stop(self, by: float) -> None:
        """Have the source closed. What is left of its clean-up at `by` is cancelled."""
        if self._stopped:
            return
        self._stopped = True
        self.room = 0
        self._grace.deadline = by
        if self.state == "waiting" and self._interrupt is not None:
            self._interrupt()
        else:
            self._resumed.ring()

    async def run(self) -> None:
        # Both scopes stay open until the source is closed, since it may have scopes inside them.
        with self._outer, self._grace:
            try:
                try:
                    if not self._stopped:
                        await self._read()
                finally:
                    self.state, self._interrupt = "done", None
                    self._ring()
                    self._grace.shield = True
                    await close_all(self.lane.name, reversed(self._parts))
            except BaseException as fatal:
                self.error = fatal

    async def _read(self) -> None:
        task = asyncio.current_task() if on_asyncio() else None
        self._interrupt = self._outer.cancel if task is None else lambda: self._cancel_once(task)
        self.state = "waiting"
        try:
            source = await self._resolve()
            if source is not None:
                await self._collect(source)
        except BaseException as error:
            if self._stopped:
                log_unless_cancelled(self.lane.name, error)
            else:
                self.error = _as_failure(error)
        while task is not None and task.uncancel():
            pass  # or else clean-up code would take itself to be under cancellation

    def _cancel_once(self, task: asyncio.Task[Any]) -> None:
        """Cancel natively: anyio would go on to cancel each wait in a driver's own clean-up."""
        if self.state != "waiting":
            return
        if is_cleaning_up(task.get_coro()):
            task.get_loop().call_later(_CLEAN_UP_POLL, self._cancel_once, task)
        else:
            task.cancel()

    async def _resolve(self) -> AsyncIterable[Any] | None:
        """Await the source until it gives hits. Return it if they come as a stream."""
        lane, source = self.lane, self.lane.source
        hits: Any = source.hits
        form = form_of(lane.name, hits)
        while form == "awaitable":
            source = unwrap(replace(source, hits=await hits))
            hits = source.hits
            self._parts[-1] = hits  # the awaitable has finished, and needs no closing
            if self._stopped:
                return None
            try:
                form = form_of(lane.name, hits)
                refuse_blocking(lane.name, hits, form)
                self._engine.configure(lane, source, form == "awaitable")
            except ConfigError as error:
                self.broken = SourceError(str(error), source=lane.name)
                return None
            # It may have brought a depth and a timeout of its own.
            self.room = min(self.room, lane.room())
            self._ring()
        if form == "in memory":
            self.whole = hits
            return None
        return hits  # type: ignore[no-any-return]

    async def _collect(self, source: AsyncIterable[Any]) -> None:
        iterator = aiter(source)
        if iterator is not source:
            self._parts.append(iterator)
        hits = self.hits
        turn_ends = 0.0
        async for item in iterator:
            if isinstance(item, list):
                self.page = item
            else:
                hits.append(item)
                collected = len(hits)
                if collected == 1:
                    # The search empties the list whenever the loop runs, so its age is how long
                    # we have kept the loop to ourselves.
                    turn_ends = perf_counter() + self._turn
                    self._ring()
                if collected < self.room and perf_counter() < turn_ends:
                    continue
            if not self._stopped:
                await self._park(iterator)
            if self._stopped:
                return
            self.state = "waiting"

    async def _park(self, iterator: object) -> None:
        self.state = "parked"
        self._ring()
        try:
            await self._resumed.wait()
        except anyio.get_cancelled_exc_class() as cancellation:
            # It comes from a timeout or task group that the generator holds across its yield.
            # Only the generator can turn it into the real error.
            if isinstance(iterator, AsyncGeneratorType) and not self._stopped:
                self.state = "waiting"
                with suppress(StopAsyncIteration):
                    await iterator.athrow(cancellation)
            raise


def _as_failure(error: BaseException) -> BaseException:
    """Turn a cancellation that is not ours into a plain failure of its source."""
    if not isinstance(error, anyio.get_cancelled_exc_class()):
        return error
    failure = RuntimeError(
        "cancelled from within: it awaited a cancelled task, or held a timeout across a yield"
    )
    failure.__cause__ = error
    return failure
