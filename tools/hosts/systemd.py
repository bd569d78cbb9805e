"""Reading units with `systemctl`. No shell is involved, and only these two verbs are used."""

import os
import re
import subprocess
from datetime import UTC, datetime

from tools.base import Context
from tools.hosts.base import NoSystemd, Unit
from tools.phrases import cause

# Never Environment or ExecStart: they hold secrets.
_PROPERTIES = (
    "Id,LoadState,ActiveState,SubState,Result,NRestarts,ExecMainStatus,MainPID,StateChangeTimestamp"
)
_UNIT_NAME = re.compile(r"\w[\w:.@\\-]*", re.ASCII)  # no globs, paths or options


def show(name: str, context: Context) -> Unit | None:
    if not _UNIT_NAME.fullmatch(name):
        return None
    output = _systemctl(context, "show", f"--property={_PROPERTIES}", "--", name)
    values = dict(line.split("=", 1) for line in output.splitlines() if "=" in line)
    if "LoadState" not in values:  # in a chroot it says so and exits 0
        raise NoSystemd("systemd is not running")
    if values["LoadState"] == "not-found" and values.get("ActiveState") != "active":
        return None
    return Unit(
        name=values.get("Id") or name,
        active=values.get("ActiveState", "unknown"),
        sub=values.get("SubState", "unknown"),
        result=values.get("Result", ""),
        restarts=_number(values.get("NRestarts", "")),
        exit_status=_number(values.get("ExecMainStatus", "")),
        pid=_number(values.get("MainPID", "")) or None,
        since=_moment(values.get("StateChangeTimestamp", "")),
    )


def list_services(context: Context) -> list[Unit]:
    output = _systemctl(context, "list-units", "--type=service", "--all", "--plain", "--no-legend")
    rows = [line.split() for line in output.splitlines()]
    return [Unit(row[0], row[2], row[3]) for row in rows if len(row) > 3 and row[1] == "loaded"]


def _systemctl(context: Context, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["systemctl", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=context.seconds_left / 2,
            env={**os.environ, "TZ": "UTC", "LC_ALL": "C", "SYSTEMD_COLORS": "0"},
        )
    except FileNotFoundError:
        raise NoSystemd("systemd is not installed") from None
    except subprocess.TimeoutExpired:
        raise NoSystemd("systemctl did not answer", absent=False) from None
    except OSError as error:
        raise NoSystemd(f"systemctl: {cause(error)}", absent=False) from None
    if re.search(r"not been booted with systemd|Running in chroot|Host is down", done.stderr):
        raise NoSystemd("systemd is not running")
    if done.returncode:
        said = done.stderr.strip().partition("\n")[0] or f"exit status {done.returncode}"
        raise NoSystemd(f"systemctl: {said}", absent="No such file" in said)
    return done.stdout


def _number(text: str) -> int | None:
    """Unset numbers read `[not set]` or 2^64-1."""
    return int(text) if text.isdecimal() and int(text) < 2**63 else None


def _moment(text: str) -> datetime | None:
    try:
        return datetime.strptime(text, "%a %Y-%m-%d %H:%M:%S UTC").replace(tzinfo=UTC)
    except ValueError:
        return None
