"""Telling apart the things that callers pass as sources."""

from collections.abc import (
    AsyncIterable,
    Awaitable,
    Iterable,
    Iterator,
    Mapping,
    MappingView,
    Sequence,
)
from itertools import islice
from typing import Any, Literal

from msgspec.structs import asdict, replace

from streamfuse._checks import is_number
from streamfuse._errors import ConfigError, brief, log_failure
from streamfuse._model import Source

type Form = Literal["in memory", "iterable", "async iterable", "awaitable"]

_NOT_LISTS = (str, bytes, set, frozenset, Awaitable)


class ScoreItems(list[tuple[Any, Any]]):
    """The items of a mapping `{id: score}`, which have yet to be ranked."""


class SingleHits(list[Any]):
    """Hits that came one by one, and were put in a page only to be carried."""


def name_sources(sources: object) -> dict[str, Source]:
    """Name and wrap the sources. They are checked later, once they can be closed on an error."""
    if isinstance(sources, (dict, Mapping)):
        named: Iterable[tuple[str, Any]] = sources.items()
    elif isinstance(sources, Iterable) and not isinstance(sources, _NOT_LISTS):
        named = ((str(index), source) for index, source in enumerate(sources))
    else:
        raise ConfigError(
            f"sources must map names to sources, or be a list of them, not {brief(sources)}"
        )
    return {
        name: unwrap(hits) if isinstance(hits, Source) else Source(hits) for name, hits in named
    }


def unwrap(source: Source) -> Source:
    """Merge a `Source` that is inside another: the inner options win, and the tighter limits."""
    inner = source.hits
    if not isinstance(inner, Source):
        return source
    unset = asdict(Source())
    given = {option: value for option, value in asdict(inner).items() if value is not unset[option]}
    for limit in given.keys() & {"depth", "timeout"}:
        if (outer := getattr(source, limit)) is not None:
            given[limit] = min(given[limit], outer)
    return unwrap(replace(source, **given | {"hits": inner.hits}))


def form_of(name: str, hits: object) -> Form:
    if isinstance(hits, list):
        return "in memory"
    if isinstance(hits, AsyncIterable):
        return "async iterable"
    if isinstance(hits, Awaitable):
        return "awaitable"
    if isinstance(hits, (set, frozenset)):
        mend = "a set has no order, so pass a list, best first"
    elif _is_one_hit(hits):
        mend = "that looks like one hit, and a source is a list of them"
    elif isinstance(hits, (str, bytes)) or not isinstance(hits, Iterable):
        mend = (
            "call it, and pass what it returns" if callable(hits) else "pass hits, such as a list"
        )
    elif _is_in_memory(hits):
        return "in memory"
    else:
        return "iterable"
    raise ConfigError(f"source {name!r} is {brief(hits)}, which is not a source: {mend}")


def _is_one_hit(hits: object) -> bool:
    """Tell `("a", 3)` from a tuple of ids, as which it would quietly pass."""
    if not (isinstance(hits, tuple) and len(hits) in (2, 3)):
        return False
    return isinstance(hits[1], float) or (isinstance(hits[0], str) and is_number(type(hits[1])))


def holds_resources(hits: object) -> bool:
    """Whether this is a source for us to close: what is in memory stays the caller's."""
    return isinstance(hits, (AsyncIterable, Awaitable)) or (
        isinstance(hits, Iterable) and not _is_in_memory(hits)
    )


def close_quietly(name: str, parts: Iterable[Any]) -> None:
    """Close a synchronous source's iterator and the source itself, which are often one object.

    An error is logged: the answer stands.
    """
    for part in {id(part): part for part in parts}.values():
        try:
            if holds_resources(part) and hasattr(part, "close"):
                part.close()
        except Exception as error:
            log_failure(name, "failed to close", error)


def _is_in_memory(hits: object) -> bool:
    return isinstance(hits, (Sequence, Mapping, MappingView)) or hasattr(hits, "__array__")


def as_list(hits: Any, most: int | None = None) -> list[Any]:
    """Return a synchronous source as a list, which must not be changed.

    Hits beyond `most` may be left out.
    """
    if isinstance(hits, list):
        return hits
    return ScoreItems(hits.items()) if isinstance(hits, Mapping) else list(islice(hits, most))


def refuse_shared_iterators(sources: Mapping[str, Source]) -> None:
    """Two readers of one iterator would each get some of its hits, at the wrong ranks."""
    first_names: dict[int, str] = {}
    for name, source in sources.items():
        first = first_names.setdefault(id(source.hits), name)
        if first != name and (
            isinstance(source.hits, Iterator)
            or hasattr(source.hits, "__anext__")
            or hasattr(source.hits, "send")
        ):
            raise ConfigError(
                f"sources {first!r} and {name!r} are both {brief(source.hits)}, which can be "
                "read only once; make one for each"
            )
