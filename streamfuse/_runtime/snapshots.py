"""The iterator that `stream` gives: a view of a search that runs in a task of its own."""

from math import inf
from typing import Self

import anyio
import anyio.lowlevel

from streamfuse._model import FusedHit, Ranking
from streamfuse._runtime.ration import Ration
from streamfuse._runtime.search import Search, raise_if_fatal
from streamfuse._runtime.tasks import Bell


class Snapshots:
    """Gives the newest ranking each time it is asked, once that differs from the last."""

    def __init__(self, search: Search, interval: float) -> None:
        self._search = search
        self._interval = interval
        self._news = Bell()
        self._error: BaseException | None = None
        self._finished = False
        self._next_due = -inf
        self._ration = Ration(search.engine)
        self._hits: list[FusedHit] = []
        self._statuses = [lane.status for lane in search.engine.lanes]
        search.on_progress = self._news.ring

    async def drive(self) -> None:
        """Run the search. An error is kept for the consumer, who gets it after the clean-up."""
        try:
            await self._search.run()
        except anyio.get_cancelled_exc_class():
            raise
        except BaseException as error:
            self._error = error
        finally:
            if self._error is None and self._search.result is None:
                self._finished = True
            self._news.ring()

    def close(self) -> None:
        self._finished = True
        self._search.abandon()

    def raise_if_fatal(self) -> None:
        """An interrupt or an exit must come out, even if the consumer has stopped asking."""
        raise_if_fatal(self._error)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Ranking:
        search = self._search
        while True:
            # Lets the readers that are ready have their turn, however eager the consumer is.
            await anyio.lowlevel.checkpoint()
            if self._finished:
                raise StopAsyncIteration
            if self._error is not None:
                self._finished = True
                error, self._error = self._error, None
                raise error
            if search.result is not None:
                self._finished = True
                return search.result
            now = anyio.current_time()
            if now < (not_before := max(self._next_due, self._ration.not_before)):
                with anyio.CancelScope(deadline=not_before):
                    await self._news.wait()
            elif search.steering and (snapshot := self._if_changed(now)) is not None:
                self._next_due = now + self._interval
                return snapshot
            else:
                await self._news.wait()

    def _if_changed(self, now: float) -> Ranking | None:
        self._ration.spend(now)
        ranking = self._search.engine.ranking()
        statuses = [report.status for report in ranking.sources.values()]
        if statuses == self._statuses and _same_hits(ranking.hits, self._hits):
            return None
        self._hits, self._statuses = ranking.hits.copy(), statuses
        return ranking


def _same_hits(these: list[FusedHit], those: list[FusedHit]) -> bool:
    # Payloads go by identity, since comparing them can be slow or, with arrays, can raise.
    return len(these) == len(those) and all(
        (this.id is that.id or this.id == that.id)
        and this.score == that.score
        and this.payload is that.payload
        and this.contributions == that.contributions
        for this, that in zip(these, those)
    )
