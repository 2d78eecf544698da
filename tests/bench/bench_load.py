"""Two busy CPUs at 10 kHz, and the cost of each view on a live target."""
import json
import pathlib
import tempfile

import harness
from harness import STACKTOP
from rig import SECONDS, Screen
from workloads import running

VIEWS = ("Tree", "Functions", "Flame", "Tasks", "Timeline", "Health")


def fast_and_deep(folder):
    program, stats_path = folder / "shapes", folder / "stats.json"
    harness.run("gcc", "-O2", "-D_GNU_SOURCE", harness.PROGRAMS / "shapes.c", "-o", program)
    busy = f"{program}{' hundred' * 1000}"
    with Screen(STACKTOP, "-F", 10000, "--stats", stats_path, "--", "sh", "-c",
                f"{busy} & {busy}") as screen:
        screen.watch(2)
        delays = []
        for _ in range(int(SECONDS)):
            for key, shown in (("2", "FUNCTION"), ("1", "CALL PATH")):
                start = screen.watch(0.25)
                screen.type(key)
                delays.append(screen.watch(10, until=shown) - start)
        screen.quit()
    stats = json.loads(stats_path.read_text())
    what = "2 CPUs at 10 kHz, 100 frames"
    yield f"{what}: taken", stats["samples"] / stats["seconds"], "", None, "samples/s"
    yield f"{what}: lost", stats["lost"], "", None, "samples"
    yield f"{what}: own CPU", 100 * stats["self_cpu_seconds"] / stats[
        "seconds"], "", None, "% of a core"
    yield f"{what}: slowest key", 1000 * max(delays), "", None, "ms"


def run():
    with tempfile.TemporaryDirectory() as folder:
        yield from fast_and_deep(pathlib.Path(folder))
    with running("python3") as (pid, _), Screen(STACKTOP, "-p", pid) as screen:
        screen.watch(3)
        for key, view in enumerate(VIEWS, 1):
            screen.type(str(key))
            start, before = screen.watch(0.2), screen.cpu()
            elapsed = screen.watch(SECONDS / 5) - start
            yield f"python3: own CPU in {view}", 100 * (screen.cpu() -
                                                        before) / elapsed, "", None, "% of a core"
