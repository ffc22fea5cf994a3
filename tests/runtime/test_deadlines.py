"""When `afuse` answers, and how far it reads. The clock is virtual, so times are exact."""

import itertools
import math
import time

import anyio
import pytest

from streamfuse import RRF, ConfigError, Max, Source, SourceError, Weighted, afuse
from tests.support.loops import virtual_time
from tests.support.oracle import ids, pairs, statuses
from tests.support.sources import HANG, Probe, Wait, endless, one_by_one, returning


@virtual_time
@pytest.mark.parametrize(("timeout", "deadline"), [(2, None), (None, 2), (2, 5), (5, 2)])
async def test_the_earlier_of_timeout_and_deadline_wins(timeout, deadline):
    await anyio.sleep(10)
    start = anyio.current_time()
    source = Probe("a", Wait(1), "b", Wait(2), "c")
    ranking = await afuse([source.hits], timeout=timeout, deadline=deadline and start + deadline)
    assert anyio.current_time() - start == ranking.elapsed == ranking.sources["0"].elapsed == 2
    assert (ids(ranking), ranking.exact, ranking.settled) == (["a", "b"], False, 2)


@virtual_time
async def test_a_deadline_that_has_passed_gives_what_is_in_memory():
    sources = {"list": ["a"], "remote": returning(["b"])}
    ranking = await afuse(sources, deadline=anyio.current_time() - 1)
    assert (ids(ranking), ranking.reason, ranking.elapsed) == (["a"], "deadline", 0)


@virtual_time
async def test_a_source_with_its_own_timeout_drops_out_alone():
    slow, steady = Probe("a", HANG), Probe(Wait(3), "a", "b")
    ranking = await afuse([Source(slow.hits, timeout=1), steady.hits], timeout=9)
    assert statuses(ranking) == {"0": "timed_out", "1": "exhausted"}
    assert (ranking.sources["0"].elapsed, ranking.elapsed) == (1, 3)
    assert slow.closed_at == steady.closed_at - 2
    assert (ids(ranking), ranking.exact, ranking.settled) == (["a", "b"], False, 1)


@virtual_time
@pytest.mark.parametrize("fusion", [RRF(), Weighted(), Max()])
@pytest.mark.parametrize("paged", [False, True])
async def test_there_is_no_wait_for_a_source_that_is_not_needed(fusion, paged):
    hits = [("a", 3), ("b", 2), ("c", 1)]
    sources = [Probe(*([hits] if paged else hits), HANG).hits for _ in range(2)]
    ranking = await afuse(sources, fusion, top_k=3)
    assert (ids(ranking), ranking.reason, ranking.elapsed) == (["a", "b", "c"], "proven", 0)
    assert ranking.exact


@virtual_time
async def test_each_source_is_closed_as_soon_as_it_cannot_matter():
    quick = [Probe("a", then=itertools.count(start)) for start in (0, 10**6)]
    slow = Probe("x", *range(-200, 0), Wait(5), "a", HANG)
    start = anyio.current_time()
    ranking = await afuse([quick[0].hits, quick[1].hits, slow.hits], top_k=1)
    assert [probe.closed_at - start for probe in (*quick, slow)] == [0, 0, 5]
    assert pairs(ranking) == [("a", 1 / 61 + 1 / 61 + 1 / 262)]


@virtual_time
async def test_a_page_is_not_fetched_unless_it_can_matter():
    def pages():
        return Probe(then=(list(range(n, n + 10)) for n in itertools.count(0, 10)))

    first, second = pages(), pages()
    await afuse([first.hits, second.hits, Probe(HANG).hits], top_k=10, timeout=1)
    assert (first.given, second.given) == (1, 1)


@virtual_time
@pytest.mark.parametrize("before_stalling", [[], [3, 1]])
async def test_waiting_for_a_stalled_source_does_not_drain_the_others(before_stalling):
    fast = endless()
    sources = {"fast": Source(fast.hits, required=True), "hung": Probe(*before_stalling, HANG).hits}
    ranking = await afuse(sources, top_k=10, timeout=1)
    assert fast.given < 50
    assert sorted(ids(ranking)) == list(range(10))
    assert statuses(ranking) == {"fast": "stopped", "hung": "timed_out"}


