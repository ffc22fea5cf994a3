"""Checks of single arguments. Each error gives the rule and the value."""

from math import inf, nan
from operator import index
from typing import Any
lazy from decimal import Decimal
lazy from numbers import Real

from streamfuse._errors import ConfigError, brief

# Within these, no weighted score or sum of them can overflow a float.
LARGEST_SCORE = 1e200
LARGEST_WEIGHT = 1e100


def is_number(kind: type) -> bool:
    # Decimal is what database drivers return for NUMERIC, and it is not a Real.
    return kind is float or kind is int or issubclass(kind, (Real, Decimal))


def to_float(value: Any) -> float:
    """Return the value as a plain float, or NaN, which fails every range check."""
    try:
        return float(value) if is_number(type(value)) else nan
    except OverflowError, ValueError:
        return nan


def number(name: str, value: object, least: float = -inf, most: float = inf) -> float:
    result = to_float(value)
    if isinstance(value, bool) or not least <= result <= most:
        limits = [f" >= {least:g}"] * (least > -inf) + [f" <= {most:g}"] * (most < inf)
        raise ConfigError(f"{name} must be a number{' and'.join(limits)}, not {brief(value)}")
    return result


def finite(name: str, value: object, least: float) -> float:
    if (result := number(name, value, least)) == inf:
        raise ConfigError(f"{name} must be finite, not {brief(value)}")
    return result


def count(name: str, value: Any, least: int) -> int:
    try:
        if not isinstance(value, bool) and index(value) >= least:
            return index(value)
    except TypeError:
        pass
    raise ConfigError(f"{name} must be a whole number >= {least}, not {brief(value)}")
