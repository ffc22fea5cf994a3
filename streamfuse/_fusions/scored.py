"""The fusions of scores: CombSUM with weights, and CombMAX (Fox and Shaw, TREC-2, 1994)."""

from collections.abc import Mapping

from msgspec.structs import force_setattr

from streamfuse._errors import ConfigError
from streamfuse._fusions.base import Fusion, Scale, entry_for
from streamfuse._fusions.normalize import Normalize, check_normalization, scale_for


class _OfScores(Fusion, frozen=True):
    weights: Mapping[str, float] | None = None
    normalize: Normalize = None

    def __post_init__(self) -> None:
        self._freeze_weights(self.weights)
        if isinstance(self.normalize, Mapping):
            force_setattr(self, "normalize", frozendict(self.normalize))
            for normalization in self.normalize.values():
                check_normalization(normalization)
        else:
            check_normalization(self.normalize)

    def _scale(self, name: str, weight: float, lower_is_better: bool | None) -> Scale:
        normalization = self.normalize
        if isinstance(normalization, Mapping):
            normalization = entry_for(name, "normalize", normalization)
        if lower_is_better and normalization is None and self._combines == "sum":
            raise ConfigError(
                f"source {name!r} has lower_is_better=True, so {type(self).__name__} needs a "
                "normalisation for it, such as 'minmax' or Bounds(worst): in a sum of negated "
                "distances, being absent would beat every match"
            )
        return scale_for(name, normalization, weight, lower_is_better)


class Weighted(_OfScores, frozen=True):
    """Score a hit as the sum of `weight * score`, after any normalisation."""


class Max(_OfScores, frozen=True):
    """Score a hit as its largest `weight * score`, after any normalisation."""

    _combines = "max"
