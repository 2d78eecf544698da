"""A throw-away QEMU guest: Debian's kernel, busybox, and the static stacktop. It has no network."""
import base64
import collections
import json
import os
import pathlib
import queue
import shutil
import subprocess
import threading

from harness import BUILD, PROGRAMS, TIMEOUT, Stacks, run

HERE = pathlib.Path(__file__).parent
CPUS = 3
VISITOR = "become 1000 -"
PERFMON_ONLY = "become 1000 38"

Machine = collections.namedtuple("Machine", "compiler build console qemu")
MACHINES = {
    "amd64": Machine("gcc", BUILD / "static", "ttyS0", "qemu-system-x86_64 -cpu Nehalem"),
    # The standard algorithm for pointer signatures is far slower to emulate.
    "arm64": Machine("aarch64-linux-gnu-gcc", BUILD / "guests" / "arm64" / "static", "ttyAMA0",
                     "qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on,sve=off"),
}

Answer = collections.namedtuple("Answer", "status stdout stderr")
Profile = collections.namedtuple("Profile", "stacks stats stderr")


class Guest:
    """Fill `root`, then boot()."""

    def __init__(self, architecture, folder):
        self.machine = MACHINES[architecture]
        self.tree = BUILD / "guests" / architecture / "tree"
        self.root = folder / "root"
        self.bin = self.root / "bin"
        self.bin.mkdir(parents=True)
        self.root.chmod(0o755)
        shutil.copy(HERE / "init.sh", self.root / "init")
        shutil.copy(self.tree / "bin" / "busybox", self.bin)
        shutil.copy(self.machine.build / "stacktop", self.bin)
        self.compile("become", HERE / "become.c", "-static")
        self.compile("split", PROGRAMS / "split.c", "-static")

    def compile(self, name, source, *flags):
        run(self.machine.compiler, "-O2", "-fomit-frame-pointer", "-pthread", "-D_GNU_SOURCE",
            source, "-o", self.bin / name, *flags)

    def boot(self, *options):
        """The options are QEMU's."""
        run("sh", "-c", "find . | cpio --quiet -o -H newc -R 0:0 >../initrd", cwd=self.root)
        kernel = os.environ.get("GUEST_KERNEL") or next(self.tree.glob("boot/vmlinuz-*"))
        self.qemu = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *self.machine.qemu.split(), *options,
             "-accel", "tcg", "-nic", "none", "-smp", str(CPUS),
             "-m", "1024", "-display", "none", "-monitor", "none", "-serial", "stdio", "-no-reboot",
             "-kernel", kernel, "-initrd", self.root.parent / "initrd", "-append",
             f"console={self.machine.console} loglevel=1 panic=-1 mitigations=off no_timer_check"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
            errors="replace")
        self.lines = queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()
        self._answer()

    def close(self):
        self.qemu.kill()
        self.qemu.wait()

    def _listen(self):
        for line in self.qemu.stdout:
            self.lines.put(line)
        self.lines.put(None)

    def _answer(self):
        said = []
        try:
            while (line := self.lines.get(timeout=TIMEOUT)) and "ANSWER," not in line:
                said.append(line)
        except queue.Empty:
            line = None
        if not line:
            self.close()
            raise AssertionError("the guest has hung or ended:\n" + "".join(said))
        status, *streams = line.split(",")[1:]
        return Answer(int(status), *(base64.b64decode(text).decode() for text in streams))

    def run(self, command, status=0):
        """Runs a shell command, in which line breaks count as spaces."""
        print(*command.split("\n"), file=self.qemu.stdin, flush=True)
        answer = self._answer()
        assert status is None or answer.status == status, answer
        return answer

    def reset(self):
        self.run("""kill -9 -1; rm -rf /tmp/*;
                    for cpu in /sys/devices/system/cpu/cpu*/online; do echo 1 >$cpu; done""")
        self.sysctl(perf_event_paranoid=3, kptr_restrict=0)

    def sysctl(self, **values):
        self.run("sysctl -w " + " ".join(f"kernel.{key}={value}" for key, value in values.items()))

    def start(self, command):
        """Returns its pid once it has said that it is ready."""
        return int(self.run(f"""rm -f said; {command} >said 2>&1 & echo $!;
                                until grep -qs ready said; do sleep 0.1; done""").stdout)

    def profile(self, arguments, user="", meanwhile=None):
        """`meanwhile` runs once sampling is on, and sampling ends with it."""
        command = f"rm -f run.*; {user} stacktop -b -o run.folded --stats run.json"
        if meanwhile:
            command += f""" -o run.stacktop {arguments} & profiler=$!;
                until [ -s run.stacktop ]; do sleep 0.1; done; cp run.stacktop run.first;
                while cmp -s run.stacktop run.first; do sleep 0.1; done;
                {meanwhile}; kill $profiler; wait $profiler"""
        else:
            command += f" {arguments}"
        stderr = self.run(command).stderr
        # An emulated CPU misses its timer whenever the host has other things to do.
        stacks = Stacks.parse(self.run("grep -vF ';[unsampled]' run.folded", status=None).stdout)
        return Profile(stacks, json.loads(self.run("cat run.json").stdout), stderr)
