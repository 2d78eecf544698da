"""Which tasks are sampled, and that each sample meets the mappings of its own moment."""
import os
import pathlib
import signal
import subprocess
import sys

import pytest

from harness import Stacks, need_root, stacktop, wait_for
from sampling import (NOBODY, PERIOD, Run, as_user, await_cpu, cpu_seconds, go_on, own_namespace,
                      paths_to, sample, start_ready)

SHARED = ("-shared", "-fPIC")


def seconds_in(stacks, function):
    return stacks.having(function).total() * PERIOD


def processes(stacks):
    return {path[0] for path in stacks}


def test_fork_exec_and_dlopen_between_cpus(tmp_path, build):
    first, second = (build("plugin.c", *SHARED, f"-DNAME={name}_work")
                     for name in ("first", "second"))
    stacks = sample(tmp_path, "--", build("lifecycle.c"), "hopping", first, second,
                    build("split.c"), 0.1).stacks
    for function, seconds in (("first_work", 0.05), ("second_work", 0.15), ("forked_work", 0.1),
                              ("round_of_work", 0.1)):
        assert seconds_in(stacks, function) == pytest.approx(seconds, rel=0.25)
        assert {path[0] for path in paths_to(stacks, function)} == {"_start"}
    assert processes(stacks.having("round_of_work")) == {"split"}


def test_reused_pid(tmp_path, build):
    script = ("for program in \"$1 0.1\" \"$2 chain\"; do "
              "echo 499 > /proc/sys/kernel/ns_last_pid; $program & wait; echo pid $!; done")
    if not os.path.exists("/proc/sys/kernel/ns_last_pid"):
        pytest.skip("this kernel cannot choose the next pid of a namespace")
    result = sample(tmp_path, "--", "sh", "-c", script, "sh", build("split.c"), build("shapes.c"),
                    prefix=own_namespace())
    assert result.stdout.count("pid 500") == 2
    assert processes(result.stacks.having("sixty")) == {"split"}
    assert processes(result.stacks.having("leaf")) == {"shapes"}


def test_main_thread_has_exited(tmp_path, build, spawn):
    target = start_ready(spawn, build("lifecycle.c"), "leaderless")
    wait_for(lambda: not pathlib.Path(f"/proc/{target.pid}/maps").read_text(), "the leader's exit")
    stacks = sample(tmp_path, "-p", target.pid, "-d", 0.5).stacks
    assert stacks.share("thread_work") > 0.9 and stacks.whole_share() > 0.99


def test_existing_and_future_workers_count_once(tmp_path, build, spawn):
    server = start_ready(spawn, build("lifecycle.c"), "server")
    gone = spawn("true")
    gone.wait()
    profiler = Run(tmp_path, "-p", f"{server.pid},{gone.pid},{server.pid}").start(spawn)
    go_on(server)
    profiler.wait()
    assert seconds_in(profiler.stacks, "forked_work") == pytest.approx(4 * 0.15, rel=0.1)
    assert f"no process {gone.pid}" in profiler.stderr


def test_a_zombie_is_said_to_have_exited(spawn):
    zombie = spawn("true")
    os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
    assert f"process {zombie.pid} has exited" in stacktop("-b", "-p", zombie.pid, status=1).stderr


def test_no_children(tmp_path, build, spawn):
    server = start_ready(spawn, build("lifecycle.c"), "server")
    profiler = Run(tmp_path, "-p", server.pid, "--no-children").start(spawn)
    go_on(server)
    assert profiler.wait().stacks.total() < 20


def test_threads_born_during_attach_count_once(tmp_path, build, spawn):
    target = start_ready(spawn, build("lifecycle.c"), "churn")
    for _ in range(5):
        before = cpu_seconds(target.pid)
        result = sample(tmp_path, "-p", target.pid, "-d", 0.2)
        assert 0 < seconds_in(result.stacks, "thread_work") <= result.stats["seconds"] * 1.03
        assert seconds_in(result.stacks, "thread_work") <= cpu_seconds(target.pid) - before + 0.02


def test_one_thread(tmp_path, build, spawn):
    target = start_ready(spawn, build("lifecycle.c"), "crowd", 1)
    (idle, ) = set(os.listdir(f"/proc/{target.pid}/task")) - {str(target.pid)}
    assert sample(tmp_path, "-t", idle, "-d", 0.3).stacks.total() == 0
    assert sample(tmp_path, "-t", target.pid, "-d", 0.3).stacks.share("thread_work") > 0.9
    assert f"-t {idle}" in stacktop("-b", "-p", idle, status=1).stderr


