"""Function names from symbol tables, stubs, Go's table and the kernel."""
import os
import pathlib
import random
import re
import shutil
import signal
import struct

import pytest

from harness import PROGRAMS, need, need_root, run, wait_for
from symbolizer import (LIBC, Symbolizer, addresses_in, build_id, llvm_positions, section_header,
                        symbol, symbolize, symbols)


def names(path, offsets):
    return [frame.name for frame in symbolize(path, offsets)]


def stripped(path, folder, *options):
    run(need("strip"), *options, path, "-o", folder / path.name)
    return folder / path.name


@pytest.mark.parametrize("flags", [(), ("-static",), ("-m32",)])
def test_parts_and_aliases_have_their_functions_name(build, flags):
    program = build("named.c", *flags)
    places = [symbol(program, name).address + 1
              for name in ("hot_static", "hot_static.cold", "__private_name")]
    bare = int(re.search(r"(\w+) t without_size", run("nm", program).stdout)[1], 16)
    assert names(program, places + [bare + 2]) == [
        "hot_static", "hot_static", "public_name", "without_size"]


def test_libc_has_its_public_names():
    wanted = ["malloc", "free", "write", "pthread_mutex_lock", "fopen", "pthread_cond_wait"]
    exported = run(need("nm"), "-D", LIBC).stdout
    places = [int(re.search(rf"(\w+) . {name}@@", exported)[1], 16) for name in wanted]
    assert names(LIBC, places) == wanted


@pytest.mark.parametrize("flags", [("-shared", "-fPIC"), ("-fuse-ld=lld",)])
def test_stripped_code_is_grouped_by_function(build, tmp_path, flags):
    original = build("named.c", "-fno-toplevel-reorder", *flags)
    hot = symbol(original, "hot_static")
    frames = symbolize(stripped(original, tmp_path), addresses_in([hot]))
    assert {frame.name for frame in frames} == {f"named+{hot.address:#x}"}
    assert "no symbols" in frames[0].problem and "DEBUGINFOD_URLS" in frames[0].remedy


def test_code_without_unwind_data_does_not_take_its_neighbours_name(build, tmp_path):
    original = build("named.c", "-shared", "-fPIC", "-fno-toplevel-reorder",
                     "-fno-asynchronous-unwind-tables")
    before = symbol(original, "public_name")
    found = names(stripped(original, tmp_path), addresses_in([symbol(original, "hot_static")]))
    assert set(found) == {f"named+{before.address + before.size:#x}"}


@pytest.mark.parametrize("flags", [
    ("-fuse-ld=bfd",), ("-fuse-ld=gold",), ("-fuse-ld=lld",), ("-fuse-ld=mold",), ("-m32",),
    ("-fcf-protection", "-Wl,-z,ibtplt"), ("-Wl,-z,now", "-no-pie")])
def test_plt_stubs(build, flags):
    program = build("named.c", *flags)
    code = run(need("objdump"), "-d", program).stdout
    stubs = dict(re.findall(r"call +(\w+) <(puts|fflush|abort)[@$]plt>", code))
    assert len(stubs) == 3
    assert names(program, [int(address, 16) + 1 for address in stubs]) == [
        f"{name}@plt" for name in stubs.values()]


@pytest.mark.parametrize("flags", [(), ("-mbranch-protection=standard", "-Wl,-z,pac-plt")])
def test_arm64_names_and_listing(tmp_path, flags):
    (tmp_path / "arm.c").write_text("int callee(void);\nint caller(void) { return -callee(); }\n")
    library = tmp_path / "arm.so"
    run(need("clang", "ld.lld"), "--target=aarch64-linux-gnu", "-O2", "-g", "-shared", "-fPIC",
        "-nostdlib", "-fuse-ld=lld", *flags, tmp_path / "arm.c", "-o", library)
    stub = int(re.search(r"bl\s+0x(\w+)", run(need("llvm-objdump"), "-d", library).stdout)[1], 16)
    assert set(names(library, range(stub, stub + 16, 4))) == {"callee@plt"}
    with Symbolizer() as namer:
        namer.ask(f"file {library}")
        assert namer.name(symbol(library, "caller").address).name == "caller"
        assert f"bl     #{stub:#x} <callee@plt>" in [row[-1] for row in namer.ask("listing")]


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_exported_names_without_section_headers(build, tmp_path, linker):
    original = build("named.c", "-shared", "-fPIC", f"-fuse-ld={linker}")
    run(need("llvm-objcopy"), "--strip-sections", original, tmp_path / "named")
    exported, hot = (symbol(original, name).address for name in ("public_name", "hot_static"))
    assert names(tmp_path / "named", [exported + 1, hot + 1]) == ["public_name", f"named+{hot:#x}"]


