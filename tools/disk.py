"""`disk`: how full filesystems are."""

from functools import partial
from typing import Literal

from pydantic import Field

from config.settings import Settings
from tools.base import Arg, Args, Context, Spec, Tool
from tools.cues import Intent, Name, Shape, Weight, words
from tools.hosts import HOST_SHAPES, Hosts
from tools.hosts.base import Filesystem
from tools.observation import Fact, Failure, Observation, facts, failure
from tools.phrases import cause, count, series, size

NAMED = 8
SHOWN = 20


class DiskArgs(Args):
    check: Literal["usage"] = "usage"
    path: Arg | None = Field(None, description="Only the filesystem holding this absolute path")
    host: Arg | None = None
    above: int | float | None = Field(None, ge=0, le=100, description="The percentage asked about")


INTENTS = (
    Intent(
        {"check": "usage"},
        "Read filesystem usage.",
        cues=words("""
            disk filesystem file_system fs df mount partition inode tmpfs enospc hard_drive ssd
            free_space no_space out_of_space space_left much_space low_on_space enough_space
            space_usage space_used storage
        """),
        hints=words("""
            full fill usage used use free space room capacity left available above over percent
            drive volume fullest
        """),
        slots={"path": "path", "host": "host", "above": "percent"},
    ),
)
SHAPES = (
    Shape("path", r"""(?<![^\s"'`(,])(/(?:[^\s"'`,;?!()]*[^\s"'`,;?!().:])?)""", Weight.LIKELY),
    Shape("percent", r"(?<![\w.])(100|\d\d?(?:\.\d+)?)\s*(?:%|percent\b|pct\b)"),
    Shape("percent", r"(?:\b(?:above|over|than|past)|>=?)\s*(100|\d\d?)\W*$"),
    *HOST_SHAPES,
)


def build(settings: Settings) -> Tool | None:
    hosts = Hosts(settings)
    if not hosts:
        return None
    spec = Spec(
        name="disk",
        description="How full filesystems are. Returns percent used as df shows it, space "
        "available and inodes, and which are above the limit.",
        summary="disk usage",
        args=DiskArgs,
        intents=INTENTS,
        names=(*hosts.names, Name("path", "/", ("root",), Weight.LOOSE)),
        shapes=SHAPES,
    )
    return Tool(spec, partial(usage, hosts, settings.disk.warn_percent), partial(_mounts, hosts))


def usage(hosts: Hosts, warn_percent: float, args: DiskArgs, context: Context) -> Observation:
    host = hosts.find(args.host)
    if isinstance(host, Observation):
        return host
    source = f"filesystems of {host.name}"
    what = f"{args.path or 'the filesystems'} on {host.name}"
    if args.path and not args.path.startswith("/"):
        return failure("error", source, what, "the path is not absolute", "Start it with /.")
    try:
        reading = host.filesystems(args.path, context)
    except (FileNotFoundError, NotADirectoryError):
        return Observation(status="not_found", source=source, finding=f"There is no path {what}.")
    except OSError as error:
        status: Failure = "denied" if isinstance(error, PermissionError) else "error"
        return failure(status, source, what, cause(error), "Check that OpsLens can read the path.")

    unread = [f"{mount} on {host.name}: {reason}" for mount, reason in reading.unread.items()]
    if not reading.measured:
        reasons = series(sorted(set(reading.unread.values()))) or "none is mounted"
        status = "timeout" if "no answer" in reasons else "error"
        return failure(status, source, what, reasons, "Check the mount.")

    limit = warn_percent if args.above is None else args.above
    found = sorted(reading.measured, key=lambda f: (-max(f.percent, f.inode_percent), -f.size))
    if args.path:
        finding = _one(found[0], args.path, host.name, limit)
    else:
        finding = _all(found, host.name, limit, complete=not unread)
    if unread:
        finding += f" Could not read {series(list(reading.unread), NAMED)}."
    return Observation(
        status="partial" if unread else "ok",
        source=source,
        finding=finding,
        facts=(
            *facts(host.name, limit_percent=limit, filesystems=len(found)),
            *(fact for filesystem in found[:SHOWN] for fact in _facts(filesystem, limit)),
        ),
        gaps=tuple(unread),
        shown=min(len(found), SHOWN),
        total=len(found) + len(unread),
    )


def _one(filesystem: Filesystem, path: str, host: str, limit: float) -> str:
    holds = "" if filesystem.mount == path else f"{path} is on {filesystem.mount}. "
    verdict = "above" if filesystem.percent > limit else "not above"
    return f"{holds}On {host}, {_describe(filesystem, limit)}; that is {verdict} {limit:g}%."


def _all(found: list[Filesystem], host: str, limit: float, *, complete: bool) -> str:
    over = [f for f in found if max(f.percent, f.inode_percent) > limit]
    total = count(len(found), "filesystem") + ("" if complete else " that answered")
    if over:
        verb = "is" if len(over) == 1 else "are"
        named = series([_describe(f, limit) for f in over], NAMED)
        return f"On {host}, {len(over)} of {total} {verb} above {limit:g}%: {named}."
    fullest = max(found, key=lambda f: f.percent)
    return (
        f"No disk on {host} is above {limit:g}%, out of {total}. "
        f"The highest: {_describe(fullest, limit)}."
    )


def _describe(filesystem: Filesystem, limit: float) -> str:
    details = f"{size(filesystem.available)} available of {size(filesystem.size)}"
    if filesystem.read_only:
        details += ", read-only"
    text = f"{filesystem.mount} is {filesystem.percent}% full ({details})"
    if filesystem.inode_percent > max(limit, filesystem.percent):
        text += f" but has used {filesystem.inode_percent}% of its inodes"
    return text


def _facts(filesystem: Filesystem, limit: float) -> list[Fact]:
    return facts(
        filesystem.mount,
        type=filesystem.kind,
        used_percent=filesystem.percent,
        size_bytes=filesystem.size,
        used_bytes=filesystem.used,
        available_bytes=filesystem.available,
        inodes_percent=filesystem.inode_percent if filesystem.inodes else None,
        over_limit=filesystem.percent > limit,
    )


def _mounts(hosts: Hosts, context: Context) -> list[Name]:
    """So that "is data full?" means /data."""
    found = hosts.default.filesystems(None, context).measured if hosts.default else []
    top = [f.mount for f in found if f.mount.count("/") == 1 and f.mount not in {"/", "/dev"}]
    return [Name("path", mount, (mount[1:],), Weight.LOOSE) for mount in top]
