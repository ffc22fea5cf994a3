"""The asynchronous ways in."""

from collections.abc import AsyncIterator, Hashable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

import anyio

from streamfuse._checks import number, to_float
from streamfuse._core.inputs import name_sources
from streamfuse._core.options import Options
from streamfuse._fusions.base import Fusion
from streamfuse._fusions.rrf import RRF
from streamfuse._model import AnySource, Named, Ranking, Source
from streamfuse._runtime.closing import close_all
from streamfuse._runtime.search import Search
from streamfuse._runtime.snapshots import Snapshots
from streamfuse._runtime.tasks import alongside

_GRACE = 1.0


async def afuse[Id = Any, Payload = Any](
    sources: Named[AnySource[Id, Payload]],
    fusion: Fusion = RRF(),
    *,
    top_k: int | None = None,
    offset: int = 0,
    exclude: Iterable[Hashable] = (),
    depth: int | None = None,
    min_score: float | None = None,
    disjoint: bool = False,
    explain: bool = False,
    timeout: float | None = None,
    deadline: float | None = None,
    grace: float = _GRACE,
    strict: bool = True,
) -> Ranking[Id, Payload]:
    """Read the sources concurrently, until the answer is proven or time is up.

    A source is an async iterable of hits or of pages (lists of hits), a sequence, a mapping
    `{id: score}`, or an awaitable that returns a source. Each is closed before this returns.
    The arguments not described here are those of `fuse`.

    Args:
        timeout: Seconds from now. The ranking is fixed then but, as with `asyncio.timeout`, the
            call returns only after the sources have cleaned up, which `grace` limits.
        deadline: A time on the clock of `anyio.current_time()`. The earlier limit wins.
        grace: Seconds that a source gets to clean up.
        strict: `False` makes a bad hit a failure of its source alone, not an error.

    Raises:
        ConfigError: An argument is wrong.
        SourceError: A source gave a bad hit, a required one was lost, or all failed with no hit.
    """
    async with _closed_on_error(sources, grace) as named:
        options = Options(top_k, offset, exclude, depth, min_score, disjoint, explain)
        search = Search(named, fusion, options, timeout, deadline, grace, strict)
    await search.run()
    assert search.result is not None
    return search.result


def stream[Id = Any, Payload = Any](
    sources: Named[AnySource[Id, Payload]],
    fusion: Fusion = RRF(),
    *,
    top_k: int | None = None,
    offset: int = 0,
    exclude: Iterable[Hashable] = (),
    depth: int | None = None,
    min_score: float | None = None,
    disjoint: bool = False,
    explain: bool = False,
    timeout: float | None = None,
    deadline: float | None = None,
    grace: float = _GRACE,
    strict: bool = True,
    interval: float = 0.0,
) -> AbstractAsyncContextManager[AsyncIterator[Ranking[Id, Payload]]]:
    """Like `afuse`, but give the ranking so far each time it changes. The last has `.final`.

        async with stream(sources, top_k=10, timeout=0.2) as snapshots:
            async for ranking in snapshots:
                show(ranking.hits)

    Reading and the `timeout` start on entering the block. The final ranking comes at once;
    leaving the block waits for the sources to be closed.

    Args:
        interval: The least seconds between snapshots. It never delays the final one.
    """

    # Not a decorator on `stream` itself, where it would hide the id and payload types.
    @asynccontextmanager
    async def running() -> AsyncIterator[Snapshots]:
        async with _closed_on_error(sources, grace) as named:
            options = Options(top_k, offset, exclude, depth, min_score, disjoint, explain)
            search = Search(named, fusion, options, timeout, deadline, grace, strict)
            snapshots = Snapshots(search, number("interval", interval, 0))
        async with alongside(snapshots.drive, "streamfuse search"):
            try:
                yield snapshots
            finally:
                snapshots.close()
        snapshots.raise_if_fatal()

    return running()


@asynccontextmanager
async def _closed_on_error(sources: object, grace: object) -> AsyncIterator[dict[str, Source]]:
    """Name the sources, and close them if that or the block finds a bad argument."""
    # What to close if they cannot even be named.
    unread = list(sources) if isinstance(sources, (set, frozenset)) else [sources]
    names = ["?"] * len(unread)
    try:
        named = name_sources(sources)
        names, unread = list(named), [source.hits for source in named.values()]
        yield named
    except BaseException:
        # The grace may be the very argument that was wrong.
        seconds = to_float(grace) if to_float(grace) >= 0 else _GRACE
        for name, hits in {id(hits): (name, hits) for name, hits in zip(names, unread)}.values():
            with anyio.move_on_after(seconds, shield=True):
                await close_all(name, [hits])
        raise
