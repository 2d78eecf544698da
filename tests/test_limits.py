"""The stated limits of a live run, and of what it writes."""
import contextlib
import json
import os
import pathlib
import pty
import re
import select
import signal
import subprocess
import termios

from exports import read_fxt
from harness import STACKTOP, TIMEOUT, Stacks, capped, stacktop, wait_for
from recording import CPU_CLOCK, MS, Recording
from sampling import need_x86, start_ready


def test_endless_code_and_names_fold_with_their_totals(build, spawn, tmp_path):
    need_x86()
    target = start_ready(spawn, build("restless.c"))
    messages = tmp_path / "messages"
    try:
        with messages.open("w") as file:
            profiler = spawn(STACKTOP, "-p", target.pid, "-e", "page-faults", "--unwind", "none",
                             "--memory", "4M", "-o", "out.folded", "--stats", "out.json",
                             stdout=subprocess.DEVNULL, stderr=file, cwd=tmp_path)
        for note in ("many process", "many thread", "many JIT functions", "much unnamed JIT code"):
            wait_for(lambda: f"Too {note}" in messages.read_text(), note, TIMEOUT)
        profiler.send_signal(signal.SIGINT)
        assert profiler.wait(TIMEOUT) == 0
    finally:
        pathlib.Path(f"/tmp/perf-{target.pid}.map").unlink()
    stacks = Stacks.parse((tmp_path / "out.folded").read_text())
    assert stacks.total() == json.loads((tmp_path / "out.json").read_text())["samples"]
    assert stacks.having("[folded]_[j]")
    assert 1000 < len({path[-1] for path in stacks if path[-1].startswith("f0")}) < 7000


def test_a_command_keeps_the_last_of_its_output(spawn):
    """Not in tmux, which would take long over so much."""
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (24, 80))
    script = "echo first; head -c 40M /dev/zero | tr '\\0' x | fold -w 4000; echo last"
    profiler = spawn(STACKTOP, "--", "sh", "-c", script, stdin=slave, stdout=slave, stderr=slave,
                     env={**os.environ, "TERM": "vt100"}, **capped(512 << 20, seconds=60))
    os.close(slave)
    shown = bytearray()
    with open(master, "r+b", buffering=0) as screen, contextlib.suppress(OSError):
        while select.select([screen], [], [], TIMEOUT)[0]:
            quitting = len(shown) > 1 << 20 or b"EXITED" in shown
            shown += screen.read(1 << 16)
            if not quitting and b"EXITED" in shown:
                screen.write(b"q")
    assert profiler.wait(TIMEOUT) == 0
    kept = shown.partition(b"[earlier output was not kept]")[2]
    assert 8 << 20 <= len(kept) < 17 << 20 and kept.endswith(b"last\r\n")


def test_a_huge_config_file_is_refused(tmp_path):
    path = tmp_path / "config" / "stacktop" / "config.ini"
    path.parent.mkdir(parents=True)
    path.write_text("#\n" * (1 << 19))
    assert "No such file" in stacktop("-i", "/no/such", status=1, **capped()).stderr
    os.truncate(path, 1 << 40)
    assert "larger than 1 MiB" in stacktop("-i", "/no/such", status=2, **capped()).stderr


def test_fuchsia_keeps_the_innermost_frames_and_the_first_fields(tmp_path):
    recording = Recording([CPU_CLOCK, ("probe", "events", 1, False)])
    thread = recording.thread("app", 100, "app", 100)
    recording.sample(thread, MS, [f"f{depth}" for depth in range(300)])
    recording.sample(thread, 2 * MS, ["f0"], event=1,
                     arguments="\n".join(f"field{number}=1" for number in range(20)))
    stacktop("-i", recording.save(tmp_path / "in"), "-o", tmp_path / "out.fxt", **capped())
    trace = read_fxt(tmp_path / "out.fxt")
    frames = max(trace.backtraces, key=len)
    assert len(frames) == 255 and frames == sorted(frames, reverse=True)
    assert [name for event in trace.events for name in event.arguments
            if name.startswith("field")] == [f"field{number}" for number in range(12)]


def test_long_texts_are_cut(tmp_path):
    recording = Recording([("probe", "events", 1, False)])
    thread = recording.thread("app", 100, "app", 100, command="C" * 9000)
    recording.sample(thread, MS, ["N" * 9000], arguments="a=" + "A" * 99000)
    stacktop("-i", recording.save(tmp_path / "in"), "--with-args", "-o", tmp_path / "a.trace.json",
             **capped())
    text = (tmp_path / "a.trace.json").read_text()
    assert [max(map(len, re.findall(f"{letter}+", text))) for letter in "CNA"] == [
        4096, 4096, 65534]
    assert stacktop("-i", "-", "--format", "folded", input=f"app;{'N' * 9000} 1\n",
                    **capped()).stdout == f"app;{'N' * 4096} 1\n"


def test_a_hundred_files_are_kept(tmp_path):
    recording = Recording()
    thread = recording.thread("app", 100, "app", 100)
    for tenth in range(1, 121):
        recording.sample(thread, tenth * 100 * MS, ["f"])
    stacktop("-i", recording.save(tmp_path / "in"), "--rotate", 0.1, "-o", tmp_path / "a.folded",
             **capped())
    assert len(list(tmp_path.glob("a-*.folded"))) == 100
