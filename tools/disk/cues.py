"""How people ask about disks."""

from tools.base import Context
from tools.cues import Intent, Name, Shape, Weight, words
from tools.hosts import Hosts
from tools.hosts import cues as host_cues
from tools.hosts.base import Request

_DISK = words("""
    disk filesystem file_system fs df mount partition inode tmpfs enospc hard_drive ssd storage
    diskspace free_space no_space out_of_space space_left much_space low_on_space enough_space
    space_usage space_used
""")
_FULL = words("full fill usage used use free space room capacity drive volume")
_WHERE = {"path": "path", "host": "host"}

INTENTS = (
    Intent(
        {"check": "usage"},
        "Read filesystem usage.",
        cues=(*_DISK, "how full", "running out of room"),
        hints=(*_FULL, *words("left available above over percent fullest read_only status util")),
        slots={**_WHERE, "above": "percent"},
    ),
    Intent(
        {"check": "largest"},
        "Find what takes the space.",
        cues=(
            *_DISK,
            *words("""
                du big_files large_files huge_files biggest_files largest_files biggest_dirs
                largest_dirs biggest_directories largest_directories biggest_folders largest_folders
            """),
        ),
        hints=(*_FULL, *words("file directory dir folder size")),
        keys=words("""
            eat hog largest biggest taking_up take_up taking what's_using what_is_using whats_using
            what's_filling what_is_filling whats_filling what_filled consume du big large huge
            where_did where_is_the space_go chew breakdown what's_in culprit most_files
        """),
        slots=_WHERE,
    ),
    Intent(
        {"check": "deleted_open"},
        "Look for deleted files that are still held open.",
        cues=(*_DISK, *words("still_full deleted_files deleted_open deleted_but lsof held_open")),
        hints=(*_FULL, *words("file log open hold still du")),
        keys=words("delete removed rm rm'd unlink lsof cleared cleaned freed held_open disagree"),
        slots=_WHERE,
    ),
    Intent(
        {"check": "growth"},
        "Work out how fast it is filling.",
        cues=(*_DISK, *words("time_to_full fill_up filling_up until_full till_full")),
        hints=(*_FULL, *words("morning weekend")),
        keys=words("""
            grow growth last_till last_until last_through last_the going_to_last
            gonna_last will_last
            how_fast how_long when_will rate trend forecast eta to_run_out we_run_out
            it_run_out time_to_full survive make_it
            hold_out hold_until going_to_fill gonna_fill will_fill filling_up
        """),
        slots=_WHERE,
    ),
)
_NUMBER = r"(100|\d\d?(?:\.\d+)?)"
SHAPES = (
    Shape("path", r"""(?<![^\s"'`(,])(/[^\s"'`,;?!()]*[^\s"'`,;?!().:])""", Weight.LIKELY),
    Shape(
        "path",
        r"(?:^|\b(?:is|on|in|of|for|up|eating|filling|and|will|has)\s)(/)(?!\S)",
        Weight.LIKELY,
    ),
    Shape(
        "percent", rf"(?:\b(?:above|over|than|past|exceed\w*)|>=?)\s*{_NUMBER}\s*(?:%|p[ec]|\W*$)"
    ),
    Shape("percent", rf"(?<![\w.]){_NUMBER}\s*%\s*(?:\+|or more)"),
    *host_cues.SHAPES,
)


def configured(hosts: Hosts) -> tuple[Name, ...]:
    root = words("root_disk root_fs root_filesystem root_partition root_volume root_full")
    return (*host_cues.configured(hosts), Name("path", "/", root, Weight.LIKELY, bare=False))


def discovered(hosts: Hosts, context: Context) -> list[Name]:
    """Prometheus's hosts, and mounts, so that "is data full?" means /data."""
    found = hosts.local.filesystems(Request(), context).measured if hosts.local else []
    top = [
        f.mount for f in found if f.mount.count("/") == 1 and f.mount not in {"/", "/dev", "/run"}
    ]
    mounts = [Name("path", m, (m[1:],), Weight.LOOSE, bare=False) for m in {*top, "/var", "/tmp"}]
    return mounts + host_cues.named(hosts.known(context))
