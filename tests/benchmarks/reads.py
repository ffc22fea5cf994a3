"""The share of `dl19` hits that `afuse` takes from generators to prove the top 10."""

from itertools import combinations
from statistics import mean

import anyio

from streamfuse import RRF, Bounds, Max, Weighted
from tests.benchmarks.common import print_table
from tests.support.runs import DL19, share_read

FUSIONS = {
    "RRF": RRF(),
    "Weighted, Bounds(0)": Weighted(normalize=Bounds(0)),
    "Max, Bounds(0)": Max(normalize=Bounds(0)),
}
NAMED = [("bm25", "repllama"), ("bm25", "ance"), ("bm25", "ance", "colbert-prf")]


async def main():
    groups = [*combinations(DL19, 2), *combinations(DL19, 3)]
    shares = [
        {names: await share_read(names, fusion) for names in groups} for fusion in FUSIONS.values()
    ]
    rows = [[", ".join(names), *(f"{share[names]:.0%}" for share in shares)] for names in NAMED]
    for label, summary in [("mean", mean), ("worst", max)]:
        cells = [f"{summary(share.values()):.0%}" for share in shares]
        rows.append([f"{label} of all {len(groups)} pairs and triples", *cells])
    print_table(["runs", *FUSIONS], rows)


if __name__ == "__main__":
    anyio.run(main)
