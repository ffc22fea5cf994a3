"""All that is known of one source.

Hits pass through two stages. Once checked they wait in the *backlog*. The engine then *absorbs*
as many as its proof needs: those that can matter become *rows*, and the rest are forgotten.
"""

from collections.abc import Container, Hashable, Sequence
from copy import copy
from math import inf
from typing import Any

from streamfuse._checks import count, number
from streamfuse._core.backlog import CheckedHits, UnopenedHits
from streamfuse._core.inputs import ScoreItems
from streamfuse._core.intake import Intake
from streamfuse._core.options import Options
from streamfuse._errors import ConfigError, SourceError, brief
from streamfuse._fusions.base import Scale
from streamfuse._model import Source, Status

STREAM_LIMIT = 1_000_000
_LONG_LIST = 256


class Lane:
    """One source's backlog and rows.

    Attributes:
        rows: Id to row. Rows are in rank order, and index `values` and `notes`.
        notes: Each row's rank and score; kept for `explain` only.
        ceiling: The most that a hit not yet absorbed can be worth.
        signed: Whether such a hit can be worth less than nothing.
        buffers: No hit's value is known until the source ends.
        ended: No more hits will be received.
        whole: The hits were handed over as one list.
    """

    _hits: CheckedHits | UnopenedHits

    def __init__(self, name: str, index: int, weight: float, options: Options) -> None:
        self.name = name
        self.index = index
        self.weight = weight
        self.status: Status = "reading"
        self.ended_at: float | None = None
        self.error: BaseException | None = None
        self.received = self.absorbed = self.backlog = 0
        self.ended = self.whole = False
        self.rows: dict[Hashable, int] = {}
        self.values: list[float] = []
        self.notes: list[tuple[int, Any]] = []
        self.payloads: dict[Hashable, Any] = {}
        self._options = options

    def configure(self, source: Source, scale: Scale, owners: dict[Hashable, str] | None) -> None:
        """Say how to read the source. It can be said again, until the first hit."""
        name, depth = self.name, self._options.depth
        if source.depth is not None:
            own_depth = count(f"the depth of source {name!r}", source.depth, 1)
            depth = min(own_depth, depth or own_depth)
        self.timeout = inf
        if source.timeout is not None:
            self.timeout = number(f"the timeout of source {name!r}", source.timeout, 0)
        for function in (source.key, source.score):
            if function is not None and not callable(function):
                raise ConfigError(
                    f"key and score of source {name!r} must be functions, not {brief(function)}; "
                    "try operator.itemgetter or attrgetter"
                )
        self.source = source
        self.depth = depth
        self.buffers = not (source.ordered and scale.streams)
        self.ceiling = inf if self.buffers else scale.top
        self.signed = scale.signed or self.buffers
        self.uses_scores = scale.needs_scores or not source.ordered
        self._scale = scale
        self._intake = Intake(name, source, self.uses_scores, self._options.explain, owners)

    @property
    def held(self) -> bool:
        """Whether nothing can be absorbed yet."""
        return self.buffers and not self.ended

    @property
    def reads_all(self) -> bool:
        """Whether all hits received count as read. Of a whole list, only those absorbed may."""
        return self.buffers or not self.whole

    def has_details(self) -> bool:
        """Whether a hit that changes no score would still show, in a payload or a contribution."""
        return self._options.explain or (
            isinstance(self._hits, CheckedHits) and bool(self._hits.payloads)
        )

    def room(self) -> int:
        """How many more hits are worth asking for: to `depth`, or to one past the limit."""
        return (self.depth or STREAM_LIMIT + 1) - self.received

    def receive(self, hits: list[Any], may_defer: bool) -> None:
        """Check a page and put it in the backlog, or raise and change nothing."""
        if hits and isinstance(hits, ScoreItems):
            hits = self._intake.rank_items(hits)
        if self.depth is not None:
            hits = hits[: self.room()]
        elif len(hits) >= self.room() and not self.whole:
            raise SourceError(
                f"source {self.name!r} has passed {STREAM_LIMIT:,} hits and may be endless; "
                "set depth to say where its list ends",
                source=self.name,
                position=STREAM_LIMIT + 1,
            )
        if not hits:
            return
        first = self.received + 1
        if may_defer and len(hits) > _LONG_LIST and (get_id := self._intake.screen(hits)):
            self._hits = UnopenedHits(hits, self._intake, get_id)
        else:
            columns = self._intake.take(hits, range(first, first + len(hits)))
            if first == 1 and not self.buffers:
                self._scale.fit(columns[0], columns[1])
            if self.backlog and isinstance(self._hits, CheckedHits):
                self._hits.extend(columns)
            else:
                self._hits = CheckedHits(first, columns)
        self.received += len(hits)
        self.backlog += len(hits)

    def end(self) -> None:
        self.ended = True
        if self.backlog and self.signed and isinstance(self._hits, CheckedHits):
            if self.buffers:
                if not self.source.ordered:
                    self._hits = self._hits.by_score()
                self._scale.fit(self._hits.ids, self._hits.scores)
                self.ceiling = self._value_at(1)
            if self.status != "timed_out":  # or else it had more, and they may have been lower
                self.signed = self._value_at(self.received) < 0

    def as_if_ended(self) -> Lane:
        """Return a twin of this held lane that has ended, with rows of its own."""
        twin = copy(self)
        twin.rows, twin.values, twin.notes, twin.payloads = {}, [], [], {}
        twin.end()
        return twin

    def absorb(
        self, amount: int, only: Container[Hashable] | None = None
    ) -> tuple[Sequence[Hashable], list[float]]:
        """Take hits off the backlog, and return the ids and values of the rows that they add."""
        amount = min(amount, self.backlog)
        after = self.absorbed + amount + 1
        span = range(self.absorbed + 1, after)
        ranks = span if only is None else self._hits.find(span, only)
        added = self._add_rows(ranks) if ranks else ((), [])
        self.absorbed += amount
        self.backlog -= amount
        self.ceiling = self._value_at(after)
        return added

    def _add_rows(self, ranks: Sequence[int]) -> tuple[Sequence[Hashable], list[float]]:
        rows, exclude = self.rows, self._options.exclude
        ids, scores, payloads = self._hits.columns(ranks)
        new_rows = dict(zip(ids, range(len(rows), len(rows) + len(ids))))
        if (
            len(new_rows) < len(ids)
            or (rows and not rows.keys().isdisjoint(ids))
            or (exclude and not exclude.isdisjoint(ids))
        ):
            first_ranks = dict(zip(reversed(ids), reversed(ranks)))
            ranks = [first_ranks[id] for id in new_rows if id not in rows and id not in exclude]
            return self._add_rows(ranks) if ranks else ((), [])
        rows.update(new_rows)
        values = self._scale.values(ranks, scores)
        self.values += values
        if payloads:
            self.payloads.update(zip(ids, payloads))
        if self._options.explain:
            self.notes += zip(ranks, scores)
        return ids, values

    def _value_at(self, rank: int) -> float:
        return self._scale.values(range(rank, rank + 1), self._hits.score_bound(rank))[0]
