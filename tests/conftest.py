"""Fixtures for every test, and the closing line."""
import os
import pathlib
import shutil
import signal
import subprocess
import tempfile

import pytest

from harness import PROGRAMS, STACKTOP, need, need_root, run
from sampling import NOBODY, PARANOID
from terminal import Terminal

COMPILERS = {".c": "gcc", ".cpp": "g++"}


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    """Keeps the user's configuration, debuginfod servers and sudo identity out of the tests."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    for name in ("DEBUGINFOD_URLS", "NO_COLOR", "SUDO_UID", "SUDO_GID", "SUDO_USER", "TMUX"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True, scope="session")
def default_signals():
    """nohup and a shell's & start us with signals ignored, and every child would inherit that."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


@pytest.fixture(scope="session")
def public_folder():
    """A folder that other users can enter, which pytest's own are not."""
    folder = pathlib.Path(tempfile.mkdtemp(prefix="stacktop-test-"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def stranger_folder(public_folder):
    """A folder for runs as an ordinary user, who may sample only own processes in user mode."""
    if PARANOID != 2:
        pytest.skip(f"needs kernel.perf_event_paranoid 2, and it is {PARANOID}")
    need_root("to become another user")
    folder = pathlib.Path(tempfile.mkdtemp(dir=public_folder))
    os.chown(folder, NOBODY, NOBODY)
    return folder


@pytest.fixture(scope="session")
def build(public_folder):
    """build("split.c", "-static") compiles tests/programs/split.c, once for each set of flags."""
    built = {}

    def compile_program(source, *flags, compiler=None):
        key = (source, flags, compiler)
        if key not in built:
            path = PROGRAMS / source
            output = public_folder / f"program{len(built)}" / path.stem
            output.parent.mkdir(exist_ok=True)
            run(need(compiler or COMPILERS[path.suffix]), "-O2", "-fomit-frame-pointer", "-pthread",
                "-D_GNU_SOURCE", path, "-o", output, *flags)
            built[key] = output
        return built[key]

    return compile_program


@pytest.fixture
def spawn():
    """Starts background processes, each in its own group, and ends them after the test."""
    started = []

    def start(*command, **options):
        options.setdefault("stdin", subprocess.DEVNULL)
        started.append(
            subprocess.Popen([str(word) for word in command], start_new_session=True, **options))
        return started[-1]

    yield start
    for process in started:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
        with process:
            pass


@pytest.fixture
def terminal(public_folder, tmp_path):
    """terminal("-i", path) runs stacktop, or `program`, in an 80x24 pane in tmp_path. Afterwards
    stacktop has to end cleanly, unless the test has seen to its end: that is where a sanitizer's
    report shows."""
    opened = []

    def start(*arguments, program=STACKTOP, **options):
        folder = pathlib.Path(tempfile.mkdtemp(dir=public_folder))
        pane = Terminal(folder, program, *arguments, cwd=tmp_path, **options)
        opened.append((pane, program))
        return pane

    yield start
    try:
        for pane, program in opened:
            if program == STACKTOP and not pane.seen_to_end:
                assert pane.press("C-c").status() == 0, pane.text()
    finally:
        for pane, _ in opened:
            pane.hang_up()


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (len(stats.get(outcome, []))
                                       for outcome in ("passed", "failed", "error", "skipped"))
    print(f"{passed} passed, {failed + errors} failed" +
          (f", {skipped} skipped" if skipped else ""))
