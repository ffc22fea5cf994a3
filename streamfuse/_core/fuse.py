"""The synchronous driver."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from math import inf
from time import perf_counter
from typing import Any

from streamfuse._core.engine import Engine
from streamfuse._core.inputs import close_quietly, form_of, name_sources, refuse_shared_iterators
from streamfuse._core.lane import Lane
from streamfuse._core.options import Options
from streamfuse._core.pacing import LARGEST_BATCH
from streamfuse._errors import ConfigError, SourceError, brief, describe
from streamfuse._fusions.base import Fusion
from streamfuse._fusions.rrf import RRF
from streamfuse._model import Named, Ranking, SyncSource


def fuse[Id = Any, Payload = Any](
    sources: Named[SyncSource[Id, Payload]],
    fusion: Fusion = RRF(),
    *,
    top_k: int | None = None,
    offset: int = 0,
    exclude: Iterable[Hashable] = (),
    depth: int | None = None,
    min_score: float | None = None,
    disjoint: bool = False,
    explain: bool = False,
) -> Ranking[Id, Payload]:
    """Fuse lists, mappings or iterators, reading no more of each than the answer needs.

    Args:
        sources: Names mapped to sources, each best first. A list gets the names "0", "1", ...
        fusion: `RRF()`, `Weighted()` or `Max()`.
        top_k: How many hits to return; `None` is all of them, and reads everything.
        offset: How many hits to skip first.
        exclude: Ids to leave out. The others keep their ranks.
        depth: Each source's list ends after so many hits.
        min_score: Drop hits whose fused score is lower.
        disjoint: Your promise that no id is in two sources, which shortens the proof.
        explain: Fill in each hit's `contributions`.

    Raises:
        ConfigError: An argument is wrong.
        SourceError: A source raised, or gave a bad hit.
    """
    named = name_sources(sources)
    unclosed = {name: [source.hits] for name, source in named.items()}
    try:
        options = Options(top_k, offset, exclude, depth, min_score, disjoint, explain)
        engine = Engine(named, fusion, options, perf_counter)
        lazy = [lane for lane in engine.lanes if _is_lazy(lane)]
        if lazy:
            refuse_shared_iterators(named)
        for lane in engine.lanes:
            if lane not in lazy:
                del unclosed[lane.name]
                engine.add_whole(lane, lane.source.hits)
        if lazy:
            _read_iterators(engine, lazy, unclosed)
        return engine.ranking()
    finally:
        for name, parts in unclosed.items():
            close_quietly(name, parts)


def _is_lazy(lane: Lane) -> bool:
    hits = lane.source.hits
    form = form_of(lane.name, hits)
    if form == "in memory":
        return False
    if not isinstance(hits, Iterable) or form == "awaitable":
        raise ConfigError(f"source {lane.name!r} is {brief(hits)}, which is async; use afuse")
    return True


def _read_iterators(engine: Engine, lanes: list[Lane], unclosed: dict[str, list[Any]]) -> None:
    iterators: dict[Lane, Iterator[Any]] = {}
    while wanted := engine.wanted():
        for lane in lanes:
            if lane.status != "reading" and lane.name in unclosed:
                close_quietly(lane.name, unclosed.pop(lane.name))
        # Nothing can be proven until the lanes that are held have ended.
        for lane in [lane for lane in wanted if lane.held] or wanted:
            page: list[Any] = []
            size = min(engine.next_batch(lane), LARGEST_BATCH)
            try:
                if lane not in iterators:
                    iterator = iter(lane.source.hits)  # type: ignore[arg-type]
                    unclosed[lane.name].insert(0, iterator)
                    iterators[lane] = _time_limited(lane.timeout, iterator)
                page += islice(iterators[lane], size)
            except _OutOfTime:
                engine.add(lane, page)
                engine.time_out([lane])
                break  # others may have been stopped with it
            except Exception as error:
                message = f"source {lane.name!r} failed with {describe(error)}"
                raise SourceError(message, source=lane.name, causes={lane.name: error}) from error
            engine.add(lane, page)
            if len(page) < size:
                engine.end(lane)


class _OutOfTime(Exception):
    pass


def _time_limited(seconds: float, hits: Iterator[Any]) -> Iterator[Any]:
    """Give hits until the iterator itself has taken so long: it waits its turn at no cost."""

    def timed(left: float) -> Iterator[Any]:
        while left > 0:
            start = perf_counter()
            hit = list(islice(hits, 1))
            left -= perf_counter() - start
            if not hit:
                return
            yield hit[0]
        raise _OutOfTime

    return hits if seconds == inf else timed(seconds)
