"""A source that raises, or breaks a promise."""

import asyncio
import itertools

import anyio
import pytest

from streamfuse import ConfigError, Max, Source, SourceError, afuse
from tests.support.loops import virtual_asyncio, virtual_time
from tests.support.oracle import ids, statuses
from tests.support.sources import HANG, Probe, Wait, one_by_one, returning


async def test_a_source_that_raises_costs_only_its_remaining_hits(caplog):
    error = OSError("down")
    ranking = await afuse({"bad": Probe("a", error).hits, "good": Probe("b").hits})
    assert (ids(ranking), ranking.exact, ranking.settled) == (["a", "b"], False, 2)
    assert statuses(ranking) == {"bad": "failed", "good": "exhausted"}
    assert ranking.sources["bad"].error == "OSError: down"
    (record,) = caplog.records
    assert (record.getMessage(), record.exc_info[1]) == ("source 'bad' failed", error)


async def test_a_failure_beyond_what_was_needed_leaves_the_answer_exact():
    ranking = await afuse([Source(Probe("a", OSError()).hits, required=True)], top_k=1)
    assert (ids(ranking), ranking.exact, statuses(ranking)) == (["a"], True, {"0": "stopped"})


async def test_a_total_outage_raises_with_every_cause():
    causes = {"lex": OSError("down"), "vec": ExceptionGroup("its own", [KeyError()])}
    with pytest.raises(SourceError, match=r"every source failed: 'lex'.*down; 'vec'") as caught:
        await afuse({name: Probe(error).hits for name, error in causes.items()})
    assert caught.value.causes == causes
    assert caught.value.__cause__ is causes["lex"]


async def test_an_outage_beside_an_empty_answer_is_no_error():
    ranking = await afuse([Probe(OSError()).hits, Probe().hits])
    assert (ranking.hits, ranking.exact) == ([], False)


async def test_a_source_error_from_a_nested_search_is_a_plain_failure():
    ranking = await afuse([afuse([[2.5]]), ["a"]])
    assert statuses(ranking) == {"0": "failed", "1": "exhausted"}


async def test_a_broken_promise_raises_once_the_others_are_closed():
    bad, sibling = Probe(Wait(0.001), ("a", 1), ("b", 2), HANG), Probe(HANG)
    with pytest.raises(SourceError, match="source '0', hit 2"):
        await afuse([bad.hits, sibling.hits], Max())
    assert bad.closed_properly
    assert sibling.closed_properly


async def test_without_strict_it_costs_the_page_or_the_hit_that_broke_it():
    sources = {
        "hits": one_by_one([("a", 9), ("b", 8), ("x", 99), None]),
        "pages": one_by_one([[("c", 7)], [("y", 6), ("z", None)], [("w", 5)]]),
        "list": [("v", 4), 2.5],
        "awaited": returning(iter([])),
    }
    ranking = await afuse(sources, Max(), strict=False)
    assert (ids(ranking), ranking.exact) == (["a", "b", "c"], False)
    assert set(statuses(ranking).values()) == {"failed"}
    assert "hit 3: 'x'" in ranking.sources["hits"].error


async def test_without_strict_a_long_list_counts_whole_or_not_at_all():
    hits = [*((n, 1.0) for n in range(500)), (["unhashable"], 1.0)]
    assert ids(await afuse([hits, ["a"]], top_k=5, strict=False)) == ["a"]


async def test_a_plain_iterator_is_refused_with_the_mend():
    with pytest.raises(ConfigError, match=r"source 'lex'.*streamfuse\.sources\.blocking"):
        await afuse({"lex": (id for id in "ab"), "vec": returning([])})
    with pytest.raises(SourceError, match=r"source 'lex'.*streamfuse\.sources\.blocking"):
        await afuse({"lex": returning(iter("ab"))})


async def test_an_awaitable_that_returns_nothing_is_named():
    with pytest.raises(SourceError, match="source 'lex' is None"):
        await afuse({"lex": returning(None)})


@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_an_endless_stream_is_refused():
    source = Probe(then=itertools.repeat("a"))
    with pytest.raises(SourceError, match=r"source '0' has passed 1,000,000 hits.*depth"):
        await afuse([source.hits], top_k=2)
    assert (source.given, source.closed_properly) == (1_000_001, True)


async def test_an_exit_from_a_source_is_not_contained_or_wrapped():
    class Exit(BaseException):
        pass

    sibling = Probe(HANG)
    with pytest.raises(Exit):
        await afuse([Probe(Wait(0.001), Exit()).hits, sibling.hits])
    assert sibling.closed_properly


@virtual_time
@pytest.mark.parametrize(
    ("limit", "error"),
    [(anyio.fail_after, "TimeoutError"), (anyio.move_on_after, "timeout across a yield")],
)
async def test_a_timeout_held_across_a_yield_fails_its_own_source_alone(limit, error):
    async def careless():
        with limit(1):
            for n in itertools.count():
                yield n

    ranking = await afuse([careless(), Probe(Wait(2), "late").hits], top_k=2)
    assert ids(ranking) == [0, "late"]
    assert statuses(ranking) == {"0": "failed", "1": "exhausted"}
    assert error in ranking.sources["0"].error


@virtual_asyncio
async def test_so_does_asyncios_timeout_or_a_cancelled_future():
    async def careless():
        async with asyncio.timeout(1):
            for n in itertools.count():
                yield n

    future = asyncio.get_running_loop().create_future()
    future.cancel()
    ranking = await afuse([careless(), future, Probe(Wait(2), "late").hits], top_k=2)
    assert ids(ranking) == [0, "late"]
    assert statuses(ranking) == {"0": "failed", "1": "failed", "2": "exhausted"}


@virtual_time
async def test_a_child_task_that_fails_while_its_source_is_parked_is_the_reported_cause(caplog):
    async def child():
        await anyio.sleep(1)
        raise OSError("down")

    async def prefetching():
        async with anyio.create_task_group() as group:
            group.start_soon(child)
            for n in itertools.count():
                yield n

    ranking = await afuse([prefetching(), Probe(HANG).hits], top_k=2, timeout=2)
    assert statuses(ranking) == {"0": "failed", "1": "timed_out"}
    (record,) = caplog.records
    assert pytest.RaisesGroup(OSError).matches(record.exc_info[1])
