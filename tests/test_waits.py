"""Waiting and wall time. Folded counts are microseconds."""
import json
import os

import pytest

from harness import BUILD, Stacks, run, stacktop
from sampling import NOBODY, need_kernel_samples, sample, start_ready

QUEUED = "[waiting for a CPU]"


def ending(stacks, function, label):
    return stacks.having(function).where(lambda path: path[-1] == label).total()


@pytest.mark.parametrize("attach", [False, True])
def test_lock_against_sleep(tmp_path, build, spawn, attach):
    need_kernel_samples()
    target = ("-p", start_ready(spawn, build("waits.c")).pid) if attach else ("--",
                                                                              build("waits.c"))
    result = sample(tmp_path, "--off-cpu", "-d", 2, *target)
    stacks = result.stacks
    # On a loaded machine the others also wait for as long as the holder waits for a CPU.
    queued = ending(stacks, "hold_lock", QUEUED) + ending(stacks, "take_lock", QUEUED)
    lock = ending(stacks, "take_lock", "[blocked: lock]") - 7 * queued
    assert lock / ending(stacks, "hold_lock", "[blocked: sleep]") == pytest.approx(7, rel=0.1)
    assert stacks.having("take_lock").whole_share() == 1
    assert stacks.total() / 1e6 == pytest.approx(25 * result.stats["seconds"], rel=0.05)
    idle = stacks.having("idler").total() / 1e6
    assert idle >= 16 * result.stats["seconds"] * (0.98 if attach else 0.8)


def test_only_idle_threads_fold_and_long_waits_keep_their_stacks(tmp_path, build):
    need_kernel_samples()
    report = tmp_path / "report.txt"
    stacks = sample(tmp_path, "--off-cpu", "-o", report, "--", build("stuck.c")).stacks
    assert stacks.having("ask_database").total() / 1e6 == pytest.approx(2.1, rel=0.2)
    assert 0.39 < stacks.having("back_off").total() / 1e6 < 1
    assert stacks.having("idler").total() > 3 * stacks.having("deadlocked").total() > 0
    text = report.read_text()
    assert "deadlocked" in text and "ask_database" in text and "idler" not in text
    assert "[idle threads]" in text and "only wait for work" in text


@pytest.mark.parametrize("measure", ["--off-cpu", "--wall"])
def test_a_file_opens_with_the_measure_that_it_was_saved_with(tmp_path, build, measure):
    saved, raw = tmp_path / "run.stacktop", tmp_path / "raw.data"
    live = sample(tmp_path, measure, "-o", saved, "--raw", raw, "--", "sh", "-c",
                  f"{build('split.c')} 0.2; sleep 0.2").stacks
    for path in (saved, raw):
        assert sample(tmp_path, "-i", path).stacks.total() == live.total() > 200000
        running = sample(tmp_path, "--on-cpu", "-i", path).stacks
        assert running.having("sixty") and running.total() < 1000
    sample(tmp_path, "--on-cpu", "-i", saved, "-o", tmp_path / "cpu.stacktop")
    assert sample(tmp_path, "-i", tmp_path / "cpu.stacktop").stacks.total() == running.total()
    (tmp_path / "pieces").mkdir()
    stacktop("-i", saved, "--rotate", 0.1, "--keep", 1000, "-o", tmp_path / "pieces" / "a.folded")
    pieces = [Stacks.parse(path.read_text()).total() for path in (tmp_path / "pieces").iterdir()]
    assert sum(pieces) == pytest.approx(live.total(), rel=0.001)


