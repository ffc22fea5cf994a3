"""Event loops for tests, two of them on a clock that jumps to the next timer."""

import asyncio
import selectors
import sys

import pytest
import trio.testing


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._now = 0.0
        loop = self

        class JumpingSelector(selectors.DefaultSelector):
            def select(self, timeout=None):
                if timeout:
                    # The exact time of the timer, which now + timeout can miss by a rounding.
                    loop._now = loop._scheduled[0].when()
                return super().select(None if timeout is None else 0)

        super().__init__(JumpingSelector())

    def time(self):
        return self._now


REAL = [pytest.param("asyncio"), pytest.param("trio")]
if sys.platform != "win32":
    REAL.append(pytest.param(("asyncio", {"use_uvloop": True}), id="uvloop"))

_VIRTUAL_ASYNCIO = pytest.param(("asyncio", {"loop_factory": VirtualLoop}), id="asyncio")
_VIRTUAL_TRIO = pytest.param(
    ("trio", {"clock": trio.testing.MockClock(autojump_threshold=0)}), id="trio"
)

virtual_time = pytest.mark.parametrize("anyio_backend", [_VIRTUAL_ASYNCIO, _VIRTUAL_TRIO])
virtual_asyncio = pytest.mark.parametrize("anyio_backend", [_VIRTUAL_ASYNCIO])
