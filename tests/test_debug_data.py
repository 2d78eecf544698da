"""Lines, inline chains, listings, and finding or downloading the files that hold them."""
import os
import re
import shutil
import signal
import socket
import struct
import subprocess

import pytest

from harness import PROGRAMS, ROOT, need, need_root, run, wait_for
from symbolizer import (LIBC, Symbolizer, addresses_in, build_id, corpus, disagreements,
                        installed_debug_file, sample_addresses, symbol, symbolize, symbols)

CHAIN = ["hot_static", "inlined", "innermost"]


def chains(path, original=None, **options):
    offsets = addresses_in([symbol(original or path, "hot_static")])
    return [[spot.function for spot in frame.spots]
            for frame in symbolize(path, offsets, lines=True, **options)]


def assert_agreement(path, reference=None, **options):
    offsets = addresses_in(found for found in symbols(reference or path) if found.name != "_start")
    assert disagreements(path, offsets, reference=reference, **options) == []


def separate(original, folder, debug_file):
    debug_file.parent.mkdir(exist_ok=True)
    run(need("objcopy"), "--only-keep-debug", original, debug_file)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", original, folder / "named")
    return folder / "named"


@pytest.fixture(scope="module")
def current_libdwarf(tmp_path_factory):
    """The tool, with its DWARF code built against libdwarf 2.x."""
    prefix = (ROOT / "build" / "tools" / "conda").resolve()
    if not (prefix / "include" / "libdwarf.h").exists():
        pytest.skip("libdwarf 2.x is not installed in build/tools/conda")
    folder = tmp_path_factory.mktemp("libdwarf")
    for header in ("dwarf.h", "libdwarf.h"):
        shutil.copy(prefix / "include" / header, folder)
    sources = [path for part in ("base", "profile", "symbols")
               for path in (ROOT / "src" / part).glob("*.c")]
    run(need("gcc"), "-w", "-D_GNU_SOURCE", f"-I{ROOT}/include", f"-I{folder}", *sources,
        ROOT / "tests/tools/symbolize.c", prefix / "lib/libdwarf.so", f"-Wl,-rpath,{prefix}/lib",
        "-liberty", "-llzma", "-lzstd", "-ldeflate", "-lunistring", "-o", folder / "symbolize")
    return {"tool": folder / "symbolize"}


@pytest.fixture(params=["system libdwarf", "libdwarf 2.x"])
def library(request):
    return request.getfixturevalue("current_libdwarf") if "2.x" in request.param else {}


def test_agreement_with_llvm_symbolizer_on_real_programs(tmp_path):
    if not os.path.exists(LIBC) or not installed_debug_file(LIBC).exists():
        pytest.skip("the C library's debug file is not installed")
    for name, path, symbol_file in corpus(tmp_path):
        different = disagreements(path, sample_addresses(symbol_file or path, 2500), symbol_file)
        assert len(different) <= 2500 * 0.005, (name, different[:3])


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-gdwarf-5 -gdwarf64", "-g -m32",
                                   "-gdwarf-4 -gsplit-dwarf", "-gdwarf-5 -gsplit-dwarf"])
def test_every_kind_of_dwarf(tmp_path, library, compiler, flags):
    """Two units, so that offsets within the sections are not all zero."""
    others = ["-Dmain=other", "-Dhot_static=cool", "-Dpublic_name(n)=twin(n)", "-Dalias(name)=weak"]
    for name, renames in (("other", others), ("named", [])):
        run(need(compiler), "-O2", "-ffunction-sections", *flags.split(), *renames, "-c",
            PROGRAMS / "named.c", "-o", f"{name}.o", cwd=tmp_path)
    run(compiler, *flags.split(), "other.o", "named.o", "-o", "named", cwd=tmp_path)
    assert CHAIN in chains(tmp_path / "named", **library)
    if "split" not in flags:
        assert_agreement(tmp_path / "named", **library)
        return
    expected = chains(tmp_path / "named", **library)
    if compiler == "clang":
        assert_agreement(tmp_path / "named", **library)
    for file in tmp_path.glob("*.dwo"):
        file.rename(file.with_suffix(".part"))
    frame, = symbolize(tmp_path / "named", [symbol(tmp_path / "named", "hot_static").address],
                       lines=True, **library)
    assert frame.spots[0].line and "named.dwo, is missing" in frame.problem
    if (compiler, flags) != ("gcc", "-gdwarf-5 -gsplit-dwarf"):  # which no packer here can read
        run(need("llvm-dwp"), "other.part", "named.part", "-o", "named.dwp", cwd=tmp_path)
        assert chains(tmp_path / "named", **library) == expected


