"""The live screen beside perf top: own CPU, memory and the time to the first rows."""
import json
import pathlib
import re
import statistics
import tempfile

from harness import STACKTOP
from rig import RATE, SECONDS, Screen, medians
from workloads import running

PROGRAMS = ("python3", "node", "Redis", "sqlite3", "PostgreSQL", "Go", "clang++", "make -j2")
MANY_PROCESSES = ("PostgreSQL", "clang++", "make -j2")


def perf_top(name, pid, group, *options):
    target = ("-a", "-G", group.path.name) if name in MANY_PROCESSES else ("-p", pid)
    return Screen("perf", "top", "-e", "cpu-clock", "-F", RATE, *target, *options)


def cost(screen):
    elapsed = screen.watch(SECONDS)
    return 100 * screen.cpu() / elapsed, screen.memory()


def samples_in_perf_top(screen):
    """Its title cuts the count down to whole thousands, so this takes the middle."""
    title = re.search(r"Samples: (\d+)(K?)", screen.picture())
    return 0 if not title else 1000 * int(title[1]) + 500 if title[2] else int(title[1])


def beside_perf(name, stats_path):
    runs = []

    def measure():
        with Screen(STACKTOP, "-F", RATE, "--stats", stats_path, "-p", pid) as screen:
            before = group.cpu()
            ours = cost(screen)
            due = (group.cpu() - before) * RATE
            screen.quit()
        runs.append({**json.loads(stats_path.read_text()), "due": due})
        with perf_top(name, pid, group) as screen:
            return *ours, *cost(screen)

    with running(name) as (pid, group):
        cpu, memory, flat_cpu, flat_memory = medians(measure)
        with perf_top(name, pid, group, "--call-graph", "dwarf") as screen:
            before = group.cpu()
            dwarf_cpu, _ = cost(screen)
            dwarf_due = (group.cpu() - before) * RATE
        dwarf_share = 100 * samples_in_perf_top(screen) / dwarf_due
    stats = {key: sum(run[key] for run in runs) for key in ("samples", "complete", "lost", "due")}
    yield f"{name}: own CPU", cpu, "perf top", flat_cpu, "% of a core"
    yield f"{name}: peak memory", memory, "perf top", flat_memory, "MiB"
    yield f"{name}: whole stacks", 100 * stats["complete"] / stats["samples"], "", None, "%"
    yield f"{name}: samples lost", stats["lost"], "", None, ""
    yield f"{name}: own CPU", cpu, "perf top --call-graph dwarf", dwarf_cpu, "% of a core"
    yield (f"{name}: samples shown, of those due for the target's CPU time",
           100 * stats["samples"] / stats["due"], "perf top --call-graph dwarf", dwarf_share, "%")


def first_rows():
    with running("python3") as (pid, group):

        def median(make, runs):
            times = []
            for _ in range(runs):
                with make() as screen:
                    times.append(1000 *
                                 screen.watch(20, until="_PyEval_EvalFrame|Py_RunMain|PyRun_"))
            return statistics.median(times)

        return ("time to the first named rows",
                median(lambda: Screen(STACKTOP, "-F", RATE, "-p", pid),
                       7), "perf top", median(lambda: perf_top("python3", pid, group), 3), "ms")


def resting():
    for name, key, what in (("idle", "", "on an idle target"), ("python3", "s", "stopped")):
        with running(name) as (pid, _), Screen(STACKTOP, "-p", pid) as screen:
            screen.watch(1)
            screen.type(key)
            start, before = screen.watch(2), screen.cpu()
            elapsed = screen.watch(SECONDS / 2) - start
            yield f"own CPU {what}", 100 * (screen.cpu() -
                                            before) / elapsed, "", None, "% of a core"


def run():
    yield first_rows()
    with tempfile.TemporaryDirectory() as folder:
        for name in PROGRAMS:
            yield from beside_perf(name, pathlib.Path(folder) / "stats.json")
    yield from resting()
