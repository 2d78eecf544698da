"""Commands for Redis and PostgreSQL on a socket in a folder, and for an endless load on each."""
import glob
import os
import pwd
import shlex
import shutil

import pytest

from harness import need, run


def when_ready(probe, load):
    return ["sh", "-c", f"until {probe}; do sleep 0.05; done; exec {load}"]


def redis_commands(folder):
    need("redis-server", "redis-benchmark")
    socket = shlex.quote(str(folder / "socket"))
    return ([
        "redis-server", "--port", 0, "--unixsocket", folder / "socket", "--save", "", "--dir",
        folder
    ],
            when_ready(f"[ -S {socket} ]",
                       f"redis-benchmark -s {socket} -q -l -r 100000 -t set,get,lpush,lpop,zadd"))


def postgres_commands(folder):
    """`folder` has to be one that other users can reach, as PostgreSQL does not run as root."""
    programs = os.path.dirname(max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=""))
    if not programs:
        pytest.skip("PostgreSQL is not installed")
    become = []
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        shutil.chown(folder, nobody.pw_uid)
        become = [
            "setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"
        ]
    run(*become, f"{programs}/initdb", "--no-sync", "-A", "trust", "-U", "test", folder / "data",
        cwd=folder)
    bench = f"{programs}/pgbench -h {shlex.quote(str(folder))} -U test"
    return ([*become, f"{programs}/postgres", "-D", folder / "data", "-k", folder, "-h", "",
             "-F"], when_ready(f"{bench} -i -q postgres", f"{bench} -c 4 -T 3600 -P 1 postgres"))
