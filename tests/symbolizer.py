"""Drives tests/tools/symbolize.c, and compares its answers with llvm-symbolizer's."""
import collections
import json
import os
import pathlib
import random
import re
import struct
import subprocess

from harness import BUILD, PROGRAMS, TIMEOUT, need, run

TOOL = BUILD / "tests" / "tools" / "symbolize"
LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"
ELF, MISSING = 0, 1

Frame = collections.namedtuple("Frame", "name brief problem remedy spots")
Spot = collections.namedtuple("Spot", "function file line")
Symbol = collections.namedtuple("Symbol", "address size name")


class Symbolizer:
    """One namer. Frames add up, and frames() returns them all in order."""

    def __init__(self, *prefix, tool=TOOL, **options):
        self.process = subprocess.Popen([*prefix, tool], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, encoding="utf-8", **options)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.process.kill()
        self.process.communicate(timeout=TIMEOUT)
        assert failure or self.process.returncode == 0

    def ask(self, command):
        print(command, file=self.process.stdin, flush=True)
        rows = []
        while (line := self.process.stdout.readline()) != ".\n":
            assert line, "the tool has died"
            rows.append(line[:-1].split("\t"))
        return rows

    def map(self, pid, line, build_id="-", parent=0):
        """Opens a line of /proc/PID/maps; returns the module's id, kind and bias, or None."""
        rows = self.ask(f"map {pid:x} {parent:x} {build_id} {line}")
        return tuple(int(field, 16) for field in rows[0]) if rows else None

    def add(self, *offsets):
        self.ask("at " + " ".join(f"{offset:x}" for offset in offsets))

    def frames(self, wait=True):
        if wait:
            self.ask("finish")
        return [Frame(*row[:4], [Spot(row[i], row[i + 1], int(row[i + 2]))
                                 for i in range(4, len(row), 3)]) for row in self.ask("print")]

    def name(self, offset):
        self.add(offset)
        return self.frames()[-1]

    def helpers(self):
        tasks = pathlib.Path(f"/proc/{self.process.pid}/task").iterdir()
        return [int(pid) for task in tasks for pid in (task / "children").read_text().split()]


def symbolize(path, offsets, lines=False, **options):
    with Symbolizer(**options) as namer:
        namer.ask(f"file {path}")
        if lines:
            namer.ask("lines")
        namer.add(*offsets)
        return namer.frames()


def build_id(path):
    return run(need("readelf"), "-n", path).stdout.split("Build ID: ")[1].split()[0]


def installed_debug_file(path):
    text = build_id(path)
    return pathlib.Path(f"/usr/lib/debug/.build-id/{text[:2]}/{text[2:]}.debug")


def section_header(path, name):
    """Where in the file a section's header lies."""
    index = int(re.search(rf"\[ *(\d+)\] {name} ", run("readelf", "-SW", path).stdout)[1])
    return struct.unpack_from("<Q", path.read_bytes(), 0x28)[0] + 64 * index


def symbols(path):
    """The functions that have a size, with their names as in the file."""
    rows = (line.split(None, 3) for line in run(need("llvm-nm"), "-S", path).stdout.splitlines())
    return [Symbol(int(row[0], 16), int(row[1], 16), row[3]) for row in rows
            if len(row) == 4 and row[2] in "tTwWi" and int(row[1], 16)]


def symbol(path, name):
    return next(found for found in symbols(path) if found.name == name)


def addresses_in(functions):
    return [address for function in functions
            for address in range(function.address, function.address + function.size)]


def sample_addresses(path, count):
    """Seeded, and spread evenly over the bytes of the functions."""
    functions = symbols(path)
    generator = random.Random(1)
    chosen = generator.choices(functions, [function.size for function in functions], k=count)
    return [function.address + generator.randrange(function.size) for function in chosen]


def llvm_positions(path, offsets):
    """For each offset: (mangled name, file, line), from the physical function inwards."""
    output = run(need("llvm-symbolizer"), f"--obj={path}", "--output-style=JSON", "--no-demangle",
                 input="".join(f"{offset:#x}\n" for offset in offsets)).stdout
    return [[Spot(entry["FunctionName"], entry["FileName"], entry["Line"])
             for entry in reversed(json.loads(line)["Symbol"])] for line in output.splitlines()]


def spellings(names):
    """Maps mangled names to what binutils makes of them."""
    clones = ("cold", "isra", "part", "constprop", "lto_priv", "localalias", "llvm")
    names = sorted(names)
    plain = [name.split("@")[0].removeprefix("__GI_") for name in names]  # glibc's inner aliases
    for clone in clones:
        plain = [name if f"..{clone}" in name else name.split(f".{clone}")[0] for name in plain]
    demangled = run(need("c++filt"), "-i", "-r", input="\n".join(plain) + "\n").stdout
    return dict(zip(names, demangled.splitlines()))


def tidy_path(path):
    """With a relative build folder, tools differ in how often they put it in front."""
    return os.path.normpath(path) if path.startswith("/") else os.path.basename(path)


def disagreements(path, offsets, symbol_file=None, reference=None, **options):
    """Where function, file, line or inline chain differ. Any alias of a function will do, and any
    name where llvm-symbolizer has none: it does not read a debug file's symbol table."""
    theirs = llvm_positions(reference or path, offsets)
    ours = symbolize(path, offsets, lines=True, **options)
    functions = symbols(symbol_file or reference or path)
    spelled = spellings({spot.function for spots in theirs for spot in spots} |
                        {function.name for function in functions})
    places = collections.defaultdict(set)
    for function in functions:
        places[spelled[function.name]].add(function.address)

    def describe(spots, rename):
        return [(rename(spot.function) if depth else "", tidy_path(spot.file) if spot.line else "",
                 spot.line) for depth, spot in enumerate(spots)] or [("", "", 0)]

    return [(hex(offset), frame, spots) for offset, frame, spots in zip(offsets, ours, theirs)
            if (spots[0].function and not places[frame.name] & places[spelled[spots[0].function]])
            or describe(frame.spots, str) != describe(spots, spelled.get)]


def corpus(folder):
    """Four real bodies of code with debug data: (name, path, file with the symbols)."""
    python = os.path.realpath(need("python3-dbg"))
    run(need("g++"), "-O2", "-g", PROGRAMS / "containers.cpp", "-o", folder / "containers")
    run(need("rustc"), "-O", "-g", PROGRAMS / "words.rs", "-o", folder / "words")
    return [("libc", LIBC, installed_debug_file(LIBC)), ("CPython", python, python),
            ("C++", folder / "containers", None), ("Rust", folder / "words", None)]
