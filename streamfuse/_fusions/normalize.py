"""Normalisations: ways to put the scores of different sources on one scale."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from math import fsum, hypot, sqrt, ulp
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from streamfuse._checks import LARGEST_SCORE, number
from streamfuse._errors import ConfigError, brief
from streamfuse._fusions.base import Scale


class Bounds(Struct, frozen=True):
    """Map `worst..best` to `0..1` and clip. Both are in the source's own units.

    `best=None` stands for the source's first score (TM2C2: Bruch, Gai and Ingber, 2023).
    """

    worst: float
    best: float | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "worst", number("worst", self.worst, -LARGEST_SCORE, LARGEST_SCORE))
        if self.best is not None:
            force_setattr(self, "best", number("best", self.best, -LARGEST_SCORE, LARGEST_SCORE))
        if self.best == self.worst:
            raise ConfigError(f"worst and best must differ, and both are {self.worst}")


type Normalization = Bounds | Literal["minmax", "zscore", "dbsf"]
type Normalize = Normalization | Mapping[str, Normalization | None] | None

# Takes falling scores, not all equal. Gives the terms of (score - origin + pad) / span.
type _Statistics = Callable[[Sequence[float]], tuple[float, float, float]]


def _mean_and_sd(scores: Sequence[float], degrees_of_freedom: int) -> tuple[float, float]:
    mean = fsum(scores) / len(scores)
    # hypot, since the squares of tiny scores (probabilities, say) round to zero.
    sd = hypot(*[score - mean for score in scores]) / sqrt(degrees_of_freedom)
    return mean, max(sd, ulp(0.0))


def _minmax(scores: Sequence[float]) -> tuple[float, float, float]:
    return scores[-1], 0.0, scores[0] - scores[-1]


def _zscore(scores: Sequence[float]) -> tuple[float, float, float]:
    mean, sd = _mean_and_sd(scores, len(scores))
    return mean, 0.0, sd


def _dbsf(scores: Sequence[float]) -> tuple[float, float, float]:
    mean, sd = _mean_and_sd(scores, len(scores) - 1)
    return mean, 3 * sd, 6 * sd


# Each with the value that it gives where all scores are equal.
_FITTED: dict[str, tuple[_Statistics, float]] = {
    "minmax": (_minmax, 1.0),
    "zscore": (_zscore, 0.0),
    "dbsf": (_dbsf, 0.5),
}


class _Raw(Scale):
    def __init__(self, weight: float) -> None:
        self._weight = weight

    def values(self, ranks: Sequence[int], scores: Sequence[float]) -> list[float]:
        weight = self._weight
        return [weight * score + 0.0 for score in scores]  # adding 0 turns -0.0 into 0.0


class _Clipped(Scale):
    signed = False

    def __init__(self, weight: float, worst: float, best: float | None) -> None:
        self.top = weight
        self._worst = worst
        self._best = best

    def fit(self, ids: Sequence[Hashable], scores: Sequence[float]) -> None:
        self._span = (scores[0] if self._best is None else self._best) - self._worst

    def values(self, ranks: Sequence[int], scores: Sequence[float]) -> list[float]:
        weight, worst, span = self.top, self._worst, self._span
        return [
            0.0 if (gain := score - worst) <= 0.0 else weight * (gain / span if gain < span else 1)
            for score in scores
        ]


class _Fitted(Scale):
    streams = False

    def __init__(self, weight: float, statistics: _Statistics, when_equal: float) -> None:
        self._weight = weight
        self._statistics = statistics
        self._when_equal = when_equal

    def fit(self, ids: Sequence[Hashable], scores: Sequence[float]) -> None:
        if len(set(ids)) < len(ids):
            scores = sorted(dict(zip(reversed(ids), reversed(scores))).values(), reverse=True)
        self._line = None if scores[0] == scores[-1] else self._statistics(scores)

    def values(self, ranks: Sequence[int], scores: Sequence[float]) -> list[float]:
        weight = self._weight
        if self._line is None:
            return [weight * self._when_equal] * len(scores)
        origin, pad, span = self._line
        return [weight * ((score - origin + pad) / span) for score in scores]


def is_normalization(value: object) -> bool:
    return value in _FITTED if isinstance(value, str) else isinstance(value, Bounds | None)


def check_normalization(value: object) -> None:
    if not is_normalization(value):
        names = ", ".join(map(repr, _FITTED))
        raise ConfigError(f"a normalisation is {names} or Bounds(worst, best), not {brief(value)}")


def scale_for(
    name: str, normalization: Normalization | None, weight: float, lower_is_better: bool | None
) -> Scale:
    if normalization is None:
        return _Raw(weight)
    if isinstance(normalization, str):
        return _Fitted(weight, *_FITTED[normalization])
    if lower_is_better is not None:
        _check_direction(name, normalization, lower_is_better)
    sign = -1.0 if lower_is_better else 1.0
    best = normalization.best
    return _Clipped(weight, sign * normalization.worst, None if best is None else sign * best)


def _check_direction(name: str, bounds: Bounds, lower_is_better: bool) -> None:
    if lower_is_better:
        # With no best given, it is taken to be a distance of 0.
        if bounds.worst <= (bounds.best or 0.0):
            raise ConfigError(
                f"source {name!r} has lower_is_better=True, but {bounds} has higher as better; "
                "make worst the largest distance, as in Bounds(2, 0), or negate the scores"
            )
    elif bounds.best is not None and bounds.best < bounds.worst:
        raise ConfigError(
            f"{bounds} has lower as better, but source {name!r} does not; "
            "swap the bounds, or pass Source(..., lower_is_better=True)"
        )
