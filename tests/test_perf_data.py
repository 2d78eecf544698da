"""perf.data: perf's own files, and those of --raw."""
import collections
import json
import random
import re
import stat

import pytest

from harness import Stacks, need, run, stacktop
from sampling import paths_to, sample

SECRET = "hunter2-secret"


def convert(path, **options):
    stats = path.with_name("stats.json")
    source = "-" if options else path
    result = stacktop("-i", source, "--format", "folded", "--stats", stats, text=False, **options)
    return Stacks.parse(result.stdout.decode()), json.loads(stats.read_text())


def script(path):
    """perf's samples, as counts of their user frames from main down."""
    text = run(need("perf"), "script", "--no-inline", "-F", "comm,ip,sym,dso", "-i", path).stdout
    samples = [
        re.findall(r"^\s+\S+ (\S+) \((?!\[kernel)(.*)\)$", block, re.M)[::-1]
        for block in text.strip().split("\n\n")
    ]
    return [
        tuple(name for name, module in frames if module.endswith("/split")) for frames in samples
    ]


def from_main(paths):
    own = {"main", "round_of_work", "sixty", "thirty", "ten"}
    return collections.Counter(
        tuple(name for name in path if name in own) for path in paths if "main" in path)


@pytest.mark.parametrize("form", ["file", "compressed", "pipe", "file on standard input"])
@pytest.mark.parametrize("graph", ["dwarf", "dwarf,65528", "fp"])
def test_perfs_own_file(tmp_path, build, graph, form):
    data = tmp_path / "perf.data"
    program = build("split.c", *(["-O0", "-fno-omit-frame-pointer"] if graph == "fp" else []))
    recorded = run(need("perf"), "record", "-N", "-q", "-e",
                   "cpu-clock", "-F", 999, "--call-graph", graph,
                   *(["-z"] if form == "compressed" else []), "-o", "-" if form == "pipe" else data,
                   "--", "sh", "-c", f"{program} 0.2 >&2 & {program} 0.2 >&2; wait", text=False)
    if form == "pipe":
        data.write_bytes(recorded.stdout)
    stacks, stats = convert(
        data, **({
            "input": data.read_bytes()
        } if "p" in form[0] or "input" in form else {}))
    theirs = script(data)
    assert "file missing" not in stats["incomplete"]
    assert stats["samples"] == len(theirs) == stacks.total() > 200
    assert from_main(theirs) - from_main(stacks.elements()) == collections.Counter()
    assert from_main(theirs)["main", "round_of_work", "sixty"] > 100


@pytest.fixture
def raw(tmp_path, build):
    path = tmp_path / "raw.data"
    live = sample(tmp_path, "--raw", path, "--", "sh", "-c", f"{build('split.c')} 0.3; true")
    return path, live


def test_raw_replays_as_it_ran(raw):
    path, live = raw
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    stacks, stats = convert(path)
    assert stacks == live.stacks
    assert (stats["samples"], stats["seconds"]) == (live.stats["samples"], live.stats["seconds"])


def test_perf_reads_raw(raw):
    path, live = raw
    theirs = script(path)
    assert len(theirs) == live.stats["samples"]
    whole = from_main(theirs)["main", "round_of_work", "sixty"]
    assert 0.9 * live.stacks.having("sixty").total() <= whole
    assert "sixty" in run("perf", "report", "--stdio", "--no-inline", "-i", path).stdout


def test_waits_replay(tmp_path, build):
    live = sample(tmp_path, "--wall", "-d", 0.5, "--raw", tmp_path / "raw", "--", build("waits.c"))
    replayed = stacktop("-i", tmp_path / "raw", "--wall", "--format", "folded").stdout
    assert Stacks.parse(replayed) == live.stacks and live.stacks.total() > 1e6


@pytest.mark.parametrize("option, kept", [((), False), (("--with-args", ), True)])
def test_arguments_are_saved_only_on_request(tmp_path, build, option, kept):
    sample(tmp_path, *option, "--unwind", "fp", "--raw", tmp_path / "raw", "--", build("split.c"),
           0.6, SECRET)
    assert (SECRET.encode() in (tmp_path / "raw").read_bytes()) == kept


def test_cut_short_gives_a_stated_partial_result(raw):
    path, live = raw
    path.write_bytes(path.read_bytes()[:path.stat().st_size // 2])
    result = stacktop("-i", path, "--format", "folded")
    assert "cut short" in result.stderr
    stacks = Stacks.parse(result.stdout)
    assert 0 < stacks.total() < live.stacks.total() and paths_to(stacks, "sixty")


@pytest.mark.parametrize("size", [8, 50, 104, 300])
def test_no_records_is_an_error_that_writes_nothing(raw, size):
    path, _ = raw
    path.write_bytes(path.read_bytes()[:size])
    assert "cut short" in stacktop("-i", path, "-o", path.with_name("out.txt"), status=1).stderr
    assert not path.with_name("out.txt").exists()


def test_damage_never_crashes(raw):
    path, _ = raw
    whole = path.read_bytes()[:60000]
    generator = random.Random(5)
    for _ in range(40):
        damaged = bytearray(whole)
        for _ in range(8):
            damaged[generator.randrange(8,
                                        generator.choice([900, 4000,
                                                          len(whole)]))] = generator.randrange(256)
        path.write_bytes(damaged)
        assert stacktop("-i", path, status=None, errors="replace").returncode in (0, 1)
