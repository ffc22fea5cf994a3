"""A limit on questions that make the engine look at every hit that it holds."""

from math import inf

from streamfuse._core.engine import Engine

SECONDS_PER_HIT = 4e-6  # several times what it takes to look at one

_FREE = 50_000
_FREE_PER_HIT_READ = 4


class Ration:
    """Asking after each of many small deliveries would take quadratic time.

    So once the hits looked at far outnumber those read, each question is followed by a pause.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._spent = 0
        self.not_before = -inf

    def spend(self, now: float) -> None:
        size = self._engine.size()
        self._spent += size
        read = sum(lane.received for lane in self._engine.lanes)
        if self._spent > _FREE + _FREE_PER_HIT_READ * read:
            self.not_before = now + size * SECONDS_PER_HIT
