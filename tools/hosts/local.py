"""The machine that this process runs on."""

import os
import re
import socket
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import PurePath

import psutil

from tools.base import Context
from tools.hosts import mounts, systemd
from tools.hosts.base import Filesystems, Load, Process, Unit

_INTERPRETER = re.compile(r"(python|pypy|ruby|perl|php|node|java|bash|dash|sh)[\d.]*")
_INLINE_CODE = {"-c", "-e", "-r", "--eval"}


class LocalHost:
    @property
    def name(self) -> str:
        return socket.gethostname()

    def filesystems(self, path: str | None, context: Context) -> Filesystems:
        return mounts.measure(path, context)

    def unit(self, name: str, context: Context) -> Unit | None:
        return systemd.show(name, context)

    def units(self, context: Context) -> list[Unit]:
        return systemd.list_services(context)

    def processes(self) -> list[Process]:
        found = []
        for process in psutil.process_iter(["name", "cmdline", "status", "create_time"]):
            info = process.info
            if info["status"] == psutil.STATUS_ZOMBIE or process.pid == os.getpid():
                continue
            found.append(
                Process(
                    pid=process.pid,
                    names=program_names(info["name"] or "", info["cmdline"] or []),
                    started=datetime.fromtimestamp(info["create_time"] or 0, UTC),
                    stopped=info["status"] == psutil.STATUS_STOPPED,
                )
            )
        return found

    def load(self) -> Load:
        memory = psutil.virtual_memory()
        return Load(psutil.cpu_count() or 1, psutil.getloadavg()[0], memory.total, memory.available)


def program_names(name: str, argv: list[str]) -> tuple[str, ...]:
    """`python -u /srv/billing.py --key x` is called python, billing.py and billing."""
    # Servers rewrite their first argument: "nginx: worker process".
    program = PurePath(argv[0].partition(" ")[0].rstrip(":")).name if argv else ""
    names = [name, program]
    if _INTERPRETER.fullmatch(program):
        for previous, argument in pairwise(argv):
            if argument in _INLINE_CODE:
                break
            if argument.startswith("-"):
                continue
            # After any other option, a bare word may be that option's value.
            script = PurePath(argument)
            if previous == "-m":
                names.append(argument)
            elif not previous.startswith("-") or script.suffix in {".py", ".rb", ".js", ".jar"}:
                names += [script.name, script.stem]
            else:
                continue
            break
    return tuple(dict.fromkeys(filter(None, names)))
