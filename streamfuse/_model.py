"""What callers hand in and get back."""

from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct

type Status = Literal[
    "reading", "exhausted", "stopped", "timed_out", "failed", "skipped", "suspended"
]
type Reason = Literal["exhausted", "proven", "deadline"]


class Hit[Id = Any, Payload = Any](Struct, frozen=True):
    """One result of one source. The id is any hashable."""

    id: Id
    score: float | None = None
    payload: Payload | None = None


class _HowToRead[Id, Payload](Struct, frozen=True, kw_only=True):
    # A base of its own, since that is how msgspec lets `hits` alone be positional.
    key: Callable[[Payload], Id] | None = None
    score: Callable[[Payload], float | None] | None = None
    lower_is_better: bool = False
    ordered: bool = True
    depth: int | None = None
    timeout: float | None = None
    required: bool = False


class Source[Id = Any, Payload = Any](_HowToRead[Id, Payload], frozen=True):
    """A source of hits, with how to read it.

    Attributes:
        hits: Any source. Leave it out to give an `Accumulator` the options alone.
        key: Gets the id from one of your objects, which becomes the payload.
        score: Gets the score from one of your objects.
        lower_is_better: The scores are distances.
        ordered: `False` if the scores come in any order. The source is then read whole, to
            `depth`, and ranked by score.
        depth: This source's list ends after so many hits.
        timeout: Seconds that this source gets, from the start of the call.
        required: Raise `SourceError` if this source fails or runs out of time while needed.
    """

    hits: Iterable[Any] | AsyncIterable[Any] | Awaitable[Any] = ()


class Contribution(Struct, frozen=True):
    """A hit's rank and raw score in one source, and the value that they were worth."""

    rank: int
    score: float | None
    value: float


class FusedHit[Id = Any, Payload = Any](Struct, frozen=True):
    """One result of the fusion. `contributions` is empty unless `explain=True`."""

    id: Id
    score: float
    payload: Payload | None = None
    contributions: Mapping[str, Contribution] = frozendict()


class SourceReport(Struct, frozen=True):
    """How one source fared: its status, the hits read, the seconds taken and any error."""

    status: Status
    read: int
    elapsed: float
    error: str | None = None


class Ranking[Id = Any, Payload = Any](Struct, frozen=True):
    """A fused ranking, and how far it can be trusted.

    Attributes:
        hits: Best first.
        exact: Reading every source to its end would give these hits, order and scores.
        settled: How many leading hits can no longer lose their place.
        final: Reading has ended.
        reason: Why reading ended; `None` until then.
        sources: A report for each source, by name.
        elapsed: Seconds since the call began.
    """

    hits: list[FusedHit[Id, Payload]]
    exact: bool
    settled: int
    final: bool
    reason: Reason | None
    sources: dict[str, SourceReport]
    elapsed: float


type AnyHit[Id, Payload] = (
    Hit[Id, Payload] | tuple[Id, float | None] | tuple[Id, float | None, Payload] | str | int
)
type SyncSource[Id, Payload] = (
    Source[Id, Payload] | Mapping[Id, float] | Iterable[AnyHit[Id, Payload]]
)
type AnySource[Id, Payload] = (
    SyncSource[Id, Payload]
    | AsyncIterable[AnyHit[Id, Payload] | list[Any]]
    | Awaitable[AnySource[Id, Payload]]
)
type Named[T] = Mapping[str, T] | Iterable[T]
