"""The engine for callers who have a loop of their own."""

from collections.abc import Hashable, Iterable, Mapping
from time import perf_counter
from typing import Any

from streamfuse._core.engine import Engine
from streamfuse._core.inputs import as_list, form_of
from streamfuse._core.lane import Lane
from streamfuse._core.options import Options
from streamfuse._errors import ConfigError, StreamfuseError, brief
from streamfuse._fusions.base import Fusion
from streamfuse._fusions.rrf import RRF
from streamfuse._model import AnyHit, Ranking, Source


class Accumulator[Id = Any, Payload = Any]:
    """Fuse hits that you fetch yourself: `add` pages for as long as their source is `wanted`.

    `names` lists the sources, or maps each to a `Source` with options and no hits (or `None`).
    The other arguments are those of `fuse`.
    """

    def __init__(
        self,
        names: Iterable[str] | Mapping[str, Source[Id, Payload] | None],
        fusion: Fusion = RRF(),
        *,
        top_k: int | None = None,
        offset: int = 0,
        exclude: Iterable[Hashable] = (),
        depth: int | None = None,
        min_score: float | None = None,
        disjoint: bool = False,
        explain: bool = False,
    ) -> None:
        options = Options(top_k, offset, exclude, depth, min_score, disjoint, explain)
        self._engine = Engine(_declared(names), fusion, options, perf_counter)
        self._lanes = {lane.name: lane for lane in self._engine.lanes}
        self._closed: set[str] = set()

    @property
    def wanted(self) -> tuple[str, ...]:
        """The sources that can still change the answer; empty once it is proven."""
        return tuple(lane.name for lane in self._engine.wanted())

    def add(
        self, name: str, hits: Iterable[AnyHit[Id, Payload] | Payload] | Mapping[Id, float]
    ) -> None:
        """Add a source's next hits. They are ignored if it is no longer wanted.

        Raises:
            SourceError: A hit is bad. None of these hits has counted, and you may go on.
        """
        lane = self._lane(name)
        if name in self._closed:
            raise StreamfuseError(f"source {name!r} has been closed, so it takes no more hits")
        if form_of(name, hits) != "in memory" and not isinstance(hits, Iterable):
            raise ConfigError(f"the hits of {name!r} are {brief(hits)}; await them and add a list")
        self._engine.add(lane, as_list(hits, lane.room()))

    def close(self, name: str) -> None:
        """Say that a source has no more hits."""
        self._engine.end(self._lane(name))
        self._closed.add(name)

    def fail(self, name: str, error: BaseException) -> None:
        """Say that a source has broken off. Its hits count, but the answer may not be exact."""
        self._engine.fail(self._lane(name), error)
        self._closed.add(name)

    def ranking(self) -> Ranking[Id, Payload]:
        """Return the fusion of the hits added so far."""
        return self._engine.ranking()

    def _lane(self, name: str) -> Lane:
        if name not in self._lanes:
            raise ConfigError(f"unknown source {brief(name)}; the names are {list(self._lanes)}")
        return self._lanes[name]


def _declared(names: object) -> dict[str, Source]:
    if isinstance(names, (str, set, frozenset)) or not isinstance(names, Iterable):
        raise ConfigError(
            f"names must be a list, since their order breaks ties, not {brief(names)}"
        )
    sources: dict[str, Source] = {}
    for name in names:
        source = names[name] if isinstance(names, Mapping) else None
        if source is None:
            source = Source()
        if name in sources:
            raise ConfigError(f"the name {name!r} is given twice; each source needs its own")
        if not isinstance(source, Source) or _has_hits(source) or source.timeout is not None:
            raise ConfigError(
                f"source {name!r} is {brief(source)}, but an Accumulator reads nothing itself; "
                "give it a Source with no hits and no timeout, and pass the hits to add()"
            )
        sources[name] = source
    return sources


def _has_hits(source: Source) -> bool:
    return not (source.hits is None or (isinstance(source.hits, (list, tuple)) and not source.hits))
