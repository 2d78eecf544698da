"""Drives a program in a tmux pane of its own, and waits for what the screen shows."""
import os
import re
import shlex
import time

from harness import need, run, wait_for

# The shell outlives the program, to note its status and the terminal's modes and keep the screen.
SCRIPT = """trap : INT HUP; ulimit -c 0; stty -g >"$0/modes"
sh -c 'echo $$ >"$0/pid"; exec "$@"' "$0" "$@"
status=$?; stty -g >>"$0/modes"; echo $status >"$0/status"; trap - HUP; exec cat"""


class Terminal:
    """`folder` is new, and takes the socket and notes. Patterns are regular expressions in which
    ^ and $ match at each line."""

    def __init__(self, folder, *command, size=(80, 24), env=None, cwd=None):
        need("tmux")
        self.folder, self.seen_to_end = folder, False
        settings = {"LC_ALL": "C.UTF-8", "TERM": "tmux-256color", **(env or {})}
        (folder / "tmux.conf").write_text("set -g status off\nset -s escape-time 0\n"
                                          "set -s set-clipboard on\n")
        (folder / "start").write_text(shlex.join(map(str, [
            "exec", "sh", "-c", SCRIPT, folder,
            "env", *(f"{name}={value}" for name, value in settings.items()), *command])))
        self.tmux("-f", folder / "tmux.conf", "new-session", "-d", "-x", size[0], "-y", size[1],
                  "-c", cwd or os.getcwd(), "sh", folder / "start")

    def tmux(self, *arguments, **options):
        return run("tmux", "-u", "-S", self.folder / "socket", *arguments, encoding="utf-8",
                   **options).stdout

    def text(self, styles=False):
        """With `styles`, colours and attributes are there as escape sequences."""
        return self.tmux("capture-pane", "-p", *["-e"] * styles)

    def state(self, name):
        """One of tmux's format variables, such as alternate_on."""
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def press(self, *keys):
        """Keys go by tmux's names: q, Enter, Escape, Down, C-u."""
        self.tmux("send-keys", "--", *keys)
        return self

    def type(self, text):
        return self.press_bytes(text.encode())

    def press_bytes(self, data):
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in data))
        return self

    def click(self, line, column, button=0):
        """Lines and columns count from 0. Button 2 is the right one; 64 and 65 are the wheel."""
        if self.state("mouse_sgr_flag") == "0":
            place = bytes([33 + column, 33 + line])
            return self.press_bytes(b"\033[M" + bytes([32 + button]) + place +
                                    (b"\033[M#" + place if button < 64 else b""))
        report = f"\033[<{button};{column + 1};{line + 1}"
        return self.type(report + "M" + (report + "m" if button < 64 else ""))

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)
        return self

    def wait(self, *patterns, without=None, styles=False, timeout=30):
        """Returns the first screen that has every pattern and lacks `without`."""
        deadline = time.monotonic() + timeout
        while True:
            text = self.text(styles)
            if all(re.search(pattern, text, re.M) for pattern in patterns) and not (
                    without and re.search(without, text, re.M)):
                return text
            assert time.monotonic() < deadline, f"no {patterns} without {without!r} in\n{text}"
            time.sleep(0.01)

    def note(self, name):
        path = self.folder / name
        return wait_for(lambda: path.exists() and path.read_text(), f"the program's {name}")

    def pid(self):
        return int(self.note("pid"))

    def status(self):
        """Waits for the program to end. A signal gives 128 plus its number."""
        self.seen_to_end = True
        return int(self.note("status"))

    def is_restored(self):
        """Whether the program left the terminal as it found it."""
        self.status()
        before, after = self.note("modes").split()
        return before == after and wait_for(
            lambda: [self.state(name) for name in (
                "alternate_on", "mouse_any_flag", "cursor_flag")] == ["0", "0", "1"],
            "the normal screen, with a cursor and without mouse reports")

    def hang_up(self):
        self.tmux("kill-server", status=None)
