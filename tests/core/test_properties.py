"""The engine against the naive oracle, on seeded random problems."""

import pytest

from streamfuse import RRF, Accumulator, fuse
from tests.support.oracle import fuse_naively, ids, pairs
from tests.support.scenarios import Scenario

BLOCKS = pytest.mark.parametrize("block", range(4))


def scenarios(block, count):
    for seed in range(block * count, (block + 1) * count):
        print("seed", seed)  # pytest shows it on failure
        yield Scenario(seed)


@BLOCKS
def test_fuse_equals_the_oracle_on_lists_and_iterators(block):
    for case in scenarios(block, 800):
        sources = {
            name: case.source(name, case.random.choice([list, iter])(hits))
            for name, hits in case.lists.items()
        }
        ranking = fuse(sources, case.fusion, **case.options)
        assert pairs(ranking) == case.expected()
        assert (ranking.exact, ranking.final, ranking.settled) == (True, True, len(ranking.hits))


@BLOCKS
def test_every_claim_on_the_way_holds_whatever_comes_next(block):
    for case in scenarios(block, 120):
        check_claims(case)


def check_claims(case):
    """Feed pages in a random interleaving, with failures, and test each ranking on the way."""
    names = {name: case.source(name) for name in case.lists}
    accumulator = Accumulator(names, case.fusion, **case.options)
    pages = {name: case.pages(name) for name in names}
    so_far = {name: [] for name in names}
    open_names, lost = list(names), False
    while wanted := accumulator.wanted:
        name = case.random.choice(wanted)
        page = next(pages[name], None)
        if page is None:
            accumulator.close(name)
            open_names.remove(name)
        elif case.random.random() < 0.02 and any(so_far.values()) and len(wanted) > 1 and not lost:
            accumulator.fail(name, OSError())
            open_names.remove(name)
            lost = True
        else:
            accumulator.add(name, page)
            so_far[name] = so_far[name] + page
        if accumulator.wanted and case.random.random() < 0.5:
            continue

        ranking = accumulator.ranking()
        assert pairs(ranking) == case.expected(so_far)
        assert ranking.final == (not accumulator.wanted)
        assert ranking.exact == (ranking.final and not lost)
        assert ranking.settled <= len(ranking.hits)
        if ranking.settled or ranking.final:
            for future in case.futures(so_far, open_names):
                outcome = case.expected(future)
                assert [id for id, _ in outcome][: ranking.settled] == ids(ranking)[
                    : ranking.settled
                ]
                assert not ranking.final or outcome == pairs(ranking)
    if not lost:
        assert pairs(accumulator.ranking()) == case.expected()


@BLOCKS
def test_under_rrf_a_source_is_wanted_and_a_hit_unsettled_only_if_some_future_says_so(block):
    for case in scenarios(block, 60):
        lists = {name: hits[:12] for name, hits in case.lists.items()}
        fusion, top_k = RRF(case.random.choice([0, 2, 60])), case.random.randint(1, 4)
        accumulator = Accumulator(list(lists), fusion, top_k=top_k)
        so_far = {name: [] for name in lists}
        open_names = list(lists)
        while wanted := accumulator.wanted:
            ranking = accumulator.ranking()
            outcomes = {}
            for id in {"new", *(id for hits in so_far.values() for id, _ in hits)}:
                future = so_far | {name: [*so_far[name], (id, 0)] for name in open_names}
                outcomes[id] = fuse_naively(future, fusion, top_k=top_k)
            for name in wanted:
                given = {id for id, _ in so_far[name]}
                assert any(id in dict(top) and id not in given for id, top in outcomes.items())
            if (place := ranking.settled) < len(ranking.hits):
                assert any(top[place][0] != ranking.hits[place].id for top in outcomes.values())

            name = case.random.choice(wanted)
            if hit := lists[name][len(so_far[name]) :][:1]:
                accumulator.add(name, hit)
                so_far[name] += hit
            else:
                accumulator.close(name)
                open_names.remove(name)


@BLOCKS
def test_contributions_are_the_ranks_in_the_sources_and_make_up_the_score(block):
    for case in scenarios(block, 150):
        sources = {name: case.source(name, hits) for name, hits in case.lists.items()}
        ranking = fuse(sources, case.fusion, explain=True, **case.options)
        assert pairs(ranking) == case.expected()
        for hit in ranking.hits:
            total, values = 0.0, []
            for name, part in hit.contributions.items():
                listed = case.lists[name][: case.options["depth"]]
                if name in case.unordered:
                    listed.sort(key=lambda hit: hit[1], reverse=name not in case.distances)
                assert [id for id, _ in listed].index(hit.id) + 1 == part.rank
                assert listed[part.rank - 1][1] == part.score
                total += part.value
                values.append(part.value)
            assert hit.score == (max(values) if type(case.fusion).__name__ == "Max" else total)
