"""The stated limits of a live run, and of what it writes."""
import json
import pathlib
import signal
import subprocess

from harness import STACKTOP, TIMEOUT, Stacks, wait_for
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
