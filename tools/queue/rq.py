"""RQ, read from its keys. RQ's own API runs clean-up and job callbacks when asked for a count."""

import base64
import binascii
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from tools.base import Context
from tools.queue.base import Job, NoSuchQueue, Overview, Search, State
from tools.queue.payloads import Wanted, inflate
from tools.redis_reader import RedisReader

COMMANDS = frozenset(
    {
        *("TIME", "EXISTS", "LLEN", "LINDEX", "LRANGE", "HGET", "HMGET"),
        *("SISMEMBER", "SRANDMEMBER", "ZCARD", "ZCOUNT", "ZRANGE", "XREVRANGE"),
    }
)

PAGE = 200
SCAN_LIMIT = 5_000  # for each place where a job can be
WORKER_LIMIT = 1_000
HEARTBEAT = timedelta(minutes=8)  # an idle worker beats about every seven

# Most telling first, since a search can run out of time.
_PLACES: tuple[tuple[str, State], ...] = (
    ("scheduled", "scheduled"),
    ("wip", "running"),
    ("queue", "waiting"),
    ("failed", "failed"),
    ("deferred", "deferred"),
    ("ready", "deferred"),
    ("finished", "finished"),
)
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")


class RQ:
    label = "RQ"

    def __init__(self, broker: RedisReader, name: str, prefix: str | None) -> None:
        self._broker = broker
        self._name = name
        self._prefix = (prefix or "rq").rstrip(":")

    def overview(self) -> Overview:
        now = self._broker.now()
        sizes = self._sizes()
        head, expired, due, workers = self._broker.read_all(
            [
                ("LINDEX", self._key("queue"), 0),
                ("ZCOUNT", self._key("wip"), 0, now.timestamp()),
                ("ZRANGE", self._key("scheduled"), 0, 0, "WITHSCORES"),
                ("SRANDMEMBER", self._key("workers"), WORKER_LIMIT),
            ]
        )
        beats = self._heartbeats(workers)
        return Overview(
            now=now,
            waiting=sizes["queue"],
            oldest=head and _time(self._broker.read("HGET", self._job(head), "enqueued_at")),
            running=sizes["wip"] - expired,
            abandoned=expired,
            scheduled=sizes["scheduled"],
            next_due=_score(due[1]) if due else None,
            deferred=sizes["deferred"] + sizes["ready"],
            failed=sizes["failed"],
            workers=sum(now - beat < HEARTBEAT for beat in beats),
            last_heartbeat=max(beats, default=None),
        )

    def find(self, wanted: Wanted, context: Context) -> Search:
        sizes = self._sizes()
        search = Search(self._broker.now(), total=sum(sizes.values()))
        for place, state in _PLACES:
            for page in self._pages(place, sizes[place]):
                if context.seconds_left < 0.2:
                    return search
                reads = [("HMGET", self._job(job), "data", "description") for job, _ in page]
                for (job, score), (data, description) in zip(
                    page, self._broker.read_all(reads), strict=True
                ):
                    if _is_about(wanted, _text(job), data):
                        found = self._describe(job, _text(description), state, score, search.now)
                        search.jobs.append(found)
                search.searched += len(page)
        return search

    def _key(self, place: str) -> str:
        return f"{self._prefix}:{place}:{self._name}"

    def _job(self, job: bytes) -> bytes:
        return f"{self._prefix}:job:".encode() + job

    def _sizes(self) -> dict[str, int]:
        places = [place for place, _ in _PLACES]
        *sizes, registered, worked = self._broker.read_all(
            [
                *(("LLEN" if p == "queue" else "ZCARD", self._key(p)) for p in places),
                ("SISMEMBER", f"{self._prefix}:queues", self._key("queue")),
                ("EXISTS", self._key("workers")),
            ]
        )
        if not (registered or worked or any(sizes)):
            raise NoSuchQueue
        return dict(zip(places, sizes, strict=True))

    def _heartbeats(self, workers: list[bytes]) -> list[datetime]:
        """Killed workers stay in the set, so only a heartbeat counts."""
        states = self._broker.read_all([("HMGET", w, "last_heartbeat", "death") for w in workers])
        return [beat for raw, death in states if not death and (beat := _time(raw))]

    def _pages(self, place: str, size: int) -> Iterator[list[tuple[bytes, bytes | None]]]:
        """Ids with their scores. Of a place too long to read, both ends: oldest and newest."""
        half = SCAN_LIMIT // 2
        spans = [(0, size)] if size <= SCAN_LIMIT else [(0, half), (size - half, size)]
        for first, end in spans:
            for start in range(first, end, PAGE):
                bounds = (self._key(place), start, min(start + PAGE, end) - 1)
                if place == "queue":
                    yield [(job, None) for job in self._broker.read("LRANGE", *bounds)]
                    continue
                flat = self._broker.read("ZRANGE", *bounds, "WITHSCORES")
                # A running job is listed as <id>:<execution>.
                jobs = [job.partition(b":")[0] if place == "wip" else job for job in flat[::2]]
                yield list(zip(jobs, flat[1::2], strict=True))

    def _describe(
        self, job: bytes, description: str, state: State, score: bytes | None, now: datetime
    ) -> Job:
        fields = ("enqueued_at", "started_at", "ended_at", "retries_left", "exc_info")
        queued, started, ended, retries, old_error = self._broker.read(
            "HMGET", self._job(job), *fields
        )
        moment = _score(score)
        if state == "running" and moment and moment < now:
            state = "abandoned"
        # Only the scheduled set is scored by a time of interest; the others by expiry.
        times = {"waiting": queued, "running": started, "abandoned": started, "deferred": None}
        # A description is the call with its arguments, or any text that the producer chose.
        function = re.match(r"([\w.]+)\(", description)
        return Job(
            id=_text(job),
            function=function[1] if function else "",
            state=state,
            at=moment if state == "scheduled" else _time(times.get(state, ended)),
            attempted=bool(started or ended),
            retries_left=int(retries) if retries and retries.isdigit() else None,
            error=self._error(job, old_error) if state in {"failed", "scheduled"} else None,
        )

    def _error(self, job: bytes, old_error: bytes | None) -> str | None:
        key = f"{self._prefix}:results:".encode() + job
        compressed = old_error
        for _, flat in self._broker.read("XREVRANGE", key, "+", "-", "COUNT", 1):
            result = dict(zip(flat[::2], flat[1::2], strict=True))
            try:
                compressed = base64.b64decode(result.get(b"exc_string", b"")) or compressed
            except binascii.Error:
                return None
        return _exception_line(_text(inflate(compressed))) if compressed else None


def _is_about(wanted: Wanted, job: str, data: bytes | None) -> bool:
    if _UUID.fullmatch(job):
        # People quote the start of a job id. A number, though, is far likelier a record's id.
        start = len(wanted.text) >= 4 and not wanted.text.isdecimal()
        if start and job.startswith(wanted.text.lower()):
            return True
    elif wanted.in_text(job):
        return True
    return data is not None and wanted.in_payload(inflate(data))


def _exception_line(traceback: str) -> str | None:
    """The first line after the last frame: a message may go on for many more."""
    lines = traceback.strip().splitlines()
    frames = [index for index, line in enumerate(lines) if line.startswith('  File "')]
    rest = lines[frames[-1] :] if frames else lines
    return next((line for line in rest if line and not line.startswith(" ")), None)


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")


def _time(raw: bytes | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(_text(raw))
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _score(raw: bytes | None) -> datetime | None:
    try:
        return datetime.fromtimestamp(float(raw), UTC) if raw and float(raw) > 0 else None
    except (ValueError, OverflowError, OSError):
        return None
