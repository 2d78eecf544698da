"""Every export, made from recordings whose contents are known exactly."""
import collections
import gzip
import json
import re

import pytest

import exports
from exports import convert, folded, pprof_top, read_fxt, svg_titles
from harness import Stacks, need, run, stacktop
from recording import BLOCKED, CPU_CLOCK, LOST, MS, ON_CPU, RUNNABLE, START, Recording, steady

SPLIT = {("main", "sixty"): 50, ("main", "sixty", "read_[k]"): 10, ("main", "thirty"): 30,
         ("main", "ten inlines tiny"): 10}
OWN = {"sixty": 50, "read": 10, "thirty": 30, "ten": 10}
HOSTILE = ["</script><script>alert(1)</script>", "<!--<script>", "a;b", "worker 3", "q\"u\\o'&",
           "esc\x1b[31m\nline", "bad\udcff\udcc3", "\u65e5\u672c\u202e", "]]>", "%s%n", "x" * 5000]
CLEAN = [*HOSTILE[:5], "esc?[31m?line", "bad??", "\u65e5\u672c?", "]]>", "%s%n", "x" * 4096]


def own(stacks, unit=1):
    sums = collections.Counter()
    for path, weight in stacks.items():
        sums[path[-1].removesuffix("_[k]")] += weight / unit
    return sums


@pytest.fixture
def split(tmp_path):
    return steady(SPLIT, command="app --password=hunter2").save(tmp_path / "in.stacktop")


@pytest.fixture
def hostile(tmp_path):
    (tmp_path / "hostile").mkdir()
    stacks = {("main", name): 10 for name in HOSTILE}
    return convert(steady(stacks, "# a;b\n<i> 1").save(tmp_path / "hostile" / "in.stacktop"))


def test_all_formats_agree(split):
    out = convert(split)
    assert own(Stacks.parse(out[".folded"].read_text())) == OWN
    assert own(folded(out[".stacktop"])) == own(folded(out[".folded"])) == OWN
    assert own(exports.speedscope_stacks(out[".speedscope.json"]), MS) == OWN
    assert own(exports.chrome_stacks(out[".trace.json"]), MS) == OWN
    assert exports.fxt_stacks(out[".fxt"]) == exports.chrome_stacks(out[".trace.json"])
    assert "sixty in app\n60.0 ms, 60.00% of all, 60.0% of a core" in svg_titles(out[".svg"])
    assert pprof_top(out[".pb.gz"], "-unit=ms") == OWN
    assert pprof_top(out[".pb.gz"], "-sample_index=samples") == OWN


def test_formats_of_a_live_run_agree(build, tmp_path):
    out = {suffix: tmp_path / f"live{suffix}" for suffix in exports.SUFFIXES}
    stacktop("-b", "-F", 1000, *[word for path in out.values() for word in ("-o", path)], "--",
             build("split.c", "-g"), 0.5)
    stacks = Stacks.parse(out[".folded"].read_text())
    assert stacks.share("sixty") > 0.4 and folded(out[".stacktop"]) == stacks
    total = exports.speedscope_stacks(out[".speedscope.json"]).total()
    assert total / MS == pytest.approx(stacks.total(), abs=1)
    slices = exports.chrome_stacks(out[".trace.json"])
    assert slices.share("sixty") == pytest.approx(stacks.share("sixty"), abs=0.1)
    assert exports.fxt_stacks(out[".fxt"]).total() == slices.total()
    assert sum(pprof_top(out[".pb.gz"], "-unit=ns").values()) == total
    assert re.search(r"sixty \S*split\.c:\d+", exports.pprof(out[".pb.gz"], "-raw"))


def test_context_is_saved_and_arguments_only_on_request(split):
    def contents(*options):
        return {suffix: gzip.decompress(path.read_bytes()) if suffix == ".pb.gz"
                else path.read_bytes() for suffix, path in convert(split, *options).items()}

    for suffix, data in contents().items():
        assert b"hunter2" not in data
        if suffix not in (".folded", ".stacktop"):
            assert b"example-host" in data and b"2023-11-14" in data, suffix
    again = ("-i", split.with_name("out.stacktop"), "--with-args", "--format", "svg", "-o", "-")
    assert "hunter2" not in stacktop(*again).stdout
    kept = {suffix for suffix, data in contents("--with-args").items() if b"hunter2" in data}
    assert kept >= {".pb.gz", ".trace.json", ".fxt", ".svg", ".html", ".speedscope.json"}
    assert "hunter2" in stacktop(*again).stdout


def test_pprof_has_mappings_lines_inline_chains_and_labels(split):
    raw = exports.pprof(convert(split, "--inline", suffixes=[".pb.gz"])[".pb.gz"], "-raw")
    assert re.search(r"Mappings\n1: \S+ /opt/app c0ffee01 \[FN\]\[FL\]\[LN\]\[IN\]", raw)
    assert re.search(r"M=1 tiny app.h:7 .*\n +ten app.c:50", raw)
    for text in ("process:[app]", "pid:[100]", "tid:[100]", "Period: 1000000", "Duration: 100m"):
        assert text in raw


