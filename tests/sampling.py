"""Helpers for tests of live sampling."""
import json
import os
import pathlib
import shutil
import signal
import subprocess

import pytest

from harness import ROOT, STACKTOP, TIMEOUT, Stacks, need_root, run, wait_for

WORKLOADS = ROOT / "tests" / "workloads"
NOBODY = 65534
PARANOID = int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text())
PERIOD = 1 / 997


def need_x86():
    if os.uname().machine != "x86_64":
        pytest.skip("is written for x86-64")


def need_kernel_samples():
    if PARANOID > 1:
        need_root("to sample the kernel")


class Run:
    """One batch run. As `user`, it runs a copy of stacktop in a folder of that user's."""

    def __init__(self, folder, *arguments, user=None, prefix=()):
        self.folded, self.stats_path = folder / "run.folded", folder / "run.json"
        self.options = {"cwd": folder}
        program = STACKTOP
        if user is not None:
            program = shutil.copy(STACKTOP, folder)
            self.options.update(as_user(user))
        self.command = [*prefix, program, "-b", "-o", self.folded, "--stats", self.stats_path,
                        *arguments]

    def complete(self, **options):
        result = run(*self.command, **self.options, **options)
        return self._read(result.stdout, result.stderr)

    def start(self, spawn):
        """Returns once sampling is on, which is when the streamed recording appears to grow."""
        recording = self.folded.with_name("run.stacktop")
        at = self.command.index("-b")
        self.process = spawn(*self.command[:at], "-o", recording, *self.command[at:],
                             stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                             **self.options)
        first = wait_for(lambda: recording.exists() and recording.stat().st_size
                         or self.process.poll() is not None, "the recording")
        wait_for(lambda: self.process.poll() is not None or recording.stat().st_size > first,
                 "sampling to start")
        return self

    def wait(self, interrupt=False):
        if interrupt:
            self.process.send_signal(signal.SIGINT)
        stdout, stderr = self.process.communicate(timeout=TIMEOUT)
        assert self.process.returncode == 0, stderr
        return self._read(stdout, stderr)

    def _read(self, stdout, stderr):
        self.stdout, self.stderr = stdout, stderr
        self.stacks = Stacks.parse(self.folded.read_text())
        self.stats = json.loads(self.stats_path.read_text())
        return self


def as_user(user):
    return {"user": user, "group": user, "extra_groups": [],
            "env": {**os.environ, "XDG_CONFIG_HOME": "/nonexistent"}}


def sample(folder, *arguments, **options):
    return Run(folder, *arguments, **options).complete()


def start_ready(spawn, *command, **options):
    """Starts a test program and waits until it says that it is ready."""
    process = spawn(*command, stdout=subprocess.PIPE, stdin=subprocess.PIPE, text=True, **options)
    assert process.stdout.readline() == "ready\n"
    return process


def go_on(process):
    process.stdin.write("\n")
    process.stdin.flush()


def cpu_seconds(pid):
    fields = pathlib.Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def await_cpu(pid, seconds):
    """Waits until a process has used this much more CPU time."""
    goal = cpu_seconds(pid) + seconds
    wait_for(lambda: cpu_seconds(pid) >= goal, "the target to run")


def paths_to(stacks, function):
    """The distinct call paths down to a function's innermost frame, without the process."""
    return {path[1:len(path) - path[::-1].index(function)] for path in stacks.having(function)}


def assert_split(stacks):
    for function, share in (("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)):
        assert stacks.share(function) == pytest.approx(share, abs=0.03), stacks


def assert_throws_from_its_place(stacks):
    """For throwing.c, in which only the last steps of a throw may lack their callers."""
    throws = stacks.having("_Unwind_ForcedUnwind")
    assert throws.whole_share() > 0.8, throws
    callers = {path[path.index("main") + 1:-1] if "main" in path else path[1:-1]
               for path in paths_to(throws, "_Unwind_ForcedUnwind")}
    assert callers - {()} == {("once", "guarded", "middle", "thrower")}, callers


def own_namespace(*command):
    """A command prefix for whole-machine mode: in it, nothing else can be seen."""
    need_root("for a PID namespace")
    return ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child", *command)