def test_one_thread_sees_the_libraries_but_not_the_time_of_others(tmp_path, build, spawn):
    target = start_ready(spawn, build("lifecycle.c"), "neighbours", build("plugin.c", *SHARED), 0.3)
    profiler = Run(tmp_path, "--wall", "-t", target.pid).start(spawn)
    go_on(target)
    stacks = profiler.wait().stacks
    assert stacks.having("plugin_work") and not stacks.having("thread_work")
    assert stacks.total() / 1e6 <= profiler.stats["seconds"] * 1.1


def test_one_thread_stays_alone_when_events_are_opened_anew(tmp_path, build, spawn):
    target = start_ready(spawn, build("lifecycle.c"), "neighbours", build("plugin.c", *SHARED), 4)
    profiler = Run(tmp_path, "--budget", 0.01, "-t", target.pid).start(spawn)
    go_on(target)
    stats = profiler.wait().stats
    assert stats["rate"] < stats["full_rate"] and not profiler.stacks.having("thread_work")


def test_cpus_intersect(tmp_path, build):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    command = ("--", "taskset", "-c", cpus[0], build("split.c"), 0.2)
    assert seconds_in(sample(tmp_path, "-C", cpus[0], *command).stacks, "main") > 0.15
    assert seconds_in(sample(tmp_path, "-C", cpus[1], *command).stacks, "sixty") == 0


@pytest.mark.parametrize("limit, complaint", [("1024:16384", False), ("1024:1024", True)])
def test_2000_threads(stranger_folder, build, spawn, limit, complaint):
    if os.cpu_count() > 3 and not complaint:
        pytest.skip("with this many CPUs the hard limit would bind too")
    target = start_ready(spawn, build("lifecycle.c"), "crowd", 2000, **as_user(NOBODY))
    result = sample(stranger_folder, "-p", target.pid, "-d", 1, user=NOBODY,
                    prefix=("prlimit", f"--nofile={limit}"))
    assert result.stacks.share("thread_work") > 0.8
    assert ("only the busiest" in result.stderr) == complaint


def test_threads_left_out_are_not_called_kernel_time(stranger_folder, build, spawn):
    """Their exits go unreported too, and the target stays a zombie: the run still has to end."""
    if os.cpu_count() > 8:
        pytest.skip("with this many CPUs the rings would take too many of the descriptors")
    target = start_ready(spawn, build("lifecycle.c"), "late-crowd", 100, **as_user(NOBODY))
    stacks = sample(stranger_folder, "-p", target.pid, user=NOBODY,
                    prefix=("prlimit", "--nofile=200")).stacks
    assert stacks.having("[unsampled]") and not stacks.having("[kernel: not permitted]")


def test_2000_threads_through_cpu_wide_events(tmp_path, build):
    script = ('"$1" crowd 2000 > ready & "$2" 100 > /dev/null & '
              'until [ -s ready ]; do sleep 0.05; done; shift 2; '
              'prlimit --nofile=1024 "$@" -d 1 -p $(pgrep -x lifecycle)')
    result = sample(
        tmp_path, prefix=own_namespace("sh", "-c", script, "sh", build("lifecycle.c"),
                                       build("split.c")))
    assert processes(result.stacks) == {"lifecycle"}
    assert result.stacks.share("thread_work") > 0.9 and "busiest" not in result.stderr


def test_profiler_stopped_while_a_library_loads(tmp_path, build, spawn):
    target = start_ready(spawn, build("lifecycle.c"), "late-library", build("plugin.c", *SHARED))
    profiler = Run(tmp_path, "-p", target.pid).start(spawn)
    profiler.process.send_signal(signal.SIGSTOP)
    go_on(target)
    assert target.stdout.readline() == "ready\n"
    recording = tmp_path / "run.stacktop"
    size = recording.stat().st_size
    profiler.process.send_signal(signal.SIGCONT)
    wait_for(lambda: recording.stat().st_size > size, "the profiler to go on")
    go_on(target)
    profiler.wait()
    stats = profiler.stats
    assert stats["lost"] > 100
    expected = sum(cpu["count_at_stop"] for cpu in stats["cpus"]) / 1e9 / PERIOD
    # A timer that fires late skips its missed ticks, and the kernel does not call those lost.
    assert 0.85 * expected < stats["samples"] + stats["lost"] <= expected + 1
    assert {path[0] for path in paths_to(profiler.stacks, "plugin_work")} == {"_start"}


