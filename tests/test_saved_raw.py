"""A --raw file of each version opens in every later release; last-branch records, made up."""
import json
import struct

from harness import ROOT, Stacks, need, run, stacktop

SAMPLE_TYPE = 0x1 | 0x2 | 0x4 | 0x100 | 0x800  # ip, tid, time, period, branches
BASE = 0x7f0000000000


def test_version_1(tmp_path):
    result = stacktop("-i", ROOT / "tests" / "data" / "version1.raw.data", "--wall", "--format",
                      "folded", "--stats", tmp_path / "stats")
    stats = json.loads((tmp_path / "stats").read_text())
    stacks = Stacks.parse(result.stdout)
    assert (stats["samples"], stats["rate"]) == (20, 199) and abs(stacks.total() - 304428) < 10
    assert stacks.having("[blocked]") or stacks.having("[blocked: sleep]")


def record(kind, misc, body):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def branch_file(program, source, target):
    """The pipe form of perf.data, with five samples of a hardware event that has two branches."""
    attr = struct.pack("<IIQQQ", 0, 128, 0, 1000, SAMPLE_TYPE).ljust(128, b"\0")
    data = b"PERFILE2" + struct.pack("<Q", 16) + record(64, 0, attr)
    data += record(3, 0, struct.pack("<II", 9, 9) + b"split\0")
    data += record(1, 2, struct.pack("<IIQQQ", 9, 9, BASE, 1 << 16, 0) + bytes(program) + b"\0")
    for time in range(1, 6):
        branches = [BASE + source, BASE + target, 1 | 7 << 4, BASE + target, BASE + source, 2]
        data += record(
            9, 2, struct.pack("<QIIQQQ6Q", BASE + target, 9, 9, time * 10**6, 1000, 2, *branches))
    return data


def test_branches_reach_the_trace(tmp_path, build):
    program = build("split.c")
    symbols = {
        line.split()[-1]: line.split()[0]
        for line in run(need("nm"), program).stdout.splitlines()
    }
    (tmp_path / "data").write_bytes(
        branch_file(program, int(symbols["round_of_work"], 16), int(symbols["sixty"], 16)))
    stacktop("-i", tmp_path / "data", "-o", tmp_path / "out.trace.json", "-o",
             tmp_path / "out.folded")
    assert Stacks.parse((tmp_path / "out.folded").read_text()).having("sixty").total() == 5000
    records = json.loads((tmp_path / "out.trace.json").read_text())["lastBranch"]["records"]
    assert [len(each["branches"]) for each in records] == [2] * 5
