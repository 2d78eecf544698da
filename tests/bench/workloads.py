"""Real programs to profile. Each runs in a cgroup until the benchmark leaves it."""
import contextlib
import os
import pathlib
import tempfile
import time

import harness
from rig import Group
from sampling import WORKLOADS
from servers import postgres_commands, redis_commands

COMPILE = f"clang++ -std=c++17 -O2 -c {WORKLOADS / 'templates.cpp'} -o /dev/null"
FOREVER = 10**6


def commands(name, folder):
    """The program, and the load on it or None."""
    if name == "Redis":
        return redis_commands(folder)
    if name == "PostgreSQL":
        return postgres_commands(folder)
    if name == "Go":
        harness.run("go", "build", "-ldflags=-s -w", "-o", folder / "busy", WORKLOADS / "busy.go",
                    env={"GOCACHE": str(harness.BUILD / "go-cache"), **os.environ})
    return {
        "python3": ["/usr/bin/python3", WORKLOADS / "busy.py", FOREVER],
        "node": ["node", WORKLOADS / "busy.js", FOREVER],
        "sqlite3": ["sqlite3", "-init", WORKLOADS / "busy.sql", ":memory:", ""],
        "Go": [folder / "busy"],
        "clang++": ["sh", "-c", f"while {COMPILE}; do :; done"],
        "make -j2": ["sh", "-c", f"while make -B -j2 -C {harness.ROOT} BUILD={folder}; do :; done"],
        "storm": ["sh", "-c", "while :; do /bin/true; done"],
        "idle": ["sleep", FOREVER],
    }[name], None


@contextlib.contextmanager
def running(name):
    """Yields the program's pid and its cgroup."""
    with tempfile.TemporaryDirectory() as folder, Group() as group, Group() as clients:
        program, load = commands(name, pathlib.Path(folder))
        process = group.start(*program)
        if load:
            clients.start(*load)
        time.sleep(2 if load else 1)  # past its start-up
        yield process.pid, group
