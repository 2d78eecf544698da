"""Reads exports back: through their real consumers where those can be had, else by decoders."""
import collections
import json
import pathlib
import re
import struct
import types
import xml.etree.ElementTree as ElementTree

import pytest

from harness import ROOT, Stacks, need, run, stacktop

SUFFIXES = (".folded .pb.gz .speedscope.json .trace.json .fxt .svg .html .stacktop .txt").split()
NODE_MODULES = ROOT / "build" / "tools" / "node_modules"
FLAMEGRAPH = pathlib.Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")


def convert(source, *options, suffixes=SUFFIXES):
    """Returns the paths by suffix."""
    paths = {suffix: source.with_name("out" + suffix) for suffix in suffixes}
    stacktop("-i", source, *options, *[word for path in paths.values() for word in ("-o", path)])
    return paths


def folded(source, *options):
    return Stacks.parse(stacktop("-i", source, *options, "--format", "folded", "-o", "-").stdout)


def pprof(path, *options):
    return run(need("go"), "tool", "pprof", "-symbolize=none", *options, path).stdout


def pprof_top(path, *options):
    """Own weight by function."""
    rows = re.findall(r"^ *(\d+)\S* +\S+% +\S+% +\S+ +\S+% +(.*)$",
                      pprof(path, "-top", "-nodefraction=0", *options), re.M)
    return {name: int(flat) for flat, name in rows if int(flat)}


def speedscope_stacks(path):
    document = json.loads(path.read_text())
    names = [frame["name"] for frame in document["shared"]["frames"]]
    stacks = Stacks()
    for profile in document["profiles"]:
        assert profile["endValue"] == sum(profile["weights"])
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            stacks[tuple(names[index] for index in stack)] += weight
    return stacks


def slice_stacks(slices):
    """Own nanoseconds by stack, of (tid, start, end, name) in file order. Checks that they nest."""
    stacks, open_slices = Stacks(), collections.defaultdict(list)
    for tid, start, end, name in slices:
        callers = open_slices[tid]
        while callers and callers[-1][0] <= start:
            callers.pop()
        assert start < end and (not callers or end <= callers[-1][0])
        path = tuple(caller for _, caller in callers)
        stacks[path] -= end - start if path else 0
        stacks[path + (name,)] += end - start
        callers.append((end, name))
    return Stacks(+stacks)


def chrome_events(path, phase):
    return [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == phase]


def chrome_stacks(path):
    return slice_stacks((event["tid"], round(event["ts"] * 1000),
                         round(event["ts"] * 1000) + round(event["dur"] * 1000), event["name"])
                        for event in chrome_events(path, "X"))


def svg_titles(path):
    return [title.text for title in ElementTree.parse(path).iterfind(".//{*}title")]


def node_script(script, *arguments):
    """Runs one of tests/browser/ and returns the JSON that it prints."""
    for package in ("playwright-core", "speedscope", "@paulirish/trace_engine"):
        if not (NODE_MODULES / package).exists():
            pytest.skip(f"{package} is not installed; make test-tools brings it")
    return json.loads(run(need("node"), ROOT / "tests" / "browser" / script, NODE_MODULES,
                          need("chromium"), *arguments).stdout)


def bits(word, first, last):
    return word >> first & (1 << last - first + 1) - 1


class FxtRecord:
    def __init__(self, data, strings):
        self.data, self.strings = data, strings

    def take(self, size):
        padded = -(-size // 8) * 8
        assert padded <= len(self.data)
        taken, self.data = self.data[:size], self.data[padded:]
        return taken

    def word(self):
        return int.from_bytes(self.take(8), "little")

    def text(self, reference):
        return self.take(reference & 0x7fff).decode() if reference & 0x8000 \
            else self.strings[reference]

    def arguments(self, count):
        found = {}
        for _ in range(count):
            before, header = len(self.data), self.word()
            name, kind = self.text(bits(header, 16, 31)), bits(header, 0, 3)
            found[name] = self.text(bits(header, 32, 47)) if kind == 6 else \
                bits(header, 32, 63) if kind == 1 else self.word()
            assert before - len(self.data) == 8 * bits(header, 4, 15)
        return found


def read_fxt(path):
    """A decoder written from the format's description. Every word must be accounted for."""
    data, at, strings, threads = path.read_bytes(), 8, {0: ""}, {}
    assert data[:8] == struct.pack("<Q", 0x0016547846040010)
    trace = types.SimpleNamespace(events=[], objects={}, scheduling=[], modules={}, mappings=[],
                                  backtraces=[], ticks=None)
    while at < len(data):
        header, = struct.unpack_from("<Q", data, at)
        size, kind, subkind = 8 * bits(header, 4, 15), bits(header, 0, 3), bits(header, 16, 19)
        assert size and at + size <= len(data)
        record, at = FxtRecord(data[at + 8:at + size], strings), at + size
        if kind == 1:
            trace.ticks = record.word()
        elif kind == 2:
            strings[bits(header, 16, 30)] = record.take(bits(header, 32, 46)).decode()
        elif kind == 3:
            threads[bits(header, 16, 23)] = record.word(), record.word()
        elif kind == 4:
            trace.events.append(types.SimpleNamespace(
                kind=subkind, tid=threads[bits(header, 24, 31)][1], time=record.word(),
                category=record.text(bits(header, 32, 47)), name=record.text(bits(header, 48, 63)),
                arguments=record.arguments(bits(header, 20, 23)),
                last=record.word() if subkind else None))
        elif kind == 7:
            key = bits(header, 16, 23), record.word()
            trace.objects[key] = (record.text(bits(header, 24, 39)),
                                  record.arguments(bits(header, 40, 43)))
        elif kind == 8:
            words = [record.word() for _ in range(3 if bits(header, 60, 63) == 1 else 2)]
            trace.scheduling.append((bits(header, 20, 35), bits(header, 36, 39), *words))
            record.arguments(subkind)
        else:
            assert kind == 10 and threads[bits(header, 20, 27)] and record.word()
            if subkind == 0:
                trace.modules[bits(header, 28, 43)] = (record.take(bits(header, 44, 51)).decode(),
                                                       record.take(bits(header, 52, 59)).hex())
            elif subkind == 1:
                trace.mappings.append((bits(header, 28, 43), record.word(), record.word(),
                                       record.word()))
            else:
                trace.backtraces.append([record.word() for _ in range(bits(header, 28, 35))])
        assert not record.data
    return trace


def fxt_stacks(path):
    return slice_stacks((event.tid, event.time, event.last, event.name)
                        for event in read_fxt(path).events if event.kind == 4)