def test_symbols_packed_into_gnu_debugdata(build, tmp_path):
    original = build("named.c")
    program = stripped(original, tmp_path)
    run(need("objcopy"), "--only-keep-debug", original, tmp_path / "mini")
    run(need("xz"), tmp_path / "mini")
    run("objcopy", f"--add-section=.gnu_debugdata={tmp_path}/mini.xz", program)
    assert names(program, [symbol(original, "hot_static").address]) == ["hot_static"]


@pytest.mark.parametrize("flags", [(), ("-Csymbol-mangling-version=v0",)])
def test_rust(tmp_path, flags):
    run(need("rustc"), *flags, PROGRAMS / "words.rs", "-o", tmp_path / "words")
    tally = next(found for found in symbols(tmp_path / "words")
                 if "5tally" in found.name and "Tally" in found.name and "closure" not in found.name
                 and not found.name.startswith(("_RNC", "_RI")))
    frame, = symbolize(tmp_path / "words", [tally.address])
    assert re.fullmatch(r"<words::Text<.*> as words::Tally>::tally", frame.name)
    assert frame.brief == "words::Text::tally"


@pytest.mark.parametrize("cgo, mode, linker", [
    ("0", "exe", ""), ("0", "pie", ""), ("1", "exe", ""), ("1", "pie", "-extldflags=-fuse-ld=lld")])
