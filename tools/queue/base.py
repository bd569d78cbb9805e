"""What every kind of queue reports. `None` always means unknown."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

State = Literal["waiting", "scheduled", "running", "abandoned", "deferred", "failed", "finished"]


@dataclass(frozen=True)
class Overview:
    now: datetime
    """The broker's clock, which the times below were written against."""
    waiting: int
    oldest: datetime | None
    running: int
    abandoned: int
    scheduled: int
    next_due: datetime | None
    deferred: int
    failed: int
    workers: int
    last_heartbeat: datetime | None


@dataclass(frozen=True)
class Job:
    """Never the job's arguments: they are customer data."""

    id: str
    function: str
    state: State
    at: datetime | None = None
    """When it is due, or when it was queued, started or ended, according to its state."""
    attempted: bool = False
    retries_left: int | None = None
    error: str | None = None


@dataclass
class Search:
    now: datetime
    total: int
    searched: int = 0
    jobs: list[Job] = field(default_factory=list)


class NoSuchQueue(Exception):
    """The broker has never heard of it, which is not the same as empty."""
