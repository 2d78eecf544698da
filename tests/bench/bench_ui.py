"""How fast keys are answered on a large profile, and what a refresh sends to the terminal."""
import contextlib
import os
import pathlib
import random
import select
import statistics
import tempfile
import time

from harness import STACKTOP
from recording import MS, Recording
from rig import SECONDS, Screen
from workloads import running

STACKS = 200_000
# Moving, then each view, transform and search, each undone again.
KEYS = [*"jjjjjlkkhGg2jjj<>><c", "\x1b", *"3jjlk4j561IjlhljljlI",
        *"KKRRHHjj\r", "\x1b", *"jjxu/f1n", "\r",
        "\x1b", *"bb?", "\x1b", "!", "\x1b", *"Ww[]1g"]


def write_profile(path):
    """Walks of 8 to 24 calls through 5,000 functions, each of which calls a few others."""
    generator, recording, seen = random.Random(7), Recording(), set()
    callees = [[generator.randrange(5000) for _ in range(4)] for _ in range(5000)]
    threads = [recording.thread(f"app{i % 3}", 100 + i, "worker", 100 + i) for i in range(8)]
    while len(seen) < STACKS:
        stack = [0]
        for _ in range(generator.randint(8, 24)):
            stack.append(callees[stack[-1]][min(3, int(generator.expovariate(1.5)))])
        if tuple(stack) not in seen:
            seen.add(tuple(stack))
            recording.sample(generator.choice(threads), len(seen) * MS, [f"f{id}" for id in stack])
            if len(seen) % 10000 == 0:
                recording.end_block()
    recording.save(path)


def answer_time(screen, key, pause=0.03):
    """Until the last byte of what is drawn; None if the key draws nothing."""
    start, last = time.monotonic(), None
    screen.type(key)
    while select.select([screen.master], [], [], pause if last else 0.5)[0]:
        os.read(screen.master, 65536)
        last = time.monotonic()
    return last and 1000 * (last - start)


@contextlib.contextmanager
def opened(path):
    with Screen(STACKTOP, "-i", path) as screen:
        screen.watch(60, until="all 3 min 20 s")
        screen.watch(1)
        assert "FAILED" not in screen.text()
        yield screen


def key_times(path):
    for _ in range(3):  # afresh, since the keys leave a shorter window
        with opened(path) as screen:
            yield from (delay for key in KEYS if (delay := answer_time(screen, key)))


def run():
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder) / "large.stacktop"
        write_profile(path)
        times = sorted(key_times(path))
        with opened(path) as screen:
            answer_time(screen, "2")
            ranking = answer_time(screen, ">", 2)
    yield "until 5,000 functions are in order of PEAK", ranking, "", None, "ms"
    for name, share in (("median", 0.5), ("99th percentile", 0.99)):
        yield f"a key on 200,000 stacks, {name}", times[int(share * len(times))], "", None, "ms"
    with running("python3") as (pid, _), Screen(STACKTOP, "-p", pid) as screen:
        screen.watch(11)
        sizes = []
        for _ in range(int(SECONDS / 2)):
            screen.type("")
            screen.watch(1)
            sizes.append(len(screen.output))
    yield "python3: a steady refresh, median", statistics.median(sizes), "", None, "bytes"
    yield "python3: a steady refresh, largest", max(sizes), "", None, "bytes"
