"""Which parked readers go on, and how far.

A source that is wanted only because another has stalled stays parked: it is read as far as would
matter were the stalled one to end now. Asking the engine that takes time in proportion to the
hits it holds, so each yes is good for a stretch of hits, and a repeated no is rationed.
"""

from collections.abc import Sequence
from math import inf

from streamfuse._core.engine import Engine
from streamfuse._core.lane import Lane
from streamfuse._core.pacing import LARGEST_BATCH
from streamfuse._runtime.ration import Ration
from streamfuse._runtime.reader import Reader


class Pacer:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._allowed: dict[Lane, int] = {}  # how far each lane may be read without asking
        self._paged: set[Lane] = set()
        self._ration = Ration(engine)

    def note_page(self, lane: Lane) -> None:
        if lane not in self._paged:
            self._paged.add(lane)
            self._allowed[lane] = 0

    def resume(self, readers: Sequence[Reader], now: float) -> float:
        """Wake the readers that should go on. Return when to be called again at the latest."""
        allowed, again = self._allowed, inf
        asking = [
            reader.lane
            for reader in readers
            if reader.state != "waiting" and reader.lane.received >= allowed.get(reader.lane, 0)
        ]
        if asking:
            stalled = {reader.lane for reader in readers if reader.state == "waiting"}
            if stalled and now < self._ration.not_before:
                again = self._ration.not_before
            else:
                self._ask(asking, stalled, now)
        for reader in readers:
            lane = reader.lane
            room = allowed.get(lane, 0) - lane.received
            reader.room = min(room, LARGEST_BATCH, lane.room())
            if reader.state == "parked" and room > 0:
                reader.resume(now)
            elif reader.state == "parked":
                reader.keep_parked(now)
        return again

    def _ask(self, asking: list[Lane], stalled: set[Lane], now: float) -> None:
        engine = self._engine
        wanted = engine.wanted_without(stalled)
        for lane in asking:
            if lane in wanted:
                # A page can cost a request, so it is seldom fetched unasked.
                paged = lane in self._paged
                stretch = 1 + lane.received // 8 if paged else engine.next_batch(lane)
                self._allowed[lane] = lane.received + stretch
        if stalled and not any(lane in wanted for lane in asking):
            self._ration.spend(now)
