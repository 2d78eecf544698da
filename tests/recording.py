"""Writes recordings from docs/recording.md alone, so that tests can state exact profiles, and bad
ones. Blocks hold raw zstd data."""
import struct
import zlib

HEADER = b"\x89stacktop\r\n\n" + struct.pack("<I", 1)
COLUMNS = ("strings modules functions frames renames processes threads run samples times stacks "
           "calls callees details").split()
LABEL, NATIVE, KERNEL, JIT, INLINED = range(5)
RUNNING, ON_CPU, RUNNABLE, BLOCKED, LOST = range(5)
MS = 1_000_000
START = 1000 * MS
REALTIME = 1_700_000_000 * 1000 * MS  # 2023-11-14 22:13:20 UTC
CPU_CLOCK = ("cpu-clock", "nanoseconds", MS, True)


def numbers(*values):
    data = bytearray()
    for value in values:
        while value >= 0x80:
            data.append(value & 0x7f | 0x80)
            value >>= 7
        data.append(value)
    return bytes(data)


def block(packed, plain_size):
    body = struct.pack("<II", len(packed), plain_size) + packed.ljust(plain_size // 32, b"\0")
    return struct.pack("<I", zlib.crc32(body)) + body


def zstd_blocks(plain, first):
    pieces = [plain[at:at + 65536] for at in range(0, len(plain), 65536)]
    return (b"\x28\xb5\x2f\xfd\x00\x38" if first else b"") + b"".join(
        (len(piece) << 3).to_bytes(3, "little") + piece for piece in pieces)


class Recording:
    """Frames are given as text: "f", "f_[k]", "[label]", or "f inlines g"."""

    def __init__(self, events=(CPU_CLOCK,), waits=False):
        self.events, self.waits = events, waits
        self.columns = {name: bytearray() for name in COLUMNS}
        self.tables = {"strings": {"": 0}, "functions": {}, "frames": {}, "threads": {}}
        self.last = {}
        self.run_tail = None  # the numbers for CPUs, periods and notes, in place of the usual
        self.stack_count, self.now, self.data = 0, START, HEADER
        for number, (name, kind) in enumerate([("app", NATIVE), ("[kernel]", KERNEL)], 1):
            self.add("modules", number, 6, self.string(name), self.string(f"/opt/{name}"),
                     self.string(f"c0ffee0{number}"), 0, 0, kind)

    def add(self, column, *values):
        self.columns[column] += numbers(*values)

    def step(self, key, value, ahead=0):
        difference = value - self.last.get(key, 0) - ahead
        self.last[key] = value
        return 2 * difference if difference >= 0 else -2 * difference - 1

    def string(self, text):
        strings = self.tables["strings"]
        if text not in strings:
            strings[text] = len(strings)
            self.columns["strings"] += text.encode(errors="surrogateescape") + b"\0"
        return strings[text]

    def function(self, name, module, kind):
        functions = self.tables["functions"]
        if (name, kind) not in functions:
            functions[name, kind] = len(functions) + 1
            self.add("functions", self.step("name", self.string(name)), module, kind << 1)
        return functions[name, kind]

    def frame(self, text):
        frames = self.tables["frames"]
        if text in frames:
            return frames[text]
        number = frames[text] = len(frames) + 1
        module, kind = (0, LABEL) if text[0] == "[" else (2, KERNEL) if text.endswith("_[k]") \
            else (1, NATIVE)
        name, *inlined = text.removesuffix("_[k]").split(" inlines ")
        function = self.function(name, module, kind)
        spots = [self.string("app.c"), 10 * number] if kind == NATIVE else []
        for callee in inlined:
            spots += [self.function(callee, module, INLINED), self.string("app.h"), 7]
        address = [module + 1, self.step(("offset", function), 0x1000 * number), 0]
        self.add("frames", self.step("function", function), bool(spots) + len(inlined), *spots,
                 *(address if module else [0]))
        return number

    def thread(self, process, pid, name, tid, command=""):
        threads = self.tables["threads"]
        if tid not in threads:
            threads[tid] = tid
            if pid == tid or pid not in threads:
                self.add("processes", pid, 1, pid, self.string(process), 0, 1)
                self.columns["processes"] += command.encode() + b"\0"
            self.add("threads", tid, 1, tid, self.string(name), pid)
        return tid

    def sample(self, thread, time, stack=(), weight=MS, count=1, state=RUNNING, cpu=0, event=0,
               arguments="", branches=()):
        """`time` is counted from the start."""
        detail = bool(arguments or branches)
        self.add("samples", 31 | bool(stack) << 5 | detail << 6, thread, cpu,
                 event << 7 | state << 4, weight, count)
        timer = state == RUNNING and count and self.events[event][3]
        self.add("times", self.step(("clock", cpu), START + time, weight if timer else 0))
        self.now = max(self.now, START + time)
        self.add("stacks", *([self.stack_count, len(stack)] if stack else [0]))
        self.stack_count += len(stack)
        for text in stack:
            self.add("calls", 0)
            self.add("callees", self.step("callee", self.frame(text)))
        if detail:
            self.columns["details"] += arguments.encode() + b"\0" + numbers(len(branches))
            for source, target, cycles in branches:
                self.add("details", self.frame(source), self.frame(target), cycles << 1 | 1)

    def end_block(self, last=False):
        texts = [self.string(text) for text in ("example-host", "6.1.0", "x86_64", "app")]
        self.add("run", 10, START, self.now, *texts, 1000, 2, START, REALTIME, 0, len(self.events))
        for name, unit, period, is_time in self.events:
            self.add("run", 4, self.string(name), self.string(unit), period, is_time)
        period = (START, self.now - START + 1 if last else 0, self.waits)
        self.add("run", *(self.run_tail or (0, 0, 1, *period, 0)))
        columns = self.columns.values()
        plain = numbers(2 * last, len(columns), *map(len, columns)) + b"".join(columns)
        self.data += block(zstd_blocks(plain, self.data == HEADER), len(plain))
        for column in columns:
            column.clear()

    def save(self, path):
        self.end_block(last=True)
        path.write_bytes(self.data)
        return path


def steady(stacks, process="app", command=""):
    """One thread that runs each of {stack: milliseconds} in turn."""
    recording = Recording()
    thread = recording.thread(process, 100, process, 100, command)
    samples = [stack for stack, count in stacks.items() for _ in range(count)]
    for time, stack in enumerate(samples, 1):
        recording.sample(thread, time * MS, stack)
    return recording
