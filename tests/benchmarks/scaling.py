"""What ten times the hits costs in time, and what reading on costs in memory."""

import random
import tracemalloc
from functools import partial
from itertools import chain, cycle

import anyio
import anyio.lowlevel

from streamfuse import RRF, Accumulator, Bounds, Weighted, afuse, fuse, stream
from tests.benchmarks.common import best_times, print_table
from tests.support.sources import one_by_one


def unrelated_lists(sources, depth):
    """Lists that barely overlap, with flat scores: the worst case, as all must be read."""
    pick = random.Random(0)
    scores = [2 - rank / depth for rank in range(depth)]
    return {
        str(index): list(zip(pick.sample(range(depth * sources), depth), scores))
        for index in range(sources)
    }


async def dripping(hits):
    for hit in hits:
        await anyio.lowlevel.checkpoint()
        yield hit


def by_afuse(makers, lists, fusion, top_k):
    sources = {name: make(hits) for (name, hits), make in zip(lists.items(), cycle(makers))}
    anyio.run(partial(afuse, sources, fusion, top_k=top_k))


def by_stream(lists, fusion, top_k):
    async def consume():
        async with stream(map(one_by_one, lists.values()), fusion, top_k=top_k) as snapshots:
            async for _ in snapshots:
                pass

    anyio.run(consume)


def by_accumulator(lists, fusion, top_k):
    accumulator = Accumulator(list(lists), fusion, top_k=top_k)
    left = {name: iter(hits) for name, hits in lists.items()}
    while wanted := accumulator.wanted:
        for name in wanted:
            if hit := next(left[name], None):
                accumulator.add(name, [hit])
            else:
                accumulator.close(name)


INTERFACES = {
    "`fuse`": lambda lists, fusion, top_k: fuse(lists, fusion, top_k=top_k),
    "`afuse`": partial(by_afuse, [one_by_one]),
    "`afuse`, half the sources waiting at each hit": partial(by_afuse, [one_by_one, dripping]),
    "`stream`": by_stream,
    "`Accumulator`, a hit at a time": by_accumulator,
}
SHAPES = [(3, 10, 2000), (32, 10, 300), (3, 1000, 3000)]  # sources, top_k, the lesser depth


def growth(run, fusion, sources, top_k, depth):
    sizes = {
        hits: partial(run, unrelated_lists(sources, hits), top_k=top_k)
        for hits in (depth, depth * 10)
    }
    small, large = best_times(sizes, [fusion], rounds=3).values()
    return large / small


def peak_kilobytes(hits):
    """The top hit of one source is the last of the other, which so is read to its end."""
    shared = range(-50, 0)
    sources = [
        one_by_one(chain(["top"], shared)),
        one_by_one(chain(shared, range(hits), ["top"])),
    ]
    tracemalloc.start()
    ranking = anyio.run(partial(afuse, sources, top_k=51))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ranking.sources["1"].read > hits
    return peak // 1000


def main():
    rows = []
    for label, run in INTERFACES.items():
        cells = [
            " / ".join(
                f"{growth(run, fusion, *shape):.1f}"
                for fusion in (RRF(), Weighted(normalize=Bounds(0)))
            )
            for shape in SHAPES
        ]
        rows.append([label, *cells])
    heading = [f"{sources} sources, top {top_k}" for sources, top_k, _ in SHAPES]
    print_table(["RRF / Weighted", *heading], rows)
    peak_kilobytes(100)  # so that imports are not counted
    sizes = [10_000, 100_000, 900_000]
    print_table(
        ["hits read", *(f"{n:,}" for n in sizes)], [["peak kB", *map(peak_kilobytes, sizes)]]
    )


if __name__ == "__main__":
    main()
