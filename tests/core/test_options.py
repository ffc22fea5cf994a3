"""The options of a call, and the bad ones."""

import itertools
import math
import time

import pytest

from streamfuse import RRF, Bounds, ConfigError, FusedHit, Max, Source, SourceError, Weighted, fuse
from tests.support.oracle import ids, pairs, statuses


def test_sums_follow_the_declared_order(run):
    sources = {"x": [("a", 0.1)], "y": [("a", 0.2)], "z": [("a", 0.3)]}
    backwards = dict(reversed(sources.items()))
    for top_k in (None, 1):
        assert pairs(run(sources, Weighted(), top_k=top_k)) == [("a", 0.1 + 0.2 + 0.3)]
        assert pairs(run(backwards, Weighted(), top_k=top_k)) == [("a", 0.3 + 0.2 + 0.1)]


def test_excluded_ids_leave_the_others_their_ranks_and_scores(run):
    hits = [("a", 4), ("b", 3), ("c", 2)]
    assert pairs(run({"lex": hits}, exclude=["a"], top_k=1)) == [("b", 1 / 62)]
    assert pairs(run({"lex": hits}, Max(None, "minmax"), exclude={"a"})) == [("b", 0.5), ("c", 0)]


def test_the_tighter_depth_wins(run):
    sources = {"one": Source(list("abc"), depth=1), "two": Source(list("xyz"), depth=9)}
    ranking = run(sources, depth=2)
    assert ids(ranking) == ["a", "x", "y"]
    assert (ranking.exact, ranking.reason) == (True, "exhausted")


def test_min_score_keeps_a_hit_that_just_reaches_it_and_stops_early(run):
    ranking = run({"lex": list(range(5000))}, min_score=1 / 63)
    assert ids(ranking) == [0, 1, 2]
    assert ranking.sources["lex"].read < 100


def test_a_source_of_weight_zero_is_not_read(run):
    sources = {"off": Source(["a"], key=pytest.fail), "on": ["b"]}
    ranking = run(sources, RRF(weights={"off": 0, "on": 1}))
    assert (ids(ranking), ranking.exact) == (["b"], True)
    assert statuses(ranking) == {"off": "skipped", "on": "exhausted"}


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *(("top_k", value) for value in (-1, 2.0, True, "10")),
        ("offset", -1),
        ("offset", None),
        ("depth", 0),
        ("min_score", math.nan),
        *(("exclude", value) for value in ("abc", 7, [["a"]], [FusedHit("a", 1.0)])),
    ],
)
def test_a_bad_option_is_named_with_its_value(run, option, value):
    with pytest.raises(ConfigError, match=f"^{option} must be") as caught:
        run({"lex": ["a"]}, **{option: value})
    assert str(caught.value).endswith(f"not {value!r}")


@pytest.mark.parametrize(
    ("source", "mend"),
    [
        ("abc", "pass hits"),
        (None, "pass hits"),
        ({"a", "b"}, "a set has no order"),
        (len, "call it"),
        (("a", 3), "looks like one hit"),
        ((7, 0.5, "payload"), "looks like one hit"),
        (Source(["a"], depth=-1), "whole number"),
        (Source(["a"], timeout=math.nan), "must be a number"),
        (Source(["a"], key="id"), "itemgetter"),
    ],
)
def test_a_bad_source_is_named_with_the_mend(run, source, mend):
    with pytest.raises(ConfigError, match=f"source 'lex'.*{mend}"):
        run({"lex": source})


@pytest.mark.parametrize("fusion", ["rrf", RRF, None, 10])
def test_a_bad_fusion_is_refused(run, fusion):
    with pytest.raises(ConfigError, match="fusion must be"):
        run({"lex": ["a"]}, fusion)


def test_one_iterator_cannot_be_two_sources():
    hits = iter("ab")
    with pytest.raises(ConfigError, match="'0' and '1' are both"):
        fuse([hits, Source(hits)])


class Tracked:
    """An iterator that counts what is taken from it, and how often it is closed."""

    def __init__(self, hits):
        self.hits, self.given, self.closed = iter(hits), 0, 0

    def __iter__(self):
        return self

    def __next__(self):
        assert not self.closed
        self.given += 1
        return next(self.hits)

    def close(self):
        self.closed += 1


