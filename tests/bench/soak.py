"""make soak: the screen for twenty minutes on a storm of processes, under random keys and resizes.

Fails if stacktop crashes, if its memory or descriptors keep growing, or if its counts and the
kernel's disagree. A second instance watches the same storm with no key pressed, for the cost of
each minute.
"""
import fcntl
import json
import os
import pathlib
import random
import struct
import sys
import tempfile
import termios

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parent.parent))

from harness import STACKTOP  # noqa: E402
from rig import Group, Screen  # noqa: E402
from sampling import WORKLOADS  # noqa: E402

MINUTES = int(os.environ.get("SOAK_MINUTES", 20))
KEYS = [
    *"123456\tjjjkkhlgG+-*\r\rucaIiKHwb[]<>xTz!?nNyo", "\x1b", "\x1b", "/Py\r", "\\a\r", "ss", "r"
]
STORM = (f"while :; do /usr/bin/python3 {WORKLOADS / 'busy.py'} 0.2; "
         "for i in 1 2 3 4 5 6 7 8 9; do ls -l /usr/bin | sort | wc; /bin/true; done; done")


def resident(screen):
    return int(pathlib.Path(f"/proc/{screen.process.pid}/statm").read_text().split()[1]) / 256


def abuse(screen, quiet, generator):
    end = screen.watch(0) + 60
    while screen.watch(0.1) < end:
        quiet.watch(0.001)
        assert screen.process.poll() is None, screen.text()
        screen.type(generator.choice(KEYS))
        if generator.random() < 0.05:
            size = generator.choice([(24, 80), (1, 1),
                                     (generator.randint(2, 70), generator.randint(2, 250))])
            fcntl.ioctl(screen.master, termios.TIOCSWINSZ, struct.pack("4H", *size, 0, 0))


def check_counts(path):
    stats = json.loads(path.read_text())
    records = sum(cpu["records"] for cpu in stats["cpus"])
    print(f"samples {stats['samples']}, dropped {stats['dropped']}, lost {stats['lost']}, "
          f"records in the rings {records}")
    # The rings also hold one record for each run of losses, and two for each throttling.
    surplus = records - stats["samples"] - stats["dropped"]
    assert 0 <= surplus <= stats["lost"] + 2 * stats["throttled"]


def main(folder):
    generator, history = random.Random(1), []
    with Group() as group:
        target = ("--memory", "8M", "-p", group.start("sh", "-c", STORM).pid)
        with Screen(STACKTOP, "--stats", folder / "abused", *target) as screen, \
                Screen(STACKTOP, "--stats", folder / "quiet", *target) as quiet:
            print("minute   MiB  descriptors | untouched:  MiB  CPU s  target's CPU s")
            for minute in range(1, MINUTES + 1):
                before, target_before = quiet.cpu(), group.cpu()
                abuse(screen, quiet, generator)
                history.append((resident(screen), len(os.listdir(f"/proc/{screen.process.pid}/fd")),
                                resident(quiet)))
                print(
                    "{:6} {:5.0f} {:12} | {:15.0f} ".format(minute, *history[-1]) +
                    f"{quiet.cpu() - before:6.2f} {group.cpu() - target_before:15.1f}", flush=True)
            assert screen.quit() == quiet.quit() == 0
    check_counts(folder / "abused")
    check_counts(folder / "quiet")
    for series in zip(*history):
        half = len(series) // 2
        assert max(series[-half // 2:]) <= 1.25 * max(series[:half + 1]) + 8, series
    print("1 passed, 0 failed")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(pathlib.Path(name))
