"""Following a process's perf map and jitdump file."""
import os
import pathlib
import struct
import subprocess

import pytest

from harness import capped, need, need_root
from symbolizer import Symbolizer


@pytest.fixture
def target(spawn):
    """A namer on an idle process, and the path of that process's map."""
    pid = spawn("sleep", "600").pid
    path = pathlib.Path(f"/tmp/perf-{pid}.map")
    path.unlink(missing_ok=True)
    with Symbolizer(**capped(seconds=30)) as namer:
        namer.ask(f"jit {pid:x} java")
        yield namer, path
    path.unlink(missing_ok=True)


def names(namer):
    return [frame.name for frame in namer.frames()]


def test_earlier_samples_keep_their_names_when_an_address_is_reused(target):
    namer, path = target
    with path.open("w", buffering=1) as file:
        file.write("1000 100 first\n2000 100 JS:~tiered a.js:1\n")
        namer.add(0x1010, 0x2000)
        file.write("1008 10 second\n3000 100 JS:*tiered a.js:1\n")
        namer.add(0x1010, 0x1020, 0x3000)
    assert names(namer) == ["first", "tiered a.js:1", "second", "first", "tiered a.js:1"]


def test_a_map_that_comes_later_names_earlier_samples(target):
    namer, path = target
    namer.add(0x1000, 0x2000)
    assert names(namer) == ["[java JIT]"] * 2
    assert f"jcmd {path.stem[5:]} Compiler.perfmap" in namer.frames()[0].remedy
    path.write_text("0x1000 0x100 void Spin.one()\n")
    assert names(namer) == ["void Spin.one()", "[java JIT]"]
    path.write_text("0x2000 0x100 void Spin.two()\n0x1000 0x100 void Spin.three()\n")
    namer.add(0x1000)
    assert names(namer) == ["void Spin.one()", "void Spin.two()", "void Spin.three()"]
    assert not namer.frames()[0].problem


@pytest.mark.parametrize("kind, reason", [
    ("fifo", "not a plain file"), ("link", "not a plain file"), ("stale", "older than"),
    ("foreign", "another user"), ("huge", "beyond the limit")])
def test_maps_that_are_refused(target, tmp_path, kind, reason):
    namer, path = target
    real = tmp_path / "map" if kind in ("fifo", "link") else path
    real.write_text("" if kind == "huge" else "1000 100 planted\n")
    if kind == "fifo":
        os.mkfifo(path)
    elif kind == "link":
        path.symlink_to(real)
    elif kind == "stale":
        os.utime(path, (1e9, 1e9))
    elif kind == "huge":
        os.truncate(path, 1 << 40)
    else:
        need_root("to give a file away")
        os.chown(path, 65534, 65534)
    frame = namer.name(0x1000)
    assert frame.name == "[java JIT]" and reason in frame.problem


def test_a_map_in_a_container_goes_by_the_inner_pid(spawn):
    need_root("to make a container")
    outer = spawn(need("unshare"), "-mpf", "sh", "-c", "mount -t tmpfs none /tmp && "
                  "echo '1000 100 inside' > /tmp/perf-$$.map && echo && exec sleep 600",
                  stdout=subprocess.PIPE)
    assert outer.stdout.readline()
    pid = int(pathlib.Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
    with Symbolizer() as namer:
        namer.ask(f"jit {pid:x} node")
        assert namer.name(0x1000).name == "inside"
        assert "--perf-basic-prof" in namer.name(0x2000).remedy


def test_a_jitdump_is_announced_by_its_mapping(target, tmp_path):
    namer, _ = target
    body = struct.pack("<IIQQQQ", 0, 0, 0x1000, 0x1000, 4, 0) + b"dumped\0" + bytes(4)
    (tmp_path / "jit-1.dump").write_bytes(struct.pack("<6I2Q", 0x4a695444, 1, 40, 0, 0, 0, 0, 0) +
                                          struct.pack("<IIQ", 0, 16 + len(body), 1) + body)
    namer.map(0, f"0-1000 r-xp 0 0:0 0 {tmp_path}/jit-1.dump")
    assert namer.name(0x1002).name == "dumped"
