"""Published results on real TREC runs, and early stopping on them."""

import math
from statistics import mean

import pytest

from streamfuse import RRF, Bounds, Max, Weighted, fuse
from tests.support.oracle import fuse_naively, ids, pairs
from tests.support.runs import DL19, needs_data, queries, read_qrels, read_run, share_read

pytestmark = needs_data


def as_trec_eval_ranks(ranking):
    """The published figures come from trec_eval, which orders equal scores by falling id."""
    return [id for _, id in sorted(((hit.score, hit.id) for hit in ranking.hits), reverse=True)]


def dcg(grades):
    return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades[:10], 1))


@pytest.mark.parametrize(
    ("names", "expected"),
    [(["bm25", "ance"], 0.6607), (["bm25", "repllama"], 0.6922), (DL19, 0.7224)],
)
def test_ndcg_of_rrf_on_dl19(names, expected):
    qrels, scores = read_qrels("dl19"), []
    for query, lists in queries("dl19", names).items():
        grades = [qrels[query].get(id, 0) for id in as_trec_eval_ranks(fuse(lists, top_k=20))]
        scores.append(dcg(grades) / dcg(sorted(qrels[query].values(), reverse=True)))
    assert round(mean(scores), 4) == expected


def test_precision_of_rrf_on_robust03():
    qrels, scores = read_qrels("robust03"), []
    for query, lists in queries("robust03", ["aplrob03a", "UIUC03Rd1"]).items():
        top = as_trec_eval_ranks(fuse(lists, top_k=35))[:25]
        scores.append(mean(qrels[query].get(id, 0) > 0 for id in top))
    assert round(mean(scores), 4) == 0.3436


@pytest.mark.parametrize(
    ("fusion", "file", "differences"),
    [
        (Weighted({"0": 0.4, "1": 0.6}), "simple_trec_run_interpolation_verify", {}),
        (Weighted(normalize="minmax"), "simple_fusion_normalize_verify", {}),
        # Pyserini trusts a rank column that has a gap, and we go by position.
        (RRF(), "simple_trec_run_rrf_verify", {"2054tkb7": 1 / 62 + 1 / 62}),
    ],
)
def test_pyserinis_fixtures(fusion, file, differences):
    runs = [read_run(f"run-files/pyserini/simple_trec_run_fusion_{n}.txt") for n in (1, 2)]
    for query, expected in read_run(f"run-files/pyserini/{file}.txt").items():
        ranking = fuse([run.get(query, []) for run in runs], fusion)
        assert pairs(ranking) == [(id, differences.get(id, score)) for id, score in expected]


@pytest.mark.parametrize(
    "fusion",
    [RRF(), Weighted(), Max(), *(Weighted(normalize=how) for how in (Bounds(0), "minmax"))],
    ids=repr,
)
@pytest.mark.parametrize(
    ("collection", "names"),
    [("dl19", ["repllama", "bm25", "colbert-prf"]), ("robust03", ["UIUC03Rd1", "aplrob03a"])],
)
def test_stopping_early_changes_nothing(collection, names, fusion):
    for lists in queries(collection, names).values():
        expected = fuse_naively(lists, fusion)
        assert ids(fuse(lists, fusion)) == [id for id, _ in expected]
        for top_k in (10, 100):
            iterators = {name: iter(hits) for name, hits in lists.items()}
            assert pairs(fuse(lists, fusion, top_k=top_k)) == expected[:top_k]
            assert pairs(fuse(iterators, fusion, top_k=top_k)) == expected[:top_k]


@pytest.mark.parametrize(
    ("fusion", "most"),
    [(RRF(), 0.25), (Weighted(normalize=Bounds(0)), 0.5), (Max(normalize=Bounds(0)), 0.05)],
    ids=repr,
)
@pytest.mark.parametrize("names", [["bm25", "repllama"], DL19[:2], DL19[:3]], ids="+".join)
async def test_the_top_ten_reads_little(names, fusion, most):
    assert await share_read(names, fusion) <= most
