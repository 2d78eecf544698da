"""Refusals, limits, the command line, and how a run ends."""
import errno
import os
import pathlib
import signal
import subprocess

import pytest

from harness import STACKTOP, Stacks, run, stacktop, wait_for
from sampling import NOBODY, Run, as_user, await_cpu, sample, start_ready


@pytest.mark.parametrize("arguments, complaint", [
    (["--no-such"], "no option"),
    (["-Z"], "no option -Z"),
    (["-p"], "missing"),
    (["-p", "x"], "whole number"),
    (["-p", "-4"], "whole number"),
    (["-p", ","], "empty"),
    (["-F", "0"], "whole number"),
    (["-d", "nan"], "seconds"),
    (["-d", "-1"], "seconds"),
    (["-F", "0x10", "--", "true"], "whole number"),
    (["-o", "x.unknown"], ".folded"),
    (["--format", "x"], "folded"),
    (["sleep"], "put --"),
    (["-i", "x", "--"], "no command"),
    (["--raw", "x.txt", "-o", "x.txt", "--", "true"], "same file"),
    (["--stack-size", "1M"], "size"),
    (["--unwind", "x"], "auto"),
    (["--filter", "x"], "follow"),
    (["-F", "9", "-c", "9", "--", "true"], "either"),
    (["-p", "1", "--", "true"], "either"),
    (["-i", "x", "-F", "9"], "saved profile"),
    (["--off-cpu", "--wall", "--", "true"], "only one of"),
    (["-o", "-", "--stats", "-", "--", "true"], "only one"),
    (["-o", "x.txt", "--format", "folded", "--", "true"], "before"),
])
def test_bad_usage(arguments, complaint):
    assert complaint in stacktop(*arguments, status=2).stderr


@pytest.mark.parametrize("arguments, complaint", [
    (["-p", 2**22 + 1], "no process"),
    (["-u", "no-such-user", "--", "true"], "no user"),
    (["--cgroup", "no-such", "--", "true"], "no cgroup"),
    (["-C", "1000", "--", "true"], "online"),
    (["-C", "1024", "--", "true"], "list of CPUs"),
    (["-C", "3-1", "--", "true"], "list of CPUs"),
    (["-i", "/no/such"], "No such file"),
    (["-e", "page-fualts", "--", "true"], "nearest are page-faults"),
])
def test_failure(arguments, complaint):
    assert complaint in stacktop(*arguments, status=1).stderr


@pytest.mark.parametrize("option", ["-o", "--stats", "--raw"])
def test_paths_are_checked_before_the_command_runs(tmp_path, option):
    result = stacktop(option, tmp_path / "missing" / "x.txt", "--", "touch", tmp_path / "ran",
                      status=1)
    assert "No such file" in result.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize("command, status", [(["sh", "-c", "exit 7"], 7),
                                             (["sh", "-c", "kill -9 $$"], 137),
                                             (["no-such-program"], 127), (["/etc/passwd"], 126)])
def test_command_passes_on_its_status(command, status):
    stacktop("--", *command, status=status)


def test_a_version_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        stacktop("--version", status=1, capture_output=False, stdout=full, stderr=full)


def test_command_keeps_its_streams_and_signals():
    result = stacktop("-b", "--", "sh", "-c", "cat; exec grep ^SigBlk /proc/self/status",
                      input="in\n")
    assert result.stdout == "in\nSigBlk:\t0000000000000000\n"
    assert "samples" in result.stderr


def test_command_output_makes_way_for_a_profile(build):
    result = stacktop("--format", "folded", "-o", "-", "--", build("split.c"), 0.1)
    assert result.stderr == "ready\n" and Stacks.parse(result.stdout).having("sixty")


