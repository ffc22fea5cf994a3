"""A synchronous retriever as a source."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import copy_context
from threading import Condition, Thread
from typing import Any, Self

import anyio
import anyio.lowlevel

from streamfuse._core.inputs import SingleHits, as_list, close_quietly, form_of
from streamfuse._core.pacing import LARGEST_BATCH
from streamfuse._errors import ConfigError, brief, log_failure

_FIRST_BATCH = 16
_LINGER = 0.001  # the longest that a hit waits for others


def blocking[*Args](fn: Callable[[*Args], Iterable[Any]], *args: *Args) -> Blocking:
    """Make a source of `fn(*args)`, which returns an iterable of hits or a mapping `{id: score}`.

    The iterable is made, read and closed on one thread, so it can own a `sqlite3` connection.
    Nobody waits for a call in progress: the thread closes the iterable when that call returns.
    """
    if not callable(fn):
        raise ConfigError(
            f"blocking takes a function and its arguments, as in blocking(search, query), so that "
            f"it can make the call on a thread; it got {brief(fn)}"
        )
    return Blocking(fn, args)


class Blocking:
    """Hands over, as one page, whatever the thread has read since it was last asked.

    The thread is our own, not anyio's: abandoned calls would use up the pool that others share.
    """

    def __init__(self, fn: Callable[..., Iterable[Any]], args: tuple[Any, ...]) -> None:
        self._fn = fn
        self._args = args
        self._name = getattr(fn, "__qualname__", type(fn).__name__)
        self._started = False
        self._given = 0
        # The rest is shared with the thread, under this lock.
        self._changed = Condition()
        self._page: list[Any] = SingleHits()
        self._credit = 0  # how many more hits the thread may read
        self._closed = self._finished = self._any_hit_will_do = False
        self._error: BaseException | None = None
        self._waiter: anyio.Event | None = None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> list[Any]:
        await anyio.lowlevel.checkpoint_if_cancelled()
        # Waking for every hit would cost more than most hits do, so first wait for a batch.
        patience: float | None = _LINGER
        while True:
            with self._changed:
                if self._page:
                    page, self._page = self._page, SingleHits()
                    self._given += len(page)
                    return page
                if self._finished or self._closed:
                    error, self._error = self._error, None
                    raise StopAsyncIteration if error is None else error
                if not self._credit:
                    self._credit = min(max(_FIRST_BATCH, self._given // 3), LARGEST_BATCH)
                    self._changed.notify()
                waiter = self._waiter = anyio.Event()
                self._any_hit_will_do = patience is None
            if not self._started:
                self._start()
            with anyio.move_on_after(patience):
                await waiter.wait()
            patience = None

    async def aclose(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _start(self) -> None:
        self._token = anyio.lowlevel.current_token()
        name = f"streamfuse blocking {self._name}"
        Thread(target=self._work, name=name, daemon=True, context=copy_context()).start()
        self._started = True

    def _work(self) -> None:
        error: BaseException | None = None
        try:
            self._read(self._fn(*self._args))
        except StopIteration, StopAsyncIteration:
            error = RuntimeError(f"{self._name} raised StopIteration")
        except BaseException as raised:
            error = raised
        with self._changed:
            self._finished, self._error = True, error
            closed = self._closed
            self._wake()
        if closed and error is not None:
            log_failure(self._name, "failed after it was closed", error)

    def _read(self, hits: Any) -> None:
        if form_of(self._name, hits) == "in memory":
            page = as_list(hits)
            with self._changed:
                self._page = page
            return
        iterator = hits
        try:
            iterator = iter(hits)
            if self._closed:
                return
            for hit in iterator:
                with self._changed:
                    self._page.append(hit)
                    self._credit -= 1
                    if self._any_hit_will_do or not self._credit:
                        self._wake()
                    while not (self._credit or self._closed):
                        self._changed.wait()
                    if self._closed:
                        return
        finally:
            close_quietly(self._name, [iterator, hits])

    def _wake(self) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter is not None:
            with suppress(anyio.RunFinishedError):
                self._token.try_run_sync_soon(waiter.set)
