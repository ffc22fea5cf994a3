"""Nothing leaks, however a search ends."""

import asyncio
import gc
import itertools
import weakref
from contextlib import AsyncExitStack, asynccontextmanager

import anyio
import anyio.lowlevel
import pytest

from streamfuse import RRF, ConfigError, Hit, Source, afuse, stream
from tests.support.loops import virtual_asyncio, virtual_time
from tests.support.oracle import ids
from tests.support.sources import HANG, Closable, Probe, Wait, endless, returning


@pytest.fixture(autouse=True)
async def no_task_is_left(anyio_backend):
    def ours():
        return [task for task in anyio.get_running_tasks() if "streamfuse" in task.name]

    yield
    assert not ours()


async def by_stream(sources, **options):
    async with stream(sources, **options) as snapshots:
        return [ranking async for ranking in snapshots][-1]


EITHER = pytest.mark.parametrize("search", [afuse, by_stream])


@EITHER
@pytest.mark.parametrize("options", [{"top_k": 1}, {"depth": 5}, {"timeout": 0.01}])
async def test_each_source_is_closed_once_by_its_reader(search, options):
    probes, closable = [endless(), Probe(1, 0, 2, 3, 4, HANG), Probe(0)], Closable()
    await search([*(probe.hits for probe in probes), closable], **options)
    assert all(probe.closed_properly for probe in probes)
    assert closable.closed == 1


@EITHER
async def test_sources_that_were_never_read_are_closed_too(search):
    sources = {"refused": Closable(), "coroutine": returning([])}
    with pytest.raises(ConfigError):
        await search(sources, top_k=-1)
    skipped, coroutine = Closable(), returning([])
    await search([skipped, coroutine, []], fusion=RRF(weights={"0": 0, "1": 0, "2": 1}))
    assert [(each.given, each.closed) for each in (sources["refused"], skipped)] == [(0, 1)] * 2
    assert sources["coroutine"].cr_frame is coroutine.cr_frame is None


async def test_what_an_awaitable_returns_is_closed():
    closable = Closable()
    await afuse([returning(Source(closable, depth=3))])
    assert (closable.given, closable.closed) == (3, 1)


async def test_an_iterable_and_the_iterator_that_it_makes_are_both_closed():
    class Cursor:
        def __init__(self):
            self.probe, self.closed = endless(), 0

        def __aiter__(self):
            return self.probe.hits

        async def close(self):
            self.closed += 1

    cursor = Cursor()
    await afuse([cursor], top_k=1)
    assert (cursor.probe.closed_properly, cursor.closed) == (True, 1)


@EITHER
@pytest.mark.parametrize("turns", range(8))
async def test_the_callers_cancellation_closes_every_source(search, turns):
    hung, closable = Probe(HANG), Closable()

    async def cancel_later(scope):
        for _ in range(turns):
            await anyio.lowlevel.checkpoint()
        scope.cancel()

    async with anyio.create_task_group() as group:
        with anyio.CancelScope() as scope:
            group.start_soon(cancel_later, scope)
            await search([hung.hits, closable], top_k=1)
    assert scope.cancelled_caught
    assert closable.closed == 1
    assert hung.hits.ag_frame is None


@virtual_asyncio
@EITHER
async def test_so_does_asyncios_even_twice_over(search):
    log = []
    task = asyncio.create_task(search([with_clean_up(log, 0.5, HANG)]))
    for _ in range(2):
        await asyncio.sleep(0.1)
        task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert log == ["cleaned"]


async def with_clean_up(log, seconds, *script, shield=False):
    try:
        async for hit in Probe(*script).hits:
            yield hit
    finally:
        with anyio.CancelScope(shield=shield):
            await anyio.sleep(seconds / 2)
            await anyio.sleep(seconds / 2)
        log.append("cleaned")


@virtual_time
async def test_the_ranking_is_fixed_at_the_deadline_and_returned_after_clean_up():
    log, start = [], anyio.current_time()
    sources = [with_clean_up(log, 0.5, "a", HANG, shield=True), Probe(Wait(1.25), "late").hits]
    ranking = await afuse(sources, timeout=1)
    assert (ids(ranking), ranking.elapsed, log) == (["a"], 1, ["cleaned"])
    assert anyio.current_time() - start == 1.5


@virtual_asyncio
@pytest.mark.parametrize(("seconds", "finished"), [(2, ["cleaned"]), (8, [])])
async def test_on_asyncio_clean_up_needs_no_shield_and_gets_its_grace(seconds, finished):
    log = []
    await afuse([with_clean_up(log, seconds, HANG)], timeout=1, grace=3)
    assert (log, anyio.current_time()) == (finished, 1 + min(seconds, 3))


@virtual_time
@pytest.mark.parametrize(("seconds", "finished"), [(2, ["cleaned"]), (8, [])])
async def test_a_source_that_is_not_waiting_gets_the_same_on_any_loop(seconds, finished):
    async def source():
        try:
            yield ["a"]
        finally:
            await anyio.sleep(seconds)
            log.append("cleaned")

    log, start = [], anyio.current_time()
    await afuse([source()], top_k=1, grace=3)
    assert (log, anyio.current_time() - start) == (finished, min(seconds, 3))


