"""How late `afuse` returns with one source hung, beside a bare timer."""

from statistics import quantiles
from time import perf_counter

import anyio

from streamfuse import RRF, Weighted, afuse
from tests.benchmarks.common import print_table
from tests.support.runs import DL19, queries
from tests.support.sources import HANG, Probe, one_by_one

TIMEOUT = 0.03
LOOPS = {
    "asyncio": ("asyncio", {}),
    "uvloop": ("asyncio", {"use_uvloop": True}),
    "trio": ("trio", {}),
}
CASES = {
    "RRF, top 10": (RRF(), {"top_k": 10}),
    "Weighted minmax, top 10": (Weighted(normalize="minmax"), {"top_k": 10}),
    "RRF, everything": (RRF(), {}),
    "RRF, everything, explained": (RRF(), {"explain": True}),
}


async def lateness(fusion, options):
    """Return the 95th percentile of `afuse`'s time less that of the timer's, in ms."""
    ours, timer = [], []
    for lists in list(queries("dl19", DL19[:3]).values()) * 3:
        sources = {name: one_by_one(hits) for name, hits in lists.items()} | {
            "hung": Probe(HANG).hits
        }
        start = perf_counter()
        ranking = await afuse(sources, fusion, timeout=TIMEOUT, **options)
        ours.append(perf_counter() - start)
        assert ranking.reason == "deadline"
        assert ranking.hits
        del ranking

        start = perf_counter()
        await anyio.sleep(TIMEOUT)
        timer.append(perf_counter() - start)
    return (quantiles(ours, n=20)[-1] - quantiles(timer, n=20)[-1]) * 1000


def main():
    rows = []
    for label, case in CASES.items():
        late = [
            anyio.run(lateness, *case, backend=backend, backend_options=options)
            for backend, options in LOOPS.values()
        ]
        rows.append([label, *(f"{ms:.1f}" for ms in late)])
    print_table(["ms after a bare timer", *LOOPS], rows)


if __name__ == "__main__":
    main()