def test_whole_machine_inside_a_pid_namespace(tmp_path, build, spawn):
    outsider = start_ready(spawn, build("lifecycle.c"), "crowd", 0)
    script = f'{build("split.c")} 100 > /dev/null & "$@" -d 1 --raw raw'
    stacks = sample(tmp_path, prefix=own_namespace("sh", "-c", script, "sh")).stacks
    assert stacks.having("sixty").whole_share() == 1
    outside = stacks.where(lambda path: path[0] == "[outside]").user()
    assert outside.total() > 0 and all(len(path) <= 2 for path in outside)
    assert "lifecycle" not in processes(stacks) and outsider.poll() is None


@pytest.mark.parametrize("option, expected",
                         [(("--name", "split"), {"split"}),
                          (("-u", "nobody"), {"shapes", "setpriv", "stacktop-names"})])
def test_name_and_user_filter_the_machine(tmp_path, build, option, expected):
    script = (f'while :; do {build("split.c")} 0.2 > /dev/null; setpriv --reuid {NOBODY} '
              f'{build("shapes.c")} chain; done & "$@" -d 2')
    stacks = sample(tmp_path, *option, prefix=own_namespace("sh", "-c", script, "sh")).stacks
    assert processes(stacks) <= expected and stacks.whole_share() > 0.95
    assert seconds_in(stacks, "main") > 0.1


def test_a_process_that_takes_another_name_leaves_the_target(tmp_path):
    """Its blocked thread must not go on waiting in the profile, long after it has exited."""
    program = ("import threading, time; threading.Thread(target=time.sleep, args=[0.5]).start(); "
               "time.sleep(0.3); open('/proc/self/comm', 'w').write('other')")
    (tmp_path / "namesake").symlink_to(sys.executable)
    result = sample(tmp_path, "--wall", "--name", "namesake", "--", "sh", "-c",
                    './namesake -c "$1"; sleep 1.5', "sh", program)
    assert 0.5 < result.stacks.total() / 1e6 < 2 * (result.stats["seconds"] - 1.5)


def test_name_waits_and_follows_restarts_unprivileged(stranger_folder, build, spawn):
    profiler = Run(stranger_folder, "--name", "namesake", user=NOBODY).start(spawn)
    for source, arguments in (("split.c", [100]), ("lifecycle.c", ["crowd", 0])):
        program = stranger_folder / source / "namesake"
        program.parent.mkdir()
        program.symlink_to(build(source))
        target = start_ready(spawn, program, *arguments, **as_user(NOBODY))
        await_cpu(target.pid, 1.2)
        target.kill()
    stacks = profiler.wait(interrupt=True).stacks
    assert processes(stacks) == {"namesake"}
    assert stacks.having("sixty") and stacks.having("thread_work")


def test_bare_run_without_rights_takes_own_processes(stranger_folder, build):
    script = (f'{build("lifecycle.c")} crowd 0 > /dev/null & '
              f'exec setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups sh -c '
              f'\'{build("split.c")} 100 > /dev/null & "$@" -d 1\' sh "$@"')
    result = Run(stranger_folder, user=0, prefix=own_namespace("sh", "-c", script, "sh")).complete()
    assert "Only your own processes" in result.stderr
    assert processes(result.stacks) - {"sh"} == {"split"}


@pytest.fixture
def cgroup():
    need_root("to make a cgroup")
    mounts = subprocess.run(["findmnt", "-n", "-t", "cgroup2", "-o", "TARGET"], text=True,
                            capture_output=True).stdout.split()
    if not mounts or not os.access(mounts[0], os.W_OK):
        pytest.skip("there is no writable cgroup2 file system")
    path = pathlib.Path(mounts[0]) / f"stacktop-test-{os.getpid()}"
    path.mkdir()
    yield path
    wait_for(lambda: "populated 0" in (path / "cgroup.events").read_text(), "the cgroup to empty")
    path.rmdir()


def test_cgroup(tmp_path, cgroup, build, spawn):
    inside = start_ready(spawn, build("split.c"), 100)
    start_ready(spawn, build("lifecycle.c"), "crowd", 0)
    (cgroup / "cgroup.procs").write_text(str(inside.pid))
    for name in (cgroup, cgroup.name):
        stacks = Stacks.parse(stacktop("--cgroup", name, "-d", 0.5, "--format", "folded").stdout)
        assert processes(stacks) == {"split"} and stacks.whole_share() > 0.99
