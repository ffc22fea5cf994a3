import contextvars
import itertools
import sqlite3
import threading
from contextlib import closing

import anyio
import pytest

from streamfuse import ConfigError, Max, Source, afuse
from streamfuse.sources import blocking
from tests.support.oracle import ids, pairs, statuses


class Retriever:
    """Gives some hits, blocks until it is released, and then goes on for ever."""

    def __init__(self, *hits):
        self.hits, self.threads, self.given = hits, set(), 0
        self.release, self.closed = threading.Event(), threading.Event()

    def __call__(self):
        self.threads.add(threading.current_thread())
        return self._generate()

    def _generate(self):
        try:
            yield from self.hits
            self.release.wait()
            for self.given in itertools.count(1):
                self.threads.add(threading.current_thread())
                yield self.given
        finally:
            self.threads.add(threading.current_thread())
            self.closed.set()

    async def finish(self):
        self.release.set()
        await anyio.to_thread.run_sync(self.closed.wait)


async def test_the_iterable_is_made_read_and_closed_on_one_thread_and_only_as_far_as_needed():
    retriever = Retriever()
    retriever.release.set()
    assert ids(await afuse([blocking(retriever)], top_k=3)) == [1, 2, 3]
    await retriever.finish()
    (thread,) = retriever.threads
    assert thread is not threading.current_thread()
    assert retriever.given <= 32


async def test_hits_count_while_the_next_call_blocks_and_nobody_waits_for_it():
    retriever = Retriever("a", "b")
    ranking = await afuse([blocking(retriever)], top_k=2, grace=1000)
    assert (ids(ranking), ranking.exact) == (["a", "b"], True)
    assert not retriever.closed.is_set()
    await retriever.finish()
    assert retriever.given <= 1


async def test_hung_calls_do_not_starve_other_users_of_threads():
    release = threading.Event()
    await afuse([blocking(lambda: [release.wait()]) for _ in range(45)], timeout=0.05)
    await anyio.to_thread.run_sync(release.set)
    assert anyio.to_thread.current_default_thread_limiter().borrowed_tokens == 0


async def test_a_sqlite_cursor_is_read_to_its_end():
    def search(limit):
        with closing(sqlite3.connect(":memory:")) as database:
            yield from database.execute(
                "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT ?) SELECT i, -i FROM n",
                [limit],
            )

    ranking = await afuse([blocking(search, 700)], Max())
    assert pairs(ranking) == [(n, -n) for n in range(1, 701)]


async def test_a_list_or_a_mapping_can_be_returned():
    distances = Source(blocking(dict, {"far": 2, "near": 1}), lower_is_better=True)
    ranking = await afuse([distances, blocking(list, [("a", 5)]), blocking(list)], Max())
    assert pairs(ranking) == [("a", 5), ("near", -1), ("far", -2)]


@pytest.mark.parametrize("error", [OSError("down"), StopIteration()])
async def test_an_error_is_a_failure_after_the_hits_that_came_before_it(error):
    def midway():
        yield "a"
        raise error

    def at_once():
        raise error

    ranking = await afuse([blocking(midway), blocking(at_once)])
    assert (ids(ranking), statuses(ranking)) == (["a"], {"0": "failed", "1": "failed"})


async def test_the_function_sees_the_callers_context():
    user = contextvars.ContextVar("user")
    user.set("ada")
    assert ids(await afuse([blocking(lambda: [user.get()])])) == ["ada"]


async def test_a_source_that_is_not_read_makes_no_call():
    calls = []
    await afuse([blocking(calls.append, "called")], top_k=0)
    assert not calls


def test_a_call_that_outlives_the_loop_is_still_closed():
    retriever = Retriever("a")
    anyio.run(lambda: afuse([blocking(retriever)], top_k=1))
    retriever.release.set()
    (thread,) = retriever.threads
    thread.join()
    assert retriever.closed.is_set()


def test_an_iterator_in_place_of_the_function_is_refused():
    with pytest.raises(ConfigError, match=r"blocking\(search, query\)"):
        blocking(iter("ab"))


async def test_without_strict_a_bad_hit_does_not_cost_those_that_it_was_carried_with():
    ranking = await afuse([blocking(iter, [("a", 2), ("b", 1), ("c", None)])], Max(), strict=False)
    assert (ids(ranking), statuses(ranking)) == (["a", "b"], {"0": "failed"})


async def test_an_error_in_closing_is_logged_and_the_answer_stands(caplog):
    class Cursor:
        def __iter__(self):
            return iter("ab")

        def close(self):
            raise OSError("cannot close")

    assert (await afuse([blocking(Cursor)])).exact
    assert "cannot close" in caplog.text
