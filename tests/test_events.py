"""Software events and tracepoints."""
import json
import re

import pytest

from harness import STACKTOP, Stacks, need, need_root, run, stacktop
from sampling import sample

WRITE = "syscalls:sys_enter_write"


def own_mounts(script):
    need_root("for a mount namespace")
    return ("unshare", "--mount", "sh", "-c", f'{script}; exec "$@"', "sh")


@pytest.fixture
def tracefs():
    """A prefix under which tracefs is mounted, without a change to the machine's own mounts."""
    prefix = own_mounts(
        "mountpoint -q /sys/kernel/tracing || mount -t tracefs nodev /sys/kernel/tracing")
    if WRITE not in run(*prefix, STACKTOP, "--list-events").stdout.split():
        pytest.skip("this kernel has no system-call tracepoints")
    return prefix


def writes(stacks):
    return [stacks.having(name).total() for name in ("writes_700", "writes_300")]


@pytest.mark.parametrize("options, expected", [(["-c", 1], [700, 300]), ([], [700, 300]),
                                               (["--weight", "count"], [700, 3000]),
                                               (["--filter", "count > 1"], [0, 300])])
def test_writes_are_counted_exactly(tmp_path, build, tracefs, options, expected):
    result = sample(tmp_path, "-e", WRITE, *options, "--", build("events.c"), "writes",
                    prefix=tracefs)
    assert writes(result.stacks) == expected and result.stats["lost"] == 0


def test_one_sample_per_count(tmp_path, build, tracefs):
    result = sample(tmp_path, "-e", WRITE, "-c", 10, "--", "taskset", "-c", 0, build("events.c"),
                    "writes", prefix=tracefs)
    assert result.stats["samples"] == 100 and writes(result.stacks) == [700, 300]


def test_page_faults_match_the_pages_touched(tmp_path, build):
    stacks = sample(tmp_path, "-e", "page-faults", "--", build("events.c"), "faults").stacks
    assert stacks.having("touch_pages").total() == 1500


def test_arguments_reach_the_trace_and_survive_a_raw_file(tmp_path, build, tracefs):
    sample(tmp_path, "-e", "syscalls:sys_enter_wri*,sched", "--raw", tmp_path / "raw", "--",
           build("events.c"), "writes", prefix=tracefs)
    stacktop("-i", tmp_path / "raw", "-o", tmp_path / "out.trace.json")
    events = json.loads((tmp_path / "out.trace.json").read_text())["traceEvents"]
    counts = [str(event["args"]["count"]) for event in events if event["name"] == WRITE]
    assert sorted(counts) == ["1"] * 700 + ["10"] * 300
    assert "0123456789" not in (tmp_path / "out.trace.json").read_text()
    assert not any(key.endswith("_val") for event in events for key in event.get("args", {}))
    script = run(need("perf"), "script", "-i", tmp_path / "raw", "-G").stdout
    assert len(re.findall(r"count(: 0x0+a|=10)\b", script)) == 300


def test_tracepoints_in_perfs_own_file(tmp_path, build, tracefs):
    run(*tracefs, need("perf"), "record", "-N", "-e", WRITE, "-m", "16M", "--call-graph", "dwarf",
        "-o", tmp_path / "data", build("events.c"), "writes")
    assert writes(Stacks.parse(stacktop("-i", tmp_path / "data", "--format",
                                        "folded").stdout)) == [700, 300]


@pytest.mark.parametrize("category", ["sched", "syscalls", "io", "net", "memory"])
def test_categories_open(tmp_path, tracefs, category):
    assert sample(tmp_path, "-e", category, "--", "true", prefix=tracefs).stats["lost"] == 0


@pytest.mark.parametrize("options, complaint",
                         [(["-e", "syscalls:sys_enter_wirte"], WRITE),
                          (["-e", "*:*"], "the limit is"),
                          (["-e", WRITE, "--weight", "size"], "no numeric field 'size'"),
                          (["-e", WRITE, "--filter", "size > 1"], "rejects the filter"),
                          (["-e", "page-faults", "--weight", "x"], "for tracepoints")])
def test_mistakes(tracefs, options, complaint):
    assert complaint in run(*tracefs, STACKTOP, *options, "--", "true", status=1).stderr


def test_unmounted_tracefs_gives_the_command():
    prefix = own_mounts("umount -a -t tracefs 2> /dev/null")
    assert "mount -t tracefs" in run(*prefix, STACKTOP, "-e", WRITE, "--", "true", status=1).stderr
