"""`afuse` and `stream` against the naive oracle, with random paging, stalls and failures."""

import anyio
import pytest

from streamfuse import SourceError, afuse, stream
from tests.support.loops import virtual_time
from tests.support.oracle import ids, pairs
from tests.support.scenarios import Scenario

NEVER = 10_000


class Plan:
    """How one source behaves: what it gives, in what pieces, and how it ends."""

    def __init__(self, case, name, endings, longest_delay):
        self.random = pick = case.random
        self.ending = pick.choice(endings)
        self.style = pick.choice(
            ["hits", "hits", "pages", "mixed"] + ["awaited"] * (self.ending == "end")
        )
        self.pages = list(case.pages(name))
        if self.ending != "end":
            self.pages = self.pages[: pick.randint(0, len(self.pages))]
        self.hits = [hit for page in self.pages for hit in page]
        self.delays = [pick.choice([None, None, 0, longest_delay]) for _ in self.pages]
        self.started = self.closed = 0

    def source(self):
        return self._awaited() if self.style == "awaited" else self._generate()

    async def _awaited(self):
        await anyio.lowlevel.checkpoint()
        return self.hits

    async def _generate(self):
        self.started += 1
        try:
            for index, (page, delay) in enumerate(zip(self.pages, self.delays)):
                if delay is not None:
                    await anyio.sleep(delay)
                if self.style == "pages" or (self.style == "mixed" and index % 2):
                    yield page
                else:
                    for hit in page:
                        yield hit
            if self.ending == "raise":
                raise OSError("down")
            if self.ending == "hang":
                await anyio.sleep_forever()
        finally:
            self.closed += 1


async def check(seed, endings, longest_delay, timeout):
    print("seed", seed)
    case = Scenario(seed)
    plans = {name: Plan(case, name, endings, longest_delay) for name in case.lists}
    sources = {name: case.source(name, plan.source()) for name, plan in plans.items()}
    if timeout is not None:
        for name, plan in plans.items():
            if plan.ending == "hang" and case.random.random() < 0.4:
                sources[name] = sources[name].__replace__(timeout=case.random.choice([0.5, 3.5]))
    try:
        if seed % 2:
            rankings = [await afuse(sources, case.fusion, timeout=timeout, **case.options)]
        else:
            async with stream(sources, case.fusion, timeout=timeout, **case.options) as snapshots:
                rankings = [ranking async for ranking in snapshots]
    except SourceError as error:
        assert "every source failed" in str(error)  # noqa: PT017
        assert not case.expected({name: plan.hits for name, plan in plans.items()})
        return
    finally:
        assert all(plan.started == plan.closed for plan in plans.values())

    *earlier, final = rankings
    assert final.final
    assert not any(ranking.final or ranking.exact for ranking in earlier)
    lost = {
        name for name, report in final.sources.items() if report.status in ("failed", "timed_out")
    }
    assert final.exact == (not lost)
    assert all(plans[name].ending != "end" for name in lost)

    # No source was held back: this is the fusion of all that could be had in time.
    in_time = {
        name: plan.hits[: final.sources[name].read] if name in lost else plan.hits
        for name, plan in plans.items()
    }
    assert pairs(final) == case.expected(in_time)
    assert all(in_time[name] == plans[name].hits for name in lost if not sources[name].timeout)
    if final.exact:
        assert pairs(final) == case.expected()

    failed = {name for name in lost if final.sources[name].status == "failed"}
    truth = case.lists | {name: plans[name].hits for name in failed}
    futures = [truth, *case.futures(in_time, lost - failed)]
    for outcome in map(case.expected, futures):
        for ranking in rankings:
            settled = ids(ranking)[: ranking.settled]
            assert settled == [id for id, _ in outcome][: ranking.settled]


@virtual_time
@pytest.mark.parametrize("block", range(3))
async def test_with_delays_stalls_and_failures(block):
    for seed in range(block * 250, (block + 1) * 250):
        await check(seed, ["end", "end", "hang", "raise"], 1, NEVER)


async def test_on_real_loops():
    for seed in range(1000, 1250):
        await check(seed, ["end", "end", "end", "raise"], 0, None)
