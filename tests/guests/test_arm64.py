"""Stacks, names and disassembly on arm64."""
import re

import pytest

from harness import run
from sampling import assert_split, assert_throws_from_its_place, paths_to

RATE = "-F 499"
BUILDS = ["shapes", "shapes-static", "shapes-fp", "shapes-fp-only", "shapes-signed",
          "shapes-b-key", "shapes-64k"]


def below_main(stacks, function="leaf"):
    (path,) = paths_to(stacks, function)
    assert path[0] == "_start"
    return path[path.index("main") + 1:]


def stacks_of(guest, command, options=""):
    return guest.profile(f"{RATE} {options} -- {command}").stacks


def test_the_cpu_signs_pointers(arm64):
    assert " paca " in arm64.run("cat /proc/cpuinfo").stdout


def test_shares(arm64):
    assert_split(stacks_of(arm64, "split 2"))


@pytest.mark.parametrize("program", BUILDS)
def test_shapes(arm64, program):
    stacks = stacks_of(arm64, f"{program} chain nested recursion expression signal noreturn")
    paths = paths_to(stacks, "leaf")
    assert {path[0] for path in paths} == {"_start"}, paths
    paths = {path[path.index("main") + 1:] for path in paths}
    # It is named by its address if the vDSO has no symbol for it.
    (trampoline,) = {path[2] for path in paths if "handler" in path}
    assert paths == {
        ("chain", "inner", "leaf"), ("kilobyte",) * 40 + ("leaf",), ("recurse",) * 2000 + ("leaf",),
        ("expression", "realigned", "leaf"), ("noreturn", "never_returns", "leaf"),
        ("handle_signal", "interrupted", trampoline, "handler", "leaf")}
    # A leaf, whose return address is only in the link register.
    assert below_main(stacks, "interrupted") == ("handle_signal", "interrupted")


@pytest.mark.parametrize("program", ["shapes", "shapes-signed", "shapes-fp-only"])
def test_prologues_epilogues_and_stubs(arm64, program):
    stacks = stacks_of(arm64, f"{program} edges", "-d 1.5").user()
    stacks = stacks.where(lambda path: path[-1] in ("tiny", "ffsl", "ffsl@plt"))
    assert below_main(stacks, "tiny") == ("edges", "tiny")
    assert below_main(stacks, "ffsl") == ("edges", "tiny", "ffsl")
    assert below_main(stacks, "ffsl@plt") == ("edges", "tiny", "ffsl@plt")


def test_stub_reached_by_a_tail_call(arm64):
    assert below_main(stacks_of(arm64, "tail_call", "-d 1"), "ffs@plt") == ("ffs@plt",)


def test_lazy_binding(arm64):
    """With LD_BIND_NOT every call of a library goes through the loader's resolver."""
    stacks = stacks_of(arm64, "env LD_BIND_NOT=1 shapes edges", "-d 1.5").user()
    callers = stacks.having("tiny")
    assert below_main(callers, "tiny") == ("edges", "tiny")
    assert callers.where(lambda path: "ld-linux" in path[-1]).total() > stacks.total() / 3


def test_vdso(arm64):
    stacks = stacks_of(arm64, "shapes vdso", "-d 1").user()
    assert below_main(stacks, "vdso") == ("vdso",)
    assert stacks.where(lambda path: "vdso" in path[:-2]).total() > stacks.total() / 4
    assert stacks.whole_share() > 0.95


def test_other_stacks_are_labelled(arm64):
    paths = paths_to(stacks_of(arm64, "shapes altstack coroutine huge"), "leaf")
    (signalled,) = (path for path in paths if "handler" in path)
    assert signalled[0] == "[incomplete: stack switch]" and "interrupted" in signalled
    assert paths - {signalled} == {("[incomplete: stack switch]", "coroutine_body", "leaf"),
                                   ("[incomplete: stack too deep]", "huge", "huge_frame", "leaf")}


