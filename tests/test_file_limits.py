"""The stated limits on what a profiled program's files hold, under a cap on memory and time."""
import os
import pathlib
import re
import resource
import shutil
import struct

import pytest

from harness import STACKTOP, Stacks, capped, need, run
from sampling import need_x86
from symbolizer import Symbolizer, section_header, symbol, symbolize

MIB = 1 << 20
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")


def compiled(folder, text):
    (folder / "made.c").write_text(text)
    run(need("gcc"), "-O1", "-g", "made.c", "-o", "made", cwd=folder)
    return folder / "made"


def stacks_of(program, *arguments):
    return Stacks.parse(run(STACKTOP, "--format", "folded", "--", program, *arguments,
                            **capped(512 * MIB, seconds=30)).stdout)


def listing_of(program, function):
    with Symbolizer(**capped()) as namer:
        namer.ask(f"file {program}")
        namer.name(symbol(program, function).address)
        (_, problem), *rows = namer.ask("listing")
    return problem, rows


@pytest.mark.parametrize("offset_at, count_at, entry_size, limit",
                         [(0x20, 0x38, 56, 256), (0x28, 0x3c, 64, 16384)],
                         ids=["segments", "sections"])
def test_tables_of_headers(build, tmp_path, offset_at, count_at, entry_size, limit):
    original = build("named.c")
    data = bytearray(original.read_bytes())
    (start,), (count,) = (struct.unpack_from("<Q", data, offset_at),
                          struct.unpack_from("<H", data, count_at))
    struct.pack_into("<Q", data, offset_at, len(data))
    data += data[start:start + count * entry_size].ljust((limit + 1) * entry_size, b"\0")

    def main_with(entries):
        struct.pack_into("<H", data, count_at, entries)
        (tmp_path / "named").write_bytes(data)
        return symbolize(tmp_path / "named", [symbol(original, "main").address], **capped())[0]

    assert main_with(limit).name == "main"
    assert "damaged" in main_with(limit + 1).problem


def test_inlined_calls_lose_their_middle(tmp_path):
    calls = "".join(f"static inline __attribute__((always_inline)) void f{n}(void) "
                    f"{{ f{n + 1}(); }}\n" for n in reversed(range(300)))
    program = compiled(tmp_path, '#define f300() __asm__("nop")\n' + calls +
                       "int main(void) { f0(); }\n")
    start = symbol(program, "main").address
    frames = symbolize(program, range(start, start + 8), lines=True, **capped())
    names = max(([spot.function for spot in frame.spots] for frame in frames), key=len)
    assert names == ["main"] + [f"f{n}" for n in range(45, 300)]


@pytest.mark.parametrize("size, used", [(64 * MIB, 64 * MIB), (64 * MIB + 1, 0), (1 << 40, 0)])
def test_debug_frame(build, tmp_path, size, used):
    original = build("named.c", "-g", *NO_TABLES)
    data = bytearray(original.read_bytes())
    struct.pack_into("<Q", data, section_header(original, ".debug_frame") + 32, size)
    (tmp_path / "named").write_bytes(data)
    os.truncate(tmp_path / "named", len(data) + size)
    with Symbolizer(**capped()) as namer:
        namer.ask(f"file {tmp_path}/named")
        assert int(namer.ask("parts")[-1][1], 16) == used


def test_a_listing_is_cut(tmp_path):
    need_x86()
    program = compiled(tmp_path, 'int main(void) { __asm__(".fill 262144, 8, 0x841f0f"); }\n')
    sizes = [int(row[2], 16) for row in listing_of(program, "main")[1] if row[0] == "code"]
    assert MIB - 16 < sum(sizes) <= MIB


def test_a_huge_source_file_is_not_shown(tmp_path):
    program = compiled(tmp_path, "int main(void) { return 0; }\n")
    os.truncate(tmp_path / "made.c", 64 * MIB)
    assert {row[0] for row in listing_of(program, "main")[1]} == {"code", "source"}
    os.truncate(tmp_path / "made.c", 64 * MIB + 1)
    problem, rows = listing_of(program, "main")
    assert "64 MiB" in problem and {row[0] for row in rows} == {"code"}


def test_a_helper_gets_half_of_the_memory(build):
    program = build("named.c")
    half = os.sysconf("SC_PHYS_PAGES") // 2 * resource.getpagesize()
    with Symbolizer() as namer:
        namer.ask(f"file {program}")
        namer.name(symbol(program, "main").address)
        helper, = (pathlib.Path(f"/proc/{pid}") for pid in namer.helpers())
        limit = int(re.search(r"Max data size +(\d+)", (helper / "limits").read_text())[1])
        mapped = int((helper / "statm").read_text().split()[0]) * resource.getpagesize()
    assert half <= limit <= half + mapped + 64 * MIB


def test_512_files_stay_open(build, tmp_path):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 8192:
        pytest.skip("needs a hard limit of 8192 descriptors")
    original = build("named.c", "-Wl,--build-id=none")
    with Symbolizer(need("prlimit"), "--nofile=8192", **capped()) as namer:
        for number in range(600):
            namer.ask(f"file {shutil.copy(original, tmp_path / str(number))}")
        descriptors = pathlib.Path(f"/proc/{namer.process.pid}/fd").iterdir()
        assert sum(path.readlink().parent == tmp_path for path in descriptors) == 512


def test_unwind_entries(build):
    need_x86()
    stacks = stacks_of(build("long_entries.c"))
    usual = {function: stacks.having(function).user().most_common(1)[0][0]
             for function in ("long_entry", "deep_states", "too_long", "too_deep", "uncached")}
    assert usual["long_entry"][-2] == usual["deep_states"][-2] == "main"
    assert usual["too_long"][1:] == ("[incomplete: no unwind data]", "too_long")
    assert usual["too_deep"][1:] == ("[incomplete: bad unwind data]", "too_deep")
    assert usual["uncached"][1:] == ("[incomplete: bad unwind data]", *["uncached"] * 4)


def test_an_index_that_claims_four_billion_entries(build, tmp_path):
    data = bytearray(build("shapes.c").read_bytes())
    header = data.index(struct.pack("<II", 0x6474e550, 4))  # PT_GNU_EH_FRAME, readable
    struct.pack_into("<Q", data, header + 32, 1 << 36)
    struct.pack_into("<I", data, struct.unpack_from("<Q", data, header + 8)[0] + 8, 2**32 - 1)
    program = pathlib.Path(shutil.copy(build("shapes.c"), tmp_path))
    program.write_bytes(data)
    assert stacks_of(program, "chain").having("leaf")


def test_many_entries_that_share_a_huge_one_are_read_quickly(build, tmp_path):
    common = struct.pack("<II5B", MIB, 2**32 - 1, 1, 0, 1, 0x78, 16).ljust(MIB + 4, b"\0")
    (tmp_path / "frames").write_bytes(common + struct.pack("<IIQQ", 20, 0, 1, 1) * 1_000_000)
    run(need("objcopy"), "--add-section", f".debug_frame={tmp_path}/frames",
        build("shapes.c", *NO_TABLES), tmp_path / "shapes")
    assert stacks_of(tmp_path / "shapes", "chain").having("leaf")