def test_running_plus_waiting_is_the_elapsed_time(tmp_path, build, spawn):
    targets = [
        start_ready(spawn, *command)
        for command in ([build("waits.c")], [build("split.c"), 100], [build("split.c"), 100],
                        [build("split.c"), 100])
    ]
    stats = sample(tmp_path, "--wall", "-d", 2, "-o", tmp_path / "wall.stacktop", "-p",
                   ",".join(str(target.pid) for target in targets)).stats
    threads = json.loads(
        run(BUILD / "tests" / "tools" / "thread_times", tmp_path / "wall.stacktop").stdout)
    assert len(threads) == 25 + 3
    for thread in threads:
        waiting = thread["runnable"] + thread["blocked"]
        assert thread["on_cpu"] + waiting == pytest.approx(stats["seconds"], rel=0.02)
        assert thread["sampled"] + waiting == pytest.approx(stats["seconds"], rel=0.02)
        if thread["name"] == "split":
            assert thread["blocked"] < 0.001 and thread["on_cpu"] > 0.05


def need_queue_times():
    if not os.path.exists("/proc/self/schedstat"):
        pytest.skip("the kernel does not count time in the run queue")


@pytest.mark.parametrize("nap, niceness", [(100, 0), (5000, 0), (1000, 19)])
def test_a_woken_thread_waits_for_a_cpu(tmp_path, build, nap, niceness):
    need_kernel_samples()
    need_queue_times()
    raw = tmp_path / "raw.data"
    result = sample(tmp_path, "--off-cpu", "--raw", raw, "--", build("naps.c"), nap, niceness)
    queued = ending(result.stacks, "nap", QUEUED)
    # The delays of its last moments are gone with it.
    assert -0.7 < queued / 1e6 - float(result.stdout) < 0.1
    assert result.stacks.having("nap").total() / 1e6 > 1.5 and queued > 0
    assert ending(sample(tmp_path, "-i", raw).stacks, "nap", QUEUED) == queued


def test_a_trace_has_the_delay_between_the_wait_and_the_run(tmp_path, build):
    need_kernel_samples()
    need_queue_times()
    path = tmp_path / "naps.trace.json"
    sample(tmp_path, "--wall", "-o", path, "--", build("naps.c"), 1000, 19)
    events = json.loads(path.read_text())["traceEvents"]
    slices = sorted((event["ts"], event["ts"] + event["dur"], event["name"]) for event in events
                    if event["ph"] == "X" and event["tid"] == event["pid"]
                    and event["name"] in (QUEUED, "[blocked: sleep]"))
    wakeups = [(first, second) for first, second in zip(slices, slices[1:])
               if second[2] == QUEUED != first[2] and abs(second[0] - first[1]) < 0.01]
    assert len(wakeups) > 3
    assert all(first[1] <= second[0] + 0.01 for first, second in zip(slices, slices[1:]))


def test_kinds_of_wait(tmp_path, build):
    need_kernel_samples()
    stacks = sample(tmp_path, "--off-cpu", "--", build("events.c"), "kinds").stacks
    assert ending(stacks, "await_socket", "[blocked: network]") > 80000
    assert ending(stacks, "await_child", "[blocked: child]") > 80000
    on_disk = stacks.having("await_disk").where(lambda path: path[-1].startswith("[blocked"))
    assert not on_disk or on_disk.share("[blocked: disk]") > 0.7


def test_weights_stay_fair_at_a_high_rate_of_switches(tmp_path, build):
    need_kernel_samples()
    result = sample(tmp_path, "--wall", "--", build("events.c"), "ping-pong")
    often, seldom = (result.stacks.having(name).total() for name in ("ask_often", "ask_seldom"))
    assert often / (often + seldom) == pytest.approx(float(result.stdout), abs=0.1)
    assert (often + seldom) / 1e6 == pytest.approx(2, rel=0.25)
    assert result.stacks.total() / 1e6 == pytest.approx(2 * result.stats["seconds"], rel=0.04)


def test_durations_without_the_right_to_kernel_samples(stranger_folder, build):
    result = sample(stranger_folder, "--off-cpu", "-d", 1, "--", build("waits.c"), user=NOBODY)
    assert result.stacks.total() / 1e6 == pytest.approx(25 * result.stats["seconds"], rel=0.1)
    assert result.stacks.share("[blocked]") > 0.02
    assert "right to kernel samples" in result.stderr and "paranoid=1" in result.stderr
