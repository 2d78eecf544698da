"""Where files go and what survives: streaming, full disks, links, rotation and triggers."""
import os
import random
import signal
import subprocess

import pytest

from exports import chrome_stacks, convert, folded, pprof_top
from harness import STACKTOP, Stacks, need, need_root, run, stacktop, wait_for
from recording import MS, Recording, steady
from sampling import NOBODY


def samples_in(path):
    result = stacktop("-i", path, "--format", "folded", "-o", "-", status=None)
    return Stacks.parse(result.stdout).total()


@pytest.fixture
def source(tmp_path):
    return steady({("main", "work"): 10}).save(tmp_path / "in.stacktop")


@pytest.fixture
def busy(build, spawn):
    return spawn(build("split.c"), 600, stdout=subprocess.DEVNULL)


def varied(path, count=12000):
    """Many blocks of stacks that all differ, so it neither compresses nor fits a small ceiling."""
    recording, chance = Recording(), random.Random(1)
    thread = recording.thread("app", 100, "app", 100)
    for time in range(1, count + 1):
        recording.sample(thread, time * MS - chance.randrange(9999),
                         [f"f{chance.randrange(60)}" for _ in range(5)])
        if time % 500 == 0:
            recording.end_block()
    return recording.save(path)


def test_a_recording_opens_while_it_grows_and_after_kill(busy, spawn, tmp_path):
    path = tmp_path / "run.stacktop"
    recorder = spawn(STACKTOP, "-b", "-p", busy.pid, "-o", path)
    seen = wait_for(lambda: (count := samples_in(path)) > 300 and count, "samples on disk")
    recorder.kill()
    recorder.wait()
    assert folded(path).total() >= seen and folded(path).having("sixty")
    assert "cut short" in stacktop("-i", path, "-o", tmp_path / "a.folded").stderr


def test_a_pipe_is_live_and_its_end_ends_the_run(busy, spawn, tmp_path):
    sender = spawn(STACKTOP, "-p", busy.pid, "-o", "-", stdout=subprocess.PIPE)
    receiver = spawn(STACKTOP, "-i", "-", "-o", tmp_path / "copy.stacktop", stdin=sender.stdout)
    sender.stdout.close()
    wait_for(lambda: samples_in(tmp_path / "copy.stacktop") > 100, "samples through the pipe")
    assert sender.poll() is None
    receiver.kill()
    assert sender.wait(30) == 0


def test_a_stalled_reader_costs_no_other_output_and_does_not_block_quitting(spawn, tmp_path):
    source = varied(tmp_path / "in.stacktop")
    process = spawn(STACKTOP, "-i", source, "-o", "-", "-o", tmp_path / "out.folded",
                    stdout=subprocess.PIPE, stderr=subprocess.PIPE, pipesize=4096)
    wait_for((tmp_path / "out.folded").exists, "the other output")
    process.terminate()
    assert process.wait(30) == 1 and b"stalled" in process.stderr.read()


def test_outputs_lose_nothing_to_the_memory_ceiling(tmp_path):
    source = varied(tmp_path / "in.stacktop")
    expected = folded(source)
    assert folded(source, "--memory", "64K") == expected
    out = convert(source, "--memory", "64K", suffixes=[".stacktop", ".trace.json"])
    assert folded(out[".stacktop"]) == expected
    assert set(chrome_stacks(out[".trace.json"])) == set(expected)


def test_a_recording_of_a_recording_keeps_its_kernel_frames(tmp_path):
    paths = [tmp_path / f"{number}.stacktop" for number in range(3)]
    steady({("main", "entry_[k]", "dispatch_[k]", "read_[k]"): 5}).save(paths[0])
    for source, copy in zip(paths, paths[1:]):
        stacktop("-i", source, "-o", copy)
        assert folded(copy) == folded(source)


def test_a_full_disk(tmp_path):
    need_root("to mount a small file system")
    source, disk = varied(tmp_path / "in.stacktop"), tmp_path / "disk"
    disk.mkdir()
    if run(need("unshare"), "-m", "true", status=None).returncode:
        pytest.skip("mount namespaces are not permitted")
    script = """mount -t tmpfs -o size=48k none disk && echo old > disk/a.folded || exit 9
        "$0" -i "$1" -o disk/a.folded -o disk/a.stacktop -o safe.folded --memory 256K
        status=$?; cp -r disk copy; exit $status"""
    result = run("unshare", "-m", "sh", "-c", script, STACKTOP, source, cwd=tmp_path, status=1)
    assert "No space left on device" in result.stderr
    assert sorted(os.listdir(tmp_path / "copy")) == ["a.folded", "a.stacktop"]
    assert (tmp_path / "copy" / "a.folded").read_text() == "old\n"
    assert 0 < folded(tmp_path / "copy" / "a.stacktop").total() < 12000
    assert folded(tmp_path / "safe.folded") == folded(source)


def test_under_sudo_files_belong_to_the_user(source, monkeypatch):
    need_root("to give files away")
    monkeypatch.setenv("SUDO_UID", str(NOBODY))
    monkeypatch.setenv("SUDO_GID", str(NOBODY))
    assert {(path.stat().st_uid, path.stat().st_gid) for path in convert(source).values()} == {
        (NOBODY, NOBODY)}


