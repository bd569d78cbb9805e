"""A queue's readings, put into words."""

from datetime import datetime

from tools.base import Context
from tools.observation import Fact, Observation, facts
from tools.phrases import clip, count, duration
from tools.queue.base import Job, Overview, Search

JOBS_SHOWN = 3


def of_overview(name: str, source: str, queue: Overview, context: Context) -> Observation:
    age = (queue.now - queue.oldest).total_seconds() if queue.oldest else None
    beat = (queue.now - queue.last_heartbeat).total_seconds() if queue.last_heartbeat else None
    parts = [f"{count(queue.waiting, 'job')} waiting", f"{queue.running:,} running"]
    if age is not None:
        parts[0] += f" (the oldest for {duration(age)})"
    if queue.abandoned:
        parts.append(f"{queue.abandoned:,} probably abandoned by a dead worker")
    parts.append(f"{queue.scheduled:,} scheduled or awaiting retry")
    if queue.next_due:
        overdue = "overdue since" if queue.next_due < queue.now else "the next at"
        parts[-1] += f" ({overdue} {context.clock(queue.next_due)})"
    if queue.deferred:
        parts.append(f"{queue.deferred:,} held back")
    workers = f"{count(queue.workers, 'worker')} alive" if queue.workers else "No live worker found"
    if beat is not None:
        workers += f"; last heartbeat {duration(beat)} ago"
    known = facts(
        name,
        waiting=queue.waiting,
        oldest_seconds=None if age is None else round(age),
        running=queue.running,
        abandoned=queue.abandoned,
        scheduled=queue.scheduled,
        deferred=queue.deferred,
        failed=queue.failed,
        workers=queue.workers,
    )
    finding = f"The {name} queue has {', '.join(parts)} and {queue.failed:,} failed. {workers}."
    return Observation(status="ok", source=source, finding=finding, facts=tuple(known))


def of_search(name: str, source: str, wanted: str, search: Search, context: Context) -> Observation:
    complete = search.searched >= search.total
    coverage = f"{search.searched:,} of {count(search.total, 'job')} searched"
    searched = facts(name, searched=search.searched, jobs=search.total)
    if not search.jobs:
        unread = f"{count(search.total - search.searched, 'job')} in the {name} queue"
        return Observation(
            status="not_found" if complete else "partial",
            source=source,
            finding=f"No job for {wanted} was found in the {name} queue ({coverage}). "
            "Finished jobs expire, so one may have run earlier.",
            facts=tuple(searched),
            gaps=() if complete else (f"{unread}: more than one search reads",),
        )
    shown = search.jobs[:JOBS_SHOWN]
    sentences = [_job(job, wanted, name, search.now, context) for job in shown]
    if len(search.jobs) > len(shown):
        sentences.append(f"{len(shown)} of {len(search.jobs):,} matching jobs shown.")
    if not complete:
        sentences.append(f"{coverage}.")
    return Observation(
        status="ok",
        source=source,
        finding=" ".join(sentences),
        facts=(*searched, *(fact for job in shown for fact in _facts(job))),
        shown=len(shown),
        total=len(search.jobs),
    )


def _job(job: Job, wanted: str, queue: str, now: datetime, context: Context) -> str:
    when = context.clock(job.at) if job.at else "an unknown time"
    place = f"in the {queue} queue"
    match job.state:
        case "scheduled" if job.at and job.at < now:
            late = duration((now - job.at).total_seconds())
            run = "retry" if job.attempted else "first run"
            text = f"is pending {place}; its {run} was due at {when} and is {late} overdue"
        case "scheduled" if job.attempted:
            text = f"is pending {place}; the next retry is at {when}"
        case "scheduled":
            text = f"is pending {place}; its next attempt (a first run, not a retry) is at {when}"
        case "waiting":
            text = f"is pending {place}, waiting for a worker since {when}"
        case "running":
            text = f"is running {place}, since {when}"
        case "abandoned":
            text = f"started {place} at {when}, and was probably abandoned by a dead worker"
        case "deferred":
            text = f"is pending {place}, held back by another job or a rate limit"
        case "failed":
            text = f"failed {place} at {when}, and no retry is scheduled"
        case "finished":
            text = f"finished {place} at {when}"
    if job.state == "scheduled" and job.attempted and job.retries_left is not None:
        text += f", with {job.retries_left} more after that"
    if job.error:
        text += f". Its error: {clip(job.error, 300).rstrip('.')}"
    return f"The job for {wanted}{f' ({job.function})' if job.function else ''} {text}."


def _facts(job: Job) -> list[Fact]:
    moment = "next_run" if job.state == "scheduled" else "since"
    return facts(
        f"job {job.id}",
        state=job.state,
        retries_left=job.retries_left,
        **{moment: job.at.isoformat(timespec="seconds") if job.at else None},
    )
