"""Call chains, frame for frame, in programs built without frame pointers."""
import json
import os
import re

import pytest

from harness import BUILD, PROGRAMS, need, run
from sampling import (WORKLOADS, assert_throws_from_its_place, need_kernel_samples, need_x86,
                      paths_to, sample)

FRAME_POINTERS = ("-fno-omit-frame-pointer",)
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")


def below_main(stacks, function="leaf"):
    """The one path from main to a function, which has to start at the program's entry."""
    (path,) = paths_to(stacks, function)
    assert path[0] == "_start"
    return path[path.index("main") + 1:]


def shape(tmp_path, program, name, *options):
    return sample(tmp_path, *options, "--", program, name).stacks


@pytest.mark.parametrize("name, expected", [
    ("chain", ("chain", "inner", "leaf")),
    ("nested", ("kilobyte",) * 40 + ("leaf",)),
    ("recursion", ("recurse",) * 2000 + ("leaf",)),
    ("noreturn", ("noreturn", "never_returns", "leaf")),
    ("expression", ("expression", "realigned", "leaf")),
])
def test_shape(tmp_path, build, name, expected):
    assert below_main(shape(tmp_path, build("shapes.c"), name)) == expected


def test_signal_handler(tmp_path, build):
    path = below_main(shape(tmp_path, build("shapes.c"), "signal"))
    assert path[:2] + path[3:] == ("handle_signal", "interrupted", "handler", "leaf")


def test_return_from_a_signal(tmp_path, build):
    need_kernel_samples()
    stacks = sample(tmp_path, "--", build("signals.c")).stacks
    returning = stacks.where(lambda path: any("sys_rt_sigreturn" in frame for frame in path))
    assert returning.share("main") > 0.8


def test_signal_stack_is_labelled(tmp_path, build):
    (path,) = paths_to(shape(tmp_path, build("shapes.c"), "altstack"), "leaf")
    assert path[:2] + path[3:] == ("[incomplete: stack switch]", "interrupted", "handler", "leaf")


def test_coroutine_ends_at_its_own_stack(tmp_path, build):
    assert paths_to(shape(tmp_path, build("shapes.c"), "coroutine"), "leaf") == {
        ("[incomplete: stack switch]", "coroutine_body", "leaf")}


@pytest.mark.parametrize("flags", [(), ("-static", *FRAME_POINTERS)])
def test_jump_to_an_exceptions_handler_invents_no_caller(tmp_path, build, flags):
    assert_throws_from_its_place(
        sample(tmp_path, "--", build("throwing.c", "-fexceptions", *flags)).stacks)


def test_huge_frame_is_labelled(tmp_path, build):
    assert paths_to(shape(tmp_path, build("shapes.c"), "huge"), "leaf") == {
        ("[incomplete: stack too deep]", "huge_frame", "leaf")}


def test_huge_frame_is_crossed_by_frame_pointers(tmp_path, build):
    stacks = shape(tmp_path, build("shapes.c", *FRAME_POINTERS), "huge")
    leaves = stacks.where(lambda path: path[-1] == "leaf")
    assert {path[-4:] for path in leaves} == {("main", "huge", "huge_frame", "leaf")}


def test_vfork(tmp_path, build):
    """Children are left out: on one CPU, each would take its parent's timer to the grave."""
    need_kernel_samples()
    stacks = shape(tmp_path, build("shapes.c"), "vfork", "--no-children").user()
    assert below_main(stacks, "vfork") == ("vforks", "vfork")


def test_vdso(tmp_path, build):
    stacks = shape(tmp_path, build("shapes.c"), "vdso").user()
    assert below_main(stacks, "vdso") == ("vdso",)
    assert stacks.where(lambda path: "vdso" in path[:-2]).total() > stacks.total() / 2
    assert stacks.whole_share() > 0.98


@pytest.mark.parametrize("flags", [(), FRAME_POINTERS])
def test_prologues_epilogues_and_stubs(tmp_path, build, flags):
    stacks = shape(tmp_path, build("shapes.c", "-fno-builtin", *flags), "edges")
    assert below_main(stacks, "tiny") == ("edges", "tiny")
    # Whether a timer ever lands on a stub's one instruction depends on the CPU.
    assert stacks.having("ffsl@plt") == stacks.having("ffsl@plt").having("tiny")
    assert stacks.share("edges") > 0.95


def test_assembly_without_unwind_data(tmp_path, build):
    need_x86()
    stacks = sample(tmp_path, "--", build("bare_assembly.c", *FRAME_POINTERS)).stacks
    for function in ("keeps_frame", "untouched_stack"):
        assert below_main(stacks, function) == ("caller", function)
    for function in ("hides_behind_caller", "reuses_frame_register"):
        assert paths_to(stacks, function) == {("[incomplete: no unwind data]", function)}


@pytest.mark.parametrize("flags", [
    ("-g", *NO_TABLES), ("-g", "-gz", *NO_TABLES), ("-Wl,--no-eh-frame-hdr",),
    (*NO_TABLES, *FRAME_POINTERS),
], ids=["debug_frame", "compressed debug_frame", "no index", "only frame pointers"])
def test_other_unwind_data(tmp_path, build, flags):
    stacks = shape(tmp_path, build("shapes.c", *flags), "chain")
    assert below_main(stacks) == ("chain", "inner", "leaf")


