"""A fusion as data, as it comes from JSON, TOML or YAML."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from streamfuse._errors import ConfigError, brief
from streamfuse._fusions.base import Fusion
from streamfuse._fusions.normalize import Bounds, is_normalization
from streamfuse._fusions.rrf import RRF
from streamfuse._fusions.scored import Max, Weighted

_STRATEGIES: dict[str, type[Fusion]] = {
    "rrf": RRF,
    "reciprocal_rank_fusion": RRF,
    "weighted": Weighted,
    "max": Max,
}


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    """The choice of a fusion as plain data. `from_config` checks it and makes the fusion.

    `normalize` is a name, bounds as `{"worst": 0, "best": 1}`, or one of those for each source.
    """

    strategy: str = "rrf"
    k: float = 60
    weights: Mapping[str, float] | None = None
    normalize: Any = None


def from_config(config: Config | Mapping[str, Any]) -> Fusion:
    """Make the fusion that a `Config`, or a mapping with the same keys, describes."""
    if not isinstance(config, Config):
        config = _from_mapping(Config, config)
    kind = _STRATEGIES.get(config.strategy.lower()) if isinstance(config.strategy, str) else None
    if kind is None:
        raise ConfigError(
            f"unknown strategy {brief(config.strategy)}; the valid ones are {list(_STRATEGIES)}"
        )
    if config.normalize is not None and "normalize" not in kind.__struct_fields__:
        raise ConfigError(
            f"strategy {config.strategy!r} goes by rank, so normalize={brief(config.normalize)} "
            "would do nothing; remove it, or choose 'weighted' or 'max'"
        )
    no_weights = isinstance(config.weights, Mapping) and not config.weights
    arguments = {
        "k": config.k,
        "weights": None if no_weights else config.weights,
        "normalize": _read_normalize(config.normalize),
    }
    return kind(**{field: arguments[field] for field in kind.__struct_fields__})


def _read_normalize(value: object) -> object:
    if not isinstance(value, Mapping):
        return value
    # The values count too, since a source may well be named "best".
    bounds = [value[key] for key in Bounds.__struct_fields__ if key in value]
    if not all(isinstance(entry, Mapping) or is_normalization(entry) for entry in bounds):
        return _from_mapping(Bounds, value)
    return {
        name: _from_mapping(Bounds, entry) if isinstance(entry, Mapping) else entry
        for name, entry in value.items()
    }


def _from_mapping[T: Struct](kind: type[T], mapping: object) -> T:
    valid = list(kind.__struct_fields__)
    if not isinstance(mapping, Mapping):
        raise ConfigError(f"a config is a mapping with keys from {valid}, not {brief(mapping)}")
    for key in mapping:
        if key not in valid:
            raise ConfigError(
                f"unknown key {brief(key)} for {kind.__name__}; the valid ones are {valid}"
            )
    for key in valid[: len(valid) - len(kind.__struct_defaults__)]:
        if key not in mapping:
            raise ConfigError(f"{kind.__name__} needs the key {key!r}, and got {brief(mapping)}")
    return kind(**mapping)
