"""Each guest boots once, with the programs that its tests need."""
import os
import shutil

import pytest

from guest import HERE, MACHINES, Guest
from harness import BUILD, PROGRAMS, run

WANTED = os.environ.get("STACKTOP_GUESTS", " ".join(MACHINES)).split()
SHAPES = {
    "shapes": (),
    "shapes-static": ("-static",),
    "shapes-fp": ("-fno-omit-frame-pointer",),
    "shapes-fp-only": ("-fno-omit-frame-pointer", "-fno-asynchronous-unwind-tables",
                       "-fno-unwind-tables"),
    "shapes-signed": ("-mbranch-protection=pac-ret+leaf+bti",),
    "shapes-b-key": ("-mbranch-protection=pac-ret+b-key", "-fno-omit-frame-pointer"),
    "shapes-64k": ("-Wl,-z,max-page-size=65536,-z,common-page-size=65536,-z,separate-code",),
}


def equip_arm64(guest):
    for name, flags in SHAPES.items():
        guest.compile(name, PROGRAMS / "shapes.c", "-fno-builtin", *flags)
    guest.compile("bare_assembly", PROGRAMS / "bare_assembly.c", "-fno-omit-frame-pointer")
    guest.compile("tail_call", HERE / "tail_call.c", "-fno-builtin")
    guest.compile("throwing", PROGRAMS / "throwing.c", "-fexceptions", "-static")
    guest.compile("library_work", PROGRAMS / "library_work.c")
    musl = guest.tree / "usr/lib/aarch64-linux-musl"
    guest.compile("musl_work", PROGRAMS / "library_work.c", "-static", "-nostdlib", "-nostdinc",
                  f"-I{guest.tree}/usr/include/aarch64-linux-musl", musl / "crt1.o",
                  musl / "libc.a", "-lgcc")
    run("go", "build", "-ldflags=-s -w", "-o", guest.bin / "gopher", PROGRAMS / "spin.go",
        env={"GOCACHE": str(BUILD / "go-cache"), **os.environ, "GOARCH": "arm64"})
    shutil.copy(guest.tree / "usr/bin/sqlite3", guest.bin)
    shutil.copy(PROGRAMS.parent / "workloads" / "busy.sql", guest.root)
    for tool in ("tools/symbolize", "guests/compare_trace"):
        shutil.copy(guest.machine.build / "tests" / tool, guest.bin)
    (guest.root / "lib").mkdir()
    for library in guest.tree.glob("**/lib/aarch64-linux-gnu/*.so.?"):
        if library.exists():
            shutil.copy(library, guest.root / "lib")


@pytest.fixture(scope="session")
def boot(tmp_path_factory):
    guests = {}

    def ready_guest(architecture, equip=None, *options):
        if architecture not in WANTED:
            pytest.skip(f"{architecture} is not among GUESTS")
        key = (architecture, equip)
        if key not in guests or guests[key].qemu.poll() is not None:
            guest = Guest(architecture, tmp_path_factory.mktemp(architecture))
            if equip:
                equip(guest)
            guest.boot(*options)
            guests[key] = guest
            guest.stock_paranoid = int(guest.run("sysctl -n kernel.perf_event_paranoid").stdout)
        guests[key].reset()
        return guests[key]

    yield ready_guest
    for guest in guests.values():
        guest.close()


@pytest.fixture(params=MACHINES)
def guest(boot, request):
    return boot(request.param)


@pytest.fixture
def arm64(boot):
    """Its clock counts instructions, so shares hold however little time the host gives it. That
    makes its CPUs take turns, which is too slow for the tests that keep several busy."""
    return boot("arm64", equip_arm64, "-icount", "shift=2")
