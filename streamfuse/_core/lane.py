"""All that is known of one source.

Hits pass through two stages. Once checked they wait in the *backlog*. The engine then *absorbs*
as many as its proof needs: those that can matter become *rows*, and the rest are forgotten.
"""

from collections.abc import Container, Hashable, Sequence
from copy import copy
from itertools import compress
from math import inf
from typing import Any

from streamfuse._checks import count, number
from streamfuse._core.inputs import ScoreItems
from streamfuse._core.intake import Intake
from streamfuse._core.options import Options
from streamfuse._errors import ConfigError, SourceError, brief
from streamfuse._fusions.base import Scale
from streamfuse._model import Source, Status

STREAM_LIMIT = 1_000_000


class Lane:
    """One source's backlog and rows.

    Attributes:
        rows: Id to row. Rows are in rank order, and index `values` and `notes`.
        notes: Each row's rank and score; kept for `explain` only.
        ceiling: The most that a hit not yet absorbed can be worth.
        signed: Whether such a hit can be worth less than nothing.
        buffers: No hit's value is known until the source ends.
        held: It buffers and has not ended, so nothing can be absorbed yet.
        ended: No more hits will be received.
        whole: The hits were handed over as one list, so only those absorbed count as read.
    """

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
        # The backlog is the tail of these columns.
        self._ids: list[Hashable] = []
        self._scores: list[Any] = []
        self._payloads: list[Any] = []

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
        self.held = self.buffers = not (source.ordered and scale.streams)
        self.ceiling = inf if self.held else scale.top
        self.signed = scale.signed or self.held
        self.scores_are_checked = scale.needs_scores or not source.ordered
        self._scale = scale
        self._intake = Intake(name, source, scale.needs_scores, self._options.explain, owners)

    def room(self) -> int:
        """How many more hits are worth asking for: to `depth`, or to one past the limit."""
        return (self.depth or STREAM_LIMIT + 1) - self.received

    def receive(self, hits: list[Any]) -> None:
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
        ids, scores, payloads = self._intake.take(hits)
        if not (self.received or self.held):
            self._scale.fit(ids, scores)
        if self.backlog:
            self._append(ids, scores, payloads)
        else:
            self._ids, self._scores, self._payloads = ids, scores, payloads
        self.received += len(ids)
        self.backlog += len(ids)

    def _append(self, ids: list[Hashable], scores: list[Any], payloads: list[Any]) -> None:
        if payloads or self._payloads:
            self._payloads += [None] * (len(self._ids) - len(self._payloads))
            self._payloads += payloads or [None] * len(ids)
        self._ids += ids
        self._scores += scores

    def end(self) -> None:
        self.ended = True
        if self.held and self.backlog:
            if not self.source.ordered:
                order = sorted(range(self.backlog), key=self._scores.__getitem__, reverse=True)
                self._ids, self._scores, self._payloads = self._columns_at(order)
            self._scale.fit(self._ids, self._scores)
            self.ceiling = self._value_at(1, 0)
        self.held = False
        if self.signed and self.backlog and self.status != "timed_out":
            self.signed = self._value_at(self.received, -1) < 0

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
        start = len(self._ids) - self.backlog
        stop = start + amount
        to_rank = self.absorbed + 1 - start
        rows, exclude = self.rows, self._options.exclude
        ids = self._ids[start:stop]
        ranks: Sequence[int]

        new_rows = {} if only is not None else dict(zip(ids, range(len(rows), len(rows) + amount)))
        if (
            len(new_rows) == amount
            and (not rows or rows.keys().isdisjoint(ids))
            and (not exclude or exclude.isdisjoint(ids))
        ):
            ranks = range(start + to_rank, stop + to_rank)
            scores, payloads = self._scores[start:stop], self._payloads[start:stop]
            rows.update(new_rows)
        else:
            places: Any = range(start, stop)
            if only is not None:
                places = compress(places, map(only.__contains__, ids))
            kept = []
            for place in places:
                if (id := self._ids[place]) not in rows and id not in exclude:
                    rows[id] = len(rows)
                    kept.append(place)
            ranks = [place + to_rank for place in kept]
            ids, scores, payloads = self._columns_at(kept)

        values = self._scale.values(ranks, scores)
        self.values += values
        if payloads:
            self.payloads.update(zip(ids, payloads))
        if self._options.explain:
            self.notes += zip(ranks, scores)
        self.absorbed += amount
        self.backlog -= amount
        # The next score bounds the rest where it is known, and the last one where it is not.
        self.ceiling = self._value_at(self.absorbed + 1, stop if self.backlog else -1)
        return ids, values

    def _columns_at(self, places: list[int]) -> tuple[list[Hashable], list[Any], list[Any]]:
        ids, scores, payloads = self._ids, self._scores, self._payloads
        return (
            [ids[place] for place in places],
            [scores[place] for place in places] if scores else [],
            [payloads[place] for place in places] if payloads else [],
        )

    def _value_at(self, rank: int, place: int) -> float:
        return self._scale.values((rank,), (self._scores[place],) if self._scores else ())[0]
