"""Whether the cause is found in a few keys at 80x24, on recordings of real programs and of exact
ones."""
import random
import re

import pytest

from harness import ROOT
from recording import MS, Recording

DATA = ROOT / "tests" / "data"


def number_before(name, text):
    return float(re.search(rf"^ *([\d.]+) .*{re.escape(name)}", text, re.M)[1])


def mixes(path, *periods):
    """Each period is its seconds and {function: share}. Samples are drawn at random, as real ones
    are."""
    recording, dice, time = Recording(), random.Random(1), 0
    thread = recording.thread("app", 100, "app", 100)
    for seconds, shares in periods:
        for name in dice.choices(list(shares), list(shares.values()), k=seconds * 500):
            time += 2 * MS
            recording.sample(thread, time, ("main", name), weight=2 * MS)
    return recording.save(path)


def test_redis_stall_is_a_burst_with_its_path_and_needs_no_key(terminal):
    """redis-benchmark, and KEYS * on 300,000 keys every 5 s."""
    pane = terminal("-i", DATA / "redis.stacktop", "--window", 10)
    text = pane.wait("FILE", r"processCommand\n.* call\n.* keysCommand +burst \d+ ms")
    assert text.count("burst") == 1
    pane.press("5").wait(r"THE WINDOW.*\n.* keysCommand +burst")
    text = pane.press("Enter").wait("500 ms, .* ago", "CALL PATH", "keysCommand")
    assert number_before("keysCommand", text) > 15


def test_postgres_expensive_query_stands_out_among_good_clients(terminal):
    """A dozen pgbench clients, and a join that hashes every pair, with two parallel workers."""
    pane = terminal("-i", DATA / "postgres.stacktop")
    text = pane.wait("FILE", "postgres ×15", r"◆ 8127 postgres: .*SELECT", "md5_text › pg_md5_hash")
    assert re.findall(r"◆ (\d+)", text) == ["8141", "8142", "8127"]
    pane.press("Down").wait("^postgres: parallel worker for PID 8127$")
    pane.press("Enter").wait("all › pid 8141", "md5_text › pg_md5_hash", "pg_cryptohash_init")


def test_make_shows_the_heavy_file(terminal):
    """make -j2 on fourteen light files and a heavy one."""
    pane = terminal("-i", DATA / "make.stacktop")
    assert pane.wait("FILE", r"◆ \d+ cc1 .*heavy\.c$").count("◆") == 1
    pane.press("4").wait(r"PROCESS\n.*cc1 ×15.*\n.*heavy\.c.*\n.*light\d+\.c")


def test_lock_is_one_key_away(terminal):
    """programs/waits.c, attached to, with o pressed after two seconds."""
    pane = terminal("-i", DATA / "waits.stacktop")
    pane.wait("FILE", "mostly waiting: press o")
    text = pane.press("o").wait(r"worker\n.*take_lock .*\[blocked: lock\]")
    assert number_before("take_lock", text) / number_before("hold_lock", text) == pytest.approx(
        7, rel=0.1)
    assert "idler" not in text
    assert re.search(r"^ +1700 +1700 (.)\1{9} +\[idle threads\]", text, re.M)
    assert re.search(r"^-6s +\[[▇█]+\]end", text, re.M)
    pane.press("G", "Enter").wait("idler")


def test_changed_function_leaves_the_window_and_shows_against_a_baseline(terminal, tmp_path):
    path = mixes(tmp_path / "turn.stacktop", (10, {"old_way": 7, "constant": 3}),
                 (10, {"new_way": 7, "constant": 3}))
    pane = terminal("-i", path, "--window", 10)
    pane.wait("FILE", "new_way", without="old_way")
    pane.press("[", "[").wait("10 s ago", "old_way", without="new_way")
    pane.press("b", "]", "]").wait(r"0\.0 +-[67]\d\.\d +old_way", r" \+[67]\d\.\d +new_way",
                                   r"_way\n.*_way\n.* ~[-+]?\d\.\d +constant")
    pane.press("3").wait(r"\+new_way")
    pane.press("b", "1").wait("CALL PATH", without="BEFORE")


def test_a_periodic_stall_is_no_change_just_after_the_baseline(terminal, tmp_path):
    cycle = [(4, {"serve": 1}), (1, {"stall": 1})]
    path = mixes(tmp_path / "stall.stacktop", *cycle, *cycle, (1, {"stall": 1}), (4, {"serve": 1}))
    pane = terminal("-i", path, "--window", 10)
    pane.wait("FILE", "stall")
    pane.press("[").wait("5 s ago")
    pane.press("b", "W", "W", "]").wait(r"^ +20\.0 +100\.0 +~\+80\.0 .*stall",
                                        without=r" [-+]\d+\.\d ")


def test_steady_minute_has_no_burst_and_no_change(terminal, tmp_path):
    shares = {"half": 50, "third": 33, "tenth": 10, "small": 5, "tiny": 2}
    pane = terminal("-i", mixes(tmp_path / "steady.stacktop", (60, shares)))
    pane.wait("FILE", "all (60 s|1)", "tiny", without=r"burst|^ *[\d.]+ +[\d.]+ +\d+ ")
    pane.press("5").wait("THE WINDOW", "tiny", without="burst")
    pane.press("1", "[", "[", "b", "]", "]").wait("last 10 s", r"(.* ~[-+]?\d.*\n){7}",
                                                  without=r" [-+]\d+\.\d ")
