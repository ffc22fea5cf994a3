"""Fuse ranked results as they stream in: the exact answer sooner, or the best one on time."""

from streamfuse._core.accumulator import Accumulator
from streamfuse._core.fuse import fuse
from streamfuse._errors import ConfigError, SourceError, StreamfuseError
from streamfuse._fusions.base import Fusion
from streamfuse._fusions.config import Config, from_config
from streamfuse._fusions.normalize import Bounds
from streamfuse._fusions.rrf import RRF
from streamfuse._fusions.scored import Max, Weighted
from streamfuse._model import Contribution, FusedHit, Hit, Ranking, Source, SourceReport
lazy from streamfuse._runtime.api import afuse, stream

__all__ = [
    "RRF",
    "Accumulator",
    "Bounds",
    "Config",
    "ConfigError",
    "Contribution",
    "FusedHit",
    "Fusion",
    "Hit",
    "Max",
    "Ranking",
    "Source",
    "SourceError",
    "SourceReport",
    "StreamfuseError",
    "Weighted",
    "afuse",
    "from_config",
    "fuse",
    "stream",
]
