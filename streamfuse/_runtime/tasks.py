"""Small tools for tasks."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from types import TracebackType
from typing import Any

import anyio
from anyio.abc import TaskGroup


def on_asyncio() -> bool:
    return anyio.get_cancelled_exc_class() is asyncio.CancelledError


class Bell:
    """Wakes those who are waiting now. It costs nothing to ring while nobody is."""

    __slots__ = ("_event",)

    def __init__(self) -> None:
        self._event: anyio.Event | None = None

    def ring(self) -> None:
        if self._event is not None:
            self._event.set()
            self._event = None

    async def wait(self) -> None:
        if self._event is None:
            self._event = anyio.Event()
        await self._event.wait()


class PatientTaskGroup:
    """A task group whose block can raise without cancelling the tasks or wrapping the error.

    The block must tell its tasks to finish before it ends.
    """

    __slots__ = ("_group",)

    async def __aenter__(self) -> TaskGroup:
        self._group = anyio.create_task_group()
        return await self._group.__aenter__()

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        await self._group.__aexit__(None, None, None)


@asynccontextmanager
async def alongside(run: Callable[[], Coroutine[Any, Any, None]], name: str) -> AsyncIterator[None]:
    """Run a task beside the block, and wait for it at the end, even under cancellation."""
    if not on_asyncio():
        async with PatientTaskGroup() as group:
            group.start_soon(run, name=name)
            yield
        return
    # No task group: users' blocks are often in async generators, which other tasks may close.
    task = asyncio.create_task(run(), name=name)
    try:
        yield
    finally:
        cancellation = None
        with anyio.CancelScope(shield=True):
            while not task.done():
                try:
                    await asyncio.wait([task])
                except asyncio.CancelledError as error:
                    cancellation = error
        if cancellation is not None:
            raise cancellation
