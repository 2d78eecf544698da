"""The views and their keys, on exact recordings."""
import os
import random
import re

import pytest

from harness import ROOT, STACKTOP, Stacks, need, need_root, run, wait_for
from recording import CPU_CLOCK, MS, Recording, steady

SHOP = {
    ("main", "serve", "parse", "scan inlines next_byte"): 400,
    ("main", "serve", "render", "copy"): 200,
    ("main", "serve", "render", "write", "sys_write_[k]"): 100,
    ("main", "save", "copy"): 198,
    ("main", "save", "rare", "deeper", "needle"): 2,
    ("main", "walk", "walk", "walk", "visit"): 100,
}


def saved(recording, path):
    return recording.save(path.with_suffix(".stacktop"))


def names(text):
    """The last word of each row of a table."""
    return [line.split()[-1] for line in text.splitlines()[5:-2] if line]


@pytest.fixture
def shop_file(tmp_path):
    recording = Recording()
    thread = recording.thread("app", 100, "app", 100)
    stacks = [stack for stack, count in SHOP.items() for _ in range(count)]
    random.Random(1).shuffle(stacks)
    for time, stack in enumerate(stacks, 1):
        recording.sample(thread, time * MS, stack)
    return saved(recording, tmp_path / "shop")


@pytest.fixture
def shop(terminal, shop_file):
    pane = terminal("-i", shop_file)
    pane.wait("FILE", "visit")
    return pane


def test_tree_opens_on_the_hot_paths(shop):
    shop.wait("cpu 100% of 200%", "stacks 100% whole", r"^ +70\.0 .*▾ serve$",
              r"^ +40\.0 +40\.0 .* parse › scan$", r"^ +10\.0 +10\.0 .* write › sys_write$",
              without="needle")
    shop.press("I").wait("FUNCTION ‹ CALLERS", r"^ +39\.8 +39\.8 .*▾ copy\n.*render.*\n.*save")


def test_folding(shop):
    shop.press("j", "j", "-").wait("▸ serve", without="parse")
    shop.press("+").wait("▾ serve", "parse › scan")
    shop.press("Down", "Right").wait(r"▾ parse\n.* scan$")
    shop.press("g", "*").wait("needle")


def test_functions_count_recursion_once_and_sort_by_any_column(shop):
    shop.press("2").wait("↓SELF", r"FUNCTION\n +40\.0 +40\.0 .*scan +app\n +39\.8 +39\.8 .*copy",
                         r"^ +10\.0 .* walk ")
    shop.press("<").wait("↓CPU%", r"FUNCTION\n +100\.0 .*main .*\n +70\.0 .*serve")
    shop.press("<").wait(r"↓FUNCTION\n.* copy .*\n.* deeper .*\n.* main ")
    shop.press(">", ">", "m").wait(r"LIBRARY\n +100\.0 +90\.0 .*app.*\n +10\.0 +10\.0 .*kernel")
    shop.press("m").wait(r"90\.0 .*app\.c", r"10\.0 .*no line information")


def test_peaks_are_ranked_over_several_turns(terminal, tmp_path):
    recording = Recording()
    thread, trunk = recording.thread("app", 1, "app", 1), [f"trunk{i}" for i in range(40)]
    for time in range(1, 9001):
        recording.sample(thread, time * MS,
                         (*trunk, "spike" if 8000 < time <= 8020 else f"even{time % 300}"))
    pane = terminal("-i", saved(recording, tmp_path / "spike"))
    pane.wait("FILE")
    pane.press("2", ">", "j").wait(r"↓PEAK.*\n.* 0\.2 .* 20 .*spike", without="finding")


@pytest.mark.parametrize("view", ["2", "4"])
def test_the_smallest_row_can_have_the_highest_peak(terminal, tmp_path, view):
    recording = Recording()
    for time in range(1, 9001):
        name, pid = ("spike", 999) if 4000 < time <= 4020 else (f"even{time % 300}", 1 + time % 300)
        recording.sample(recording.thread(name, pid, name, pid), time * MS, (name,))
    pane = terminal("-i", saved(recording, tmp_path / "spike"))
    pane.wait("FILE")
    pane.press(view, ">").wait(r"↓PEAK.*\n +0\.2 .* 20 .*spike")