@pytest.mark.parametrize("compiler, flags", [("clang++", ()), ("g++", ("-flto",))])
def test_templates_and_lambdas(build, library, compiler, flags):
    program = build("containers.cpp", "-g", *flags, compiler=compiler)
    assert len(disagreements(program, sample_addresses(program, 1000), **library)) <= 5


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(build, tmp_path, library, method):
    original = build("named.c", "-g")
    run(need("objcopy"), f"--compress-debug-sections={method}", original, tmp_path / "named")
    assert_agreement(tmp_path / "named", original, **library)


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5"])
def test_dwz(build, tmp_path, library, flags):
    original = build("named.c", flags)
    for name in ("named", "twin"):
        shutil.copy(original, tmp_path / name)
    run(need("dwz"), "-m", "shared.debug", "named", "twin", cwd=tmp_path)
    assert_agreement(tmp_path / "named", original, **library)
    (tmp_path / "shared.debug").unlink()
    frame, = symbolize(tmp_path / "named", [symbol(original, "main").address], True, **library)
    assert frame.name == "main" and "shared.debug, is missing" in frame.problem


@pytest.mark.parametrize("place, flags", [("", ()), (".debug", ("-Wl,--build-id=none",))])
def test_debug_links(build, tmp_path, place, flags):
    original = build("named.c", "-g", *flags)
    debug_file = tmp_path / place / "named.debug"
    program = separate(original, tmp_path, debug_file)
    assert_agreement(program, original)

    hot = symbol(original, "hot_static").address
    run("objcopy", "--only-keep-debug", build("named.c", "-g", "-O1", *flags), debug_file)
    assert symbolize(program, [hot])[0].name == f"named+{hot:#x}"
    debug_file.unlink()
    os.mkfifo(debug_file)
    assert symbolize(program, [hot])[0].name == f"named+{hot:#x}"


@pytest.mark.parametrize("section", ["info", "abbrev", "line"])
def test_damaged_dwarf_costs_lines_but_not_names(build, tmp_path, section):
    original = build("named.c", "-g")
    (tmp_path / "junk").write_bytes(struct.pack("<IH", 200, 5) + bytes(range(150, 250)) * 2)
    run(need("objcopy"), f"--update-section=.debug_{section}={tmp_path}/junk", original,
        tmp_path / "named")
    frame, = symbolize(tmp_path / "named", [symbol(original, "hot_static").address], lines=True)
    assert frame.name == "hot_static" and "damaged" in frame.problem


def test_names_do_not_wait_for_debug_data(build):
    program = build("named.c", "-g")
    with Symbolizer() as namer:
        namer.ask(f"file {program}")
        namer.name(symbol(program, "main").address)
        before = namer.helpers()
        namer.ask("lines")
        namer.frames()
        reader, = set(namer.helpers()) - set(before)
        os.kill(reader, signal.SIGSTOP)
        namer.add(symbol(program, "hot_static").address)
        wait_for(lambda: namer.ask("work") and namer.frames(wait=False)[-1].name == "hot_static",
                 "the name")
        assert namer.ask("work") == [["reading debug data"]]
        os.kill(reader, signal.SIGCONT)
        assert namer.frames()[-1].spots


def test_listing(tmp_path):
    text = (PROGRAMS / "named.c").read_text().replace("    inlined(n);", "\tinlined(n); /* \x1b */")
    (tmp_path / "named.c").write_text("\ufeff" + text, newline="\r\n")
    run(need("gcc"), "-O2", "-g", "named.c", "-o", "named", cwd=tmp_path)
    parts = [symbol(tmp_path / "named", name) for name in ("hot_static.cold", "hot_static")]
    with Symbolizer() as namer:
        namer.ask(f"file {tmp_path}/named")
        namer.add(*(part.address for part in parts))
        namer.frames()
        heading, *rows = namer.ask("listing")
    code = [row[1:] for row in rows if row[0] == "code"]
    source = {row[1]: row[2] for row in rows if row[0] == "source"}
    assert heading == [f"{tmp_path}/named.c", ""]
    assert [int(offset, 16) + byte for offset, size, _, _ in code
            for byte in range(int(size, 16))] == addresses_in(parts)
    assert {source[line] for _, _, line, text in code if text.startswith("imul")} == {
        "        inlined(n); /* ? */"}
    assert any(re.fullmatch(r"call +0x\w+ <abort@plt>", text) for *_, text in code)


