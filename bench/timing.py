"""What the benchmarks share: a stopwatch, a command line and the rows of a table."""

import sys
import time
from functools import partial
from statistics import median


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_pass(timed, pause, duration):
    """The least time that timed() reports, over calls that go on for duration seconds."""
    time.sleep(pause)  # lets the last work's threads stop spinning
    passes, deadline = [], time.perf_counter() + duration
    while not passes or time.perf_counter() < deadline:
        passes.append(timed())
    return min(passes)


def milliseconds(*works, rounds=3):
    """Each work's time. They take turns; a turn keeps its best pass, and the median turn counts."""
    times = [[] for _ in works]
    for _ in range(rounds):
        for work, turns in zip(works, times, strict=True):
            turns.append(best_pass(partial(seconds, work), pause=0.02, duration=0.1))
    return [1e3 * median(turns) for turns in times]


def alone(name, work):
    print(f"{name:44}{milliseconds(work)[0]:11.3f} ms", flush=True)


def beside(name, ours, peer_name, theirs, rounds=3):
    mine, other = milliseconds(ours, theirs, rounds=rounds)
    print(f"{name:44}{mine:11.3f} ms  {peer_name:>10}{other:11.3f} ms{other / mine:7.2f}x", flush=True)


def main(*sections):
    """Runs the sections named on the command line, or all of them."""
    named = {section.__name__: section for section in sections}
    if not named.keys() >= set(sys.argv[1:]):
        sys.exit(f"the sections are {', '.join(named)}")
    for name in sys.argv[1:] or named:
        print(f"\n{name}")
        named[name]()
