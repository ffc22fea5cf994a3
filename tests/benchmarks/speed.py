"""`fuse` beside rankops and a plain dict loop: RRF of real runs."""

from operator import itemgetter

import pytest
import rankops

from streamfuse import fuse
from tests.benchmarks.common import best_times, print_table
from tests.support.runs import queries

THREE = ["bm25", "ance", "colbert-prf"]
CASES = [  # collection, runs, depth, top_k
    ("dl19", THREE, 1000, 10),
    ("dl19", ["bm25", "ance"], 1000, 10),
    ("dl19", ["repllama", "bm25-rm3", "deepct"], 1000, 10),
    ("robust03", ["aplrob03a", "pircRBa1", "uwmtCR0"], 1000, 10),
    ("robust03", ["uic0301", "UIUC03Rd1", "uwmtCR0"], 1000, 10),
    ("dl19", THREE, 100, 10),
    ("dl19", THREE, 20, 10),
    ("dl19", THREE, 1000, None),
]


def dict_loop(lists, top_k):
    scores = {}
    for hits in lists:
        for rank, (id, _) in enumerate(hits, 61):
            scores[id] = scores.get(id, 0.0) + 1 / rank
    return sorted(scores.items(), key=itemgetter(1), reverse=True)[:top_k]


def contenders(top_k):
    return {
        "streamfuse": lambda lists: fuse(lists, top_k=top_k),
        # Its ranks start at 0, so its k is one more than ours.
        "rankops": lambda lists: rankops.rrf_multi(lists, 61, top_k),
        "dict loop": lambda lists: dict_loop(lists, top_k),
    }


def check_agreement(lists, top_k):
    ranking, by_rankops, by_loop = (run(lists) for run in contenders(top_k).values())
    assert [(hit.id, hit.score) for hit in ranking.hits] == by_loop
    # rankops adds in float32 and orders ties at random, so only its scores can be compared.
    scores = [hit.score for hit in ranking.hits]
    assert [score for _, score in by_rankops] == pytest.approx(scores, rel=1e-5)


def main():
    rows = []
    for collection, names, depth, top_k in CASES:
        inputs = [
            [hits[:depth] for hits in lists.values()]
            for lists in queries(collection, names).values()
        ]
        for lists in inputs:
            check_agreement(lists, top_k)
        ours, *peers = best_times(contenders(top_k), inputs, rounds=30).values()
        label = [f"{collection}: {', '.join(names)}", depth, top_k or "all"]
        rows.append([*label, f"{ours * 1e6:.0f}", *(f"{peer / ours:.2f}x" for peer in peers)])
    print_table(["runs", "depth", "top", "µs", "against rankops", "against a dict loop"], rows)


if __name__ == "__main__":
    main()
