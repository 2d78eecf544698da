"""--diff compares like with like, or says that it cannot."""
import re

from harness import stacktop
from recording import BLOCKED, CPU_CLOCK, MS, Recording, steady

FAULTS = ("page-faults", "events", 1, 0)


def with_events(path, *events):
    recording = Recording(events)
    thread = recording.thread("app", 100, "app", 100)
    for time in range(1, 1001):
        for index, event in enumerate(events):
            recording.sample(thread, time * MS, ("main", "touch" if event == FAULTS else "spin"),
                             weight=event[2], event=index)
    return recording.save(path)


def with_waits(path):
    recording = Recording(waits=True)
    thread = recording.thread("app", 100, "app", 100)
    for time in range(1, 1001):
        recording.sample(thread, time * MS, ("main", "nap", "[blocked: sleep]"), state=BLOCKED)
    return recording.save(path)


def row(report, name):
    before, now = re.search(rf"^ *([\d.k]+) +([\d.k]+) .* {name}\b", report, re.M).groups()
    return before, now


def test_events_are_paired_by_name(tmp_path):
    first = with_events(tmp_path / "first.stacktop", FAULTS, CPU_CLOCK)
    second = with_events(tmp_path / "second.stacktop", CPU_CLOCK, FAULTS)
    report = stacktop("-b", "-i", first, "--diff", second).stdout
    before, now = row(report, "touch")
    assert before == now and "spin" not in report


def test_a_baseline_without_the_measure_costs_only_the_comparison(tmp_path):
    plain = steady({("main", "spin"): 1000}).save(tmp_path / "plain.stacktop")
    faults = with_events(tmp_path / "faults.stacktop", FAULTS)
    for arguments, reason, name in ((("--wall", "-i", with_waits(tmp_path / "waits.stacktop")),
                                     "waiting was not measured", "nap"),
                                    (("-i", faults), "has no page-faults", "touch")):
        result = stacktop("-b", *arguments, "--diff", plain, status=1)
        assert reason in result.stderr and name in result.stdout and "BEFORE" not in result.stdout


def test_folded_stacks_are_compared_whatever_the_measure(tmp_path):
    waits, folded = with_waits(tmp_path / "waits.stacktop"), tmp_path / "waits.folded"
    stacktop("--wall", "-i", waits, "-o", folded)
    before, now = row(stacktop("-b", "--wall", "-i", waits, "--diff", folded).stdout, "nap")
    assert before == now


def test_the_screen_sets_a_baseline_aside_and_saves_the_event_in_view(terminal, tmp_path):
    both = with_events(tmp_path / "both.stacktop", CPU_CLOCK, FAULTS)
    pane = terminal("-i", both, "--diff", with_events(tmp_path / "cpu.stacktop", CPU_CLOCK))
    pane.wait("FILE", "BEFORE", "spin")
    pane.press("E").wait("has no page-faults", "touch", without="BEFORE")
    pane.press("e", "C-u").type("both.stacktop\r").wait("would replace the file being read")
    pane.press("C-u").type("view.stacktop\r").wait("Saved")
    pane.press("E").wait("BEFORE", "spin")
    assert "touch" in stacktop("-b", "-i", tmp_path / "view.stacktop").stdout
