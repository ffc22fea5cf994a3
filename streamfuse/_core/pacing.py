"""How far ahead of the proof a source may be read."""

from streamfuse._core.engine import Engine
from streamfuse._core.lane import Lane

# Hits are checked, and then dropped if they cannot matter, at least this often.
LARGEST_BATCH = 256


def next_batch(engine: Engine, lane: Lane) -> int:
    """How many single hits to take before asking again whether the lane is wanted.

    A third more each time keeps both the asking and the reading in vain to a small share.
    """
    if lane.held or not engine.can_stop_early:
        return lane.room()
    return min(lane.room(), max(engine.first_step - lane.received, lane.received // 3, 8))
