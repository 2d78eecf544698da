"""The ways to set up and install, each tried outside the checkout."""
import os
import re
import shutil

import pytest

from harness import BUILD, ROOT, Stacks, need, need_root, run

STATIC = BUILD / "static" / "stacktop"
UTF8_LOCALE = "/usr/lib/locale/C.utf8"
INSTALLED = {"bin/stacktop", "share/man/man1/stacktop.1", "share/zsh/site-functions/_stacktop",
             "share/bash-completion/completions/stacktop",
             "share/fish/vendor_completions.d/stacktop.fish"}


def make(*arguments, **options):
    """Does not pass on the variables of the make that may be running the tests."""
    environment = {name: value for name, value in {**os.environ, **options.pop("env", {})}.items()
                   if not name.startswith(("MAKE", "MFLAGS"))}
    return run(shutil.which("make"), "-C", ROOT, f"BUILD={BUILD}", *arguments, env=environment,
               **options)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def assert_profiles(*command, **options):
    """The main job: the command ends with the program that it has to profile."""
    *stacktop, program = command
    result = run(*stacktop, "--format", "folded", "-o", "-", "--", program, 0.3, **options)
    stacks = Stacks.parse(result.stdout).having("sixty")
    assert stacks.total() > 20
    assert {(path[1], *path[path.index("sixty") - 2:][:2]) for path in stacks} == {
        ("_start", "main", "round_of_work")}


def test_install_and_uninstall(tmp_path, build):
    stage = tmp_path / "a stage"
    make("install", f"DESTDIR={stage}", "PREFIX=/opt/tools")
    assert files_in(stage) == {f"opt/tools/{name}" for name in INSTALLED}
    assert_profiles(stage / "opt/tools/bin/stacktop", build("split.c"), cwd=tmp_path)
    make("uninstall", f"DESTDIR={stage}", "PREFIX=/opt/tools")
    assert files_in(stage) == set()


@pytest.fixture
def bare_root(tmp_path, build):
    """A command prefix that enters a root with only stacktop, a workload, /proc and /dev."""
    need_root("for chroot")
    if not STATIC.exists():
        pytest.skip("make static has not been run")
    for folder in ("proc", "dev", "etc"):
        (tmp_path / folder).mkdir()
    shutil.copy(STATIC, tmp_path)
    shutil.copy(build("split.c", "-static"), tmp_path)
    tmp_path.chmod(0o755)
    return (need("unshare", "chroot"), "--mount", "--pid", "--fork", "--kill-child", "sh", "-c",
            'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$0" "$@"',
            tmp_path)


@pytest.mark.static
def test_static_file_needs_nothing_else(bare_root):
    assert_profiles(*bare_root, "/stacktop", "/split")


@pytest.mark.static
@pytest.mark.parametrize("has_locale", [False, True])
def test_static_file_draws_with_no_terminal_database(bare_root, tmp_path, terminal, has_locale):
    if has_locale:
        if not os.path.isdir(UTF8_LOCALE):
            pytest.skip(f"there is no {UTF8_LOCALE}")
        shutil.copytree(UTF8_LOCALE, f"{tmp_path}{UTF8_LOCALE}")
    screen = terminal(*bare_root[1:], "/stacktop", "--", "/split", 60, program=bare_root[0])
    assert screen.wait("CALL PATH", "sixty").isascii() != has_locale
    assert screen.press("q").status() == 0


@pytest.mark.static
def test_static_file_finds_users_without_the_name_service(bare_root, tmp_path):
    (tmp_path / "etc/passwd").write_text("other:x:7:7::/:\nadmin:x:0:0::/:\n")
    (tmp_path / "etc/nsswitch.conf").write_text("passwd: sss systemd files\n")
    assert_profiles(*bare_root, "/stacktop", "-u", "admin", "/split")
    assert "no user 'ghost'" in run(*bare_root, "/stacktop", "-u", "ghost", status=1).stderr


