"""Closing sources, and not cutting short a clean-up that has already begun."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Iterable
from functools import lru_cache
from types import AsyncGeneratorType, CodeType
from typing import Any
lazy import dis

import anyio

from streamfuse._core.inputs import holds_resources
from streamfuse._errors import log_failure

_AFTER_AEXIT = 2  # the argument of GET_AWAITABLE at the end of an `async with`


async def close_all(name: str, parts: Iterable[Any]) -> None:
    """Close the objects that one source is made of. Errors are logged: the answer stands."""
    for part in parts:
        try:
            if not holds_resources(part):
                continue
            if hasattr(part, "aclose"):
                await part.aclose()
            elif isinstance(part, asyncio.Future):
                if part.cancel():
                    await asyncio.wait([part])
            elif hasattr(part, "close") and isinstance(closing := part.close(), Awaitable):
                await closing
        except BaseException as error:
            log_unless_cancelled(name, error)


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


def is_cleaning_up(source: object) -> bool:
    """Whether an async generator is waiting in a `finally`, or at the end of an `async with`.

    Reading ahead runs a short source into its clean-up just as the proof ends. Cancelling it
    there would leak the connection that it is giving back, and only its bytecode can tell us.
    """
    if not isinstance(source, AsyncGeneratorType) or source.ag_frame is None:
        return False
    if getattr(source.ag_await, "__qualname__", "") == "TaskGroup.__aexit__":
        return False  # that waits for work, not for clean-up
    awaits = _awaits(source.ag_code)
    offset = source.ag_frame.f_lasti
    return next((cleans for start, cleans in reversed(awaits) if start <= offset), False)


@lru_cache(maxsize=256)
def _awaits(code: CodeType) -> list[tuple[int, bool]]:
    """Return where each wait in the code starts, and whether it is a part of clean-up."""
    starts = [
        step for step in dis.get_instructions(code) if step.opname in ("GET_AWAITABLE", "GET_ANEXT")
    ]
    # The body of a `finally` is compiled once for each way of reaching it.
    copies = Counter((step.opname, step.arg, step.positions) for step in starts)
    return [
        (step.offset, step.arg == _AFTER_AEXIT or copies[step.opname, step.arg, step.positions] > 1)
        for step in starts
    ]