def test_fuse_stops_and_closes_endless_iterators():
    sources = [Tracked(itertools.count()), Tracked(itertools.count())]
    ranking = fuse(sources, top_k=3)
    assert (ids(ranking), ranking.reason) == ([0, 1, 2], "proven")
    assert [(source.given < 30, source.closed) for source in sources] == [(True, 1)] * 2


def test_fuse_takes_nothing_past_depth():
    source = Tracked(itertools.count())
    fuse([source], depth=300)
    assert source.given == 300


def test_fuse_raises_at_once_and_closes_the_rest():
    failing, sibling = (1 // n for n in (1, 0)), Tracked(itertools.count())
    with pytest.raises(SourceError, match="source '0' failed with ZeroDivisionError") as caught:
        fuse([failing, sibling])
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert (sibling.given, sibling.closed) == (0, 1)


def test_fuse_refuses_async_sources_and_closes_all():
    async def search():
        return []

    sibling = Tracked([])
    with pytest.raises(ConfigError, match=r"source '1'.*use afuse"):
        fuse([sibling, search()])
    assert sibling.closed == 1


def test_fuse_drops_an_iterator_whose_time_is_up():
    ranking = fuse({"slow": Source(itertools.count(), timeout=0), "list": ["a"]})
    assert (ids(ranking), ranking.exact) == (["a"], False)
    assert statuses(ranking) == {"slow": "timed_out", "list": "exhausted"}


def test_an_endless_iterator_is_refused_unless_it_has_a_depth():
    source = Tracked(itertools.repeat("a"))
    with pytest.raises(SourceError, match=r"source '0' has passed 1,000,000 hits.*depth"):
        fuse([source], top_k=2)
    assert (source.given, source.closed) == (1_000_001, 1)
    assert fuse([itertools.repeat("a", 1_000_000)], top_k=2).exact
    assert fuse([itertools.repeat("a")], top_k=2, depth=1_000_100).exact


@pytest.mark.parametrize(
    ("fusion", "score"),
    [
        (Max(), 1.0),
        (Weighted(), 1.0),
        (Weighted(normalize=Bounds(0)), 1.0),
        (Weighted(normalize=Bounds(0)), 0.0),
    ],
)
def test_a_plateau_of_equal_scores_does_not_prevent_the_proof(fusion, score):
    sources = [((n, score) for n in itertools.count()) for _ in range(2)]
    ranking = fuse(sources, fusion, top_k=3)
    assert ids(ranking) == [0, 1, 2]
    assert sum(report.read for report in ranking.sources.values()) < 50


def test_a_tail_of_zeros_is_not_searched_for_a_hit_that_it_cannot_move():
    lex = itertools.chain([("a", 5.0)], ((n, 0.0) for n in itertools.count()))
    ranking = fuse([lex, [("b", 1.0), ("a", 0.5)]], Weighted(normalize=Bounds(0)), top_k=2)
    assert pairs(ranking) == [("a", 1.5), ("b", 1.0)]


def test_one_source_of_negative_scores_stops_early():
    ranking = fuse([((n, -1.0 - n) for n in itertools.count())], Weighted(), top_k=2)
    assert pairs(ranking) == [(0, -1.0), (1, -2.0)]


def test_in_fuse_a_timeout_counts_the_sources_own_time_hit_by_hit():
    def slowly():
        for n in itertools.count():
            time.sleep(0.03)
            yield n

    ranking = fuse([Source(slowly(), timeout=0.05), Source(iter("a"), timeout=0.05)])
    assert statuses(ranking) == {"0": "timed_out", "1": "exhausted"}
    assert ranking.sources["0"].read in (1, 2)


def test_depth_limits_how_much_of_a_sequence_is_copied():
    assert ids(fuse([range(10**15)], top_k=2, depth=10)) == [0, 1]


def test_a_source_that_is_normalised_whole_is_reported_as_read_whole(run):
    hits = [(n, -n) for n in range(1000)]
    ranking = run({"lex": hits}, Weighted(normalize="minmax"), top_k=1)
    assert (ranking.sources["lex"].read, ranking.reason) == (1000, "exhausted")
