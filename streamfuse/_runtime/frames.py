"""Telling, from where it is suspended, whether a source has begun to clean up.

Reading ahead runs a short source into its `finally` just as the proof ends. Cancelling it there
would leak the connection that it is giving back, and only its bytecode shows where it is.
"""

import gc
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from types import AsyncGeneratorType, CodeType, CoroutineType, FrameType
lazy import dis

_AFTER_AEXIT = 2  # the argument of GET_AWAITABLE at the end of an `async with`


def is_cleaning_up(coroutine: object) -> bool:
    """Whether it, or what it awaits, is in a `finally` or at the end of an `async with`."""
    cleaning = False
    for frame in _frames(coroutine):
        if frame.f_code.co_qualname == "TaskGroup.__aexit__":
            return False  # that waits for work, not for clean-up
        waits = _waits(frame.f_code)
        cleaning |= next((cleans for start, cleans in waits if start <= frame.f_lasti), False)
    return cleaning


def _frames(awaited: object) -> Iterator[FrameType]:
    while True:
        if isinstance(awaited, CoroutineType):
            frame, awaited = awaited.cr_frame, awaited.cr_await
        elif isinstance(awaited, AsyncGeneratorType):
            frame, awaited = awaited.ag_frame, awaited.ag_await
        elif type(awaited).__name__ in ("async_generator_asend", "async_generator_athrow"):
            frame, awaited = None, gc.get_referents(awaited)[0]  # no attribute names the generator
        else:
            return
        if frame is not None:
            yield frame


@lru_cache(maxsize=1024)
def _waits(code: CodeType) -> list[tuple[int, bool]]:
    """Return where each wait starts, last first, and whether it is a part of clean-up."""
    starts = [
        step for step in dis.get_instructions(code) if step.opname in ("GET_AWAITABLE", "GET_ANEXT")
    ]
    # The body of a `finally` is compiled once for each way of reaching it.
    copies = Counter((step.opname, step.arg, step.positions) for step in starts)
    return [
        (step.offset, step.arg == _AFTER_AEXIT or copies[step.opname, step.arg, step.positions] > 1)
        for step in reversed(starts)
    ]
