"""The shapes that hits and sources can take, and the bad ones."""

import copy
import math
from collections import namedtuple
from decimal import Decimal
from fractions import Fraction
from operator import attrgetter, itemgetter
from types import SimpleNamespace

import msgspec
import pytest

from streamfuse import RRF, Contribution, Hit, Max, Ranking, Source, SourceError, Weighted, fuse
from tests.support.oracle import ids, pairs

Row = namedtuple("Row", "id score")


def test_shapes_can_be_mixed_in_one_source(run):
    hits = [Hit(("p", 1)), ("a", 3), "bc", ("d", None, "D"), 7, Row("e", 1), Hit("f", 0, "F")]
    ranking = run({"lex": hits})
    assert ids(ranking) == [("p", 1), "a", "bc", "d", 7, "e", "f"]
    assert [hit.payload for hit in ranking.hits] == [None, None, None, "D", None, None, "F"]


@pytest.mark.parametrize(
    "shape", [lambda n: (n, 1.0, f"p{n}"), lambda n: Hit(n, None, f"p{n}"), lambda n: (n, None)]
)
def test_a_long_list_gives_payloads_from_deep_inside(run, shape):
    ranking = run({"deep": [shape(n) for n in range(1000)], "other": [900]}, top_k=1, explain=True)
    (hit,) = ranking.hits
    assert (hit.id, hit.score) == (900, 1 / 961 + 1 / 61)
    assert hit.payload == (None if shape(0) == (0, None) else "p900")
    assert hit.contributions["deep"].rank == 901


def test_a_two_letter_id_among_pairs_is_not_taken_for_a_pair(run):
    hits = [*((n, 1.0) for n in range(1000)), "ab"]
    assert pairs(run({"lex": hits, "vec": ["ab"]}, top_k=1)) == [("ab", 1 / 1061 + 1 / 61)]


def test_the_payload_is_the_first_declared_one(run):
    ranking = run(
        {"bare": ["a"], "second": [("x", 2, "X"), ("a", 1, "")], "third": [("a", 1, "3")]}
    )
    assert ranking.hits[0].payload == ""


def test_scores_of_any_numeric_type_come_out_as_floats(run):
    ranking = run({"lex": [("a", 3), ("b", Decimal("2.5")), ("c", Fraction(1, 2))]}, Weighted())
    assert pairs(ranking) == [("a", 3.0), ("b", 2.5), ("c", 0.5)]
    assert {type(hit.score) for hit in ranking.hits} == {float}


def test_numpy_scalars_and_arrays_work(run):
    numpy = pytest.importorskip("numpy")
    labels, scores = numpy.array([5, 3]), numpy.array([0.5, 0.25], dtype=numpy.float32)
    ranking = run({"one": list(zip(labels, scores)), "two": [(3, 1.0)]}, Weighted(), explain=True)
    assert pairs(ranking) == [(3, 1.25), (5, 0.5)]
    assert type(ranking.hits[0].contributions["one"].score) is float
    assert ids(run({"one": labels, "two": [3]}, top_k=numpy.int64(1))) == [3]


def test_a_mapping_is_ranked_by_score_before_depth_cuts_it(run):
    scores = {"low": 1, ("p", 2): 3, "tie": 3, "mid": 2}
    assert ids(run({"lex": scores}, depth=3)) == [("p", 2), "tie", "mid"]
    assert ids(run({"lex": Source(scores, lower_is_better=True)}, Max(), depth=2)) == ["low", "mid"]


def test_an_unordered_source_is_cut_by_depth_before_it_is_ranked(run):
    hits = [("a", 1), ("b", 3), ("c", 3), ("d", 9)]
    assert ids(run({"ann": Source(hits, ordered=False, depth=3)}, top_k=2)) == ["b", "c"]


def test_key_and_score_read_the_callers_objects(run):
    documents = [SimpleNamespace(name="a", distance=0.0), SimpleNamespace(name="b", distance=2.0)]
    source = Source(
        documents, key=attrgetter("name"), score=attrgetter("distance"), lower_is_better=True
    )
    ranking = run({"vec": source}, Max({"vec": 2}), explain=True)
    assert pairs(ranking) == [("a", 0.0), ("b", -4.0)]
    assert ranking.hits[1].payload is documents[1]
    assert ranking.hits[1].contributions == {"vec": Contribution(2, 2.0, -4.0)}


def test_inputs_are_not_changed(run):
    sources = {"ann": Source([("a", 1, []), ("b", 2, [])], ordered=False), "ids": ["b", "b", "c"]}
    before = copy.deepcopy(sources)
    run(sources, top_k=2, exclude=["c"])
    assert sources == before


