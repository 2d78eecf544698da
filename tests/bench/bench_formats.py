"""Each export and import on a small and a large run, and the size of a minute's recording."""
import pathlib
import tempfile

import harness

TOOL = harness.BUILD / "tests" / "tools" / "time_formats"
WORKLOADS = harness.ROOT / "tests" / "workloads"
SMALL, LARGE = 100_000, 1_000_000
SECONDS = 20
MINUTE = 60 * 997


def cpu_seconds(samples, folder):
    """The least of three runs, by what was done."""
    times = {}
    for _ in range(3):
        for line in harness.run(TOOL, samples, folder).stdout.splitlines():
            direction, name, seconds, _ = line.split()
            times.setdefault(f"{direction} {name}", []).append(float(seconds))
    return {what: min(values) for what, values in times.items()}


def kilobytes_a_minute(folder, *command):
    """Scaled up from a shorter run, which counts the names too often and so errs on the high side.
    """
    path = folder / "run.stacktop"
    samples = harness.profile(folder, "-d", SECONDS, "-o", path, "--", "sh", "-c",
                              'while :; do "$@" >/dev/null; done', "sh", *command).total()
    return path.stat().st_size / 1000 * MINUTE / samples


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        small, large = cpu_seconds(SMALL, folder), cpu_seconds(LARGE, folder)
        rows = [(f"{what}, a million samples", large[what], "ten times a tenth of them",
                 10 * small[what], "s of CPU") for what in large]
        for program, *arguments in [
                ("python3", WORKLOADS / "busy.py"),
                ("clang++", "-std=c++17", "-O2", "-S", "-o-", WORKLOADS / "templates.cpp")]:
            rows.append((f"recording of one busy core, {program}",
                         kilobytes_a_minute(folder, program, *arguments), "", None, "kB a minute"))
    return rows
