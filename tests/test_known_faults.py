"""Faults that users of other fusion libraries have reported, each with its right result."""

import itertools
import math
import os
import subprocess
import sys
import threading
from operator import itemgetter

import anyio
import pytest
from pytest import approx  # noqa: PT013

from streamfuse import (
    RRF,
    Accumulator,
    Bounds,
    ConfigError,
    Max,
    Source,
    SourceError,
    Weighted,
    afuse,
    stream,
)
from streamfuse.sources import blocking
from tests.support.loops import virtual_time
from tests.support.oracle import ids, pairs, statuses
from tests.support.sources import HANG, Probe, Wait, endless


def scored(**scores):
    return list(scores.items())


def assert_scores(ranking, **expected):
    assert pairs(ranking) == [(id, approx(score)) for id, score in expected.items()]


def test_repeats_do_not_pile_up(run):
    ranking = run({"lex": ["a", "a", "a", "b"], "vec": ["b"]})
    assert pairs(ranking) == [("b", 1 / 64 + 1 / 61), ("a", 1 / 61)]


def test_equal_text_does_not_merge_records(run):
    records = [{"id": "v1", "text": "same"}, {"id": "v2", "text": "same"}]
    assert ids(run({"lex": Source(records, key=itemgetter("id"))})) == ["v1", "v2"]


def test_the_key_does_not_replace_the_payload(run):
    first, second = {"url": "HTTP://Example.org/"}, {"url": "http://example.org"}

    def tidy(record):
        return record["url"].lower().rstrip("/")

    (hit,) = run({"lex": Source([first], key=tidy), "vec": Source([second], key=tidy)}).hits
    assert hit.id == "http://example.org"
    assert hit.payload is first
    assert first == {"url": "HTTP://Example.org/"}


@pytest.mark.parametrize("top_k", [None, 2])
def test_ids_of_mixed_types_stay_apart(run, top_k):
    assert ids(run({"lex": [7], "vec": ["7"]}, top_k=top_k)) == [7, "7"]


TIED = {"lex": ["b", "a", "d"], "vec": ["a", "b", "c"]}


@pytest.mark.parametrize("top_k", [None, 4])
def test_ties_stay_put_in_every_interleaving(run, top_k):
    assert ids(run(TIED, top_k=top_k)) == ["b", "a", "d", "c"]
    for turns in set(itertools.permutations(["lex", "vec"] * 3)):
        accumulator = Accumulator(["lex", "vec"], top_k=top_k)
        left = {name: iter(hits) for name, hits in TIED.items()}
        for name in turns:
            accumulator.add(name, [next(left[name])])
            ranking = accumulator.ranking()
        assert ids(ranking) == ["b", "a", "d", "c"]


@pytest.mark.parametrize("seed", ["0", "1", "2"])
def test_ties_stay_put_under_every_hash_seed(seed):
    program = f"import streamfuse; print(*[h.id for h in streamfuse.fuse({TIED}, top_k=4).hits])"
    environment = os.environ | {"PYTHONHASHSEED": seed}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert output.split() == ["b", "a", "d", "c"]


def test_a_lone_hit_is_not_scaled_to_zero(run):
    sources = {"lex": scored(k=7.3), "vec": scored(a=0.9, b=0.7, c=0.5)}
    ranking = run(sources, Weighted({"lex": 0.6, "vec": 0.4}, "minmax"))
    assert_scores(ranking, k=0.6, a=0.4, b=0.2, c=0)


def test_an_empty_list_divides_nothing_by_zero(run):
    assert_scores(run({"lex": [], "vec": scored(a=0.8, b=0.4)}, Weighted(None, "minmax")), a=1, b=0)
    nothing = run({}, Weighted(None, "minmax"))
    assert (nothing.hits, nothing.exact, nothing.reason) == ([], True, "exhausted")


def test_tiny_gaps_are_not_blown_up(run):
    fusion = Weighted({"vec": 0.5, "lex": 0.5}, {"vec": Bounds(0, 1), "lex": Bounds(0, 10)})
    ranking = run({"vec": scored(a=0.52, b=0.51, c=0.5), "lex": scored(c=10, a=2)}, fusion)
    assert_scores(ranking, c=0.75, a=0.36, b=0.255)


def test_zero_is_not_taken_for_missing(run):
    ranking = run({"one": scored(a=0, b=-0.2), "two": scored(b=-0.1, c=-0.5, a=-0.7)}, Max())
    assert pairs(ranking) == [("a", 0), ("b", -0.1), ("c", -0.5)]


def test_a_hit_with_no_score_suits_rrf_alone(run):
    sources = {"lex": scored(a=0.9, b=None, c=0.3)}
    assert ids(run(sources)) == ["a", "b", "c"]
    with pytest.raises(SourceError, match="source 'lex', hit 2: 'b' has no score"):
        run(sources, Weighted())


