"""The man page and the shell completions, held against the tables of options, formats and keys."""
import os
import re

import pytest

from harness import BUILD, ROOT, need, run, stacktop, wait_for

pytestmark = pytest.mark.packaging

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


def test_page_renders_without_warnings():
    result = run(need("man"), "--warnings=w", "-l", PAGE, env={**os.environ, "LC_ALL": "C.UTF-8"})
    assert result.stderr == "" and "--trigger-function" in result.stdout


SHELLS = {
    "bash": ("bash --norc", "source /usr/share/bash-completion/bash_completion; "
             f"source {COMPLETIONS}/stacktop.bash; PS1='> '"),
    "zsh": ("zsh -f", f"ln -s {COMPLETIONS}/stacktop.zsh .zsh/_stacktop; fpath+=$PWD/.zsh; "
            "autoload compinit; compinit -uD; PS1='> '"),
    "fish": ("fish --private", f"source {COMPLETIONS}/stacktop.fish; "
             "set fish_autosuggestion_enabled 0; function fish_prompt; echo '> '; end"),
}


@pytest.fixture(params=SHELLS)
def shell(request, tmp_path):
    """shell(typed, wanted) types at the real shell's prompt, presses Tab, and awaits the screen."""
    command, setup = SHELLS[request.param]
    need("tmux", request.param)
    if request.param == "bash" and not os.path.exists("/usr/share/bash-completion/bash_completion"):
        pytest.skip("bash-completion is not installed")
    (tmp_path / ".zsh").mkdir()
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)
    (tmp_path / "saved.folded").touch()
    tmux = ("tmux", "-S", tmp_path / ".tmux", "-f", "/dev/null")
    run(*tmux, "new-session", "-d", "-x", 200, "-y", 100, "-c", tmp_path, f"exec {command}",
        env={"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": str(tmp_path), "LANG": "C.UTF-8"})

    def screen():
        return run(*tmux, "capture-pane", "-p").stdout.strip()

    def enter(line):
        run(*tmux, "send-keys", "C-u", f"{line}; clear", "Enter")
        wait_for(lambda: screen() == ">", "the prompt")

    def complete(typed, *wanted):
        run(*tmux, "send-keys", typed, "Tab")
        try:
            wait_for(lambda: all(re.search(word, screen()) for word in wanted), wanted, 15)
        except AssertionError as failure:
            raise AssertionError(screen()) from failure
        enter("true")

    try:
        enter(setup + ("; bind 'set show-all-if-ambiguous on'" if request.param == "bash" else ""))
        yield complete
    finally:
        run(*tmux, "kill-server")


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
