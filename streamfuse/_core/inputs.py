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
from typing import Any, Literal

from msgspec.structs import asdict, replace

from streamfuse._errors import ConfigError, brief
from streamfuse._model import Source

type Form = Literal["in memory", "iterable", "async iterable", "awaitable"]


class ScoreItems(list[tuple[Any, Any]]):
    """The items of a mapping `{id: score}`, which have yet to be ranked."""


def name_sources(sources: object) -> dict[str, Source]:
    """Name and wrap the sources. They are checked later, once they can be closed on an error."""
    if isinstance(sources, (dict, Mapping)):
        named: Iterable[tuple[str, Any]] = sources.items()
    elif isinstance(sources, Iterable) and not isinstance(sources, (str, bytes, set, frozenset)):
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
    elif isinstance(hits, (str, bytes)) or not isinstance(hits, Iterable):
        mend = (
            "call it, and pass what it returns" if callable(hits) else "pass hits, such as a list"
        )
    elif isinstance(hits, (Sequence, Mapping, MappingView)) or hasattr(hits, "__array__"):
        return "in memory"
    else:
        return "iterable"
    raise ConfigError(f"source {name!r} is {brief(hits)}, which is not a source: {mend}")


def holds_resources(hits: object) -> bool:
    """Whether this is a source that we should close: lists and mappings stay the caller's."""
    try:
        return form_of("", hits) != "in memory"
    except ConfigError:
        return False


def as_list(hits: Any) -> list[Any]:
    """Return a source that is in memory as a list, which must not be changed."""
    if isinstance(hits, list):
        return hits
    return ScoreItems(hits.items()) if isinstance(hits, Mapping) else list(hits)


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