def test_a_ranking_round_trips_through_json(run):
    ranking = run({"lex": [("a", 2, {"title": "A"})], "vec": ["b"]}, explain=True)
    assert msgspec.json.decode(msgspec.json.encode(ranking), type=Ranking) == ranking


def test_a_sequence_of_sources_is_named_by_position():
    ranking = fuse([["a"], ["b"]], RRF(weights={"0": 1, "1": 2}))
    assert (ids(ranking), list(ranking.sources)) == (["b", "a"], ["0", "1"])


@pytest.mark.parametrize("bad", [None, 2.5, True, b"id", {"id": "x"}, ("x",), ("x", 1, 2, 3)])
@pytest.mark.parametrize("good", ["a", ("a", 1.0), ("a", 1.0, "A"), Hit("a")])
def test_a_hit_of_the_wrong_shape_is_named(run, good, bad):
    with pytest.raises(SourceError, match=r"source 'lex', hit 3: .* is not a hit.*key=") as caught:
        run({"lex": [good, good, bad]})
    assert repr(bad) in str(caught.value)
    assert (caught.value.source, caught.value.position) == ("lex", 3)


@pytest.mark.parametrize(
    ("fusion", "bad"),
    [
        *((RRF(), bad) for bad in [None, ["x", 0.0], ("x",), ("x", 0, 0, 0), {"a": 1, "b": 2}]),
        *((Max(), ("x", bad)) for bad in [math.nan, None, 5.0]),
    ],
)
def test_a_whole_list_is_checked_beyond_what_the_proof_reads(fusion, bad):
    hits = [(n, 1.0) for n in range(1000)]
    assert fuse([hits], fusion, top_k=1).sources["0"].read < 100
    with pytest.raises(SourceError, match="hit 901"):
        fuse([[*hits[:900], bad, *hits[900:]]], fusion, top_k=1)


@pytest.mark.parametrize("place", [0, 500])
def test_an_unhashable_id_is_named(run, place):
    hits = [(n, 1.0) for n in range(1000)]
    hits[place] = (["x"], 1.0)
    with pytest.raises(SourceError, match=rf"hit {place + 1}: the id \['x'\] is not hashable"):
        run({"lex": hits, "vec": ["y"]}, top_k=2)


def test_a_composite_id_is_not_taken_for_id_and_score(run):
    with pytest.raises(SourceError, match=r"hit 1: \('a.txt', 'intro'\).*Hit\(id\)"):
        run({"lex": [("a.txt", "intro"), ("a.txt", "outro")]})


@pytest.mark.parametrize(
    "score", [math.nan, math.inf, -math.inf, "0.5", 10**400, -1e308, Decimal("sNaN"), 1j]
)
@pytest.mark.parametrize("form", [list, dict])
def test_a_score_that_is_not_a_finite_number_is_named(run, form, score):
    with pytest.raises(SourceError, match=r"source 'lex', hit [23]: 'b' has the score .*finite"):
        run({"lex": form([("a", 1.0), ("b", score), ("c", 0.0)])}, Weighted())


def test_order_is_checked_across_pages_and_in_the_declared_direction(run):
    with pytest.raises(SourceError, match=r"hit 3: 'c' has the score 2.5, better than the 2.0"):
        run({"lex": [("a", 3), ("b", 2), ("c", 2.5)]}, Max())
    with pytest.raises(
        SourceError, match=r"score 1.0, better than the 2.0.*remove lower_is_better"
    ):
        run({"lex": Source([("a", 2), ("b", 1)], lower_is_better=True)}, Max())


@pytest.mark.parametrize("option", ["key", "score"])
def test_a_function_that_raises_is_named_with_its_cause(run, option):
    functions = {"key": itemgetter("id"), "score": itemgetter("id"), option: itemgetter("x")}
    with pytest.raises(SourceError, match=f"hit 2: {option} raised KeyError") as caught:
        run({"lex": Source([{"id": 2, "x": 2}, {"id": 1}], **functions)}, Max())
    assert isinstance(caught.value.__cause__, KeyError)


def test_records_with_no_id_are_not_merged_into_one(run):
    with pytest.raises(SourceError, match="hit 1: key returned None"):
        run({"lex": Source([{"id": None}, {"id": None}], key=itemgetter("id"))})


def test_an_id_in_two_disjoint_sources_is_named(run):
    with pytest.raises(SourceError, match=r"'b' is also in source '(one|two)'.*disjoint=True"):
        run({"one": ["a", "b"], "two": ["c", "c", "b"]}, disjoint=True)


def test_score_can_read_a_tuple_that_has_it_as_text(run):
    source = Source([("a", "0.5")], score=lambda hit: float(hit[1]))
    assert pairs(run({"lex": source}, Max())) == [("a", 0.5)]