def test_deb(tmp_path, build):
    need("dpkg-shlibdeps")
    make("deb", f"DEB_FOLDER={tmp_path}", env={"DPKG_DEB_COMPRESSOR_TYPE": "none"})
    (package,) = tmp_path.glob("stacktop_*.deb")
    depends = re.findall(r"(?:^|, )([^ ,\n]+)", run("dpkg-deb", "-f", package, "Depends").stdout)
    assert {"libc6", "libunwind8"} <= set(depends) and any("capstone" in name for name in depends)
    run("dpkg-query", "-W", *depends)
    for line in run("dpkg-deb", "-c", package).stdout.splitlines():
        assert line.split()[:2] in [[mode, "root/root"]
                                    for mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--")]
    run("dpkg-deb", "-x", package, tmp_path / "root")
    assert {"usr/share/man/man1/stacktop.1.gz", "usr/share/zsh/vendor-completions/_stacktop",
            "usr/share/doc/stacktop/dependencies.md"} <= files_in(tmp_path / "root")
    notices = (tmp_path / "root/usr/share/doc/stacktop/copyright").read_text()
    assert all(words in notices for words in ("no licence", "Troy D. Hanson", "Libiberty is free"))
    assert "libiberty (= " in run("dpkg-deb", "-f", package, "Built-Using").stdout
    assert_profiles(tmp_path / "root/usr/bin/stacktop", build("split.c"), cwd=tmp_path)


@pytest.fixture
def mocks(tmp_path):
    """mocks(name=script) puts commands in front of the real ones. Each call of one is logged."""
    log = tmp_path / "calls"
    log.touch()

    def install(**scripts):
        for name, script in scripts.items():
            path = tmp_path / name.replace("_", "-")
            path.write_text(f'#!/bin/sh\necho "{path.name} $*" >>{log}\n{script}\n')
            path.chmod(0o755)
        return {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}

    install.calls = lambda name: [line for line in log.read_text().splitlines()
                                  if line.startswith(name + " ")]
    return install


def test_plain_make_names_what_is_missing_and_installs_nothing(tmp_path, mocks):
    environment = mocks(dpkg_query="", apt_get="", sudo="", bare_cc='exec cc -nostdinc "$@"')
    result = make(f"BUILD={tmp_path}/build", "CC=bare-cc", env=environment, status=2)
    assert re.search("apt-get install .*libunwind-dev", result.stderr)
    assert " gcc " not in result.stderr and "  CC  " not in result.stdout
    assert mocks.calls("apt-get") == mocks.calls("sudo") == []


def test_only_missing_packages_are_installed_and_through_sudo(mocks):
    script = ROOT / "packaging" / "packages.sh"
    present = set(run("sh", script, "list", "test").stdout.split()) - {"postgresql", "nodejs"}
    environment = mocks(dpkg_query=f"printf 'installed %s\\n' {' '.join(present)}", id="echo 1000",
                        node="", apt_get="", sudo="")
    result = run("sh", script, "install", "test", env=environment)
    assert result.stderr == "Installing Debian packages: postgresql\n"
    assert mocks.calls("sudo") == [f"sudo sh {script} install-as-root postgresql"]


@pytest.mark.parametrize("allowed", [True, False])
def test_sudo_only_where_perf_events_are_refused(mocks, allowed):
    environment = mocks(id="echo 1000", sudo="", sysctl="",
                        stacktop=f"printf 'NO\\n  the cause\\n'; exit {int(not allowed)}")
    result = run("sh", ROOT / "packaging" / "with-perf.sh", "stacktop", "echo", "a  b",
                 env=environment)
    assert result.stdout == ("a  b\n" if allowed else "")
    assert mocks.calls("sudo") == ([] if allowed else ["sudo echo a  b"])
    assert ("the cause" in result.stderr) != allowed
    assert mocks.calls("sysctl") == []


def test_run_without_a_terminal_reports_on_the_demo(mocks):
    environment = mocks(apt_get="exit 1", sudo="exit 1")
    report = make("run", env=environment).stdout
    assert re.search(r"target +demo\n.*samples +[1-9]\d\d.*\nHot paths\n", report, re.S)


def test_run_opens_the_screen(mocks, terminal):
    path = mocks(apt_get="exit 1", sudo="exit 1")["PATH"]
    screen = terminal("-C", ROOT, f"BUILD={BUILD}", "run", program="make",
                      env={"PATH": path, "MAKEFLAGS": ""})
    screen.wait("RUNNING", "demo", "CALL PATH")
    assert screen.press("q").status() == 0