def test_a_name_that_is_cut_says_so(terminal, tmp_path):
    pane = terminal("-i", saved(steady({("main", "long" * 20): 100}), tmp_path / "long"))
    pane.wait("FILE")
    pane.press("2").wait("↓SELF", r"(long)+\w*… +app$")
    pane.press("5").wait("THE WINDOW", r"(long)+\w*… [▁-█]")


def test_callers_and_callees(shop):
    shop.press("2", "Down", "c").wait(r"39\.8 .*copy is called by\n +20\.0 .*render",
                                      r"19\.8 .*save", "copy calls nothing")
    shop.press("Escape").wait("↓SELF", without="called by")


def test_flame_graph_by_keys_and_mouse(shop):
    lines = shop.press("3").wait("▏serve", "▏parse", "▏render").splitlines()
    shop.press("Down", "Down").wait("^(save|serve|walk.*|visit)  app")
    line = next(number for number, text in enumerate(lines) if "▏render" in text)
    shop.click(line, lines[line].index("render")).wait(r"^render  app .* 30\.0% of all")
    shop.press("Enter").wait("all › .*render", "▏copy", without="parse")


def test_tab_goes_round_the_views(shop):
    for heading in ("↓SELF", "CALLERS ABOVE", "PROCESS", "THE WINDOW", "SINCE THE", "CALL PATH"):
        shop.press("Tab").wait(heading)
    shop.press("BTab").wait("SINCE THE START")


def test_search_looks_inside_folds(shop):
    shop.type("/ne+dl").wait("Find: ne", "needle$", "Match 1 of 1")
    shop.press("C-u").type("copy\r").wait("n next")
    shop.press("n").wait("Match 2 of 2")
    shop.press("Enter").wait("all › .*copy", r"^ +19\.8 ")
    shop.type("/absent(").wait("No match")


def test_search_leaves_no_trace_of_the_letters_typed(shop):
    shop.type("/pa").wait(" parse$")
    shop.press("C-u").type("visit\r").wait("Match|^visit", "parse › scan")


def test_filter_acts_as_it_is_typed(shop):
    shop.type("\\rend").wait("cpu 30% of", "all › .*rend", without="parse")
    shop.press("Escape").wait("cpu 100% of", without="all ›")
    shop.type("\\copy\r").wait("cpu 40% of", "/ find")
    shop.press("u").wait("cpu 100% of")
    shop.press("u").wait("nothing to undo")


def test_focus_hide_and_back(shop):
    shop.press("j", "j", "Enter").wait("all › .*serve", "cpu 70% of", without="save")
    shop.type("/render\r").wait("^render  app")
    shop.press("x").wait("all › .*serve.*render", "parse")
    shop.press("u").wait("all › .*serve", without="all ›.*render")
    shop.press("Escape").wait("/ find")
    shop.press("Escape").wait("cpu 100% of", "save", without="all ›")
    shop.press("Escape").press("6").wait("SINCE THE START")


@pytest.mark.parametrize("key, before, after", [
    ("i", "parse › scan$", "scan › next_byte$"),
    ("K", "write › sys_write$", r"10\.0 +10\.0 .*  write$"),
    ("R", "walk › walk › visit", "  walk › visit")])
def test_frames_come_and_go(shop, key, before, after):
    shop.press(key).wait(after, without=before)
    shop.press("u").wait(before, without=after)


def test_recursion_through_other_functions_collapses(terminal, tmp_path):
    stacks = {("main", *("eval", "call") * depth, "eval", "add"): 100 for depth in range(1, 5)}
    pane = terminal("-i", saved(steady(stacks), tmp_path / "loop"))
    pane.wait("FILE", "call")
    pane.press("R").wait(r"^ +100\.0 +100\.0 .* main › eval › add$")


