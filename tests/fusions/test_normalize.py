import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfuse import Bounds, ConfigError, Max, Source, Weighted, fuse
from tests.support.oracle import fuse_naively, pairs

FITTED = ["minmax", "zscore", "dbsf"]


def values(scores, normalize, **options):
    ranking = fuse([Source(list(enumerate(scores)), **options)], Weighted(normalize=normalize))
    return [score for _, score in pairs(ranking)]


@pytest.mark.parametrize(
    ("normalize", "expected"),
    [
        (Bounds(0), [1, 4 / 7, 1 / 7]),
        (Bounds(2, 6), [1, 0.5, 0]),
        (Bounds(7), [0, 0, 0]),
        (Bounds(8), [0, 0, 0]),
        ("minmax", [1, 0.5, 0]),
        ("zscore", [3 / math.sqrt(6), 0, -3 / math.sqrt(6)]),
        ("dbsf", [(3 + 9) / 18, 0.5, (-3 + 9) / 18]),
    ],
)
def test_each_formula(normalize, expected):
    assert values([7, 4, 1], normalize) == pytest.approx(expected)


@pytest.mark.parametrize("scores", [[0.1], [0.1] * 3])
def test_equal_scores(scores):
    assert [set(values(scores, name)) for name in FITTED] == [{1}, {0}, {0.5}]


@pytest.mark.parametrize("name", FITTED)
@pytest.mark.parametrize("unit", [1e-250, 1e190])
def test_the_unit_of_the_scores_does_not_matter(name, unit):
    assert values([7 * unit, 2 * unit, unit], name) == pytest.approx(values([7, 2, 1], name))


def test_bounds_on_distances_are_in_their_own_units():
    assert values([0.5, 1, 3], Bounds(2, 0), lower_is_better=True) == [0.75, 0.5, 0]
    assert values([1, 1.5], Bounds(2), lower_is_better=True) == [1, 0.5]
    assert values([-4, -1], Bounds(0, -4), lower_is_better=True) == [1, 0.25]


@pytest.mark.parametrize(
    ("normalize", "distances"),
    [(Bounds(0), True), (Bounds(0, 1), True), (Bounds(2, 0), False), (None, True)],
)
def test_a_normalisation_that_points_the_wrong_way_is_refused(normalize, distances):
    with pytest.raises(ConfigError, match=r"(?=.*source '0').*lower_is_better"):
        values([1], normalize, lower_is_better=distances)


@pytest.mark.parametrize("arguments", [(1, 1), (math.nan,), (0, math.inf), ("0",)])
def test_bad_bounds_are_refused(arguments):
    with pytest.raises(ConfigError, match=r"worst|best"):
        Bounds(*arguments)


def test_a_normalisation_must_be_known_and_cover_every_source():
    with pytest.raises(ConfigError, match=r"'minmax', 'zscore', 'dbsf' or Bounds.*not 'l2'"):
        Max(normalize={"lex": "l2"})
    with pytest.raises(ConfigError, match="normalize has no entry for source 'vec'"):
        fuse({"lex": [], "vec": []}, Max(normalize={"lex": None}))


def lists(scores):
    hits = st.lists(st.tuples(st.integers(0, 12), scores), max_size=12)
    ordered = hits.map(lambda hits: sorted(hits, key=lambda hit: -hit[1]))
    return st.dictionaries(st.sampled_from("abc"), ordered)


@given(lists(st.integers(-400, 400).map(lambda n: n / 8)), st.sampled_from(FITTED))
def test_statistics_equal_the_standard_librarys_and_ignore_repeats(sources, name):
    fusion = Weighted(normalize=name)
    expected = dict(fuse_naively(sources, fusion))
    assert dict(pairs(fuse(sources, fusion))) == pytest.approx(expected, abs=1e-9)


@given(
    lists(st.floats(-1e200, 1e200)),
    st.sampled_from([Weighted, Max]),
    st.sampled_from([None, Bounds(0), Bounds(-1, 1), *FITTED]),
    st.integers(1, 4),
)
def test_wild_floats_give_finite_scores_and_the_same_top(sources, kind, normalize, top_k):
    fusion = kind(normalize=normalize)
    everything = pairs(fuse(sources, fusion))
    assert all(math.isfinite(score) for _, score in everything)
    assert pairs(fuse(sources, fusion, top_k=top_k)) == everything[:top_k]
