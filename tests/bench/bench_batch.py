"""From a process or a perf.data file to folded stacks, unwinding alone, and a large machine."""
import json
import pathlib
import tempfile

import harness
from harness import STACKTOP
from rig import RATE, SECONDS, cpu_of, medians
from workloads import running

TOOLS = harness.BUILD / "tests" / "tools"
DURATION = 0.6 * SECONDS


def to_folded(name, folder):
    data, folded, raw = folder / "perf.data", folder / "out.folded", folder / "raw.data"

    def measure():
        data.unlink(missing_ok=True)
        live = cpu_of(STACKTOP, "-F", RATE, "-d", DURATION, "-o", folded, "-p", pid)
        record = cpu_of("perf", "record", "-N", "-e", "cpu-clock", "-F", RATE, "-m", "4M",
                        "--call-graph", "dwarf,65528", "-o", data, "-p", pid, "--", "sleep",
                        DURATION)
        return live, record + script()

    def script():
        return cpu_of("perf", "script", "--no-inline", "-i", data)

    with running(name) as (pid, _):
        ours, theirs = medians(measure)
        cpu_of(STACKTOP, "-d", DURATION / 4, "--raw", raw, "-p", pid)
    yield f"{name}: process to folded stacks", ours, "perf record and script", theirs, "CPU s"
    ours, theirs = medians(lambda: (cpu_of(STACKTOP, "-i", data, "-o", folded), script()), 9)
    yield f"{name}: perf.data to folded stacks", ours, "perf script", theirs, "CPU s"
    passes = harness.run(TOOLS / "compare_unwinders", raw).stdout.splitlines()
    for what, line in zip(("while learning", "once learned"), passes):
        figures = json.loads(line)
        yield (f"{name}: unwinding a frame, {what}", figures["ours_ns"], "libunwind",
               figures["theirs_ns"], "ns")


def large_machine(raw):
    figures = json.loads(harness.run(TOOLS / "many_cpus", raw, 128, 10).stdout)
    assert figures["samples"] == figures["offered"]
    yield "128 CPUs: own CPU", 10 * figures["cpu_seconds"], "", None, "% of a core"
    yield "128 CPUs: one core saturates at", figures["samples"] / figures[
        "cpu_seconds"], "", None, "samples/s"
    yield "128 CPUs: rings", figures["ring_bytes"] / 2**20, "", None, "MiB"


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        for program in ("node", "sqlite3", "python3"):
            yield from to_folded(program, folder)
        yield from large_machine(folder / "raw.data")
