"""Finding the file behind a mapping: deleted, replaced, in memory, or in a container."""
import os
import pathlib
import shutil
import subprocess
import tempfile

import pytest

from harness import need, need_root, run
from symbolizer import ELF, MISSING, TOOL, Symbolizer, build_id, symbol

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


@pytest.fixture
def folder(public_folder):
    path = pathlib.Path(tempfile.mkdtemp(dir=public_folder))
    path.chmod(0o755)
    return path


@pytest.fixture
def start(spawn):
    """Starts a program that says "ready"."""
    def start_program(*command, **options):
        process = spawn(*command, stdout=subprocess.PIPE, **options)
        assert process.stdout.readline() == b"ready\n"
        return process
    return start_program


@pytest.fixture(params=["privileged", "unprivileged"])
def user(request, folder):
    """How to start the target, and how the namer."""
    if request.param == "privileged":
        need_root("to follow map_files")
        return {}, {}
    options = NOBODY if os.geteuid() == 0 else {}
    return options, {"tool": shutil.copy(TOOL, folder), **options}


def code_mapping(pid, name):
    lines = pathlib.Path(f"/proc/{pid}/maps").read_text().splitlines()
    return next(line for line in lines if "r-xp" in line and name in line)


def hot_frame(original, pid, mapping, identity="-", parent=0, **options):
    with Symbolizer(**options) as namer:
        namer.map(pid, mapping, identity, parent)
        return namer.name(symbol(original, "hot_static").address)


def end(process):
    process.kill()
    process.wait()


def impostor(original, path):
    """Puts at `path` a new file with other names and another build id."""
    data = original.read_bytes().replace(b"hot_static", b"not_static")
    path.unlink(missing_ok=True)
    path.write_bytes(data.replace(bytes.fromhex(build_id(original)), bytes(20)))


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_the_bias_is_where_the_program_was_loaded(build, start, linker):
    pid = start(build("named.c", f"-fuse-ld={linker}"), "wait").pid
    first = next(line for line in pathlib.Path(f"/proc/{pid}/maps").read_text().splitlines()
                 if line.endswith("/named"))
    with Symbolizer() as namer:
        assert namer.map(pid, code_mapping(pid, "/named")) == (1, ELF, int(first.split("-")[0], 16))


def test_a_replaced_program_is_named_from_what_is_mapped(build, start, folder, user):
    original = build("named.c")
    pid = start(shutil.copy(original, folder), "wait", **user[0]).pid
    impostor(original, folder / "named")
    assert hot_frame(original, pid, code_mapping(pid, "/named"), **user[1]).name == "hot_static"


def test_a_program_in_a_memfd(build, start, user):
    original = build("named.c")
    with os.fdopen(os.memfd_create("packed"), "wb") as memory:
        memory.write(original.read_bytes())
        memory.flush()
        pid = start(f"/proc/self/fd/{memory.fileno()}", "wait", pass_fds=[memory.fileno()],
                    **user[0]).pid
    assert hot_frame(original, pid, code_mapping(pid, "packed"), **user[1]).name == "hot_static"


@pytest.mark.parametrize("by_build_id", [False, True])
def test_after_the_process_has_gone(build, start, folder, by_build_id):
    original = build("named.c")
    process = start(shutil.copy(original, folder), "wait")
    arguments = (original, process.pid, code_mapping(process.pid, "/named"),
                 build_id(original) if by_build_id else "-")
    end(process)
    assert hot_frame(*arguments).name == "hot_static"
    os.link(folder / "named", folder / "keeps the inode number")
    impostor(original, folder / "named")
    frame = hot_frame(*arguments)
    assert frame.name == "[named]" and "replaced" in frame.problem


def test_one_module_serves_every_copy_of_a_build(build, folder):
    original = build("named.c")
    run(need("strip"), original, "-o", folder / "stripped")
    with Symbolizer() as namer:
        ids = [namer.ask(f"file {path}")[0][0]
               for path in (folder / "stripped", original, shutil.copy(original, folder))]
    assert ids == ["1", "2", "2"]


def test_descriptors_are_bounded(build, folder):
    original = build("named.c", "-Wl,--build-id=none")
    hot = symbol(original, "hot_static").address
    with Symbolizer(need("prlimit"), "--nofile=64") as namer:
        for number in range(300):
            namer.ask(f"file {shutil.copy(original, folder / str(number))}")
            namer.add(hot)
        assert {frame.name for frame in namer.frames()} == {"hot_static"}


def test_only_regular_files_are_opened(folder):
    os.mkfifo(folder / "fifo")
    (folder / "loop").symlink_to("loop")
    (folder / "text").write_text("not a program\n" * 10)
    with Symbolizer() as namer:
        for path in (folder / "fifo", folder / "loop", folder / "text", folder, "/dev/null",
                     "/proc/self/status"):
            assert int(namer.ask(f"file {path}")[0][1]) == MISSING
            assert namer.name(0x1000).problem


