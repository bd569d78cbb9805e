"""What `disk` and `service` need from a machine."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from tools.base import Context


@dataclass(frozen=True)
class Filesystem:
    mount: str
    kind: str
    size: int
    used: int
    available: int
    """To users other than root."""
    read_only: bool = False
    inodes: int = 0
    """0 where the filesystem has no fixed number."""
    inodes_used: int = 0

    @property
    def percent(self) -> int:
        return _percent(self.used, self.used + self.available)

    @property
    def inode_percent(self) -> int:
        return _percent(self.inodes_used, self.inodes)


def _percent(part: int, whole: int) -> int:
    """Rounded up, as `df` does."""
    return -(-part * 100 // whole) if whole else 0


@dataclass(frozen=True)
class Filesystems:
    measured: list[Filesystem]
    unread: dict[str, str] = field(default_factory=dict)
    """The reason, by mount point."""


@dataclass(frozen=True)
class Unit:
    name: str
    active: str
    sub: str
    result: str = ""
    restarts: int | None = None
    exit_status: int | None = None
    pid: int | None = None
    since: datetime | None = None


@dataclass(frozen=True)
class Process:
    pid: int
    names: tuple[str, ...]
    """The kernel's name for it, its program and its script. Never arguments: they hold secrets."""
    started: datetime
    stopped: bool = False


@dataclass(frozen=True)
class Load:
    cores: int
    average: float
    memory: int
    memory_available: int


class NoSystemd(Exception):
    """Units cannot be read on this host. The message says why."""

    def __init__(self, reason: str, *, absent: bool = True) -> None:
        super().__init__(reason)
        self.absent = absent
        """The host has no systemd, so there are no units to miss."""


class Host(Protocol):
    @property
    def name(self) -> str: ...

    def filesystems(self, path: str | None, context: Context) -> Filesystems:
        """All of them, or the one that holds `path`. Raises OSError if `path` cannot be read."""

    def unit(self, name: str, context: Context) -> Unit | None:
        """None if there is no such unit. Raises NoSystemd."""

    def units(self, context: Context) -> list[Unit]:
        """Loaded services. Raises NoSystemd."""

    def processes(self) -> list[Process]: ...

    def load(self) -> Load: ...