def test_distances_do_not_invert_the_ranking(run):
    distances, fusion = scored(a=1, b=2, c=5), Weighted(normalize="minmax")
    with pytest.raises(SourceError, match=r"lower_is_better=True.*ordered=False"):
        run({"one": distances, "two": distances}, fusion)
    marked = Source(distances, lower_is_better=True)
    assert_scores(run({"one": marked, "two": marked}, fusion), a=2, b=1.5, c=0)


def test_rrf_heeds_weights(run):
    ranking = run({"lex": ["a", "b"], "vec": ["b", "a"]}, RRF(weights={"lex": 1, "vec": 3}))
    assert pairs(ranking) == [("b", 1 / 62 + 3 / 61), ("a", 1 / 61 + 3 / 62)]


@pytest.mark.parametrize("kind", [RRF, Weighted, Max])
@pytest.mark.parametrize(
    "weights",
    [
        {"lex": 2, "vec": -3},
        {"lex": 0, "vec": 0},
        {"lex": 0, "vec": 0, "spare": 1},
        {"lex": 1, "vec": math.nan},
        {"lex": 1, "vec": math.inf},
        {"lex": 1, "vec": "2"},
        {"lex": 1},
        [1, 2],
    ],
)
def test_bad_weights_are_refused_before_any_read(run, kind, weights):
    source = Source(["a"], key=pytest.fail)
    with pytest.raises(ConfigError, match="weight"):
        run({"lex": source, "vec": source}, kind(weights=weights))


def test_pages_do_not_repeat_hits(run):
    sources = {"lex": list("abcd"), "vec": list("efcg")}
    pages = [ids(run(sources, top_k=2, offset=offset)) for offset in (0, 2, 4, 6, 8)]
    assert pages == [["c", "a"], ["e", "b"], ["f", "d"], ["g"], []]


@virtual_time
async def test_a_timeout_does_not_look_like_no_matches():
    ranking = await afuse({"lex": Probe().hits, "vec": Probe(HANG).hits}, timeout=1)
    assert (ranking.hits, ranking.exact, ranking.reason) == ([], False, "deadline")
    assert statuses(ranking) == {"lex": "exhausted", "vec": "timed_out"}


@virtual_time
@pytest.mark.parametrize("paged", [False, True])
async def test_hits_show_before_all_have_answered(paged):
    def source(delay, *hits):
        return Probe(Wait(delay), *([list(hits)] if paged else hits)).hits

    sources = [source(0.01, "a", "b"), source(0.04, "b", "c"), Probe(HANG).hits]
    async with stream(sources, timeout=0.1) as snapshots:
        seen = [(round(each.elapsed, 6), ids(each), each.final) async for each in snapshots]
    # A source's end may be a snapshot of its own, at the same instant as its hits.
    assert [each for each, _ in itertools.groupby(seen)] == [
        (0.01, ["a", "b"], False),
        (0.04, ["b", "a", "c"], False),
        (0.1, ["b", "a", "c"], True),
    ]


async def test_siblings_do_not_run_on_after_an_error():
    sibling, failing = Probe(HANG), Probe(Wait(0.001), OSError("down"))
    with pytest.raises(SourceError, match="required source 'vec' failed with OSError: down"):
        await afuse({"lex": sibling.hits, "vec": Source(failing.hits, required=True)})
    assert sibling.closed_properly


@pytest.mark.parametrize("count", [1, 2, 3])
async def test_leaving_early_does_not_leak(count):
    probes = [endless() for _ in range(count)]
    async with stream([probe.hits for probe in probes]) as snapshots:
        async for _ in snapshots:
            break
    assert all(probe.closed_properly for probe in probes)


@virtual_time
async def test_a_sync_retriever_does_not_stall_the_loop():
    release, returned = threading.Event(), threading.Event()

    def stuck():
        release.wait()
        returned.set()
        return ["late"]

    sources = {"sync": blocking(stuck), "async": Probe(Wait(0.005), "a").hits}
    ranking = await afuse(sources, timeout=0.05)
    assert not returned.is_set()
    release.set()
    assert (ids(ranking), ranking.elapsed) == (["a"], approx(0.05))
    assert statuses(ranking) == {"sync": "timed_out", "async": "exhausted"}
    await anyio.to_thread.run_sync(returned.wait)


@pytest.mark.parametrize("fusion", [RRF(), Max(), Weighted()])
def test_shards_are_not_read_to_the_end(run, fusion):
    shards = {name: [(f"{name}{n}", 5000.0 - n) for n in range(5000)] for name in "ab"}
    ranking = run(shards, fusion, top_k=10, disjoint=True)
    assert ids(ranking) == [f"{name}{n}" for n in range(5) for name in "ab"]
    assert ranking.exact
    assert ranking.reason == "proven"
    assert sum(report.read for report in ranking.sources.values()) <= 36
