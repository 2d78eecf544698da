"""Poor terminals, signals, hostile names, and the user's configuration."""
import os
import re
import shlex
import signal

import pytest

from harness import ROOT, STACKTOP
from recording import steady

COLOUR = r"\x1b\[([\d;]*;)?[34][0-8][;m]"


@pytest.fixture
def file(tmp_path):
    stacks = {("main", "parse", "scan"): 600, ("main", "größe"): 400}
    return steady(stacks).save(tmp_path / "app.stacktop")


@pytest.fixture
def configure(tmp_path):
    def write(name, text):
        path = tmp_path / "config" / "stacktop" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    return write


def test_resizing_to_nothing_and_back(terminal, file):
    pane = terminal("-i", file)
    pane.wait("FILE")
    for view in "23456?1":
        pane.resize(1, 1).press(view).wait(r"\A.?\n\Z")
        pane.resize(80, 24).wait("q quit$", "of 200%$")
    pane.resize(140, 40).wait("parse › scan {40,}app$")


def test_suspend_and_resume(terminal, file):
    pane = terminal("--norc", "--noediting", "-i", program="bash",
                    env={"PS1": "ready> ", "HISTFILE": ""})
    pane.type(shlex.join([str(STACKTOP), "-i", str(file)]) + "\r").wait("FILE")
    pane.press("C-z").wait("Stopped", without="CALL PATH")
    assert [pane.state("mouse_any_flag"), pane.state("cursor_flag")] == ["0", "1"]
    pane.type("fg; exit\r").wait("CALL PATH", "scan")
    pane.click(3, 12).wait("↓SELF")
    assert pane.press("q").status() == 0 and pane.is_restored()


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT", "ABRT", "ILL", "XCPU", "SEGV"])
def test_signals_restore_the_terminal(terminal, file, name):
    quiet = "handle_segv=0:handle_abort=0:handle_sigill=0"
    pane = terminal("-i", file, env={"ASAN_OPTIONS": quiet, "TSAN_OPTIONS": quiet})
    pane.wait("FILE")
    number = signal.Signals["SIG" + name]
    os.kill(pane.pid(), number)
    assert pane.status() == (0 if name in ("INT", "TERM", "HUP") else 128 + number)
    assert pane.is_restored()


@pytest.mark.parametrize("env, is_ascii, has_colour", [
    ({}, False, True),
    ({"LC_ALL": "C"}, True, True),
    ({"LC_ALL": "xx_XX.UTF-8"}, True, True),
    ({"TERM": "vt100"}, True, False),
    ({"TERM": "unheard-of"}, True, False),
    ({"TERM": "unheard-of-256color"}, False, True),
    ({"TERM": "dumb"}, True, False),
    ({"TERM": ""}, True, False),
    ({"NO_COLOR": "1"}, False, False),
    ({"NO_COLOR": ""}, False, True),
    ({"NO_COLOR": "1", "LC_ALL": "C"}, True, False),
], ids=str)
def test_poor_terminals_are_usable(terminal, file, env, is_ascii, has_colour):
    pane = terminal("-i", file, env=env)
    pane.wait("FILE", r"60\.0 +60\.0 .* parse [›>] scan")
    pane.press("Down", "Down").wait("^scan  app")
    assert bool(re.search(COLOUR, pane.text(styles=True))) == has_colour
    if not has_colour:
        pane.wait(r"\x1b\[([\d;]*;)?7m.*60\.0.*scan", styles=True)  # the cursor, reversed
    for key, heading in zip("2345", ("FUNCTION", "CALLERS ABOVE", "PROCESS", "THE WINDOW")):
        assert pane.press(key).wait(heading).isascii() == is_ascii
    for key, heading in zip("6!?", ("SINCE THE START", "WHAT IS MISSING", "start or stop")):
        assert pane.press(key).wait(heading).isascii() or not is_ascii
    assert pane.press("q").status() == 0 and pane.is_restored()


def test_hostile_names_stay_text(terminal, tmp_path):
    names = ["title\x1b]2;owned\x07", "clear\x1b[2J\x9b2J", "two\nlines", "broken\udcff\udcc3",
             "turn\u202eed", "%s%n%s", "漢字" * 60]
    recording = steady({("main", name): 100 for name in names}, process="evil\x1b[31m\r",
                       command="evil \x1b]2;owned\x07")
    pane = terminal("-i", recording.save(tmp_path / "evil.stacktop"))
    pane.wait("FILE", "title.*owned", "clear.*2J", "two.*lines", "broken", "%s%n%s", "漢字…")
    for key, heading in zip("2345", ("↓SELF", "CALLERS ABOVE", "PROCESS", "THE WINDOW")):
        text = pane.press(key).wait(heading, r"\Astacktop", r"q quit\n\Z")
        assert "\u202e" not in text
    assert "owned" not in pane.state("pane_title")


def test_every_theme_looks_different(terminal, file):
    pane = terminal("-i", file)
    pane.wait("FILE")
    looks = {}
    for _ in (ROOT / "themes").glob("*.ini"):
        seen = "|".join(looks) or "none"
        name = re.search(r"Theme: (\w+)", pane.press("T").wait(rf"Theme: (?!{seen})"))[1]
        looks[name] = tuple(pane.text(styles=True).splitlines()[:9])
    assert len(set(looks.values())) == len(looks) >= 5
    assert not re.search(COLOUR, "".join(looks["monochrome"]))


def test_own_theme_keys_and_defaults(terminal, file, configure):
    configure("themes/mine.ini", "[theme]\ntitle =\xa0'201 on 17' # pink on navy\n")
    configure("config.ini", "\ufeff[Defaults]\r\n  theme = Mine\r\nwindow=0.5\r\n\r\n; mine\r\n"
                            "[keys]\r\nquit = Q F10\r\nflame = q\r\n[screen]\r\nmouse = no\r\n")
    pane = terminal("-i", file)
    pane.wait("FILE", "last 500 ms", "Q quit", "q Flame")
    pane.wait(r"38;5;201m.*48;5;17mstacktop", styles=True)
    assert pane.state("mouse_any_flag") == "0"
    pane.press("q").wait("CALLERS ABOVE")
    assert pane.press("F10").status() == 0
    terminal("-i", file, "--window", 0.2).wait("last 200 ms")


@pytest.mark.parametrize("name, text, cause", [
    ("config.ini", "[keys]\n\nfly = f\n", "no action 'fly'"),
    ("config.ini", "[keys]\n\nquit = Hyper\n", "no key 'Hyper'"),
    ("config.ini", "[defaults]\n\nwindow = soon\n", "soon"),
    ("config.ini", "[defaults]\n\ntheme = absent\n", "no theme 'absent'"),
    ("config.ini", "[screen]\n\nmouse\n", "name = value"),
    ("themes/mine.ini", "[theme]\n\ntitle = mauve\n", "'mauve'"),
    ("themes/mine.ini", "[theme]\n\ntitel = red\n", "no role 'titel'"),
])
def test_errors_name_file_and_line(terminal, file, configure, name, text, cause):
    path = configure(name, text)
    pane = terminal("-i", file, size=(250, 24))
    pane.wait(re.escape(f"{path}:3: ") + ".*" + cause)
    assert pane.status() != 0


def test_unknown_theme_lists_the_themes(terminal, file):
    pane = terminal("-i", file, "--theme", "absent", size=(250, 24))
    pane.wait("no theme 'absent'.*dark")
    assert pane.status() != 0
