"""Reciprocal rank fusion (Cormack, Clarke and Büttcher, SIGIR 2009)."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from msgspec.structs import force_setattr

from streamfuse._checks import finite
from streamfuse._fusions.base import Fusion, Scale

_TABLED_RANKS = 1024


class RRF(Fusion, frozen=True):
    """Score a hit as the sum of `weight / (k + rank)`, with ranks from 1. Needs no scores."""

    k: float = 60
    weights: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "k", finite("k", self.k, 0))
        self._freeze_weights(self.weights)

    def _scale(self, name: str, weight: float, lower_is_better: bool | None) -> Scale:
        return _reciprocal_scale(weight, self.k)


class _Reciprocal(Scale):
    needs_scores = False
    signed = False

    def __init__(self, weight: float, k: float) -> None:
        self._weight = weight
        self._k = k
        self._table = self._compute(range(1, _TABLED_RANKS + 1))
        self.top = self._table[0]

    def _compute(self, ranks: Iterable[int]) -> list[float]:
        weight, k = self._weight, self._k
        return [weight / (k + rank) for rank in ranks]

    def values(self, ranks: Sequence[int], scores: Sequence[float]) -> list[float]:
        if isinstance(ranks, range) and ranks.stop <= _TABLED_RANKS + 1:
            return self._table[ranks.start - 1 : ranks.stop - 1]
        return self._compute(ranks)


# The scale holds nothing of any query, so its table can serve them all.
_reciprocal_scale = lru_cache(maxsize=64)(_Reciprocal)
