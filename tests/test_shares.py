"""True numbers: shares of known work, and totals against the kernel's own accounting."""
import os

import pytest

from harness import run
from sampling import (NOBODY, PERIOD, Run, assert_split, await_cpu, need_kernel_samples, sample,
                      start_ready)


def assert_accounted(result):
    reported = int(result.stdout.split()[-1]) / 1e6
    assert result.stacks.total() * PERIOD == pytest.approx(reported, rel=0.05)


def test_launched(tmp_path, build):
    result = sample(tmp_path, "--", build("split.c"), 1)
    assert_split(result.stacks)
    assert result.stacks.total() * PERIOD == pytest.approx(1, rel=0.05)


def test_attached(tmp_path, build, spawn):
    target = start_ready(spawn, build("split.c"), 1000)
    profiler = Run(tmp_path, "-p", target.pid).start(spawn)
    await_cpu(target.pid, 1.5)
    assert_split(profiler.wait(interrupt=True).stacks)


def test_unprivileged(stranger_folder, build):
    assert_split(sample(stranger_folder, "--", build("split.c"), 1, user=NOBODY).stacks)


def test_system_calls_add_up(tmp_path, build):
    need_kernel_samples()
    result = sample(tmp_path, "--", build("lifecycle.c"), "in-kernel", 1)
    assert_accounted(result)
    in_kernel = result.stacks.having("in_kernel").where(lambda path: path[-1].endswith("_[k]"))
    assert in_kernel.total() > result.stacks.total() / 2


def test_hidden_system_calls_add_up(stranger_folder, build):
    result = sample(stranger_folder, "--", build("lifecycle.c"), "in-kernel", 1, user=NOBODY)
    assert_accounted(result)
    assert result.stacks["lifecycle", "[kernel: not permitted]"] > result.stacks.total() / 2


@pytest.mark.parametrize("count, seconds", [(100, 0.01), (1500, 0.0005)])
def test_short_processes_add_up(tmp_path, build, count, seconds):
    program = build("lifecycle.c")
    brief = tmp_path / "brief"
    brief.symlink_to(program)
    result = sample(tmp_path, "--", program, "storm", count, seconds, brief)
    assert_accounted(result)
    assert {path[0] for path in result.stacks} <= {"lifecycle", "brief"}
    assert result.stacks.where(
        lambda path: path[0] == "brief").total() > 0.7 * result.stacks.total()
    if seconds > PERIOD:
        assert result.stacks.where(lambda path: path[-2:] == ("main", "brief")).total() > count * 5


def test_short_processes_add_up_unprivileged(stranger_folder, build):
    program = build("lifecycle.c")
    assert_accounted(
        sample(stranger_folder, "--", program, "storm", 1000, 0.0005, program, user=NOBODY))


@pytest.mark.parametrize("sleepers", [0, 2])
def test_a_zombie_counts_once(tmp_path, build, sleepers):
    assert_accounted(sample(tmp_path, "--", build("lifecycle.c"), "zombie", sleepers))


def test_command_that_has_not_run_when_sampling_starts(tmp_path, build):
    """On one CPU, a real-time profiler keeps its child's clock at zero until then."""
    ahead = ("taskset", "-c", min(os.sched_getaffinity(0)), "chrt", "--fifo", "--reset-on-fork", 1)
    if run(*ahead, "true", status=None).returncode:
        pytest.skip("real-time scheduling is not allowed")
    program = build("lifecycle.c")
    sample(tmp_path, "--", "true")  # opening the first event after a pause would yield the CPU
    assert_accounted(sample(tmp_path, "--", program, "zombie", 0, prefix=ahead))


def test_budget_lowers_the_rate_and_keeps_the_weights(tmp_path, build, spawn):
    """The worker exists before the profiler does, so its events have to be opened anew."""
    parent = start_ready(spawn, "sh", "-c", f"{build('split.c')} 6; true")
    result = sample(tmp_path, "-p", parent.pid, "--budget", 0.05)
    assert result.stats["rate"] < result.stats["full_rate"] / 2
    assert result.stats["samples"] < 0.8 * result.stacks.total()
    assert result.stacks.total() * PERIOD == pytest.approx(6, rel=0.08)
    assert result.stacks.share("sixty") == pytest.approx(0.6, abs=0.08)


def test_explicit_rate_is_kept(tmp_path, build):
    stats = sample(tmp_path, "-F", 499, "--budget", 0.001, "-d", 3.3, "--", build("split.c"),
                   9).stats
    assert stats["rate"] == stats["full_rate"] == 499