def test_fuchsia_backtraces_lie_in_their_modules(split):
    trace = read_fxt(convert(split, suffixes=[".fxt"])[".fxt"])
    assert trace.ticks == 10**9 and trace.objects[2, 100] == ("app", {"process": 100})
    assert sorted(trace.modules.values()) == [("[kernel]", "c0ffee02"), ("app", "c0ffee01")]

    def place(address):
        (found,) = [(trace.modules[module][0], address - start)
                    for module, start, size, _ in trace.mappings if start <= address < start + size]
        return found

    assert len(trace.backtraces) == 100
    assert [place(address) for address in trace.backtraces[50]] == [
        ("[kernel]", 0), ("app", 0x2001), ("app", 0x1001)]


def test_waits_and_switches(tmp_path):
    recording = Recording(waits=True)
    one, two = recording.thread("app", 100, "a b=c", 100), recording.thread("app", 100, "two", 101)
    lock = ("main", "[blocked: lock]")
    recording.sample(one, 1 * MS, ("main",))
    recording.sample(one, 1 * MS, state=ON_CPU)
    recording.sample(two, 3 * MS, state=ON_CPU, weight=2 * MS)
    recording.sample(one, 4 * MS, lock, state=BLOCKED, weight=3 * MS)
    recording.sample(one, 6 * MS, lock, state=BLOCKED, weight=2 * MS, count=0)
    recording.sample(one, 7 * MS, ("main", "[waiting for a CPU]"), state=RUNNABLE)
    recording.sample(0, 7 * MS, state=LOST, weight=0, count=4)
    source = recording.save(tmp_path / "in.stacktop")
    waits = {"[blocked: lock]": 5, "[waiting for a CPU]": 1}
    assert own(folded(source, "--wall"), 1000) == {**waits, "main": 1}
    out = convert(source, "--off-cpu")
    assert own(Stacks.parse(out[".folded"].read_text()), 1000) == waits
    assert own(exports.speedscope_stacks(out[".speedscope.json"]), MS) == waits
    assert own(exports.chrome_stacks(out[".trace.json"]), MS) == waits
    states = ["running", "[blocked: lock]", "[waiting for a CPU]", "running"]
    assert [event["name"] for event in exports.chrome_events(out[".trace.json"], "b")] == states
    assert {"samples": 4} in [e["args"] for e in exports.chrome_events(out[".trace.json"], "C")]
    lines = json.loads(out[".trace.json"].read_text())["systemTraceEvents"].splitlines()
    assert lines[2] == ("a_b_c-100 (100) [000] .... 1.001000: sched_switch: prev_comm=a_b_c "
                        "prev_pid=100 prev_prio=120 prev_state=S ==> next_comm=two next_pid=101 "
                        "next_prio=120")
    trace = read_fxt(out[".fxt"])
    assert [event.name for event in trace.events if event.kind == 5] == states
    assert trace.scheduling == [(0, 1, START, 0, 100), (0, 3, START + MS, 100, 101),
                                (0, 1, START + 3 * MS, 101, 0), (0, 0, START + 6 * MS, 100)]
    assert pprof_top(out[".pb.gz"], "-unit=ms", "-sample_index=off_cpu") == waits


def test_counted_events_keep_their_unit_arguments_and_branches(tmp_path):
    recording = Recording([("syscalls:sys_enter_write", "count", 1, False), CPU_CLOCK])
    thread = recording.thread("app", 100, "app", 100)
    recording.sample(thread, MS, ("main", "save"), weight=4096, arguments='fd=3\npath="a=b"')
    recording.sample(thread, 2 * MS, ("main", "log"), weight=7, branches=[("main", "log", 12)])
    recording.sample(thread, 3 * MS, ("main",), event=1)
    out = convert(recording.save(tmp_path / "in.stacktop"))
    out = convert(out[".stacktop"].rename(tmp_path / "again.stacktop"))
    weights = {"save": 4096, "log": 7}
    assert own(Stacks.parse(out[".folded"].read_text())) == weights
    assert own(exports.speedscope_stacks(out[".speedscope.json"])) == weights
    assert any(title.startswith("save in app\n4096 count") for title in svg_titles(out[".svg"]))
    arguments = {"fd": "3", "path": '"a=b"', "stacktop.weight": 4096, "stacktop.unit": "count",
                 "stacktop.function": "save"}
    assert exports.chrome_events(out[".trace.json"], "i")[0]["args"] == arguments
    assert arguments in [event.arguments for event in read_fxt(out[".fxt"]).events]
    (record,) = json.loads(out[".trace.json"].read_text())["lastBranch"]["records"]
    assert record["branches"] == [{"from": "0x100001000", "fromFunction": "main", "cycles": 12,
                                   "to": "0x100003000", "toFunction": "log", "mispredicted": True}]
    assert pprof_top(out[".pb.gz"]) == weights


