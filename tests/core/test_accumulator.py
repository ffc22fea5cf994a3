import gc
import itertools
import weakref

import pytest

from streamfuse import (
    Accumulator,
    Bounds,
    ConfigError,
    Hit,
    Max,
    Source,
    SourceError,
    StreamfuseError,
    Weighted,
)
from tests.support.oracle import ids, pairs, statuses


def test_sources_drop_out_of_wanted_one_by_one():
    accumulator = Accumulator(["lex", "vec", "web"], top_k=1)
    accumulator.add("lex", ["a", *range(100)])
    accumulator.add("vec", ["a", *range(100, 200)])
    assert accumulator.wanted == ("lex", "vec", "web")
    accumulator.add("web", range(200, 300))
    assert accumulator.wanted == ("web",)
    early = accumulator.ranking()
    assert (early.settled, early.exact, early.final, early.reason) == (1, False, False, None)
    assert statuses(early) == {"lex": "stopped", "vec": "stopped", "web": "reading"}

    accumulator.add("web", ["x", "a"])
    last = accumulator.ranking()
    assert pairs(last) == [("a", 1 / 61 + 1 / 61 + 1 / 162)]
    assert (last.exact, last.final, last.reason) == (True, True, "proven")
    assert pairs(early) == [("a", 1 / 61 + 1 / 61)]


def test_it_takes_the_options_of_a_source():
    sources = {"vec": Source(lower_is_better=True, depth=2), "lex": None}
    accumulator = Accumulator(sources, Max())
    accumulator.add("vec", iter([("a", 1), ("b", 2), ("c", 3)]))
    accumulator.add("lex", {"x": -3, "y": 0})
    assert accumulator.wanted == ("lex",)
    assert pairs(accumulator.ranking()) == [("y", 0), ("a", -1), ("b", -2), ("x", -3)]


def test_a_refused_page_leaves_no_trace():
    accumulator = Accumulator(["lex"], Max(), disjoint=True)
    accumulator.add("lex", [("a", 3)])
    with pytest.raises(SourceError, match="hit 3"):
        accumulator.add("lex", [("b", 1), ("c", 2)])
    accumulator.add("lex", [("c", 2)])
    assert pairs(accumulator.ranking()) == [("a", 3), ("c", 2)]


def test_the_caller_may_reuse_its_page():
    accumulator, page = Accumulator({"lex": None, "vec": Source(key=str.upper)}), ["a"]
    accumulator.add("lex", page)
    accumulator.add("vec", page)
    page[0] = "b"
    accumulator.add("lex", page)
    assert page == ["b"]
    hits = accumulator.ranking().hits
    assert [(hit.id, hit.payload) for hit in hits] == [("a", None), ("A", "a"), ("b", None)]


def test_a_failure_is_reported_and_its_hits_count():
    accumulator = Accumulator(["lex"])
    accumulator.add("lex", ["a"])
    accumulator.fail("lex", OSError("down"))
    ranking = accumulator.ranking()
    assert (ids(ranking), ranking.exact, ranking.settled) == (["a"], False, 1)
    assert ranking.sources["lex"].error == "OSError: down"


def test_misuse_is_named():
    accumulator = Accumulator(["lex"])
    with pytest.raises(ConfigError, match=r"unknown source 'lx'.*\['lex'\]"):
        accumulator.add("lx", [])
    with pytest.raises(ConfigError, match="not a source"):
        accumulator.add("lex", "abc")
    with pytest.raises(SourceError, match="depth"):
        accumulator.add("lex", itertools.count())
    accumulator.close("lex")
    with pytest.raises(StreamfuseError, match="'lex' has been closed"):
        accumulator.add("lex", ["a"])


@pytest.mark.parametrize(
    "names", ["lex", {"a", "b"}, ["a", "a"], [1], {"a": ["hit"]}, {"a": Source(["hit"])}]
)
def test_bad_names_are_refused(names):
    with pytest.raises(ConfigError):
        Accumulator(names)


def test_once_the_candidates_only_shrink_other_hits_are_let_go():
    class Payload:
        pass

    accumulator, alive = Accumulator(["lex", "vec"], top_k=1), weakref.WeakSet()
    accumulator.add("lex", ["a"])
    accumulator.close("lex")
    for start in range(0, 5000, 50):
        page = [Hit(id, None, Payload()) for id in range(start, start + 50)]
        alive.update(hit.payload for hit in page)
        accumulator.add("vec", page)
        assert accumulator.wanted == ("vec",)
    gc.collect()
    assert len(alive) <= 100


def test_a_source_with_only_zeros_left_is_wanted_only_if_it_can_break_a_tie():
    def wanted(names):
        accumulator = Accumulator(names, Weighted(normalize=Bounds(0, 1)), top_k=2)
        accumulator.add("lex", [("x", 0.5), ("p", 0.01)])
        accumulator.add("zeros", [("y", 0.5), ("q", 0)])
        return set(accumulator.wanted)

    assert wanted(["lex", "zeros"]) == {"lex"}
    assert wanted(["zeros", "lex"]) == {"lex", "zeros"}


@pytest.mark.parametrize("options", [{"top_k": 500}, {"min_score": 1}])
def test_ties_at_the_cutoff_do_not_have_every_hit_looked_at_again_and_again(options):
    class Id(int):
        lookups = 0

        def __hash__(self):
            Id.lookups += 1
            return int(self)

    accumulator = Accumulator(["lex", "vec"], Max(), **options)
    for n in range(2000):
        for name in accumulator.wanted:
            accumulator.add(name, [(Id(n), 1.0)])
    assert Id.lookups < 100 * 2000
