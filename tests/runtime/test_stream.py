import itertools

import anyio
import pytest

from streamfuse import ConfigError, Hit, Source, SourceError, stream
from tests.support.loops import virtual_time
from tests.support.oracle import ids, statuses
from tests.support.sources import HANG, Closable, Probe, Wait, endless


def ticking(count):
    """One hit a second, then a hang."""
    return Probe(*itertools.chain(*((Wait(1), n) for n in range(count))), HANG)


async def timeline(snapshots):
    return [(ranking.elapsed, len(ranking.hits), ranking.final) async for ranking in snapshots]


@virtual_time
async def test_a_snapshot_comes_only_when_the_hits_or_a_status_change():
    repeating = Probe(Wait(1), "a", Wait(1), "a", Wait(1), [], Wait(1))
    async with stream([repeating.hits, Probe(HANG).hits], timeout=9) as snapshots:
        assert await timeline(snapshots) == [(1, 1, False), (4, 1, False), (9, 1, True)]
        assert await timeline(snapshots) == []


@virtual_time
async def test_a_slow_consumer_gets_the_newest_and_is_not_cancelled():
    source, seen = ticking(9), []
    async with stream([source.hits], timeout=5.5) as snapshots:
        async for ranking in snapshots:
            seen.append((ranking.elapsed, len(ranking.hits), ranking.final))
            await anyio.sleep(3.25)
        assert source.closed_properly
    assert seen == [(1, 1, False), (4.25, 4, False), (5.5, 5, True)]


@virtual_time
async def test_interval_spaces_snapshots_but_not_the_final_one():
    async with stream([ticking(9).hits], timeout=6.5, interval=2.25) as snapshots:
        assert await timeline(snapshots) == [
            (1, 1, False),
            (3.25, 3, False),
            (5.5, 5, False),
            (6.5, 6, True),
        ]


@virtual_time
async def test_the_final_snapshot_does_not_wait_for_clean_up():
    async def slow_to_close():
        try:
            yield "a"
            await anyio.sleep_forever()
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.sleep(0.5)

    start = anyio.current_time()
    async with stream([slow_to_close()], timeout=1) as snapshots:
        await timeline(snapshots)
        assert anyio.current_time() - start == 1
    assert anyio.current_time() - start == 1.5


async def test_lists_alone_give_one_final_snapshot():
    async with stream([["a"], ["b"]]) as snapshots:
        (ranking,) = [ranking async for ranking in snapshots]
    assert (ids(ranking), ranking.exact) == (["a", "b"], True)


async def test_the_consumers_own_error_comes_out_as_it_is():
    source = endless()
    with pytest.raises(KeyError):  # noqa: PT012
        async with stream([source.hits]) as snapshots:
            await anext(snapshots)
            raise KeyError
    assert source.closed_properly


async def test_a_search_error_reaches_the_consumer_after_clean_up():
    sibling, failing = Probe(HANG), Probe(Wait(0.001), OSError())
    async with stream([sibling.hits, Source(failing.hits, required=True)]) as snapshots:
        with pytest.raises(SourceError, match="required"):
            await timeline(snapshots)
        assert sibling.closed_properly


async def test_a_block_that_never_iterates_still_closes_and_then_gives_nothing():
    source = Closable()
    async with stream([source]) as snapshots:
        pass
    assert source.closed == 1
    assert await timeline(snapshots) == []


@virtual_time
async def test_a_wait_that_the_consumer_gives_up_loses_nothing():
    async with stream([Probe(Wait(2), "a").hits]) as snapshots:
        with anyio.move_on_after(1):
            await anext(snapshots)
        assert statuses(await anext(snapshots)) == {"0": "exhausted"}


@virtual_time
async def test_payloads_are_never_compared():
    class Array:
        def __eq__(self, other):
            raise ValueError("the truth value is ambiguous")

    late = Probe(Wait(1), Hit("a", None, Array()), HANG)
    early = Probe(Hit("a", None, Array()), Wait(2), "a", HANG)
    async with stream([late.hits, early.hits], timeout=3) as snapshots:
        assert [elapsed for elapsed, _, _ in await timeline(snapshots)] == [0, 1, 3]


async def test_a_bad_interval_is_refused():
    source = Closable()
    with pytest.raises(ConfigError, match="interval must be"):
        async with stream([source], interval=-1):
            pass
    assert source.closed == 1


@virtual_time
async def test_an_eager_consumer_does_not_have_everything_ranked_after_each_batch():
    async with stream([Probe(*range(40_000), HANG).hits], timeout=9) as snapshots:
        seen = await timeline(snapshots)
    assert sum(size for _, size, _ in seen) < 8 * 40_000
    assert [(size, final) for _, size, final in seen[-2:]] == [(40_000, False), (40_000, True)]


async def test_an_exit_during_clean_up_is_not_lost_behind_the_final_snapshot():
    class Exit(BaseException):
        pass

    async def source():
        try:
            yield ["a"]
        finally:
            raise Exit

    with pytest.raises(Exit):
        async with stream([source()], top_k=1) as snapshots:
            await timeline(snapshots)