def test_duration_ends_a_stubborn_command_and_its_children(tmp_path):
    script = f"trap '' TERM; sleep 1000 & echo $! > {tmp_path}/pid; wait"
    stacktop("-d", 0.5, "--", "sh", "-c", script)
    stat = pathlib.Path(f"/proc/{int((tmp_path / 'pid').read_text())}/stat")
    wait_for(lambda: run("grep", "-v", ") Z", stat, status=None).returncode, "the child's end")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_saves_and_spares_the_target(tmp_path, build, spawn, number):
    target = start_ready(spawn, build("split.c"), 100)
    profiler = Run(tmp_path, "-p", target.pid).start(spawn)
    await_cpu(target.pid, 0.2)
    profiler.process.send_signal(number)
    assert profiler.wait().stacks.having("sixty") and target.poll() is None


def test_killed_profiler_leaves_its_command_running(tmp_path, build, spawn):
    profiler = spawn(STACKTOP, "-b", "--", "sh", "-c", f"echo $$; exec {build('split.c')} 30",
                     stdout=subprocess.PIPE, text=True)
    pid = int(profiler.stdout.readline())
    try:
        profiler.kill()
        profiler.wait()
        await_cpu(pid, 0.2)
    finally:
        os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("code", [errno.EPERM, errno.ENOSYS])
def test_seccomp_is_named(build, code):
    result = run(build("forbid_perf.c"), code, STACKTOP, "--", "true", status=1)
    assert "seccomp" in result.stderr and "--cap-add PERFMON" in result.stderr
    assert run(build("forbid_perf.c"), code, STACKTOP, "--check", status=1).stdout.startswith("NO")


def test_another_users_process(stranger_folder, build, spawn):
    target = start_ready(spawn, build("split.c"), 100)
    message = Run(stranger_folder, "-p", target.pid, user=NOBODY)
    result = run(*message.command, **message.options, status=1)
    assert f"process {target.pid} belongs to another user" in result.stderr
    assert "sudo" in result.stderr


def test_check_names_what_is_missing(stranger_folder):
    program = Run(stranger_folder, user=NOBODY).command[0]
    lines = run(program, "--check", **as_user(NOBODY)).stdout.splitlines()
    assert lines[0] == "yes your own processes"
    assert lines[lines.index("NO  the whole machine") + 1].endswith("perf_event_paranoid=0")


def test_two_instances_with_no_locked_memory(stranger_folder, build, spawn):
    target = start_ready(spawn, build("split.c"), 100, **as_user(NOBODY))
    runs = []
    for name in "ab":
        folder = stranger_folder / name
        folder.mkdir()
        os.chown(folder, NOBODY, NOBODY)
        runs.append(
            Run(folder, "-p", target.pid, user=NOBODY,
                prefix=("prlimit", "--memlock=0")).start(spawn))
    await_cpu(target.pid, 0.5)
    for each in runs:
        each.wait(interrupt=True)
        assert "locked memory" in each.stderr
        assert each.stacks.having("sixty").whole_share() == 1


def test_rate_above_the_kernels_limit(tmp_path):
    limit = int(pathlib.Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    result = sample(tmp_path, "-F", 10**9, "--unwind", "none", "--", "true")
    assert result.stats["rate"] <= limit and "lowered to the kernel's limit" in result.stderr


def test_missing_pmu_is_named():
    if "cycles" in stacktop("--list-events").stdout.split():
        pytest.skip("this machine has hardware counters")
    assert "no hardware counter" in stacktop("-e", "cycles", "--", "true", status=1).stderr
    assert "cannot record branches" in stacktop("--branches", "--", "true", status=1).stderr


def test_statistics(tmp_path, build):
    stats = sample(tmp_path, "--", build("split.c", "-s"), 0.3).stats
    assert stats["complete"] + sum(stats["incomplete"].values()) == stats["samples"] > 200
    assert 3 * stats["complete"] <= stats["unnamed_frames"] + 30 and stats["unmapped_pids"] == 0
    assert stats["unnamed_frames"] < stats["frames"] and stats["self_cpu_seconds"] > 0
    cost = stats["cost_us"]
    assert 0 < cost["min"] <= min(cost["mean"], cost["median"]) <= cost["max"]
    assert sum(cpu["records"] for cpu in stats["cpus"]) >= stats["samples"]
    for clock, start in stats["clocks"]["start"].items():
        assert stats["clocks"]["stop"][clock] - start == pytest.approx(stats["seconds"], abs=0.2)
