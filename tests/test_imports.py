"""Recordings and folded stacks as input: sound, untidy, cut short, damaged and oversized."""
import os
import struct

import pytest

from exports import convert, folded
from harness import ROOT, STACKTOP, capped, run, stacktop
from recording import HEADER, MS, Recording, block, numbers, steady, zstd_blocks

CLEAN = "app;main;work 30\napp;main;f(int, long);read_[k] 12\napp 1\n"


def refusal(tmp_path, data, memory=256 << 20):
    (tmp_path / "in").write_bytes(data)
    return stacktop("-i", tmp_path / "in", "-o", tmp_path / "out.folded", status=1,
                    **capped(memory)).stderr


def test_version_1_still_opens():
    path = ROOT / "tests" / "data" / "version1.stacktop"
    assert folded(path, "--inline") == {
        ("app", "main", "parse", "peek_[i]"): 30, ("app", "main", "save", "write_[k]"): 10}
    assert folded(path, "--off-cpu") == {("app", "main", "[blocked: disk]"): 5000}


@pytest.mark.parametrize("text", [
    CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\r"), "\ufeff" + CLEAN, CLEAN.rstrip(),
    "# a title 1\n\n" + CLEAN + "\n \n", CLEAN.replace(";", " ; ").replace("\n", "  \n"),
    CLEAN.replace(" 30", "\t30.0"), CLEAN.replace(" 30", "; 10\napp;main;work 20\napp;idle 0")])
def test_untidy_folded_stacks(tmp_path, text):
    (tmp_path / "in").write_bytes(text.encode())
    assert stacktop("-i", tmp_path / "in", "--format", "folded", "-o", "-").stdout == "".join(
        sorted(CLEAN.splitlines(keepends=True)))


