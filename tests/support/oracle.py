"""Fusion done the slow and obvious way: read everything, score every id, sort."""

import statistics

from streamfuse import RRF, Bounds, Max


def fuse_naively(
    lists,
    fusion,
    *,
    top_k=None,
    offset=0,
    exclude=(),
    depth=None,
    min_score=None,
    disjoint=False,
    distances=(),
    unordered=(),
):
    """Fuse `{name: [(id, score), ...]}` into `[(id, fused score), ...]`."""
    terms = {}
    for index, (name, hits) in enumerate(lists.items()):
        weight = 1.0 if fusion.weights is None else fusion.weights[name]
        if weight == 0:
            continue
        sign = -1 if name in distances else 1
        hits = [(id, sign * score) for id, score in hits[:depth]]
        if name in unordered:
            hits.sort(key=lambda hit: -hit[1])
        firsts = {}
        for rank, (id, score) in enumerate(hits, 1):
            firsts.setdefault(id, (rank, score))
        if not isinstance(fusion, RRF) and firsts:
            scale = scaler(fusion, name, [score for _, score in firsts.values()], sign)
        for id, (rank, score) in firsts.items():
            value = weight / (fusion.k + rank) if isinstance(fusion, RRF) else weight * scale(score)
            terms.setdefault(id, []).append((value, index, rank))

    rows = []
    for id, parts in terms.items():
        if isinstance(fusion, Max):
            score, index, rank = max(parts, key=lambda part: part[0])
        else:
            score, (_, index, rank) = 0.0, parts[0]
            for value, _, _ in parts:
                score += value
        if id not in exclude and (min_score is None or score >= min_score):
            rows.append((-score, index, rank, id))
    rows.sort(key=lambda row: row[:3])
    return [(id, -negated) for negated, _, _, id in rows][offset:][:top_k]


def scaler(fusion, name, scores, sign):
    how = fusion.normalize
    if isinstance(how, frozendict):
        how = how[name]
    if how is None:
        return lambda score: score
    if isinstance(how, Bounds):
        worst = sign * how.worst
        best = scores[0] if how.best is None else sign * how.best
        if best <= worst:
            return lambda score: 0.0
        return lambda score: min(1.0, max(0.0, (score - worst) / (best - worst)))
    low, high = min(scores), max(scores)
    if low == high:
        return lambda score: {"minmax": 1.0, "zscore": 0.0, "dbsf": 0.5}[how]
    if how == "minmax":
        return lambda score: (score - low) / (high - low)
    mean = statistics.fmean(scores)
    if how == "zscore":
        sd = statistics.pstdev(scores)
        return lambda score: (score - mean) / sd
    sd = statistics.stdev(scores)
    return lambda score: (score - mean + 3 * sd) / (6 * sd)


def pairs(ranking):
    return [(hit.id, hit.score) for hit in ranking.hits]


def ids(ranking):
    return [hit.id for hit in ranking.hits]


def statuses(ranking):
    return {name: report.status for name, report in ranking.sources.items()}
