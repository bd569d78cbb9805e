"""A temporary folder that goes even after kill -9.

This file is also the script that removes it, run with only the standard library. It waits on a
pipe, which the kernel closes however its owner ends.
"""

import fcntl
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def scratch(prefix: str, lock: str) -> Iterator[Path]:
    """The folder is removed once nothing holds any file in it that is named `lock`."""
    with (
        tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as folder,
        subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, folder, lock],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # what ends the terminal's processes must not end this one
        ),
    ):
        yield Path(folder)


def _sweep(folder: Path, lock: str) -> None:
    sys.stdin.buffer.read()
    for path in list(folder.rglob(lock)):
        with suppress(OSError), path.open() as held:
            fcntl.flock(held, fcntl.LOCK_EX)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _sweep(Path(sys.argv[1]), sys.argv[2])
