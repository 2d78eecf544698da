"""Debian's stripped Redis and PostgreSQL under load, attached by the server's pid."""
import pathlib
import re
import signal
import subprocess
import tempfile

import pytest

from sampling import await_cpu, sample
from servers import postgres_commands, redis_commands

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def assert_whole_and_named(result, function):
    stats, stacks = result.stats, result.stacks
    assert stats["samples"] > 200 and stats["complete"] / stats["samples"] >= 0.99, stats[
        "incomplete"]
    assert stacks.having(function).total() > stats["samples"] / 5
    assert not [
        name for path in stacks for name in path if re.fullmatch(r"(0x)?[0-9a-f]{5,}", name)
    ]


@pytest.fixture
def folder(public_folder):
    return pathlib.Path(tempfile.mkdtemp(dir=public_folder))


def test_redis(tmp_path, folder, spawn):
    program, load = redis_commands(folder)
    server = spawn(*program, **QUIET)
    spawn(*load, **QUIET)
    await_cpu(server.pid, 0.2)
    assert_whole_and_named(sample(tmp_path, "-d", 2, "-p", server.pid), "aeMain")


def test_postgresql(tmp_path, folder, spawn):
    program, load = postgres_commands(folder)
    server = spawn(*program, **QUIET)
    clients = spawn(*load, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    try:
        assert any(line.startswith("progress") for line in clients.stderr)
        assert_whole_and_named(sample(tmp_path, "-d", 2, "-p", server.pid), "PostgresMain")
    finally:
        server.send_signal(signal.SIGQUIT)  # its backends are in sessions of their own
        server.wait()
