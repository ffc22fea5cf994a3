"""`fuse` beside rankops and a plain dict loop: the RRF top 10 of depth-1000 runs."""

from operator import itemgetter

import pytest
import rankops

from streamfuse import fuse
from tests.benchmarks.common import best_times, print_table
from tests.support.runs import queries

CASES = [
    ("dl19", ["bm25", "ance"]),
    ("dl19", ["bm25", "ance", "colbert-prf"]),
    ("dl19", ["repllama", "bm25-rm3", "deepct"]),
    ("robust03", ["aplrob03a", "pircRBa1", "uwmtCR0"]),
    ("robust03", ["uic0301", "UIUC03Rd1", "uwmtCR0"]),
]


def dict_loop(lists):
    scores = {}
    for hits in lists:
        for rank, (id, _) in enumerate(hits, 61):
            scores[id] = scores.get(id, 0.0) + 1 / rank
    return sorted(scores.items(), key=itemgetter(1), reverse=True)[:10]


CONTENDERS = {
    "streamfuse": lambda lists: fuse(lists, top_k=10),
    # Its ranks start at 0, so its k is one more than ours.
    "rankops": lambda lists: rankops.rrf_multi(lists, 61, 10),
    "dict loop": dict_loop,
}


def check_agreement(lists):
    ours = [(hit.id, hit.score) for hit in CONTENDERS["streamfuse"](lists).hits]
    assert ours == dict_loop(lists)
    # rankops adds in float32 and orders ties at random, so only its scores can be compared.
    theirs = [score for _, score in CONTENDERS["rankops"](lists)]
    assert theirs == pytest.approx([score for _, score in ours], rel=1e-5)


def main():
    rows = []
    for collection, names in CASES:
        inputs = [list(lists.values()) for lists in queries(collection, names).values()]
        for lists in inputs:
            check_agreement(lists)
        ours, *peers = best_times(CONTENDERS, inputs, rounds=30).values()
        ratios = [f"{peer / ours:.1f}x" for peer in peers]
        rows.append([f"{collection}: {', '.join(names)}", f"{ours * 1e6:.0f}", *ratios])
    print_table(["runs", "µs a query", "against rankops", "against a dict loop"], rows)


if __name__ == "__main__":
    main()
