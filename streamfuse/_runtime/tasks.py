"""Two small tools for tasks: a bell to wait on, and a task group that keeps errors as they are."""

from types import TracebackType

import anyio
from anyio.abc import TaskGroup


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