@virtual_time
async def test_nor_is_a_list_drained():
    ranking = await afuse([list(range(5000)), Probe(HANG).hits], top_k=10, timeout=1)
    assert ranking.sources["0"].read < 100


@virtual_time
async def test_a_parked_source_goes_on_when_the_stalled_one_makes_it_matter():
    ranking = await afuse([endless().hits, Probe(Wait(1), 700, HANG).hits], top_k=1, timeout=9)
    assert pairs(ranking) == [(700, 1 / 761 + 1 / 61)]


@virtual_time
async def test_it_does_so_even_after_a_long_drip_has_rationed_the_asking():
    drip = [step for n in range(1500) for step in (Wait(1e-6), n % 500)]
    sources = [endless().hits, Probe(*drip, Wait(1e-6), 10**4, HANG).hits]
    ranking = await afuse(sources, RRF(weights={"0": 1, "1": 1000}), top_k=501, timeout=9)
    assert pairs(ranking)[-1] == (10**4, 1 / 10061 + 1000 / 1561)


@virtual_time
async def test_a_deadline_normalises_over_what_has_come():
    source = Probe(("a", 9), ("b", 7), ("c", 5), HANG)
    ranking = await afuse([source.hits], Weighted(normalize="minmax"), top_k=2, timeout=1)
    assert (pairs(ranking), ranking.settled) == ([("a", 1), ("b", 0.5)], 0)


@virtual_time
async def test_a_required_source_must_answer_in_time_only_if_it_is_needed():
    with pytest.raises(SourceError, match="required source '0' ran out of time"):
        await afuse([Source(Probe("a", HANG).hits, required=True)], top_k=2, timeout=1)
    assert (await afuse([Source(Probe("a", HANG).hits, required=True)], top_k=1, timeout=1)).exact


@virtual_time
async def test_an_awaitable_can_return_any_source():
    late = Source(one_by_one([("d", 0.5), ("e", 2)]), lower_is_better=True, depth=1)
    sources = [
        returning([("a", 3)], after=1),
        returning({"c": 1, "b": 2}),
        returning(returning(late)),
        returning(Source(Probe(HANG).hits, timeout=2)),
    ]
    ranking = await afuse(sources, Max())
    assert pairs(ranking) == [("a", 3), ("b", 2), ("c", 1), ("d", -0.5)]
    assert ranking.elapsed == 2


async def test_sources_that_never_wait_do_not_keep_the_deadline_from_coming():
    def slowly():
        for n in range(100_000):
            time.sleep(0.0005)
            yield n

    sources = [one_by_one(slowly()), one_by_one(itertools.repeat([]))]
    ranking = await afuse(sources, timeout=0.02)
    # A hit takes at least its sleep, so a slow machine can only lower this count.
    assert ranking.sources["0"].read <= 50
    assert statuses(ranking) == {"0": "timed_out", "1": "timed_out"}


@pytest.mark.parametrize(
    "options", [{"timeout": -1}, {"timeout": "1"}, {"deadline": math.nan}, {"grace": -1}]
)
async def test_bad_times_are_refused(options):
    with pytest.raises(ConfigError, match=f"^{next(iter(options))} must be a number"):
        await afuse([returning([])], **options)


@virtual_time
async def test_a_sources_own_timeout_does_not_run_while_we_keep_it_parked():
    def sources(fast, slow):
        return {"fast": Source(fast.hits, timeout=1, required=True), "slow": slow}

    ranking = await afuse(sources(endless(), Probe(HANG).hits), top_k=2, timeout=5)
    assert statuses(ranking) == {"fast": "stopped", "slow": "timed_out"}
    ranking = await afuse(sources(endless(), returning([150, 151], after=3)), top_k=2)
    assert (ids(ranking), ranking.exact) == ([150, 151], True)

    start, stalling = anyio.current_time(), Probe(*range(100), HANG)
    with pytest.raises(SourceError, match="'fast' ran out of time"):
        await afuse(sources(stalling, returning([150, 151], after=3)), top_k=2)
    assert anyio.current_time() - start == 4
