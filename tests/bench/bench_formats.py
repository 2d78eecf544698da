"""Each export and import on a small and a large run, and the size of a minute's recording."""
import concurrent.futures
import pathlib
import sys
import tempfile

import harness

TOOL = harness.BUILD / "tests" / "tools" / "time_formats"
WORKLOADS = harness.ROOT / "tests" / "workloads"
SMALL, LARGE = 100_000, 1_000_000
MINUTE_OF_SAMPLES = 60 * 997
BUSY = {
    "python3": [sys.executable, WORKLOADS / "busy.py", 100],
    "clang++": ["clang++", "-std=c++17", "-O2", "-S", "-o-", WORKLOADS / "templates.cpp"],
}


def cpu_seconds(samples, folder):
    """The least of three runs, by what was done."""
    times = {}
    for _ in range(3):
        for line in harness.run(TOOL, samples, folder).stdout.splitlines():
            direction, name, seconds, _ = line.split()
            times.setdefault(f"{direction} {name}", []).append(float(seconds))
    return {what: min(values) for what, values in times.items()}


def kilobytes_a_minute(command):
    """Scaled up if the command did not get a whole core."""
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder) / "run.stacktop"
        samples = harness.profile(path.parent, "-d", 60, "-o", path, "--", "sh", "-ec",
                                  'while :; do "$@" >/dev/null; done', "sh", *command).total()
        return path.stat().st_size / 1000 * MINUTE_OF_SAMPLES / samples


def run():
    with tempfile.TemporaryDirectory() as folder:
        small, large = cpu_seconds(SMALL, folder), cpu_seconds(LARGE, folder)
    rows = [(f"{what}, a million samples", large[what], "ten times a tenth of them",
             10 * small[what], "s of CPU") for what in large]
    with concurrent.futures.ThreadPoolExecutor() as pool:
        sizes = pool.map(kilobytes_a_minute, BUSY.values())
    return rows + [(f"recording of one busy core, {program}", size, "", None, "kB a minute")
                   for program, size in zip(BUSY, sizes)]
