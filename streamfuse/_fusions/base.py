"""What every fusion has in common, and all that the engine knows of one."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from math import inf
from typing import ClassVar, Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from streamfuse._checks import LARGEST_WEIGHT, number
from streamfuse._errors import ConfigError, brief


class Scale:
    """Turns one source's ranks or scores into values, which never rise down its list.

    Scores arrive with higher meaning better: distances have been negated.
    """

    needs_scores = True
    streams = True  # False if no value is known until the list has ended
    signed = True  # whether a value can be negative
    top = inf  # the most that the first hit can be worth

    def fit(self, ids: Sequence[Hashable], scores: Sequence[float]) -> None:
        """Learn from the first page or, where the scale does not stream, from the whole list."""

    def values(self, ranks: Sequence[int], scores: Sequence[float]) -> list[float]:
        raise NotImplementedError


class Fusion(Struct, frozen=True):
    """The common base of `RRF`, `Weighted` and `Max`. It is not for subclassing."""

    _combines: ClassVar[Literal["sum", "max"]] = "sum"

    def _scale(self, name: str, weight: float, lower_is_better: bool | None) -> Scale:
        """Make one source's scale. `lower_is_better` is `None` while it is not yet known."""
        raise NotImplementedError

    def _freeze_weights(self, weights: object) -> None:
        if weights is None:
            return
        if not isinstance(weights, Mapping) or not all(isinstance(name, str) for name in weights):
            raise ConfigError(
                f"weights must map source names to numbers, not {brief(weights)}; "
                "sources given as a sequence are named '0', '1', ..."
            )
        checked = frozendict(
            (name, number(f"the weight of {name!r}", weight, 0, LARGEST_WEIGHT))
            for name, weight in weights.items()
        )
        if not any(checked.values()):
            raise ConfigError(f"some weight must be above 0, and weights is {brief(weights)}")
        force_setattr(self, "weights", checked)

    def _weights_of(self, names: Collection[str]) -> list[float]:
        weights: Mapping[str, float] | None = getattr(self, "weights")  # noqa: B009
        if weights is None:
            return [1.0] * len(names)
        found = [entry_for(name, "weights", weights) for name in names]
        if found and not any(found):
            raise ConfigError(f"some weight must be above 0, and {brief(list(names))} all have 0")
        return found


def entry_for[T](name: str, option: str, entries: Mapping[str, T]) -> T:
    if name not in entries:
        raise ConfigError(
            f"{option} has no entry for source {name!r}, only for {brief(list(entries))}; "
            "give every source one"
        )
    return entries[name]