BAD_FILES = {
    "it is empty": b"", "no stacks": b"\n# nothing\n", "line 2: 'b;c'": b"a 1\r\nb;c\r\nd 1\r\n",
    "1.500 is not": b"a 1.500\n", "'a 1,500'": b"a 1,500\n", "'a -1'": b"a -1\n",
    "differential": b"a;b 1 2\na;c 3 4\n", "UTF-16": CLEAN.encode("utf-16"), "NUL": b"a\0b 1\n",
    "gzip": b"\x1f\x8b\x08" + bytes(20), "2^62": b"a 99999999999999999999999\n",
    "16384 frames": b"a;" * 16386 + b" 1\n",
    "version 2": HEADER[:-4] + struct.pack("<I", 2), "cut short": HEADER + b"\1\2",
    "line ends": HEADER.replace(b"\n", b"\r\n"),
    "256 events": b"PERFILE2" + struct.pack("<Q", 16)
    + struct.pack("<IHHII56x", 64, 0, 72, 1, 64) * 257,
    "header is damaged": b"PERFILE2" + struct.pack("<12Q", 104, 80, 104, 1 << 40, 104, *[0] * 7),
    "8 MiB": HEADER + struct.pack("<III", 0, 10, 1 << 31),
    # Runs of 128 KiB that would unpack to 8 GiB.
    "does not unpack": HEADER + block(zstd_blocks(b"", True) + b"\x02\x00\x10x" * 65536, 8 << 20),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_bad_files_are_refused(tmp_path, message):
    assert message in refusal(tmp_path, BAD_FILES[message])


def test_an_endless_line_is_refused(tmp_path):
    assert "32 MiB" in refusal(tmp_path, b"a" * (33 << 20))


def test_a_wide_zstd_window_is_refused(tmp_path):
    plain = steady({("f",): 1}).save(tmp_path / "in").read_bytes()[len(HEADER) + 12 + 9:]
    packed = zstd_blocks(plain, True)

    def with_window(log):
        return HEADER + block(packed[:5] + bytes([log - 10 << 3]) + packed[6:], len(plain))

    assert stacktop("-i", "-", input=with_window(23), text=False).stdout
    assert "does not unpack" in refusal(tmp_path, with_window(24))


def test_a_huge_header_section_of_perf_data_is_refused(tmp_path):
    size = (256 << 20) + 80
    (tmp_path / "in").write_bytes(
        b"PERFILE2" + struct.pack("<12Q", 104, 80, 104, size, 104, *[0] * 7))
    os.truncate(tmp_path / "in", 104 + size)
    assert "header is damaged" in stacktop("-i", tmp_path / "in", status=1, **capped()).stderr


def add_notes(made):
    notes = [number for text in range(1025) for number in (made.string(f"note {text}"), 0)]
    made.run_tail = (0, 0, 0, 1025, *notes)


def add_strings(made):
    for _ in range(3):
        made.columns["strings"] += bytes(6 << 20)
        made.end_block()


def add_stacks(made):
    """Each is the one frame that there is, 16,000 times over."""
    for number in range(263):
        made.sample(100, 2 * MS, ["f"])
        made.columns["stacks"][-1:] = numbers(16000)
        made.stack_count += 15999
        for column in ("calls", "callees"):
            made.columns[column] += bytes(15999)
        if number % 100 == 99:
            made.end_block()


def add_threads(made):
    """Slots of four bytes each, from 2^21 on."""
    tail = numbers(1, 1, 0, 100)
    low = [bytes([0x80 | slot & 0x7f, 0x80 | slot >> 7]) for slot in range(1 << 14)]
    for high in range(1 << 7, 3 << 7):
        rest = numbers(high) + tail
        made.columns["threads"] += rest.join(low) + rest
        if high % 32 == 31:
            made.end_block()


BAD_RECORDS = {
    "65536 CPUs": lambda made: setattr(made, "run_tail", (65537,)),
    "65536 periods": lambda made: setattr(made, "run_tail", (0, 0, 65537)),
    "1024 notes": add_notes,
    "2^24 entries": add_strings,
    "2^22 stacks": add_stacks,
    "2^22 tasks": add_threads,
    "16384 frames": lambda made: made.sample(100, 2 * MS, ["f"] * 16385),
    "thread is unknown": lambda made: made.sample(5, 2 * MS),
    "time is out of range": lambda made: made.sample(100, 1 << 62),
    "2^62": lambda made: made.sample(100, 2 * MS, weight=1 << 62, count=0),
    "entry that does not exist": lambda made: made.add("functions", 0, 99, 2),
    "256 inlined": lambda made: made.frame(" inlines ".join(["f"] * 257)),
    "1024 branches": lambda made: made.sample(100, 2 * MS, branches=[("f", "f", 1)] * 1025),
    "record is cut short": lambda made: made.add("samples", 31),
    "256 events": lambda made: setattr(made, "events", made.events * 257),
}


@pytest.mark.parametrize("message", BAD_RECORDS)
def test_bad_records_are_refused(tmp_path, message):
    recording = steady({("f",): 1})
    BAD_RECORDS[message](recording)
    recording.end_block(last=True)
    # Four million tasks are allowed, and take their room before one more is refused.
    assert message in refusal(tmp_path, recording.data, (768 if "tasks" in message else 256) << 20)


def test_a_cut_recording_gives_a_stated_part_and_a_damaged_one_an_error(tmp_path):
    recording = steady({("early",): 300})
    recording.end_block()
    recording.sample(100, 400 * MS, ("late",))
    data = recording.save(tmp_path / "in").read_bytes()
    (tmp_path / "in").write_bytes(data[:-3])
    result = stacktop("-i", tmp_path / "in", "--format", "folded", "-o", "-")
    assert result.stdout == "app;early 300\n" and "first 0.3 s" in result.stderr
    assert "checksum" in refusal(tmp_path, data[:-3] + b"xyz")
    assert "follows its end" in refusal(tmp_path, data + data)


def test_traces_of_folded_stacks_are_refused_and_the_rest_is_saved(tmp_path):
    result = run(STACKTOP, "-i", "-", "-o", "a.fxt", "-o", "a.svg", input=CLEAN, cwd=tmp_path,
                 status=1)
    assert "needs times" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.svg"]


def test_the_deepest_stack_goes_through_every_format(tmp_path):
    recording = Recording()
    recording.sample(recording.thread("app", 1, "app", 1), MS, ["f"] * 16384)
    assert len(*folded(convert(recording.save(tmp_path / "in"))[".stacktop"])) == 16385