def test_jump_to_an_exceptions_handler_invents_no_caller(arm64):
    assert_throws_from_its_place(stacks_of(arm64, "throwing"))


@pytest.mark.parametrize("program", ["shapes-fp", "shapes-b-key"])
def test_huge_frame_is_crossed_by_frame_pointers(arm64, program):
    leaves = stacks_of(arm64, f"{program} huge").where(lambda path: path[-1] == "leaf")
    assert {path[-4:] for path in leaves} == {("main", "huge", "huge_frame", "leaf")}


def test_frame_pointers_alone_do_not_skip_the_caller_of_a_leaf(arm64):
    stacks = stacks_of(arm64, "shapes-fp signal", "--unwind fp")
    leaves = stacks.where(lambda path: path[-1] == "interrupted")
    assert {path[-3:] for path in leaves} == {("main", "handle_signal", "interrupted")}


def test_assembly_without_unwind_data(arm64):
    stacks = stacks_of(arm64, "bare_assembly")
    for function in ("keeps_frame", "untouched_stack", "hides_behind_caller",
                     "reuses_frame_register"):
        assert below_main(stacks, function) == ("caller", function)


@pytest.mark.parametrize("program", ["library_work", "musl_work"])
def test_threads_in_the_c_library(arm64, program):
    stacks = stacks_of(arm64, program, "-d 1.5")
    assert stacks.whole_share() > 0.95
    assert stacks.share("sorter") > 0.9 and 0.2 < stacks.share("main") < 0.8
    assert all(any("qsort" in frame for frame in path) for path in paths_to(stacks, "compare")
               if "[" not in path[0])


@pytest.mark.parametrize("library", ["libc.so.6", "libsqlite3.so.0"])
def test_following_code_agrees_with_unwind_tables(arm64, library):
    sections = run("aarch64-linux-gnu-readelf", "-SW", arm64.root / "lib" / library).stdout
    start, _, size = (int(field, 16) for field in
                      re.search(r" \.text +PROGBITS +(\w+) (\w+) (\w+)", sections).groups())
    answer = arm64.run(f"compare_trace /lib/{library} {start} {start + size} {4 * 101}")
    *differing, compared, followed = answer.stdout.split()
    assert int(followed) > 0.85 * int(compared) > 1500
    assert differing == []


def test_stripped_go(arm64):
    """A goroutine that is being preempted runs on the signal stack, and then in the runtime."""
    paths = paths_to(stacks_of(arm64, "gopher"), "main.leaf")
    assert {path for path in paths if path[0] != "[incomplete: stack switch]"} == {
        ("runtime.goexit", "runtime.main", "main.main", "main.caller", "main.leaf")}


def test_debians_sqlite3(arm64):
    result = arm64.profile(f"{RATE} -d 2 -- sqlite3 -init /busy.sql :memory: ''")
    assert result.stacks.share("sqlite3VdbeExec") > 0.5
    assert result.stats["complete"] / result.stats["samples"] > 0.98, result.stats["incomplete"]


def test_disassembly(arm64):
    symbols = run("aarch64-linux-gnu-nm", arm64.bin / "shapes-signed").stdout
    address = re.search(r"(\w+) t inner$", symbols, re.M)[1]
    listing = arm64.run(f"""printf '%s\\n' 'file /bin/shapes-signed' 'at {address}' finish listing |
                            symbolize""").stdout
    code = [line.split("\t")[-1] for line in listing.splitlines() if line.startswith("code")]
    assert [line.split()[0] for line in code if not re.match("hint|paci|auti", line)] == [
        "str", "bl", "ldr", "ret"]
    assert any(line.endswith("<leaf>") for line in code)


def test_cycles(arm64):
    """QEMU emulates the counter, so this shows the plumbing and says nothing of real cycles."""
    assert "yes hardware counters" in arm64.run("stacktop --check").stdout
    assert "cycles" in arm64.run("stacktop --list-events").stdout.split()
    assert below_main(stacks_of(arm64, "shapes chain", "-e cycles")) == ("chain", "inner", "leaf")
