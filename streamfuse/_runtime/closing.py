"""Closing sources."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Any

import anyio

from streamfuse._core.inputs import holds_resources, unwrap
from streamfuse._errors import log_failure
from streamfuse._model import Source


async def close_all(name: str, parts: Iterable[Any]) -> None:
    """Close the objects that one source is made of. Errors are logged: the answer stands."""
    for part in parts:
        try:
            await _close(part)
        except BaseException as error:
            log_unless_cancelled(name, error)


async def _close(part: Any) -> None:
    if isinstance(part, asyncio.Future):
        # One that has finished, or finishes even so, may hold a source that nobody will read.
        if part.cancel() or (not part.cancelled() and part.exception() is None):
            await _close(unwrap(Source(await part)).hits)
    elif holds_resources(part):
        close = getattr(part, "aclose", None) or getattr(part, "close", None)
        closing = close() if close else None
        if isinstance(closing, Awaitable):
            await closing


def log_unless_cancelled(name: str, error: BaseException) -> None:
    """Log what a source raised on its way out. An interrupt or an exit is raised again."""
    # A generator with a task group of its own turns GeneratorExit into a group.
    expected = (anyio.get_cancelled_exc_class(), GeneratorExit)
    if isinstance(error, expected):
        return
    if isinstance(error, BaseExceptionGroup):
        rest = error.split(expected)[1]
        if rest is None:
            return
        error = rest
    if not isinstance(error, Exception):
        raise error
    log_failure(name, "failed to close", error)