def test_stripped_go(tmp_path, cgo, mode, linker):
    original = tmp_path / "full" / "gopher"
    run(need("go"), "build", "-buildvcs=false", f"-buildmode={mode}", f"-ldflags={linker}", "-o",
        original, cwd=PROGRAMS / "gopher", env={**os.environ, "CGO_ENABLED": cgo})
    program = stripped(original, tmp_path)
    grind = symbol(original, "main.(*Mill).grind")
    offsets = addresses_in([grind])
    frames = symbolize(program, offsets, lines=True)
    assert {frame.name for frame in frames} == {grind.name}
    assert [frame.spots[-1][1:] for frame in frames] == [
        spots[-1][1:] for spots in llvm_positions(original, offsets)]
    source = (PROGRAMS / "gopher" / "main.go").read_text().splitlines()
    assert {(source[frame.spots[0].line - 1].strip(), frame.spots[1].function) for frame in frames
            if frame.spots[1:]} == {("local[i%32] += mill.weigh(i)", "main.(*Mill).weigh")}

    by_name = {found.name.removesuffix(".abi0"): found for found in reversed(symbols(original))}
    with Symbolizer() as namer:
        namer.ask(f"file {program}")

        def frame_at(name, distance=0):
            found = by_name[name]
            return [int(field, 16) for row in namer.ask(f"go {found.address + distance:x}")
                    for field in row[1:]]

        assert frame_at(grind.name) == [0, 0, 0, 0]
        assert frame_at(grind.name, grind.size // 2)[0] >= 32 * 8
        assert frame_at("runtime.goexit", 1)[1] and frame_at("runtime.mcall", 1)[2]
        assert frame_at("runtime.asyncPreempt", 1)[3] and not frame_at("runtime.sigtramp", 1)[1]
        if cgo == "1":
            assert frame_at("from_c") == []
            address = symbol(original, "from_c").address  # some releases export it
            assert namer.name(address).name in ("from_c", f"gopher+{address:#x}")


@pytest.mark.parametrize("name", ["schedule", "__x64_sys_getppid"])
def test_kernel_names(name):
    lines = pathlib.Path("/proc/kallsyms").read_text().splitlines()
    address = next((int(line.split()[0], 16) for line in lines if line.endswith(f" {name}")), 0)
    if not address:
        pytest.skip("the kernel hides its addresses, or has no such function")
    with Symbolizer() as namer:
        namer.ask("kernel")
        assert namer.name(address + 5).name == name


def test_a_hidden_kernel_is_one_frame_with_the_reason(tmp_path):
    need_root("to cover /proc/kallsyms in a mount namespace")
    (tmp_path / "zeros").write_text("0000000000000000 T _stext\n0000000000000000 T schedule\n")
    with Symbolizer(need("unshare"), "-m", "sh", "-c",
                    f'mount --bind {tmp_path}/zeros /proc/kallsyms && exec "$0"') as namer:
        namer.ask("kernel")
        namer.add(0xffffffff81000010, 0xffffffff81200000)
        first, second = namer.frames()
    assert first == second and first.name == "[kernel]"
    assert "/proc/kallsyms hides" in first.problem and "kptr_restrict" in first.remedy


def test_control_codes_in_a_symbol_stay_text(build, tmp_path):
    original = build("named.c")
    run(need("objcopy"), "--redefine-sym", "hot_static=a\x1b[2J\tb", original, tmp_path / "named")
    assert names(tmp_path / "named", [symbol(original, "hot_static").address]) == ["a?[2J?b"]


@pytest.mark.parametrize("field, value", [(24, 1 << 40), (32, 1 << 60), (40, 9999)])
def test_a_damaged_symbol_table_is_reported(build, tmp_path, field, value):
    original = build("named.c")
    data = bytearray(original.read_bytes())
    struct.pack_into("<Q", data, section_header(original, ".symtab") + field, value)
    (tmp_path / "named").write_bytes(data)
    hot = symbol(original, "hot_static")
    frame, = symbolize(tmp_path / "named", [hot.address + 1])
    assert frame.name == f"named+{hot.address:#x}" and "damaged" in frame.problem


def test_random_damage_costs_only_that_module(build, tmp_path):
    original = build("named.c", "-g")
    offsets = addresses_in([symbol(original, "hot_static")])[::8]
    generator = random.Random(1)
    with Symbolizer() as namer:
        namer.ask("lines")
        for number in range(100):
            data = bytearray(original.read_bytes())
            identity = data.index(bytes.fromhex(build_id(original)))
            data[identity] ^= number + 1
            for _ in range(40):
                data[generator.randrange(-6000, 1000)] = generator.choice([0, 0x7f, 0x80, 0xff])
            (tmp_path / str(number)).write_bytes(data)
            namer.ask(f"file {tmp_path / str(number)}")
            namer.ask("parts")
            namer.add(*offsets)
        namer.ask(f"file {original}")
        frame = namer.name(offsets[0])
    assert frame.name == "hot_static" and frame.spots and not frame.problem


def test_helpers_have_no_privileges_and_are_replaced(build):
    program = build("named.c")
    with Symbolizer() as namer:
        namer.ask(f"file {program}")
        assert namer.name(symbol(program, "main").address).name == "main"
        helper, = namer.helpers()
        status = dict(line.split(":\t", 1) for line in
                      pathlib.Path(f"/proc/{helper}/status").read_text().splitlines())
        assert "0" not in status["Uid"].split() and int(status["CapPrm"], 16) == 0
        assert (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1")
        os.kill(helper, signal.SIGKILL)
        assert namer.name(symbol(program, "hot_static").address).name == "hot_static"
        helper, = namer.helpers()
    wait_for(lambda: not os.path.exists(f"/proc/{helper}"), "the helper to end")


def test_a_file_that_shrinks_while_it_is_read(build, tmp_path):
    original = build("named.c", "-g")
    program = pathlib.Path(shutil.copy(original, tmp_path))
    with Symbolizer() as namer:
        namer.ask(f"file {program}")
        namer.ask("lines")
        assert namer.name(symbol(original, "main").address).spots
        os.truncate(program, 100)
        assert namer.ask("parts")[1][1] == "0"
        frame = namer.name(symbol(original, "hot_static").address)
    assert frame.name == "[named]" and "changed" in frame.problem
