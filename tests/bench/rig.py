"""Running a profiler beside a workload, and measuring all of its processes through a cgroup."""
import contextlib
import fcntl
import os
import pathlib
import re
import select
import signal
import statistics
import struct
import subprocess
import tempfile
import termios
import time

import harness
from terminal import Terminal

SECONDS = float(os.environ.get("BENCH_SECONDS", 20))
ROUNDS = int(os.environ.get("BENCH_ROUNDS", 3))
RATE = 999
ESCAPES = re.compile(rb"\x1b(\[[0-9;?]*[A-Za-z]|[()][0-9A-Z])")


class Group:
    """A cgroup. Leaving it ends what was started in it."""
    def __enter__(self):
        root = harness.run("findmnt", "-nf", "-t", "cgroup2", "-o", "TARGET").stdout.strip()
        self.path = pathlib.Path(tempfile.mkdtemp(prefix="stacktop-bench-", dir=root))
        self.started = []
        return self

    def __exit__(self, *exception):
        (self.path / "cgroup.kill").write_text("1")
        for process in self.started:
            with process:
                pass
        harness.wait_for(lambda: "populated 0" in (self.path / "cgroup.events").read_text(),
                         "the cgroup to empty")
        self.path.rmdir()

    def start(self, *command, before=lambda: None, **options):
        def enter():
            (self.path / "cgroup.procs").write_text("0")
            before()

        for stream in ("stdin", "stdout", "stderr"):
            options.setdefault(stream, subprocess.DEVNULL)
        self.started.append(
            subprocess.Popen([str(word) for word in command], preexec_fn=enter,
                             start_new_session=True, **options))
        return self.started[-1]

    def cpu(self):
        return int((self.path / "cpu.stat").read_text().split()[1]) / 1e6

    def memory(self):
        """MiB: each process's peak resident size, plus perf rings, which that leaves out."""
        total = 0
        for pid in (self.path / "cgroup.procs").read_text().split():
            with contextlib.suppress(OSError, TypeError):
                proc = pathlib.Path("/proc") / pid
                total += int(re.search(r"VmHWM:\s*(\d+)", (proc / "status").read_text())[1])
                for size, resident in re.findall(r"\[perf_event\]\nSize:\s*(\d+).*?\nRss:\s*(\d+)",
                                                 (proc / "smaps").read_text(), re.S):
                    total += int(size) - int(resident)
        return total / 1024


class Screen(Group):
    """A program on an 80x24 terminal whose output is read and not drawn."""
    def __init__(self, *command):
        self.command = command

    def __enter__(self):
        super().__enter__()
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        environment = {
            **os.environ, "TERM": "xterm-256color",
            "LC_ALL": "C.UTF-8",
            "XDG_CONFIG_HOME": "/nonexistent",
            "DEBUGINFOD_URLS": ""
        }
        self.process = self.start(*self.command, stdin=slave, stdout=slave, stderr=slave,
                                  env=environment,
                                  before=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        self.began = time.monotonic()
        os.close(slave)
        self.output = b""
        return self

    def __exit__(self, *exception):
        super().__exit__(*exception)
        os.close(self.master)

    def watch(self, seconds, until=None):
        """Reads for this long, or until a pattern is drawn. Returns the time since the start."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if select.select([self.master], [], [], left)[0]:
                try:
                    self.output = self.output + os.read(self.master, 65536)
                except OSError:
                    break
                if until and re.search(until, self.text()):
                    break
        return time.monotonic() - self.began

    def text(self):
        return ESCAPES.sub(b" ", self.output).decode(errors="replace")

    def picture(self):
        """What a terminal would show, after all the output since the last key."""
        with tempfile.TemporaryDirectory() as name:
            folder = pathlib.Path(name)
            (folder / "output").write_bytes(self.output + b"\x1b[24Hend of output")
            terminal = Terminal(folder, "sh", "-c", 'stty raw -echo; cat "$0" -', folder / "output")
            try:
                return terminal.wait("end of output")
            finally:
                terminal.hang_up()

    def type(self, keys):
        self.output = b""
        os.write(self.master, keys.encode())

    def quit(self):
        self.process.send_signal(signal.SIGTERM)
        self.watch(10)
        return self.process.wait(10)


def medians(measure, rounds=ROUNDS):
    """Of each figure that `measure` returns. It runs us and the peer in turn, so that both meet
    the same changes in the host's load."""
    return [statistics.median(figures) for figures in zip(*(measure() for _ in range(rounds)))]


def cpu_of(*command, **options):
    """CPU seconds of a command and all that it starts."""
    with Group() as group:
        status = group.start(*command, **options).wait()
        assert status in (0, -signal.SIGTERM), (command, status)
        return group.cpu()
