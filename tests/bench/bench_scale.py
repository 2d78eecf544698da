"""What ten times the stacks or threads costs. bench_formats.py has ten times the samples."""
import pathlib
import random
import subprocess
import tempfile

import harness
from harness import STACKTOP
from rig import Group, Screen, cpu_of, medians


def write_stacks(folder, stacks):
    generator, path = random.Random(3), folder / f"{stacks}.folded"
    path.write_text("".join(
        "app;" + ";".join(f"f{generator.randrange(2 + depth * depth)}" for depth in range(16))
        + f";leaf{number % 5000} 3\n" for number in range(stacks)))
    return path


def watching(folder, threads):
    with Group() as group:
        target = group.start(folder / "lifecycle", "crowd", threads, stdout=subprocess.PIPE)
        target.stdout.readline()
        with Screen(STACKTOP, "--wall", "-p", target.pid) as screen:
            screen.watch(5)
            return screen.cpu()


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        harness.run("gcc", "-O2", "-pthread", "-D_GNU_SOURCE", harness.PROGRAMS / "lifecycle.c",
                    "-o", folder / "lifecycle")
        paths = [write_stacks(folder, stacks) for stacks in (200000, 20000)]
        large, small = medians(lambda: [cpu_of(STACKTOP, "-b", "-i", path) for path in paths], 9)
        yield "a report of 200,000 folded stacks", large, "20,000", small, "CPU s"
        yield ("5 s of --wall on 2,000 threads", watching(folder, 2000), "200",
               watching(folder, 200), "CPU s")
