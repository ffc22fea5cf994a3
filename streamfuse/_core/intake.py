"""Checking a page of hits and splitting it into columns.

Each check runs over a whole column in C. Only when one fails is the page walked to find the hit.
"""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise, starmap
from math import isfinite
from operator import attrgetter, countOf, is_, is_none, itemgetter
from typing import Any, NoReturn
lazy from numbers import Integral

from streamfuse._checks import LARGEST_SCORE, is_number, to_float
from streamfuse._errors import SourceError, brief, describe
from streamfuse._model import Hit, Source

# Ids, scores (higher is better; empty where they are not used) and payloads (empty if none).
type Columns = tuple[list[Hashable], list[Any], list[Any]]

_ID_GETTERS: dict[type, Callable[[Any], Hashable]] = {tuple: itemgetter(0), Hit: attrgetter("id")}
_SHAPES = "a hit is Hit(id, score, payload), a tuple (id, score[, payload]), or a str or int id"


class Intake:
    """Holds one source to its promises. A page that is refused leaves no trace."""

    __slots__ = (
        "_explain",
        "_kind",
        "_last_score",
        "_name",
        "_needs_scores",
        "_owners",
        "_ranks",
        "_seen_tuple",
        "_source",
    )

    def __init__(
        self,
        name: str,
        source: Source,
        needs_scores: bool,
        explain: bool,
        owners: dict[Hashable, str] | None,
    ) -> None:
        """`owners` is shared by sources that were promised to be disjoint."""
        self._name = name
        self._source = source
        self._needs_scores = needs_scores
        self._explain = explain
        self._owners = owners
        self._kind: type | None = None  # that of every hit, where it is known
        self._seen_tuple = source.score is not None  # which finds the score wherever it is
        self._last_score = LARGEST_SCORE
        self._ranks: Sequence[int] = ()  # of the page in hand, for messages

    def screen(self, hits: list[Any]) -> Callable[[Any], Hashable] | None:
        """Check the shape of every hit in a whole list, without touching what is inside them.

        Return how to get a hit's id, or `None` if the list has to go through `take` whole.
        """
        source = self._source
        if self._needs_scores or self._owners is not None or source.key or source.score:
            return None
        kind = type(hits[0])
        if kind not in _ID_GETTERS or countOf(map(type, hits), kind) < len(hits):
            return None
        if kind is tuple and not _all_pairs(hits) and countOf(map(len, hits), 3) < len(hits):
            return None
        self._kind = kind
        return _ID_GETTERS[kind]

    def take(self, hits: list[Any], ranks: Sequence[int]) -> Columns:
        self._ranks = ranks
        source = self._source
        if source.key is None and source.score is None:
            ids, scores, payloads = self._split(hits)
        else:
            ids, scores, payloads = self._extract(hits)
        try:
            hash(tuple(ids))
        except TypeError:
            self._refuse_unhashable(ids)
        if self._needs_scores:
            scores = self._check_scores(ids, scores)
        if self._owners is not None:
            self._claim(ids, self._owners)
        if self._needs_scores and source.ordered:
            self._last_score = scores[-1]
        return ids, scores, payloads

    def rank_items(self, items: list[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
        """Put the items of a mapping `{id: score}` best first, stably."""
        if self._source.key or self._source.score:
            raise SourceError(
                f"source {self._name!r} is a mapping of ids to scores, so key and score have no "
                "objects to read; pass a list of your objects",
                source=self._name,
            )
        self._ranks = range(1, len(items) + 1)
        scores = self._as_floats([id for id, _ in items], [score for _, score in items])
        order = sorted(range(len(items)), key=scores.__getitem__, reverse=True)
        return [items[index] for index in order]

    def _split(self, hits: list[Any]) -> Columns:
        kind = type(hits[0])
        if kind is not self._kind and countOf(map(type, hits), kind) < len(hits):
            return self._split_mixed(hits)
        with_scores = self._needs_scores or self._explain
        if issubclass(kind, tuple):
            try:
                if len(hits[0]) == 2:
                    ids, payloads = [id for id, _ in hits], []
                else:
                    ids, payloads = [id for id, _, _ in hits], [hit[2] for hit in hits]
            except ValueError:
                return self._split_mixed(hits)
            self._check_first_tuple(0, hits[0])
            return ids, [hit[1] for hit in hits] if with_scores else [], payloads
        if issubclass(kind, Hit):
            scores = [hit.score for hit in hits] if with_scores else []
            return [hit.id for hit in hits], scores, [hit.payload for hit in hits]
        self._check_bare_id(0, hits[0])
        return hits.copy(), [None] * len(hits) if with_scores else [], []

    def _split_mixed(self, hits: list[Any]) -> Columns:
        alike: list[Hit] = []
        for index, hit in enumerate(hits):
            if isinstance(hit, Hit):
                alike.append(Hit(hit.id, hit.score, hit.payload))  # it may be of a subclass
            elif isinstance(hit, tuple) and len(hit) in (2, 3):
                self._check_first_tuple(index, hit)
                alike.append(Hit(*hit))
            else:
                self._check_bare_id(index, hit)
                alike.append(Hit(hit))
        return self._split(alike)

    def _check_first_tuple(self, index: int, hit: tuple[Any, ...]) -> None:
        if self._seen_tuple:
            return
        if hit[1] is not None and not is_number(type(hit[1])):
            self._refuse(
                index,
                f"{brief(hit)} has no score in second place; a tuple is (id, score), so put a "
                "composite id in Hit(id), or pass Source(..., key=...)",
            )
        self._seen_tuple = True

    def _check_bare_id(self, index: int, hit: object) -> None:
        if not isinstance(hit, str) and (isinstance(hit, bool) or not isinstance(hit, Integral)):
            self._refuse(
                index,
                f"{brief(hit)} is not a hit; {_SHAPES}. For anything else pass "
                "Source(..., key=..., score=...)",
            )

    def _extract(self, hits: list[Any]) -> Columns:
        key, score = self._source.key, self._source.score
        if key is None:
            ids = self._split(hits)[0]
        else:
            ids = self._apply("key", key, hits)
            # Records with no id would all be merged into one.
            if any(map(is_none, ids)):
                index = list(map(is_none, ids)).index(True)
                self._refuse(index, f"key returned None for {brief(hits[index])}; give it an id")
        if not (self._needs_scores or self._explain):
            scores = []
        elif score is None:
            scores = [hit.score if isinstance(hit, Hit) else None for hit in hits]
        else:
            scores = self._apply("score", score, hits)
        return ids, scores, hits.copy()

    def _apply(self, option: str, function: Callable[[Any], Any], hits: list[Any]) -> list[Any]:
        results: list[Any] = []
        try:
            for hit in hits:
                results.append(function(hit))
        except Exception as error:
            problem = f"{option} raised {describe(error)} on {brief(hits[len(results)])}"
            self._refuse(len(results), f"{problem}; make it handle every hit", error)
        return results

    def _refuse_unhashable(self, ids: list[Hashable]) -> NoReturn:
        index = next(index for index, id in enumerate(ids) if not _is_hashable(id))
        self._refuse(index, f"the id {brief(ids[index])} is not hashable; use a str or a tuple")

    def _check_scores(self, ids: list[Hashable], raw: list[Any]) -> list[float]:
        scores = self._as_floats(ids, raw)
        ranked = sorted(scores, reverse=True)
        if ranked[0] > LARGEST_SCORE or ranked[-1] < -LARGEST_SCORE:
            self._refuse_unusable(ids, raw)
        if self._source.ordered and (ranked != scores or scores[0] > self._last_score):
            self._refuse_disorder(ids, scores)
        return scores

    def _as_floats(self, ids: list[Hashable], raw: list[Any]) -> list[float]:
        scores = raw if countOf(map(type, raw), float) == len(raw) else _converted(raw)
        if not isfinite(sum(scores)):
            self._refuse_unusable(ids, raw)
        return [0.0 - score for score in scores] if self._source.lower_is_better else scores

    def _refuse_unusable(self, ids: list[Hashable], raw: list[Any]) -> NoReturn:
        index = next(i for i, score in enumerate(raw) if not abs(to_float(score)) <= LARGEST_SCORE)
        if raw[index] is None:
            problem = "has no score to be ranked by; give it one, or pass Source(..., score=...)"
        else:
            problem = (
                f"has the score {brief(raw[index])}; a score must be a finite number, at most "
                f"{LARGEST_SCORE:g} in size, so mend or drop this hit"
            )
        self._refuse(index, f"{brief(ids[index])} {problem}")

    def _refuse_disorder(self, ids: list[Hashable], scores: list[float]) -> NoReturn:
        steps = enumerate(pairwise([self._last_score, *scores]))
        index, (before, score) = next(step for step in steps if step[1][1] > step[1][0])
        if self._source.lower_is_better:
            before, score = 0.0 - before, 0.0 - score
            direction = "remove lower_is_better=True if higher is better"
        else:
            direction = "pass Source(..., lower_is_better=True) if the scores are distances"
        self._refuse(
            index,
            f"{brief(ids[index])} has the score {score}, better than the {before} before it, but "
            f"hits must come best first; {direction}, or Source(..., ordered=False) if they come "
            "in any order",
        )

    def _claim(self, ids: Sequence[Hashable], owners: dict[Hashable, str]) -> None:
        if any(owners[id] != self._name for id in owners.keys() & ids):
            index = next(i for i, id in enumerate(ids) if owners.get(id, self._name) != self._name)
            self._refuse(
                index,
                f"{brief(ids[index])} is also in source {owners[ids[index]]!r}; "
                "remove disjoint=True if sources can share ids",
            )
        owners.update(dict.fromkeys(ids, self._name))

    def _refuse(self, index: int, problem: str, cause: Exception | None = None) -> NoReturn:
        name, position = self._name, self._ranks[index]
        message = f"source {name!r}, hit {position}: {problem}"
        raise SourceError(message, source=name, position=position) from cause


def _all_pairs(tuples: list[tuple[Any, ...]]) -> bool:
    # Calling a function of two arguments on each is a third faster than asking for its length.
    try:
        deque(starmap(is_, tuples), maxlen=0)
    except TypeError:
        return False
    return True


def _is_hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def _converted(raw: list[Any]) -> list[float]:
    try:
        if all(map(is_number, set(map(type, raw)))):
            return list(map(float, raw))
    except OverflowError, ValueError:
        pass
    return list(map(to_float, raw))
