"""What depends on the kernel's settings and on the state of its CPUs, on both architectures."""
import pytest

from guest import CPUS, PERFMON_ONLY, VISITOR

RATE = "-F 199"
SYSTEM_CALLS = "dd if=/dev/zero of=/dev/null bs=1M count=1500 status=none"
LAST_CPU = CPUS - 1
SWITCH = f"/sys/devices/system/cpu/cpu{LAST_CPU}/online"
ABILITIES = {"own": "your own", "kernel": "time in the kernel", "machine": "the whole machine",
             "others": "names and stacks in other", "symbols": "names of kernel"}


def abilities(guest, user):
    """What --check says yes to. Every no has to come with its remedy."""
    answer = guest.run(f"{user} stacktop --check", status=None)
    lines = answer.stdout.splitlines()
    assert all(lines[i + 1].startswith("   ") for i, line in enumerate(lines) if line[:2] == "NO")
    able = {name for name, text in ABILITIES.items() if f"yes {text}" in answer.stdout}
    assert answer.status == ("own" not in able)
    return able


def kernel_frames(stacks):
    return {frame for path in stacks for frame in path if frame.endswith("_[k]")}


def assert_whole(stacks):
    """For the 60/30/10 program."""
    stacks = stacks.having("split").where(lambda path: "[" not in path[1] or "sixty" in path)
    hot = stacks.having("sixty")
    assert hot.total() > 0  # a guest that the host starves has time without ticks
    assert {(path[1], *path[path.index("sixty") - 2:][:2]) for path in hot} == {
        ("_start", "main", "round_of_work")}


def test_stock_settings_refuse_an_ordinary_user(guest):
    assert guest.stock_paranoid == 3
    assert abilities(guest, VISITOR) == set()
    refusal = guest.run(f"{VISITOR} stacktop -- touch ran", status=1).stderr
    assert "perf_event_paranoid is 3" in refusal and "perf_event_paranoid=2" in refusal
    assert guest.run("ls; sysctl -n kernel.perf_event_paranoid").stdout == "3\n"


def test_whole_machine(guest):
    assert abilities(guest, "") == set(ABILITIES)
    guest.start(f"{VISITOR} split 1000")
    result = guest.profile(RATE, meanwhile=SYSTEM_CALLS)
    assert_whole(result.stacks)
    assert "vfs_read_[k]" in kernel_frames(result.stacks.having("dd"))
    assert len(result.stats["cpus"]) == CPUS


def test_user_by_name(guest):
    guest.start(f"{VISITOR} split 1000")
    stacks = guest.profile(f"{RATE} -u visitor", meanwhile=SYSTEM_CALLS).stacks
    assert {path[0] for path in stacks} == {"split"}


@pytest.mark.parametrize("level, able", [
    (2, {"own"}), (1, {"own", "kernel", "symbols"}), (0, {"own", "kernel", "symbols", "machine"})])
def test_paranoid_level(guest, level, able):
    guest.sysctl(perf_event_paranoid=level)
    assert abilities(guest, VISITOR) == able
    guest.start(f"{VISITOR} split 1000")
    result = guest.profile(RATE, VISITOR, meanwhile=SYSTEM_CALLS)
    assert_whole(result.stacks)
    assert ("dd" in {path[0] for path in result.stacks}) == ("machine" in able)
    assert ("Only your own processes" in result.stderr) != ("machine" in able)

    stacks = guest.profile(f"{RATE} -- {SYSTEM_CALLS}", VISITOR).stacks
    assert stacks.share("vfs_read_[k]" if "kernel" in able else "[kernel: not permitted]") > 0.5
    assert bool(kernel_frames(stacks)) == ("kernel" in able)


def test_cap_perfmon_alone(guest):
    """Debian's own level 3 yields only to CAP_SYS_ADMIN, so the level is the upstream default."""
    guest.sysctl(perf_event_paranoid=2)
    assert abilities(guest, PERFMON_ONLY) == {"own", "kernel", "machine"}
    guest.start("split 1000")
    stacks = guest.profile(RATE, PERFMON_ONLY, meanwhile=SYSTEM_CALLS).stacks
    assert stacks.having("split")
    assert len(kernel_frames(stacks.having("dd"))) == 1
    assert_whole(guest.profile(f"{RATE} -- split 1", PERFMON_ONLY).stacks)


def test_cap_perfmon_at_debians_level(guest):
    refusal = guest.run(f"{PERFMON_ONLY} stacktop -d 0.1", status=1).stderr
    assert "perf_event_paranoid=2" in refusal


def test_the_program_that_names_the_kernel_goes_with_stacktop(guest):
    listed = "grep -q stacktop_names /proc/kallsyms"
    guest.run(f"stacktop {RATE} -- sh -c 'until {listed}; do :; done'")
    guest.run(f"while {listed}; do :; done")


def test_hidden_kallsyms(guest):
    guest.sysctl(kptr_restrict=2)
    assert abilities(guest, "") == set(ABILITIES) - {"symbols"}
    result = guest.profile(f"{RATE} -- {SYSTEM_CALLS}")
    (frame,) = kernel_frames(result.stacks)
    assert frame.startswith("[kernel]") and all(path.count(frame) <= 1 for path in result.stacks)
    assert "kptr_restrict" in guest.run(f"stacktop {RATE} -- {SYSTEM_CALLS}").stderr


def test_rate_above_the_limit(guest):
    limit = guest.run("sysctl -n kernel.perf_event_max_sample_rate").stdout.strip()
    guest.sysctl(perf_event_max_sample_rate=250)
    try:
        result = guest.profile("-F 5000 -- split 0.5")
    finally:
        guest.sysctl(perf_event_max_sample_rate=limit)
    assert "limit of 250 Hz" in result.stderr
    assert_whole(result.stacks)


def test_offline_cpu(guest):
    guest.run(f"echo 0 >{SWITCH}")
    assert_whole(guest.profile(RATE, meanwhile="split 0.5").stacks)
    assert "online" in guest.run(f"stacktop -C {LAST_CPU} -d 0.1", status=1).stderr


@pytest.mark.parametrize("before, meanwhile", [(0, [1]), (1, [0, 1])], ids=["new", "back"])
@pytest.mark.parametrize("target", ["machine", "process"])
def test_cpu_comes_online_while_sampling(guest, target, before, meanwhile):
    """The work is done on that CPU alone, by a child of a process that was there before."""
    guest.sysctl(perf_event_paranoid=2)
    guest.run(f"echo {before} >{SWITCH}; mkfifo -m 666 go done")
    pid = guest.start(f"""{VISITOR} sh -c 'echo ready; read line <go;
                          taskset -c {LAST_CPU} split 1; echo >done; sleep 1000'""")
    switching = "".join(f"echo {state} >{SWITCH}; " for state in meanwhile)
    arguments, user = (RATE, "") if target == "machine" else (f"{RATE} -p {pid}", VISITOR)
    result = guest.profile(arguments, user,
                           meanwhile=f"{switching} sleep 0.5; echo >go; read line <done")
    assert_whole(result.stacks)
    assert 20 < result.stacks.having("round_of_work").total() < 1.2 * 199
    assert "sampling followed" in result.stderr


def test_waiting(guest):
    stacks = guest.profile("--off-cpu -- sleep 1").stacks
    assert stacks.having("do_nanosleep_[k]").total() > 900_000
    assert not any(path.count("schedule_[k]") > 1 for path in stacks), list(stacks)


def test_tracepoint(guest):
    result = guest.profile("-e sched:sched_process_fork -- sh -c 'true & true & true & wait'")
    assert result.stacks.total() == 3
