import math
import pickle
import tomllib

import msgspec
import pytest

from streamfuse import RRF, Bounds, Config, ConfigError, Max, Weighted, from_config


@pytest.mark.parametrize(
    ("config", "fusion"),
    [
        ({}, RRF()),
        ({"strategy": "Reciprocal_Rank_Fusion", "k": 0.5, "weights": {}}, RRF(0.5)),
        ({"strategy": "MAX", "k": -1, "normalize": "dbsf"}, Max(normalize="dbsf")),
        ({"strategy": "weighted", "weights": {"a": 2}}, Weighted({"a": 2.0})),
        ({"strategy": "max", "normalize": {"worst": 0, "best": 1}}, Max(None, Bounds(0, 1))),
        ({"strategy": "max", "normalize": {"worst": 0, "best": None}}, Max(None, Bounds(0))),
        (
            {"strategy": "max", "normalize": {"worst": "minmax", "best": {"worst": 1}, "c": None}},
            Max(None, {"worst": "minmax", "best": Bounds(1), "c": None}),
        ),
    ],
)
def test_a_config_makes_its_fusion_in_every_form(config, fusion):
    decoded = msgspec.json.decode(msgspec.json.encode(Config(**config)), type=Config)
    assert from_config(config) == from_config(Config(**config)) == from_config(decoded) == fusion


def test_a_config_from_toml():
    text = 'strategy = "weighted"\nweights = {a = 1, b = 0.5}\nnormalize.worst = -1'
    assert from_config(tomllib.loads(text)) == Weighted({"a": 1, "b": 0.5}, Bounds(-1))


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"strategy": "borda"}, "'borda'.*'rrf'.*'weighted', 'max'"),
        ({"strategy": None}, "unknown strategy None"),
        ({"wieghts": {}}, "'wieghts'.*'strategy', 'k', 'weights', 'normalize'"),
        ({"normalize": "minmax"}, "goes by rank"),
        ({"strategy": "max", "normalize": {"worst": 0, "bset": 1}}, "'bset'.*'worst', 'best'"),
        ({"strategy": "max", "normalize": {"best": 1}}, "needs the key 'worst'"),
        ({"strategy": "max", "normalize": {"worst": "0"}}, "worst must be a number.*not '0'"),
        ({"strategy": "max", "normalize": {"a": "minmax", "b": 0}}, "a normalisation is.*not 0"),
        ({"weights": 0}, "weights must map"),
        ({"strategy": "max", "normalize": [0, 1]}, r"not \[0, 1\]"),
        *(({"k": k}, "^k must be") for k in (-1, math.inf, math.nan, "60", None, True)),
        ({"weights": [1, 2]}, "weights must map"),
        ("rrf", "a config is a mapping"),
    ],
)
def test_a_bad_config_is_refused_with_the_valid_choices(config, message):
    with pytest.raises(ConfigError, match=message):
        from_config(config)


def test_a_fusion_is_a_frozen_value():
    weights, normalize = {"a": 1}, {"a": Bounds(0)}
    fusion = Weighted(weights, normalize)
    weights["a"] = normalize["a"] = -1
    assert {fusion} == {Weighted({"a": 1}, {"a": Bounds(0)}), pickle.loads(pickle.dumps(fusion))}
    with pytest.raises(AttributeError):
        fusion.weights = None
