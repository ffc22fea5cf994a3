"""Search the docstrings of Python's standard library with three retrievers, fused as they stream.

python examples/quickstart.py "parse a url"
python examples/quickstart.py "parse a url" --slow text
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import anyio
from stdlib_index import RETRIEVERS, build_index, search

from streamfuse import Hit, Ranking, stream
from streamfuse.sources import blocking

SLOW_SECONDS_PER_HIT = 0.1


def slow_search(index: Path, retriever: str, query: str) -> Iterator[Hit[str, str]]:
    for hit in search(index, retriever, query):
        sleep(SLOW_SECONDS_PER_HIT)
        yield hit


async def run(index: Path, query: str, slow: str | None, timeout: float) -> None:
    # sqlite3 is synchronous, so `blocking` runs each search on a thread of its own.
    sources = {
        name: blocking(slow_search if name == slow else search, index, name, query)
        for name in RETRIEVERS
    }
    async with stream(sources, top_k=10, depth=1000, timeout=timeout, explain=True) as snapshots:
        print("\nThe top 10 firming up, with | after the hits that are settled:")
        shown = None
        async for ranking in snapshots:
            if (line := one_line(ranking)) != shown:
                print(f"{ranking.elapsed * 1000:6.1f} ms  {line}")
                shown = line
    show(ranking)


def one_line(ranking: Ranking[str, str]) -> str:
    names = [hit.id.rpartition(".")[2][:10] for hit in ranking.hits]
    return " ".join([*names[: ranking.settled], "|", *names[ranking.settled :]])


def show(ranking: Ranking[str, str]) -> None:
    print("\n     score " + "".join(f"{name:>7}" for name in RETRIEVERS))
    for place, hit in enumerate(ranking.hits, 1):
        ranks = {name: part.rank for name, part in hit.contributions.items()}
        cells = "".join(f"{ranks.get(name, '-'):>7}" for name in RETRIEVERS)
        print(f"{place:2}  {hit.score:.4f} {cells}  {hit.id}: {(hit.payload or '')[:50]}")
    if not ranking.hits:
        print("    (no hits)")

    print()
    for name, report in ranking.sources.items():
        line = f"{name:>7}: {report.read:4} hits read in {report.elapsed * 1000:5.1f} ms"
        print(line, *filter(None, [report.status, report.error]), sep=", ")
    why = {
        "proven": "the top 10 was proven, so the rest was not needed",
        "exhausted": "no source had more to give",
        "deadline": "the deadline came",
        None: "it has not",
    }[ranking.reason]
    verdict = "exact" if ranking.exact else f"the best so far, with {ranking.settled} settled"
    print(f"\nReading ended because {why}. The ranking is {verdict}.")


def main() -> None:
    parser = argparse.ArgumentParser(description="Search the standard library's docstrings.")
    parser.add_argument("query")
    parser.add_argument("--slow", choices=RETRIEVERS, help="make one retriever take 0.1 s a hit")
    parser.add_argument("--timeout", type=float, default=0.45, help="seconds (default: 0.45)")
    arguments = parser.parse_args()
    if not arguments.timeout >= 0:
        parser.error(f"--timeout must be 0 or more, not {arguments.timeout}")

    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        index, start = Path(folder, "stdlib.db"), perf_counter()
        size = build_index(index)
        print(f"Indexed {size:,} docstrings in {perf_counter() - start:.1f} s.")
        anyio.run(run, index, arguments.query, arguments.slow, arguments.timeout)


if __name__ == "__main__":
    main()
