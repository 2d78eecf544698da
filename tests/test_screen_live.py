"""The screen while it samples."""
import pathlib
import re
import signal
import subprocess

import pytest

from harness import STACKTOP, Stacks, need, wait_for

QUICK = ("--interval", 0.1)


@pytest.fixture
def start(build, spawn):
    def start_program(source):
        process = spawn(build(source, "-g"), stdout=subprocess.PIPE)
        process.stdout.readline()
        return process

    return start_program


@pytest.fixture
def turning(start):
    return start("turning.c")


def test_stop_reset_undo_and_start(terminal, turning):
    pane = terminal("-p", turning.pid, *QUICK)
    pane.wait("RUNNING", "old_way", "constant")
    pane.press("s").wait("STOPPED", "s start")
    pane.press("r").wait("STOPPED", "No samples", without="old_way")
    pane.press("u").wait("STOPPED", "old_way")
    turning.send_signal(signal.SIGUSR1)
    pane.press("Space").wait("RUNNING", "old_way", "new_way")
    pane.press("r").wait("RUNNING", "new_way", without="old_way")
    pane.press("u").wait("RUNNING", "old_way")


def test_freeze_holds_the_screen_while_sampling_goes_on(terminal, turning):
    pane = terminal("-p", turning.pid, *QUICK)
    witness = terminal("-p", turning.pid, *QUICK)
    pane.wait("old_way")
    # Names may still arrive, so it is the process's row that has to hold still.
    total = pane.press("z").wait("FROZEN").splitlines()[5]
    turning.send_signal(signal.SIGUSR1)
    witness.wait(r"^ +[1-9]\d\.\d .*new_way")
    turning.send_signal(signal.SIGSTOP)
    assert pane.text().splitlines()[5] == total and "new_way" not in pane.text()
    pane.press("z").wait("RUNNING", "new_way")


def test_window_forgets_and_baseline_compares(terminal, turning):
    pane = terminal("-p", turning.pid, "--window", 1, *QUICK)
    pane.wait("last 1 s", "old_way")
    pane.press("b").wait("BEFORE")
    turning.send_signal(signal.SIGUSR1)
    pane.wait(r" 0\.0 +-\d+\.\d .*old_way", r" \+\d+\.\d .*new_way")
    pane.press("b").wait("new_way", without="old_way")


def test_profile_stays_when_the_target_ends(terminal, turning, tmp_path):
    pane = terminal("-p", turning.pid, *QUICK)
    pane.wait("old_way")
    turning.kill()
    pane.wait("ENDED", "old_way", without="s stop")
    pane.press("s").wait("nothing more to sample")
    pane.press("e", "C-u").type("late.folded\r").wait("Saved")
    assert Stacks.parse((tmp_path / "late.folded").read_text()).having("old_way")


def test_a_jit_map_written_while_stopped_shows_without_a_key(terminal, spawn):
    node = spawn(need("node"), "-e", "for (let i = 0; ; i++) Math.imul(i, i)")
    pane = terminal("-p", node.pid, "--window", 600, *QUICK)
    pane.wait(r"\[node JIT\]")
    pane.press("s").wait("STOPPED")
    maps = pathlib.Path(f"/proc/{node.pid}/maps").read_text()
    path = pathlib.Path(f"/tmp/perf-{node.pid}.map")
    try:
        path.write_text("".join(f"{start} {int(end, 16) - int(start, 16):x} latecomer\n"
                                for start, end in re.findall(r"^(\w+)-(\w+) r.x", maps, re.M)))
        pane.wait("STOPPED", "latecomer")
    finally:
        path.unlink()


def test_source_and_assembly_open_at_the_hottest_place(terminal, turning):
    pane = terminal("-p", turning.pid, *QUICK)
    pane.wait("old_way")
    pane.type("/old_way\ra").wait(r"[\d.]+ +[\d.]+ +\d+ +burn\(0\.007\);", "void old_way")
    pane.press("m").wait("INSTRUCTION", r"^ +[\d.]+ +[\d.]+ +[0-9a-f]+ +\d+ +(jne|sub|b\.ne|cbnz)")
    pane.press("a").wait("CALL PATH")
    pane.press("i").wait("burn › count_down")
    pane.press("6").wait(r"100% +\S+ +whole|9\d\.\d% +\S+ +whole", "PEAK FILL")


def test_launched_command_has_its_output_and_status_shown(terminal):
    script = r"printf 'plain\n\033[31mred\033[0m\n'; echo trouble >&2; exit 3"
    pane = terminal("--", "sh", "-c", script)
    pane.wait("EXITED 3", "7 Output", without="trouble")
    pane.press("7").wait("^plain\nred\ntrouble$")
    pane.press("q")
    assert pane.is_restored()


def test_waiting_is_one_key_away(terminal, start):
    pane = terminal("-p", start("waits.c").pid, *QUICK)
    pane.wait("mostly waiting: press o")
    text = pane.press("o").wait(r"take_lock .*\[blocked: lock\]", r"\[idle threads\]",
                                without="idler")
    assert len(re.findall("idle threads", text)) == 1
    pane.press("o").wait("WALL%")


@pytest.mark.parametrize("hang_up_signal", ["--default-signal=HUP", "--ignore-signal=HUP"])
def test_dropped_connection_saves_and_exits(terminal, turning, tmp_path, hang_up_signal):
    pane = terminal(hang_up_signal, STACKTOP, "-p", turning.pid, "-o", "kept.folded", program="env")
    pane.wait("old_way")
    pane.hang_up()
    wait_for((tmp_path / "kept.folded").exists, "the profile")
    assert pane.status() == 0
    assert Stacks.parse((tmp_path / "kept.folded").read_text()).having("old_way")