def test_hiding_a_library(shop):
    shop.type("/sys_write\r").wait(r"^sys_write  \[kernel\]")
    shop.press("X").wait("all › .*kernel", "parse", without="sys_write")


@pytest.mark.parametrize("term", ["tmux-256color", "xterm-256color", "unheard-of-256color"])
def test_mouse(terminal, shop_file, term):
    shop = terminal("-i", shop_file, env={"TERM": term})
    shop.wait("FILE", "visit")
    shop.click(7, 40).wait("^serve  app")
    shop.click(7, 40, button=65).wait("^scan  app")
    shop.click(7, 40).click(7, 40).wait("all › .*serve")
    shop.click(10, 40, button=2).wait("cpu 100% of", without="all ›")
    shop.click(3, 12).wait("↓SELF")
    shop.click(4, 3).wait("↓CPU%")
    shop.click(2, 12).wait(" ago")
    shop.click(1, 75).wait("WHAT IS MISSING")


def test_help_lists_the_keys(shop):
    shop.press("?").wait("s Space +start or stop sampling", "more")
    shop.press("G").wait("q +quit", "b +mark or drop a baseline")
    shop.press("?").wait("CALL PATH")


def test_tasks_group_and_narrow(terminal, tmp_path):
    recording = Recording()
    threads = [(recording.thread("web", 10, "web", 10, "web --port 80"), "accept", 0),
               (recording.thread("web", 10, "pool-1", 11), "answer", 0),
               (recording.thread("web", 10, "pool-2", 12), "answer", 1),
               (recording.thread("cron", 20, "cron", 20), "tick", 1)]
    for time in range(1000):
        thread, function, cpu = threads[time % 4]
        recording.sample(thread, (time + 1) * MS, ("main", function), cpu=cpu)
    pane = terminal("-i", saved(recording, tmp_path / "tasks"))
    pane.wait("FILE")
    pane.press("H").wait(r"50\.0 .*pool")
    pane.press("u", "4").wait(r"75\.0 .* 10 web --port 80\n +25\.0 .* 20 cron")
    pane.press("Down", "Enter").wait("all › pid 20", "tick", without="answer")
    pane.press("2").wait("↓SELF", "tick", without="answer")
    pane.press("u", "m").wait("THREAD", r"50\.0 .*pool.* ×2 in web", "11 pool-1")
    pane.press("m", "m").wait(r"50\.0 .*CPU 0\n +50\.0 .*CPU 1")
    pane.press("Enter").wait("all › (?i:cpu) 0", "accept", without="tick")
    pane.press("u", "5", "m").wait(r"25\.0 cron 20 +[▁-█]{50}$")
    pane.press("m").wait("A web", r"50\.0 CPU 0 +[Aa]{50}$")


def test_window_reaches_back_ten_minutes(terminal, tmp_path):
    recording = Recording()
    thread = recording.thread("app", 100, "app", 100)
    for tenth in range(1, 6601):
        stack = ("main", "long_ago" if tenth <= 600 else "lately")
        recording.sample(thread, tenth * 100 * MS, stack)
    pane = terminal("-i", saved(recording, tmp_path / "long"), "--window", 10)
    pane.wait("FILE", "last 10 s", "lately", without="long_ago")
    pane.press("w").wait("last 30 s")
    pane.press("5").click(6, 8).wait("^-11m", "long_ago", without="lately")
    pane.press("2").wait("↓SELF", "long_ago", without="lately")
    pane.press("W", "Escape").wait("last 10 s", "lately", without="long_ago")


def test_events_and_branches(terminal, tmp_path):
    recording = Recording(events=(CPU_CLOCK, ("page-faults", "events", 1, False)))
    thread = recording.thread("app", 100, "app", 100)
    for time in range(1, 101):
        recording.sample(thread, time * MS, ("main", "touch"), weight=1, event=1)
        recording.sample(thread, time * MS, ("main", "spin"), branches=[("spin", "helper", 3)])
    pane = terminal("-i", saved(recording, tmp_path / "events"))
    pane.wait("FILE", "spin", without="touch")
    pane.press("8").wait("spin.*helper")
    pane.press("1", "E").wait("page-faults 100", "touch", without="spin")
    pane.press("o").wait("Waiting was not measured")