@pytest.mark.parametrize("name", ["a.folded", "a.stacktop"])
def test_links_are_not_written_through(source, tmp_path, name):
    victim = tmp_path / "victim"
    victim.write_text("precious")
    (tmp_path / name).symlink_to(victim)
    assert "symbolic link" in stacktop("-i", source, "-o", tmp_path / name, status=1).stderr
    (tmp_path / name).unlink()
    os.link(victim, tmp_path / name)
    stacktop("-i", source, "-o", tmp_path / name)
    assert victim.read_text() == "precious" and folded(tmp_path / name).total() == 10


def test_a_strangers_link_to_a_folder_is_not_followed(source, tmp_path):
    need_root("to make a link of another user")
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    stacktop("-i", source, "-o", tmp_path / "link" / "own.folded")
    os.lchown(tmp_path / "link", NOBODY, NOBODY)
    assert "another user's link" in stacktop("-i", source, "-o", tmp_path / "link" / "a.folded",
                                             status=1).stderr
    assert os.listdir(tmp_path / "real") == ["own.folded"]


def test_bad_input_leaves_existing_outputs_alone(source, tmp_path):
    (tmp_path / "junk").write_text("this is no profile at all\n")
    before = source.read_bytes()
    stacktop("-i", tmp_path / "junk", "-o", source, status=1)
    assert source.read_bytes() == before


def test_rotation_keeps_the_newest(tmp_path):
    source = steady({(f"second{n}",): 1000 for n in range(4)} | {("rest",): 200}).save(
        tmp_path / "in.stacktop")
    (tmp_path / "cpu-20200101-000000.000.pb.gz").write_text("of another run")
    stacktop("-i", source, "--rotate", 1, "--keep", 3, "-o", tmp_path / "cpu.pb.gz")
    other, *kept = sorted(tmp_path.glob("cpu*"))
    assert other.read_text() == "of another run"
    assert [path.name for path in kept] == [f"cpu-20231114-2213{s}.000.pb.gz" for s in (22, 23, 24)]
    assert [pprof_top(path, "-unit=ms") for path in kept] == [
        {"second2": 1000}, {"second3": 1000}, {"rest": 200}]


@pytest.mark.parametrize("trigger, reason", [(("--trigger-cpu", 50), "CPU at 55%"),
                                             (("--trigger-function", "storm:50"), "storm at 91%")])
def test_triggers_save_before_and_after_once_for_each_episode(tmp_path, trigger, reason):
    recording = Recording()
    thread = recording.thread("app", 100, "app", 100)
    for time in range(1, 20001):
        stormy = 5000 < time <= 9000 or 15000 < time <= 16000
        if stormy or time % 10 == 0:
            recording.sample(thread, time * MS, ("storm", "leaf") if stormy else ("calm",))
        if time % 1000 == 0:
            recording.end_block()
    result = stacktop("-i", recording.save(tmp_path / "in"), "--flight", 2, "--after", 1, *trigger,
                      "-o", tmp_path / "f.stacktop")
    assert result.stderr.count(reason) == 2
    assert [folded(path) for path in sorted(tmp_path.glob("f-*"))] == [
        {("app", "calm"): 150, ("app", "storm", "leaf"): 1500},
        {("app", "calm"): 200, ("app", "storm", "leaf"): 1000}]


def test_sigusr1_triggers(busy, spawn, tmp_path):
    recorder = spawn(STACKTOP, "-b", "-p", busy.pid, "--flight", 1, "--after", 0.5,
                     "-o", tmp_path / "f.folded")

    def blocks_the_signal():
        with open(f"/proc/{recorder.pid}/status") as status:
            mask = next(line for line in status if line.startswith("SigBlk")).split()[1]
        return int(mask, 16) >> signal.SIGUSR1 - 1 & 1

    wait_for(blocks_the_signal, "the recorder to start")
    recorder.send_signal(signal.SIGUSR1)
    (path,) = wait_for(lambda: list(tmp_path.glob("f-*")), "the file")
    recorder.terminate()
    assert recorder.wait(30) == 0 and folded(path).having("round_of_work")


@pytest.mark.parametrize("options, message", [
    ("--rotate 1 --flight 1 -o a.svg", "together"), ("--trigger-cpu 5 -o a.svg", "need --flight"),
    ("--keep 2 -o a.svg", "--keep needs"), ("--rotate 1", "needs -o"),
    ("--flight 1 -o -", "standard output"), ("-o a.svg -o a.svg", "twice"),
    ("-o ./in.stacktop", "being read"), ("--stats in.stacktop", "being read"),
    ("-o a.svg --format text -o ./a.svg", "same file"), ("-o a.txt --stats a.txt", "same file"),
    ("--rotate 1 --diff in.stacktop -o a.svg", "does not go with"),
    ("-o a.json", ".speedscope.json"), ("--format json -o a", "speedscope")])
def test_bad_combinations(source, tmp_path, options, message):
    assert message in stacktop("-i", source, *options.split(), cwd=tmp_path, status=2).stderr
