"""How many hits to take before the proof is checked again. The numbers are tuned on TREC runs."""

from streamfuse._core.lane import Lane

# Hits are checked, and then dropped if they cannot matter, at least this often.
LARGEST_BATCH = 256


class Steps:
    __slots__ = ("_first_absorbed", "_first_read", "few_candidates")

    def __init__(self, size: int | None, sources: int, adds: bool) -> None:
        size = size or 10
        if adds:
            # A sum is seldom proven in the first few dozen hits. Those in memory cost so little
            # that longer steps, and so fewer, pay.
            self._first_read = size + min(2 * size + 12, 32)
            self._first_absorbed = 3 * size + 48
        else:
            # A maximum takes k hits from all the lanes together.
            self._first_read = self._first_absorbed = min(size, size // (sources or 1) + 5)
        self.few_candidates = 8 * self._first_absorbed

    def to_read(self, lane: Lane) -> int:
        """A third more each time keeps both the checks and the reading in vain to a small share."""
        return max(self._first_read - lane.received, lane.received // 3, 8)

    def to_absorb(self, lane: Lane, growing: bool) -> int:
        step = max(self._first_absorbed, lane.absorbed if growing else 2 * lane.absorbed)
        # A short rest costs less to absorb than to rule out.
        return step if 2 * lane.backlog > 3 * step else lane.backlog
