"""Real TREC runs, from a folder that is not a part of the project."""

import gzip
import os
from functools import cache
from pathlib import Path

import pytest

from streamfuse import afuse
from tests.support.sources import one_by_one

DATA = Path(os.environ.get("STREAMFUSE_DATA", Path(__file__).parents[3] / "shared" / "data"))
DL19 = ["bm25", "ance", "colbert-prf", "repllama", "bm25-rm3", "deepct", "doct5query"]
ROBUST03 = ["aplrob03a", "pircRBa1", "uwmtCR0", "uic0301", "UIUC03Rd1"]

needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="no TREC runs: set STREAMFUSE_DATA (see docs/benchmarks.md)"
)


def rows(path):
    with (gzip.open if path.endswith(".gz") else open)(DATA / path, "rt") as lines:
        return [line.split() for line in lines]


@cache
def read_run(path):
    """Return `{query: [(id, score), ...]}`, best first with ties in file order."""
    run = {}
    for query, _, id, _, score, _ in rows(path):
        run.setdefault(query, []).append((id, float(score)))
    return {query: sorted(hits, key=lambda hit: -hit[1]) for query, hits in run.items()}


def read_qrels(collection):
    qrels = {}
    for query, _, id, grade in rows(f"{collection}/qrels.txt.gz"):
        qrels.setdefault(query, {})[id] = int(grade)
    return qrels


def queries(collection, names):
    """Return `{query: {name: hits}}` for some runs of a collection."""
    runs = {name: read_run(f"{collection}/{name}.run.gz") for name in names}
    return {query: {name: runs[name][query] for name in names} for query in runs[names[0]]}


async def share_read(names, fusion):
    """The share of some `dl19` runs that is taken from generators to prove the top 10."""
    read = total = 0
    for lists in queries("dl19", names).values():
        left = {name: iter(hits) for name, hits in lists.items()}
        await afuse({name: one_by_one(hits) for name, hits in left.items()}, fusion, top_k=10)
        size = sum(map(len, lists.values()))
        total += size
        read += size - sum(len(list(hits)) for hits in left.values())
    return read / total
