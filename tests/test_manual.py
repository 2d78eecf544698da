"""The man page and the shell completions, held against the tables of options, formats and keys."""
import os
import re

import pytest

from harness import BUILD, ROOT, need, run, stacktop

PAGE = ROOT / "packaging" / "stacktop.1"
COMPLETIONS = ROOT / "packaging" / "completions"


def options():
    """As in "-p, --pid PID,..."."""
    return re.findall(r"^  ((?:-\w, )?--[\w-]+(?: [^ \n]+)?)", stacktop("--help").stdout, re.M)


def formats():
    return re.findall(r"^  (\w+) +(\.\S+)", stacktop("--help").stdout, re.M)


def entries(section):
    """The tags of a section's paragraphs, as plain text."""
    text = PAGE.read_text().split(f"\n.SH {section}\n")[1].split("\n.SH ")[0]
    return [re.sub(r'"|\\&|\\(?=-)', "", "".join(re.findall(r'"[^"]*"|\S+', tag)))
            .replace(r"\e", "\\") for tag in re.findall(r"^\.TP\n\.\w+ (.*)", text, re.M)]


def test_page_has_the_options():
    assert len(options()) > 30 and entries("OPTIONS") == options()


def test_page_has_the_formats():
    assert entries("FORMATS") == [f"{name} ({suffix})" for name, suffix in formats()]


def test_page_has_the_keys():
    actions = run(BUILD / "tests" / "tools" / "list_actions").stdout.splitlines()
    assert len(actions) > 30 and entries("KEYS") == actions


def test_page_renders_without_warnings():
    result = run(need("man"), "--warnings=w", "-l", PAGE, env={**os.environ, "LC_ALL": "C.UTF-8"})
    assert result.stderr == "" and "--trigger-function" in result.stdout


SHELLS = {
    "bash": ("--norc", "source /usr/share/bash-completion/bash_completion; "
             f"source {COMPLETIONS}/stacktop.bash; bind 'set show-all-if-ambiguous on'; PS1='> '"),
    "zsh": ("-f", f"ln -s {COMPLETIONS}/stacktop.zsh .zsh/_stacktop; fpath+=$PWD/.zsh; "
            "autoload compinit; compinit -uD; PS1='> '"),
    "fish": ("--private", f"source {COMPLETIONS}/stacktop.fish; "
             "set fish_autosuggestion_enabled 0; function fish_prompt; echo '> '; end"),
}


@pytest.fixture(params=SHELLS)
def shell(request, tmp_path, terminal):
    """shell(typed, wanted) types at the real shell's prompt, presses Tab, and awaits the screen."""
    flag, setup = SHELLS[request.param]
    if request.param == "bash" and not os.path.exists("/usr/share/bash-completion/bash_completion"):
        pytest.skip("bash-completion is not installed")
    (tmp_path / ".zsh").mkdir()
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)
    (tmp_path / "saved.folded").touch()
    screen = terminal(flag, program=need(request.param), size=(200, 100),
                      env={"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": tmp_path})

    def enter(line):
        screen.press("C-u", f"{line}; clear", "Enter").wait(r"\A>\s*\Z")

    def complete(typed, *wanted):
        screen.press(typed, "Tab").wait(*wanted)
        enter("true")

    enter(setup)
    return complete


def test_completion(shell):
    shell("stacktop --with", "> stacktop --with-args")
    shell("stacktop --trigger-", "trigger-cpu", "trigger-function")
    shell("stacktop -b --unwind d", "--unwind dwarf")
    shell("stacktop -e cpu-m", "-e cpu-migrations")
    shell("stacktop -u roo", "-u root")
    shell("stacktop -i sav", "-i saved.folded")
    shell("stacktop --format f", "folded", "fuchsia")
    shell("stacktop -d 1 -- sha256s", "-- sha256sum")
    shell("stacktop -- stacktop --list", "--list-events")