def test_listing_of_stripped_code(build, tmp_path):
    original = build("named.c")
    run(need("strip"), original, "-o", tmp_path / "named")
    hot = symbol(original, "hot_static")
    with Symbolizer() as namer:
        namer.ask(f"file {tmp_path}/named")
        namer.name(hot.address + 9)
        (_, problem), *code = namer.ask("listing")
    assert "no debug data" in problem
    assert (int(code[0][1], 16), sum(int(row[2], 16) for row in code)) == (hot.address, hot.size)


def start_debuginfod(spawn, served):
    """It cannot be told where to listen, so it gets a network that has only loopback. Returns the
    command that enters that network, and the address."""
    need_root("to make a network namespace")
    server = spawn(need("unshare", "nsenter", "ip", "debuginfod", "curl"), "-n", "sh", "-c",
                   'ip link set lo up && echo && exec debuginfod -p 8002 -d :memory: -F "$0"',
                   served, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert server.stdout.readline()
    enter, url = ("nsenter", f"--net=/proc/{server.pid}/ns/net"), "http://127.0.0.1:8002"
    wanted = [f"{url}/buildid/{build_id(path)}/debuginfo" for path in served.iterdir()]
    wait_for(lambda: not run(*enter, "curl", "--noproxy", "*", "--fail", "--fail-early", *wanted,
                             status=None, text=False).returncode, "the server's scan")
    return enter, url


def client_environment(folder):
    return {**os.environ, "DEBUGINFOD_CACHE_PATH": str(folder / "cache"), "no_proxy": "*"}


def test_debuginfod(build, spawn, tmp_path):
    originals = [build("named.c", "-g", level) for level in ("-O1", "-O2", "-Os")]
    served = tmp_path / "served"
    served.mkdir()
    for number, original in enumerate(originals):
        run(need("strip"), original, "-o", tmp_path / f"program{number}")
        if number < 2:
            run("objcopy", "--only-keep-debug", original, served / f"{number}.debug")
    run(need("dwz"), "-m", "shared.debug", "0.debug", "1.debug", cwd=served)
    enter, url = start_debuginfod(spawn, served)
    hot = [symbol(original, "hot_static") for original in originals]
    environment = client_environment(tmp_path)
    frame, = symbolize(tmp_path / "program0", [hot[0].address], env=environment)
    assert frame.name.startswith("program0+") and not (tmp_path / "cache").exists()

    with Symbolizer(*enter, env={**environment, "DEBUGINFOD_URLS": url}) as namer:
        for number, count in enumerate((1, hot[1].size, 2)):
            namer.ask(f"file {tmp_path}/program{number}")
            namer.add(*addresses_in([hot[number]])[:count])
        assert re.fullmatch(r"downloading program1 \d+%",
                            wait_for(lambda: namer.ask("work"), "a download")[0][0])
        namer.ask("lines")
        *found, _, unknown = namer.frames()
    assert {(frame.name, frame.problem) for frame in found} == {("hot_static", "")}
    assert CHAIN in [[spot.function for spot in frame.spots] for frame in found]
    assert unknown.name.startswith("program2+") and "no server has" in unknown.remedy


def test_a_slow_download_shows_its_progress_and_holds_up_nothing(build, tmp_path):
    original = build("named.c", "-g")
    run(need("strip"), original, "-o", tmp_path / "named")
    body = original.read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as server, Symbolizer(env={
            **client_environment(tmp_path),
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}"}) as namer:
        namer.ask(f"file {tmp_path}/named")
        namer.add(symbol(original, "hot_static").address)
        wait_for(lambda: namer.ask("work"), "the download")
        server.settimeout(30)
        with server.accept()[0] as client:
            assert build_id(original).encode() in client.recv(4096)
            half = len(body) // 2 + 1
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(body))
            client.sendall(body[:half])
            wait_for(lambda: namer.ask("work") == [["downloading named 50%"]], "progress")
            assert namer.frames(wait=False)[0].name.startswith("named+0x")
            client.sendall(body[half:])
        assert namer.frames()[0].name == "hot_static"