def test_a_profile_without_samples_gives_valid_files(tmp_path):
    out = convert(Recording().save(tmp_path / "in.stacktop"))
    assert not folded(out[".stacktop"]) and not exports.speedscope_stacks(out[".speedscope.json"])
    assert not exports.chrome_stacks(out[".trace.json"]) and not exports.fxt_stacks(out[".fxt"])
    assert not svg_titles(out[".svg"]) and not pprof_top(out[".pb.gz"])


def test_more_names_than_fuchsia_can_index(tmp_path):
    stacks = {(f"f{number}",): 1 for number in range(33000)}
    out = convert(steady(stacks).save(tmp_path / "in.stacktop"), suffixes=[".fxt"])
    assert own(exports.fxt_stacks(out[".fxt"]), MS) == {name: 1 for name, in stacks}


def test_hostile_names_stay_text(hostile):
    expected = dict.fromkeys(CLEAN, 10)
    stacks = Stacks.parse(hostile[".folded"].read_text())
    assert {path[:2] for path in stacks} == {("#_a:b?<i>_1", "main")}
    assert set(own(stacks)) == set(CLEAN) - {"a;b", "worker 3"} | {"a:b", "worker_3"}
    assert folded(hostile[".folded"]) == stacks
    assert own(exports.speedscope_stacks(hostile[".speedscope.json"]), MS) == expected
    assert own(exports.fxt_stacks(hostile[".fxt"]), MS) == expected
    assert exports.chrome_stacks(hostile[".trace.json"]).total() == 10 * MS * len(CLEAN)
    assert {title.split(" in app\n")[0] for title in svg_titles(hostile[".svg"])} > set(CLEAN)
    assert not re.search(r"[\x00-\x09\x0b-\x1f\u202e]", hostile[".txt"].read_text())
    assert pprof_top(hostile[".pb.gz"], "-unit=ms") == expected


def test_difference_shows_what_grew_and_what_went(tmp_path):
    before = steady({("same",): 500, ("gone",): 500}).save(tmp_path / "before.stacktop")
    after = steady({("same",): 1010, ("new",): 990}).save(tmp_path / "after.stacktop")
    svg = convert(after, "--diff", before, suffixes=[".svg"])[".svg"]
    assert re.findall(r">([^<>]*(?:gone|new|same))</text></g>", svg.read_text()) == [
        "\u2212 gone", "+ new", "same"]
    assert any("before 50.0, now 0.0, change -50.0" in title for title in svg_titles(svg))


def test_flamegraph_pl_reads_folded_stacks(hostile):
    if not exports.FLAMEGRAPH.exists():
        pytest.skip("flamegraph.pl (libdevel-nytprof-perl) is not installed")
    result = run(need("perl"), exports.FLAMEGRAPH, hostile[".folded"], errors="replace")
    assert "Ignored" not in result.stderr
    assert "all (110 samples, 100%)" in result.stdout and "worker_3 (10 samples" in result.stdout


def test_speedscope_imports_four_formats(split):
    out = convert(split)
    units = {".speedscope.json": MS, ".folded": 1, ".pb.gz": MS, ".trace.json": 1000}
    documents = exports.node_script("speedscope.cjs", *[out[suffix] for suffix in units])
    for (suffix, unit), document in zip(units.items(), documents, strict=True):
        (profile,) = document["profiles"]
        names = [frame["name"] for frame in document["shared"]["frames"]]
        sums, stack, last = collections.Counter(), [], 0
        for event in profile["events"]:
            if stack:
                sums[stack[-1].removesuffix("_[k]")] += (event["at"] - last) / unit
            last = event["at"]
            stack = stack + [names[event["frame"]]] if event["type"] == "O" else stack[:-1]
        del sums["(idle)"]
        assert +sums == OWN, suffix


def test_devtools_parses_a_trace_of_two_threads(tmp_path):
    recording = steady(SPLIT)
    for time in range(101, 201):
        recording.sample(recording.thread("app", 100, "other", 101), time * MS, ("other",))
    trace = convert(recording.save(tmp_path / "in"), suffixes=[".trace.json"])[".trace.json"]
    ids = [node["id"] for event in exports.chrome_events(trace, "P")
           for node in event["args"]["data"].get("cpuProfile", {"nodes": []})["nodes"]]
    assert ids == list(range(1, len(ids) + 1))
    found = exports.node_script("devtools.mjs", trace)
    for name, milliseconds in {**OWN, "other": 100}.items():
        assert found[name] == pytest.approx(1000 * milliseconds, rel=0.02)


def test_page_in_a_browser(split, hostile):
    seen = exports.node_script("page.cjs", convert(split)[".html"], hostile[".html"])
    assert seen["trouble"] == [] and seen["scripts"] == 2
    assert seen["rows"][:2] == [["50.0%", "60.0%", "sixty"], ["30.0%", "30.0%", "thirty"]]
    assert seen["left"].startswith("sixty in app | 60.0 ms")
    assert seen["leftZoomed"].startswith("thirty in app | 30.0 ms")
    assert seen["matched"] == "40.0% matches"
    assert seen["byKeys"].startswith("ten in app")
    assert len(seen["hostileRows"]) == len(CLEAN)
    assert "q\"u\\o'&" in [row[2] for row in seen["hostileRows"]]