def test_index_without_its_table(tmp_path, build):
    program = bytearray(build("shapes.c").read_bytes())
    headers = run(need("readelf"), "-lW", build("shapes.c")).stdout
    at = int(re.search(r"GNU_EH_FRAME\s+(\S+)", headers)[1], 16)
    program[at + 2:at + 4] = b"\xff\xff"
    patched = tmp_path / "patched"
    patched.write_bytes(program)
    patched.chmod(0o755)
    assert below_main(shape(tmp_path, patched, "chain")) == ("chain", "inner", "leaf")


@pytest.mark.parametrize("layout", ["-pie", "-no-pie", "-static"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_linkers(tmp_path, build, linker, layout):
    need(f"ld.{linker}")
    stacks = shape(tmp_path, build("shapes.c", f"-fuse-ld={linker}", layout), "chain")
    assert below_main(stacks) == ("chain", "inner", "leaf")


@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_musl(tmp_path, build, flags):
    """Its own code has neither unwind tables nor frame pointers."""
    stacks = sample(tmp_path, "--", build("library_work.c", *flags, compiler="musl-gcc")).stacks
    assert stacks.whole_share() > 0.97
    for path in paths_to(stacks.where(lambda path: "[" not in path[1]), "compare"):
        assert path[path.index("sorter") - 1] != "sorter" and len(path) > path.index("sorter") + 2
    assert 0.3 < stacks.share("main") < 0.7
    signalled = shape(tmp_path, build("shapes.c", *flags, compiler="musl-gcc"), "signal")
    assert below_main(signalled)[:2] == ("handle_signal", "interrupted")


def test_go_and_cgo(tmp_path):
    program = tmp_path / "with_cgo"
    run(need("go", "gcc"), "build", "-o", program, PROGRAMS / "with_cgo.go",
        env={"GOCACHE": str(BUILD / "go-cache"), **os.environ})
    stacks = sample(tmp_path, "--", program).stacks
    # Go preempts with a signal, whose handler has a stack of its own.
    handling = stacks.where(lambda path: {"main.leaf", "c_leaf"} & set(path[2:3]))
    assert handling.total() < stacks.total() / 20
    for path in handling:
        assert path[1] == "[incomplete: stack switch]" and path[3:]
    stacks = stacks.where(lambda path: path not in handling)
    assert paths_to(stacks, "main.leaf") == {
        ("runtime.goexit", "runtime.main", "main.main", "main.caller", "main.leaf")}
    (path,) = paths_to(stacks, "c_leaf")
    assert path[:2] == ("[incomplete: stack switch]", "runtime.asmcgocall")
    assert path[-2:] == ("c_caller", "c_leaf")


def test_32_bit_process_has_its_leaves(tmp_path, build):
    need_x86()
    if run("gcc", "-m32", "-xc", "-", "-o", tmp_path / "probe", input="int main(){}",
           status=None).returncode:
        pytest.skip("gcc cannot build 32-bit programs")
    try:
        run(tmp_path / "probe")
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    assert paths_to(shape(tmp_path, build("shapes.c", "-m32"), "chain"), "leaf") == {
        ("[incomplete: 32-bit code]", "leaf")}


@pytest.mark.parametrize("mode, ending", [
    ("none", ("[incomplete: unwinding off]", "leaf")), ("fp", ("main", "chain", "inner", "leaf")),
    ("dwarf", ("main", "chain", "inner", "leaf"))])
def test_unwind_modes(tmp_path, build, mode, ending):
    stacks = shape(tmp_path, build("shapes.c", "-O0", *FRAME_POINTERS), "chain", "--unwind", mode)
    assert {path[-len(ending):] for path in stacks if path[-1] == "leaf"} == {ending}


@pytest.mark.parametrize("command, least", [
    (("/usr/bin/python3", WORKLOADS / "busy.py", 1.5), 0.99),
    (("sqlite3", "-init", WORKLOADS / "busy.sql", ":memory:", ""), 0.99),
    (("node", WORKLOADS / "busy.js", 1.5), 0.98),
    (("clang++", "-std=c++17", "-O2", "-DKINDS=4", "-c", WORKLOADS / "templates.cpp", "-o",
      "/dev/null"), 0.90),
], ids=["python3", "sqlite3", "node", "clang++"])
def test_real_program_is_whole_and_agrees_with_libunwind(tmp_path, command, least):
    need(command[0])
    limit = ("-d", 2) if command[0] == "sqlite3" else ()
    stats = sample(tmp_path, *limit, "--raw", tmp_path / "raw", "--", *command).stats
    assert stats["samples"] > 100
    assert stats["complete"] / stats["samples"] >= least, stats["incomplete"]
    # How much of clang's time is spent deeper than any copy varies with the file and the run.
    too_deep = stats["incomplete"].get("stack too deep", 0)
    assert (stats["complete"] + too_deep) / stats["samples"] >= max(least, 0.98)
    compared = run(BUILD / "tests" / "tools" / "compare_unwinders", tmp_path / "raw")
    (tmp_path / "raw").unlink()
    figures = json.loads(compared.stdout.splitlines()[0])
    assert figures["frames"] > 2 * figures["samples"] > 200
    assert figures["differing"] == 0