def test_missing_says_what_and_how_much(terminal, tmp_path):
    path = tmp_path / "plain.folded"
    path.write_text("app;main;work 30\n")
    pane = terminal("-i", path)
    pane.wait("FILE", "work", without="HISTORY")
    pane.press("w").wait("Folded stacks have no times")
    pane = terminal("-i", ROOT / "tests" / "data" / "postgres.stacktop")
    pane.wait("FILE", r"stacks 46\.\d% whole")
    pane.press("!").wait(r"^ +5\d\.\d%  .*unwind")


def test_diff_against_a_saved_profile(terminal, tmp_path):
    before = saved(steady({("main", "same"): 500, ("main", "gone"): 500}), tmp_path / "before")
    after = saved(steady({("main", "same"): 500, ("main", "added"): 500}), tmp_path / "after")
    pane = terminal("-i", after, "--diff", before)
    text = pane.wait("FILE", r"50\.0 +0\.0 +-50\.0 +gone", r"0\.0 +50\.0 +\+50\.0 +added",
                     r"50\.0 +50\.0 +~0\.0 +same")
    assert names(text)[-1] == "same"
    for key, shown in zip("2345", (r"-50\.0 gone", r"\+added", "BEFORE", "added")):
        pane.press(key).wait(shown)


@pytest.mark.parametrize("options", [[], ["--with-args"]])
def test_copy_has_arguments_only_if_asked(terminal, tmp_path, options):
    recording = Recording()
    threads = [recording.thread("app", pid, "app", pid, "app --password=hunter2")
               for pid in (1, 2, 3, 4)]
    for time, thread in enumerate(threads + threads[:1] * 500, 1):
        recording.sample(thread, time * MS, ("main", "work"))
    pane = terminal("-i", saved(recording, tmp_path / "secret"), *options)
    pane.wait("FILE", "hunter2")
    pane.press("y").wait("Sent a summary")
    copied = wait_for(lambda: pane.tmux("show-buffer", status=None), "the clipboard")
    assert "work" in copied
    assert ("hunter2" in copied) == bool(options)


def test_export_saves_what_is_in_view_or_everything(shop, tmp_path):
    shop.type("\\render\re")
    name = re.search(r"Save as: (\S+\.folded)", shop.wait("Save as: "))[1]
    shop.press("Enter").wait("Saved what is in view")
    stacks = Stacks.parse((tmp_path / name).read_text())
    assert stacks.total() == stacks.having("render").total() == 300
    shop.press("e").wait("Save as: ", without=re.escape(name))
    shop.press("Down").wait("Save as: ", without=r"\.folded ")
    shop.press("C-u", "Tab").type("all.folded\r").wait("Saved everything")
    assert Stacks.parse((tmp_path / "all.folded").read_text()).total() == 1000


def test_export_asks_before_replacing_and_survives_mistakes(shop, tmp_path):
    path = tmp_path / "old.folded"
    path.write_text("precious")
    shop.press("e", "C-u").type("absent/x.folded\r").wait("No such file", "Save as: absent")
    shop.press("C-u").type("x.nonsense\r").wait(r"nonsense[^$]*\.folded", "Save as: x")
    shop.press("C-u").type("old.folded\r").wait(r"Replace\?")
    shop.press("Enter").wait("Save as: old.folded")
    assert path.read_text() == "precious"
    shop.press("Enter", "y").wait("Saved")
    assert Stacks.parse(path.read_text()).total() == 1000


