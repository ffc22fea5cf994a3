"""What the benchmarks share."""

import random
from time import perf_counter


def best_times(contenders, inputs, rounds):
    """Return each contender's least mean seconds per input, taking turns so noise hits all."""
    best = dict.fromkeys(contenders, float("inf"))
    turns = list(contenders.items())
    order = random.Random(0)
    for _ in range(rounds):
        order.shuffle(turns)
        for name, run in turns:
            start = perf_counter()
            for each in inputs:
                run(each)
            best[name] = min(best[name], (perf_counter() - start) / len(inputs))
    return best


def print_table(heading, rows):
    for row in [heading, ["---"] * len(heading), *rows]:
        print("|", " | ".join(map(str, row)), "|")
    print()
