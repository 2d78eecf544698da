"""What the tests share: paths, running stacktop, building programs and reading folded stacks."""
import collections
import os
import pathlib
import re
import resource
import shutil
import subprocess
import time

import pytest

ROOT = pathlib.Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("STACKTOP_BUILD", "build")
STACKTOP = BUILD / "stacktop"
PROGRAMS = ROOT / "tests" / "programs"
TIMEOUT = 120


def need(*programs):
    """Skips the test unless these programs are installed; returns the first one's path."""
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    return shutil.which(programs[0])


def need_root(why):
    if os.geteuid() != 0:
        pytest.skip(f"needs root {why}")


def run(*command, status=0, **options):
    """Runs a command to its end and checks its exit status, unless that is given as None."""
    options = {"capture_output": True, "text": True, "timeout": TIMEOUT, **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run([str(word) for word in command], **options)
    assert status is None or result.returncode == status, (result.returncode, result.stderr)
    return result


def stacktop(*arguments, **options):
    return run(STACKTOP, *arguments, **options)


def capped(memory=256 << 20, seconds=10):
    """Options for a process of this build that limit its memory and its CPU time."""
    sanitized = re.search(b"__[at]san_init", STACKTOP.read_bytes())  # those reserve terabytes

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        if not sanitized:
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))

    return {"preexec_fn": cap}


def wait_for(condition, what, timeout=30):
    """Returns the condition's first true value, for events that have no descriptor to wait on."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Stacks(collections.Counter):
    """Folded stacks: counts by tuple of frames, the process first."""

    @classmethod
    def parse(cls, text):
        stacks = cls()
        for line in text.splitlines():
            if line and not line.startswith("# "):
                path, count = line.rsplit(" ", 1)
                stacks[tuple(path.split(";"))] += int(count)
        return stacks

    def where(self, condition):
        return Stacks({path: count for path, count in self.items() if condition(path)})

    def having(self, frame):
        return self.where(lambda path: frame in path)

    def user(self):
        """The same samples without their kernel frames."""
        stacks = Stacks()
        for path, count in self.items():
            stacks[tuple(frame for frame in path if not frame.endswith("_[k]"))] += count
        return stacks

    def share(self, frame):
        return self.having(frame).total() / self.total()

    def whole_share(self):
        broken = self.where(lambda path: path[1:] and path[1].startswith("[incomplete"))
        return 1 - broken.total() / self.total()


def profile(folder, *arguments, **options):
    """Runs stacktop in batch mode and returns the folded stacks."""
    path = folder / "profile.folded"
    stacktop("-b", "-o", path, *arguments, **options)
    return Stacks.parse(path.read_text())