@asynccontextmanager
async def connection(log):
    await anyio.lowlevel.checkpoint()
    try:
        yield
    finally:
        await anyio.sleep(0.25)
        log.append("cleaned")


@virtual_asyncio
async def test_a_clean_up_that_reading_ahead_set_off_is_not_cut_short():
    async def pooled():
        async with connection(log):
            yield "a"
            yield "b"

    async def nested():
        async for hit in pooled():
            yield hit

    log = []
    ranking = await afuse([pooled(), nested(), with_clean_up(log, 0.5, "a", "b")], top_k=1)
    assert (ranking.reason, ranking.elapsed, log) == ("proven", 0, ["cleaned"] * 3)


@virtual_asyncio
async def test_nor_is_one_that_a_coroutine_has_begun_at_the_deadline():
    async def fetch():
        async with connection(log):
            await anyio.sleep(0.9)
            return Closable()

    log = []
    await afuse([fetch()], timeout=1)
    assert log == ["cleaned"]


@virtual_asyncio
async def test_a_source_that_goes_on_after_such_a_clean_up_is_cancelled_then():
    async def two_requests():
        async with connection(log):
            yield "a"
        await anyio.sleep_forever()

    log = []
    await afuse([two_requests()], top_k=1, grace=9)
    assert (log, anyio.current_time()) == (["cleaned"], pytest.approx(0.25, abs=0.002))


@virtual_asyncio
@pytest.mark.parametrize("make_group", [asyncio.TaskGroup, anyio.create_task_group])
async def test_waiting_for_a_task_group_is_not_taken_for_clean_up(make_group):
    async def scatter():
        async with make_group() as group:
            group.create_task(anyio.sleep_forever())
        yield "a"

    async def wrapped():
        async with AsyncExitStack() as stack:
            (await stack.enter_async_context(make_group())).create_task(anyio.sleep_forever())
        yield "a"

    await afuse([scatter(), wrapped()], timeout=1, grace=9)
    assert anyio.current_time() == 1


@virtual_asyncio
async def test_a_source_that_swallows_its_cancellation_is_still_ended():
    async def stubborn():
        try:
            await anyio.sleep_forever()
        except asyncio.CancelledError:
            yield "late"
        pytest.fail("it was read on")

    assert (await afuse([stubborn()], timeout=1)).hits == []


@virtual_asyncio
@pytest.mark.parametrize("options", [{"timeout": 1}, {"top_k": 0}])
async def test_a_task_given_as_a_source_is_cancelled(options):
    task = asyncio.create_task(anyio.sleep_forever())
    await afuse([task], **options)
    assert task.cancelled()


async def test_a_source_with_a_task_group_of_its_own_closes_quietly(caplog):
    async def prefetching():
        async with anyio.create_task_group() as group:
            group.start_soon(anyio.sleep_forever, name="streamfuse test child")
            for n in itertools.count():
                yield n

    assert (await afuse([prefetching()], top_k=2)).exact
    assert not caplog.records


async def test_an_error_in_clean_up_is_logged_and_the_answer_stands(caplog):
    async def source(wait):
        try:
            yield ["a"] if wait is None else "a"
            await anyio.sleep(wait)
        finally:
            raise OSError("cannot close")

    assert (await afuse([source(None), source(1000)], top_k=1)).exact
    assert [str(record.exc_info[1]) for record in caplog.records] == ["cannot close"] * 2


@virtual_asyncio
async def test_an_unread_task_has_its_result_closed_or_its_clean_up_limited():
    async def slow_to_close():
        try:
            await anyio.sleep_forever()
        finally:
            await anyio.sleep(9)

    closable = Closable()
    tasks = [asyncio.create_task(each) for each in (returning(Source(closable)), slow_to_close())]
    await anyio.sleep(1)
    await afuse(tasks, top_k=0, grace=2)
    assert (closable.closed, tasks[1].done(), anyio.current_time()) == (1, True, 3)


@EITHER
async def test_sources_that_cannot_be_named_are_closed(search):
    alone, in_a_set = returning([]), returning([])
    for sources in (alone, {in_a_set}):
        with pytest.raises(ConfigError, match="sources must map names"):
            await search(sources)
    assert alone.cr_frame is in_a_set.cr_frame is None


@virtual_asyncio
async def test_a_future_is_not_taken_for_a_list_of_sources():
    with pytest.raises(ConfigError, match="sources must map names"):
        await afuse(asyncio.gather(returning([]), returning([])))


@virtual_asyncio
async def test_a_generator_that_holds_a_stream_can_be_closed_by_another_task():
    async def events():
        async with stream([source.hits]) as snapshots:
            async for ranking in snapshots:
                yield ranking

    source, generator = Probe("a", HANG), events()
    with anyio.fail_after(9):
        await anext(generator)
    await asyncio.ensure_future(generator.aclose())  # as asyncio does with an abandoned one
    assert source.closed_properly


@EITHER
async def test_payloads_are_freed_without_the_garbage_collector(search):
    class Payload:
        pass

    async def source():
        for n in range(50):
            alive.add(payload := Payload())
            yield Hit(n, None, payload)

    alive = weakref.WeakSet()
    gc.disable()
    try:
        await search([source(), source()], top_k=1)
        await anyio.lowlevel.checkpoint()
        assert not alive
    finally:
        gc.enable()
