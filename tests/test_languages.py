"""Names from end to end: real runtimes, and files that are damaged or gone."""
import os
import pathlib
import re
import shutil
import struct
import subprocess

import pytest

from harness import PROGRAMS, ROOT, STACKTOP, TIMEOUT, Stacks, need, profile, run, wait_for
from sampling import need_x86
from symbolizer import section_header


def share_in_order(stacks, *patterns):
    """The share of samples whose stack has frames that match these, one after another."""
    wanted = re.compile(".*".join(f";{pattern}" for pattern in patterns))
    return stacks.where(lambda path: wanted.search(";".join(path))).total() / stacks.total()


def with_report(folder, *arguments, **options):
    stacks = profile(folder, "-o", folder / "report.txt", *arguments, **options)
    return stacks, " ".join((folder / "report.txt").read_text().split())


@pytest.fixture
def runtime(tmp_path):
    """A prefix for a command that may write a perf map, which is removed afterwards."""
    yield "sh", "-c", f'echo $$ > {tmp_path}/pid && cd {tmp_path} && exec "$@"', "sh"
    if (tmp_path / "pid").exists():
        pid = int((tmp_path / "pid").read_text())
        pathlib.Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(tmp_path, runtime, flag):
    stacks = profile(tmp_path, "--", *runtime, need("node"), flag,
                     "--interpreted-frames-native-stack", PROGRAMS / "spin.js")
    assert share_in_order(stacks, "node::Start", r"outer \S+spin.js", r"inner \S+_\[j\]") > 0.4
    assert stacks.whole_share() > 0.95


@pytest.mark.parametrize("command, callee", [
    (("node", "--no-turbo-inlining", "--perf-basic-prof", "--interpreted-frames-native-stack",
      PROGRAMS / "dispatch.js"), "Builtins_Call"),
    (("java", "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions", "-XX:-Inline",
      "-XX:+DumpPerfMapAtExit", "-Xbatch", "Dispatch"), "table chunks|table stub|lambda")],
    ids=["node", "java"])
def test_code_without_a_frame_keeps_its_caller(tmp_path, runtime, command, callee):
    need_x86()
    if command[0] == "java":
        run(need("javac"), "-d", tmp_path, PROGRAMS / "Dispatch.java")
    stacks = profile(tmp_path, "--", *runtime, need(command[0]), *command[1:])
    called = stacks.where(lambda path: re.search(callee, path[-1]) and "outer" in ";".join(path))
    assert share_in_order(called, "[^;]*outer", "[^;]*middle") > 0.9


def test_node_without_names_is_told_the_flag(tmp_path):
    stacks, report = with_report(tmp_path, "--", need("node"), PROGRAMS / "spin.js")
    assert {frame for path in stacks for frame in path if frame.endswith("_[j]")} == {
        "[node JIT]_[j]"}
    assert "--perf-basic-prof" in report


def test_python(tmp_path, runtime):
    python = shutil.which("python3.12", path=f"{ROOT}/build/tools/conda/bin:{os.environ['PATH']}")
    if not python or run(python, "-V", status=None).returncode:  # it may be an idle pyenv shim
        pytest.skip("Python 3.12 is not installed")
    script = PROGRAMS / "spin.py"
    stacks, report = with_report(tmp_path, "--", *runtime, python, "-X", "perf", script)
    assert share_in_order(stacks, "Py_RunMain", "py::outer:", "py::inner:") > 0.8
    assert stacks.whole_share() > 0.95 and "-X perf" not in report
    assert "-X perf" in with_report(tmp_path, "-d", "0.3", "--", python, script)[1]


def test_java_is_named_by_a_map_that_is_written_afterwards(tmp_path, runtime, spawn):
    run(need("javac", "java", "jcmd"), "-d", tmp_path, PROGRAMS / "Spin.java")
    java = spawn(*runtime, "java", "-XX:+PreserveFramePointer", "-XX:TieredStopAtLevel=1", "Spin",
                 stdout=subprocess.PIPE)
    assert java.stdout.readline() == b"ready\n"
    raw = tmp_path / "raw.data"
    profiler = spawn(STACKTOP, "-b", "-p", java.pid, "-o", tmp_path / "java.folded", "--raw", raw)
    wait_for(lambda: int(pathlib.Path(f"/proc/{profiler.pid}/io").read_text().split()[3]) > 1 << 20,
             "samples to be written")
    run("jcmd", java.pid, "Compiler.perfmap")
    profiler.terminate()
    profiler.wait(TIMEOUT)
    stacks = Stacks.parse((tmp_path / "java.folded").read_text())
    assert share_in_order(stacks, "JavaMain", r"void Spin\.(inner|outer)\(\)_\[j\]") > 0.8
    assert stacks.whole_share() > 0.95


@pytest.mark.parametrize("cgo, mode", [("0", "exe"), ("1", "pie")])
def test_stripped_go(tmp_path, cgo, mode):
    run(need("go"), "build", "-buildvcs=false", f"-buildmode={mode}", "-ldflags=-s -w", "-o",
        tmp_path / "gopher", cwd=PROGRAMS / "gopher", env={**os.environ, "CGO_ENABLED": cgo})
    stacks = profile(tmp_path, "-d", "0.5", "--", tmp_path / "gopher").user()
    path = ("gopher", "runtime.goexit", "runtime.main", "main.main", "main.work",
            "main.(*Mill).grind")
    assert stacks[path] > 0.8 * stacks.total()


def test_rust_with_inlined_calls(tmp_path):
    run(need("rustc"), "-O", "-g", PROGRAMS / "words.rs", "-o", tmp_path / "words")
    stacks = profile(tmp_path, "-d", "0.5", "--inline", "--", tmp_path / "words")
    assert share_in_order(stacks, "words::main", r"<words::Text<[^;]*> as words::Tally>::tally",
                          r"[^;]*BTreeMap[^;]*::entry[^;]*_\[i\]") > 0.3


def test_a_program_that_deletes_itself(build, tmp_path):
    program = shutil.copy(build("named.c", "-g"), tmp_path)
    stacks = profile(tmp_path, "-d", "0.5", "--inline", "--", "sh", "-c",
                     f"exec 3< {program} && rm {program} && exec /proc/self/fd/3")
    assert share_in_order(stacks, "main", "hot_static", r"inlined_\[i\]", r"innermost_\[i\]") > 0.5


def test_text_on_anonymous_pages_when_attached(build, spawn, tmp_path):
    target = spawn(build("huge_text.c", "-no-pie"), stdout=subprocess.PIPE)
    assert target.stdout.readline() == b"ready\n"
    stacks = profile(tmp_path, "-d", "0.3", "-p", target.pid)
    assert share_in_order(stacks, "main", "moved_function") > 0.9


@pytest.mark.parametrize("section, leaf",
                         [(".symtab", r"named\+0x"), (".debug_info", "hot_static")])
def test_damage_costs_only_what_was_damaged(build, tmp_path, section, leaf):
    original = build("named.c", "-g")
    data = bytearray(original.read_bytes())
    struct.pack_into("<Q", data, section_header(original, section) + 24, 1 << 40)
    (tmp_path / "named").write_bytes(data)
    (tmp_path / "named").chmod(0o755)
    stacks, report = with_report(tmp_path, "-d", "0.5", "--inline", "--", tmp_path / "named")
    assert share_in_order(stacks, "__libc_start_main", leaf) > 0.8
    assert "damaged" in report
