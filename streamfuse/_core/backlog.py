"""Hits that a source has delivered and the proof has yet to look at. Both kinds go by rank."""

from collections.abc import Callable, Container, Hashable, Sequence
from itertools import compress
from typing import Any

from streamfuse._core.intake import Columns, Intake


class CheckedHits:
    """Consecutive pages that have been checked and split into columns."""

    __slots__ = ("_first", "ids", "payloads", "scores")

    def __init__(self, first_rank: int, columns: Columns) -> None:
        self._first = first_rank
        self.ids, self.scores, self.payloads = columns

    def extend(self, columns: Columns) -> None:
        ids, scores, payloads = columns
        if payloads or self.payloads:
            self.payloads += [None] * (len(self.ids) - len(self.payloads))
            self.payloads += payloads or [None] * len(ids)
        self.ids += ids
        self.scores += scores

    def by_score(self) -> CheckedHits:
        order = sorted(range(len(self.ids)), key=self.scores.__getitem__, reverse=True)
        return CheckedHits(self._first, self._at(order))

    def columns(self, ranks: Sequence[int]) -> Columns:
        if isinstance(ranks, range):
            part = slice(ranks.start - self._first, ranks.stop - self._first)
            return self.ids[part], self.scores[part], self.payloads[part]
        return self._at([rank - self._first for rank in ranks])

    def _at(self, places: list[int]) -> Columns:
        ids, scores, payloads = self.ids, self.scores, self.payloads
        return (
            [ids[place] for place in places],
            [scores[place] for place in places] if scores else [],
            [payloads[place] for place in places] if payloads else [],
        )

    def find(self, ranks: range, ids: Container[Hashable]) -> list[int]:
        """Return the ranks, among these, that hold one of the ids."""
        part = self.ids[ranks.start - self._first : ranks.stop - self._first]
        return list(compress(ranks, map(ids.__contains__, part)))

    def score_bound(self, rank: int) -> Sequence[float]:
        """Return the score at a rank or, past the end, the last one; nothing if there are none."""
        place = rank - self._first
        return self.scores[place : place + 1] or self.scores[-1:]


class UnopenedHits:
    """A long list whose hits are of the right shape, and are opened only if they matter."""

    __slots__ = ("_get_id", "_hits", "_intake")

    def __init__(self, hits: list[Any], intake: Intake, get_id: Callable[[Any], Hashable]) -> None:
        self._hits = hits
        self._intake = intake
        self._get_id = get_id

    def columns(self, ranks: Sequence[int]) -> Columns:
        if isinstance(ranks, range):
            return self._intake.take(self._hits[ranks.start - 1 : ranks.stop - 1], ranks)
        return self._intake.take([self._hits[rank - 1] for rank in ranks], ranks)

    def find(self, ranks: range, ids: Container[Hashable]) -> list[int]:
        part = self._hits[ranks.start - 1 : ranks.stop - 1]
        try:
            return list(compress(ranks, map(ids.__contains__, map(self._get_id, part))))
        except TypeError:
            self.columns(ranks)  # names the id that is not hashable
            raise

    def score_bound(self, rank: int) -> Sequence[float]:
        return ()
