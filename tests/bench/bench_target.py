"""How much each mode slows its target, beside perf record with the same events."""
import pathlib
import tempfile

import harness
from harness import STACKTOP
from rig import RATE, medians

ROUNDS = 21
TRACEFS = (
    "unshare", "--mount", "sh", "-c",
    'mountpoint -q /sys/kernel/tracing || mount -t tracefs nodev /sys/kernel/tracing; exec "$@"',
    "sh")
CLOCK = ("-e", f"cpu-clock/freq={RATE}/")
WRITE = "syscalls:sys_enter_write"
# The work, then stacktop's options, perf's, and the size of the stack copy.
MODES = {
    "CPU time": ("compute", ("-F", RATE), CLOCK, 65528),
    "wall time": ("switch", ("-F", RATE, "--wall"), (*CLOCK, "-e", "context-switches/period=1/",
                                                     "--switch-events"), 65528),
    "page faults": ("fault", ("-e", "page-faults"), ("-e", "page-faults", "-c", 1), 32768),
    "a tracepoint": ("write", ("-e", WRITE), ("-e", WRITE, "-c", 1), 32768),
}


def slowdowns(profilers, *command):
    """In percent, against a run without a profiler just before."""
    alone, *times = (float(harness.run(*TRACEFS, *profiler, *command).stdout)
                     for profiler in ((), *profilers))
    return [100 * (time / alone - 1) for time in times]


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        program = folder / "paced"
        harness.run("gcc", "-O2", "-pthread", "-D_GNU_SOURCE", harness.PROGRAMS / "paced.c", "-o",
                    program)
        for mode, (work, ours, theirs, copy) in MODES.items():
            profilers = [(STACKTOP, *ours, "-o", folder / "out.folded", "--"),
                         ("perf", "record", "-N", "-m", "32M", *theirs, "--call-graph",
                          f"dwarf,{copy}", "-o", "/dev/null", "--")]
            with_ours, with_theirs = medians(lambda: slowdowns(profilers, program, work), ROUNDS)
            yield f"target's slowdown: {mode}", with_ours, "perf record", with_theirs, "%"