def test_the_vdso_is_named_from_our_own():
    with Symbolizer() as namer:
        assert namer.map(os.getpid(), code_mapping(os.getpid(), "[vdso]"))[1] == ELF
        namer.add(*range(0, 0x2000, 2))
        assert any(frame.name.endswith("clock_gettime") for frame in namer.frames())
        assert namer.map(os.getpid(), code_mapping(os.getpid(), "[vdso]"), "ab" * 20)[1] == MISSING


@pytest.mark.parametrize("flags", [("-no-pie",), ("-pie", "-Wl,-z,max-page-size=0x200000")])
def test_text_moved_to_anonymous_memory(build, start, flags):
    program = build("huge_text.c", *flags)
    pid = start(program).pid
    with Symbolizer() as namer:
        mapping = code_mapping(pid, " 00:00 0 ")
        bias = namer.map(pid, mapping)[2]
        assert namer.name(int(mapping.split("-")[0], 16) - bias).name == "moved_function"
        assert namer.map(pid, "40000000-40200000 r-xp 0 00:00 0 //anon") is None


def test_unwind_data_comes_from_the_debug_file_too(build, folder):
    original = build("named.c", "-g", "-gz", "-fno-asynchronous-unwind-tables")
    run(need("objcopy"), "--only-keep-debug", original, folder / "named.debug")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={folder}/named.debug", original,
        folder / "named")
    with Symbolizer() as namer:
        namer.ask(f"file {original}")
        own = namer.ask("parts")
        namer.ask(f"file {folder}/named")
        assert namer.ask("parts") == own and all(int(size, 16) for _, size, _ in own)


@pytest.fixture
def image(build, folder):
    """A root file system with a stripped program, whose debug file is reached by absolute links."""
    need_root("to make containers")
    original = build("named.c", "-g", "-static")
    identity = build_id(original)
    debug = folder / "image/usr/lib/debug/.build-id" / identity[:2] / f"{identity[2:]}.debug"
    debug.parent.mkdir(parents=True)
    run(need("strip"), original, "-o", folder / "image/named")
    run("objcopy", "--only-keep-debug", original, folder / "image/kept")
    debug.symlink_to("/../../kept")
    return original, folder / "image", debug


def contained(start, root, setup="true"):
    """The pid, as we see it, of /named in new mount and PID namespaces."""
    outer = start(need("unshare"), "-mpf", "sh", "-c", f"{setup} && exec chroot {root} /named wait")
    return int(pathlib.Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())


def as_the_kernel_reports(mapping):
    return " ".join(mapping.split()[:5] + ["/named"])


def test_a_container_on_overlayfs(start, folder, image):
    original, lower, _ = image
    for name in ("top", "merged"):
        (folder / name).mkdir()
    setup = (f"mount -t tmpfs top {folder}/top && mkdir {folder}/top/upper {folder}/top/work && "
             f"mount -t overlay overlay -o lowerdir={lower},upperdir={folder}/top/upper,"
             f"workdir={folder}/top/work {folder}/merged")
    if run(need("unshare"), "-m", "sh", "-c", setup, status=None).returncode:
        pytest.skip("overlayfs cannot be mounted here")
    pid = contained(start, folder / "merged", setup)
    mapping = as_the_kernel_reports(code_mapping(pid, "/named"))
    gone = start(original, "wait")
    end(gone)
    for identity in ("-", build_id(original)):
        assert hot_frame(original, pid, mapping, identity).name == "hot_static"
        assert hot_frame(original, gone.pid, mapping, identity, parent=pid).name == "hot_static"
        assert hot_frame(original, gone.pid, mapping, identity).name == "[named]"


@pytest.mark.parametrize("target", ["{}/outside", "../../../../../../outside"])
def test_links_do_not_lead_out_of_a_container(start, folder, image, target):
    original, root, debug = image
    (root / "kept").rename(folder / "outside")
    debug.unlink()
    debug.symlink_to(target.format(folder))
    pid = contained(start, root)
    mapping = as_the_kernel_reports(code_mapping(pid, "/named"))
    assert hot_frame(original, pid, mapping).name.startswith("named+0x")


@pytest.mark.parametrize("closed", [None, "file", "folder"])
def test_source_is_read_with_the_owners_rights(start, folder, closed):
    need_root("to run a program as another user")
    source = folder / "private" / "secret.c"
    source.parent.mkdir(0o700 if closed == "folder" else 0o755)
    source.write_text('#include <unistd.h>\nint main(void) { write(1, "ready\\n", 6); pause(); }\n')
    source.chmod(0o640 if closed == "file" else 0o644)
    run(need("gcc"), "-g", source, "-o", folder / "secret")
    pid = start(folder / "secret", **NOBODY).pid
    with Symbolizer(extra_groups=[0]) as namer:
        namer.map(pid, code_mapping(pid, "/secret"))
        namer.name(symbol(folder / "secret", "main").address)
        (_, problem), *rows = namer.ask("listing")
        assert {row[0] for row in rows} == ({"code"} if closed else {"code", "source"})
        assert ("may not read" in problem) == bool(closed)
        for task in pathlib.Path(f"/proc/{namer.process.pid}/task").iterdir():
            assert "Uid:\t0\t0\t0\t0\n" in (task / "status").read_text()
