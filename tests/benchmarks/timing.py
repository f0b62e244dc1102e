import time


def best_seconds(calls, rounds=3):
    """The least time of each call, taking turns so that a busy moment hits all alike."""
    best = [float("inf")] * len(calls)
    for _ in range(rounds):
        for position, call in enumerate(calls):
            started = time.perf_counter()
            call()
            best[position] = min(best[position], time.perf_counter() - started)
    return best