def test_export_onto_a_full_disk_keeps_the_old_file_and_the_profile(terminal, tmp_path):
    need_root("to mount a small file system")
    if run(need("unshare"), "--mount", "true", status=None).returncode:
        pytest.skip("mount namespaces are not permitted")
    (tmp_path / "disk").mkdir()
    path = saved(steady({("main", f"function{n}"): 1 for n in range(2000)}), tmp_path / "large")
    script = """mount -t tmpfs -o size=8k none disk && echo old >disk/a.folded && "$@" &&
                cp -r disk after"""
    pane = terminal("--mount", "sh", "-c", script, "sh", STACKTOP, "-i", path, program="unshare")
    pane.wait("FILE")
    pane.press("e", "C-u").type("disk/a.folded\ry").wait("No space left", "Save as: disk/a")
    pane.press("C-u").type("b.folded\r").wait("Saved")
    assert pane.press("q").status() == 0
    assert [file.read_text() for file in (tmp_path / "after").iterdir()] == ["old\n"]
    assert Stacks.parse((tmp_path / "b.folded").read_text()).total() == 2000


def test_stream_on_standard_input(terminal, tmp_path):
    recording = steady({("main", "early"): 500})
    recording.end_block()
    sent = len(recording.data)
    os.mkfifo(tmp_path / "pipe")
    pane = terminal("-c", 'exec "$0" -i - <pipe', STACKTOP, program="sh")
    with open(tmp_path / "pipe", "wb", buffering=0) as pipe:
        pipe.write(recording.data)
        pane.wait("STREAM", "early")
        pane.press("2").wait("↓SELF")
        for time in range(501, 1001):
            recording.sample(100, time * MS, ("main", "late"))
        recording.end_block(last=True)
        pipe.write(recording.data[sent:])
    pane.wait("ENDED", r"50\.0 .*early", r"50\.0 .*late")
    assert pane.press("q").status() == 0


def test_lanes_follow_a_long_stream(terminal, tmp_path):
    recording = Recording()
    os.mkfifo(tmp_path / "pipe")
    pane = terminal("-c", 'exec "$0" -i - --window 3600 --interval 0.1 <pipe', STACKTOP,
                    program="sh")
    with open(tmp_path / "pipe", "wb", buffering=0) as pipe:
        sent = 0
        for tid, seconds in ((100, range(1, 1000)), (101, range(1000, 1010))):
            thread = recording.thread("app", 100, "app", tid)
            for second in seconds:
                recording.sample(thread, second * 1000 * MS, ("main",))
            recording.end_block()
            sent += pipe.write(recording.data[sent:])
            if tid == 100:
                pane.wait("STREAM", "main")
                pane.press("5", "m")
            pane.wait("THREAD", f"app {tid}")


def test_random_keys_do_no_harm(shop):
    keys = [*"12345678ca!?mI<>Tjjjkhl+-*gGnNxXKiHRwW[]boEuurzs", "Enter", "Enter", "BSpace", "Tab"]
    dice = random.Random(4)
    for size in [(80, 24), (20, 8), (200, 60), (3, 30), (80, 24)]:
        shop.resize(*size).press(*dice.choices(keys, k=400))
    assert shop.press("Enter", "q").status() == 0


def test_a_process_that_execs_its_namesake_is_the_new_one(terminal, tmp_path):
    recording = Recording()
    for image, command in enumerate(("sh wrapper", "app --serve"), 1):
        recording.add("processes", image, 1, 100, recording.string("app"), 0, 1)
        recording.columns["processes"] += command.encode() + b"\0"
        recording.add("threads", image, 1, 100, recording.string("app"), image)
        recording.sample(image, image * MS, ("main", ))
    pane = terminal("-i", saved(recording, tmp_path / "exec"))
    pane.wait("FILE")
    pane.press("4").wait("100 app --serve", without="wrapper")


def test_a_shortened_chain_keeps_the_mark_of_an_incomplete_stack(terminal, tmp_path):
    stack = ("[incomplete: no unwind data]", "outer_" * 5, "inner_" * 5)
    terminal("-i", saved(steady({stack: 100}), tmp_path / "cut")).wait(r"\[incomplete.*inner_")
