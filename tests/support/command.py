"""The installed `opslens` command, run as a user runs it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

OPSLENS = str(Path(sys.executable).with_name("opslens"))


def run(*args, env=None, wrap=(), program=OPSLENS, code=0):
    done = subprocess.run(
        [*wrap, program, *args],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stderr
    return done


def ask(question, *args, **options):
    return json.loads(run("ask", question, "--json", *args, **options).stdout)


def audit(**options):
    return json.loads(run("audit", "list", "--json", **options).stdout)


def with_tmpfs(folder, options="size=1m", then="head -c 2000000 /dev/zero >fill 2>/dev/null"):
    """A prefix for a command, which then sees a tmpfs at `folder`: by default, a full one."""
    if sys.platform != "linux" or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs Linux user namespaces, to mount a tmpfs")
    folder.mkdir(exist_ok=True)
    script = f'mount -t tmpfs -o {options} tmpfs "$0" || exit 9; (cd "$0"; {then}); exec "$@"'
    return ["unshare", "-rm", "sh", "-c", script, str(folder)]
