"""Sets all of stacktop's threads to work at once. `make test-tsan` runs this for its races."""
import pytest

from harness import profile


@pytest.mark.parametrize("options", [(), ("--wall", "--inline"), ("--memory", "64K")])
def test_sampling_and_replay(tmp_path, build, options):
    raw, recording = tmp_path / "perf.data", tmp_path / "run.stacktop"
    script = '"$0" 0.3 & for i in 1 2 3 4 5 6 7 8; do "$0" 0; done; wait'
    live = profile(tmp_path, *options, "--raw", raw, "-o", recording, "-o", tmp_path / "run.pb.gz",
                   "--", "sh", "-c", script, build("split.c", "-g"))
    assert live.having("sixty")
    for saved in (raw, recording):
        assert profile(tmp_path, "-i", saved).having("sixty")


def test_screen(build, terminal):
    """Every view, then stop, start, reset, undo and a change of measure."""
    screen = terminal("--interval", 0.05, "--", build("split.c", "-g"), 120)
    screen.wait("sixty")
    screen.type("2").wait("FUNCTION")
    screen.type("345671ic1a1s").wait("STOPPED")
    screen.type("sruo").wait("RUNNING", "WAIT%")
    assert screen.press("q").status() == 0
