"""Seeded random fusion problems, rich in ties, repeats, negative scores and empty lists."""

import random

from streamfuse import RRF, Bounds, Max, Source, Weighted, fuse
from tests.support.oracle import fuse_naively, pairs


class Scenario:
    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        names = [f"s{index}" for index in range(pick.choice([1, 2, 2, 3, 3, 4, 6]))]
        self.distances = {name for name in names if pick.random() < 0.15}
        self.unordered = {name for name in names if pick.random() < 0.1}
        self.fusion = self._fusion(names)
        self.options = {
            "top_k": pick.choice([None, 0, 1, 1, 2, 3, 3, 5, 10]),
            "offset": pick.choice([0, 0, 0, 1, 4]),
            "exclude": pick.choice([(), (), (), (0, 2, 5)]),
            "depth": pick.choice([None, None, None, 3, 40]),
            "min_score": pick.choice([None] * 9 + [0, 1 / 62, 0.5, 2]),
            "disjoint": pick.random() < 0.12,
        }
        longest = pick.choices([4, 12, 40, 150, 400], [5, 5, 5, 4, 1])[0]
        agreement = pick.choice([0.5, 3, 10, 100])
        self.lists = {name: self._hits(name, longest, agreement) for name in names}

    def _fusion(self, names):
        pick = self.random
        weights = None
        if pick.random() < 0.4:
            weights = {name: pick.choice([0, 0.1, 0.3, 1, 1, 2]) for name in names}
            weights[pick.choice(names)] = 0.7
        kind = pick.choice([RRF, RRF, Weighted, Weighted, Weighted, Max])
        if kind is RRF:
            return RRF(pick.choice([0, 1, 2.5, 60, 60]), weights)
        choices = pick.choice(
            [
                [None],
                [Bounds(0)],
                [Bounds(0), Bounds(-1, 2), Bounds(2)],
                [None, Bounds(0), Bounds(0, 4), "minmax", "zscore", "dbsf"],
            ]
        )
        normalize = {name: pick.choice(choices) for name in names}
        for name in sorted(self.distances):
            if isinstance(normalize[name], Bounds) or (kind is Weighted and not normalize[name]):
                normalize[name] = pick.choice([Bounds(3), Bounds(2, -1)])
        return kind(weights, normalize)

    def _hits(self, name, longest, agreement):
        pick = self.random
        length = pick.choice([0, pick.randint(0, longest), longest, longest])
        ids = sorted(range(length + length // 3), key=lambda id: id + pick.gauss(0, agreement))
        ids = ids[:length]
        if pick.random() < 0.3:
            ids = [pick.choice(ids) if pick.random() < 0.2 else id for id in ids]
        if self.options["disjoint"]:
            ids = [id if name == "s0" else (name, id) for id in ids]
        low, high = pick.choice([(0, 4), (0, 4), (-3, 4), (-5, -1), (1, 1)])
        step = pick.choice([1, 0.1, 1e-9])
        scores = [round(pick.uniform(low, high) / step) * step for _ in ids]
        if name not in self.unordered:
            scores.sort(reverse=name not in self.distances)
        return list(zip(ids, scores))

    def source(self, name, hits=()):
        return Source(
            hits, lower_is_better=name in self.distances, ordered=name not in self.unordered
        )

    def expected(self, lists=None):
        """The right answer for these lists, or for the whole of the scenario's own."""
        lists = self.lists if lists is None else lists
        normalize = getattr(self.fusion, "normalize", {})
        if {"zscore", "dbsf"} & set(normalize.values()):
            # A standard deviation's last bit depends on the method, so here the reference is
            # our own unpruned fusion, which test_normalize.py holds to the naive one.
            options = self.options | {"top_k": None, "offset": 0, "min_score": None}
            sources = {name: self.source(name, hits) for name, hits in lists.items()}
            everything = pairs(fuse(sources, self.fusion, **options))
            least = self.options["min_score"]
            kept = [hit for hit in everything if least is None or hit[1] >= least]
            return kept[self.options["offset"] :][: self.options["top_k"]]
        return fuse_naively(
            lists, self.fusion, distances=self.distances, unordered=self.unordered, **self.options
        )

    def pages(self, name):
        hits, start = self.lists[name], 0
        while start < len(hits):
            size = self.random.choice([0, 1, 1, 2, 5, 30, 200])
            yield hits[start : start + size]
            start += size

    def futures(self, so_far, open_names):
        """Yield ways in which the open sources could go on: each favours one id all it can."""
        yield so_far
        if self.options["disjoint"]:
            favourites = [None]
        else:
            seen = list(dict.fromkeys(id for hits in so_far.values() for id, _ in hits))
            favourites = ["new", *seen[:3], *self.random.sample(seen, min(len(seen), 4))]
        for favourite in favourites:
            for drop in (0, self.random.choice([0.5, 50])):
                lists = dict(so_far)
                for name in open_names:
                    sign = -1 if name in self.distances else 1
                    last = so_far[name][-1][1] if so_far[name] else sign * 100
                    id = (name, "new") if favourite is None else favourite
                    lists[name] = [*so_far[name], (id, last - sign * drop)]
                yield lists
