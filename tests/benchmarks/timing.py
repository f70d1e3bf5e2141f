"""Timing that other work on the machine disturbs as little as it can."""

import time


def best_time(job, *, repeats=3, clock=time.process_time):
    """Return the least processor time, in seconds, of several calls of `job`."""
    times = []
    for _ in range(repeats):
        started = clock()
        job()
        times.append(clock() - started)
    return min(times)
