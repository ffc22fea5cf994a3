"""The options of one fusion call, checked once."""

from collections.abc import Hashable, Iterable

from streamfuse._checks import count, number
from streamfuse._errors import ConfigError, brief
from streamfuse._model import FusedHit, Hit

_HIT_TYPES = frozenset([Hit, FusedHit])


class Options:
    __slots__ = ("depth", "disjoint", "exclude", "explain", "min_score", "offset", "size")

    def __init__(
        self,
        top_k: int | None,
        offset: int,
        exclude: Iterable[Hashable],
        depth: int | None,
        min_score: float | None,
        disjoint: bool,
        explain: bool,
    ) -> None:
        self.offset = count("offset", offset, 0)
        top_k = None if top_k is None else count("top_k", top_k, 0)
        # How many places have to be proven: the skipped ones too, unless no hit is asked for.
        self.size = top_k and top_k + self.offset
        self.exclude = _id_set(exclude)
        self.depth = None if depth is None else count("depth", depth, 1)
        self.min_score = None if min_score is None else number("min_score", min_score)
        self.disjoint = disjoint
        self.explain = explain


def _id_set(ids: Iterable[Hashable]) -> frozenset[Hashable]:
    try:
        found = frozenset(ids)
        # Hits are hashable, and would quietly match nothing.
        if not isinstance(ids, (str, bytes)) and _HIT_TYPES.isdisjoint(map(type, found)):
            return found
    except TypeError:
        pass
    raise ConfigError(
        f"exclude must be a collection of ids, such as [hit.id for hit in hits], not {brief(ids)}"
    )
