"""`queue`: the state of a job queue, and where one job is."""

from contextlib import closing
from functools import partial
from typing import Literal, Self

from pydantic import Field, model_validator

from config.queues import Queue
from config.settings import Settings
from tools.base import Arg, Args, Context, Spec, Tool
from tools.combine import combine, in_parallel
from tools.cues import ID_SHAPES, Intent, Name, Shape, Weight, id_after, words
from tools.observation import Observation, failure
from tools.phrases import cause, series
from tools.queue import findings
from tools.queue.base import NoSuchQueue
from tools.queue.payloads import Wanted


class QueueArgs(Args):
    check: Literal["overview", "find"] = "overview"
    name: Arg | None = Field(None, description="Default: every queue")
    id: Arg | None = Field(None, description="A job's id, or a record's id in its arguments")

    @model_validator(mode="after")
    def _find_needs_id(self) -> Self:
        if self.check == "find" and self.id is None:
            raise ValueError("find needs an id")
        return self


_CUES = words("queue job backlog rq retry enqueue worker")
INTENTS = (
    Intent(
        {"check": "overview"},
        "Read the queue's depth and workers.",
        cues=_CUES,
        hints=words("""
            stuck slow deep depth long many big size backed_up behind empty waiting pending fail
            alive status healthy ok drain process pile oldest running
        """),
        slots={"name": "queue"},
    ),
    Intent(
        {"check": "find"},
        "Search the queue for the job.",
        cues=(*_CUES, "next attempt", "next run", "try again"),
        hints=words(
            "where when find next retry attempt pending waiting schedule due run stuck fail"
        ),
        slots={"name": "queue", "id": "id"},
        needs=("id",),
    ),
)
SHAPES = (
    id_after("job"),
    Shape("queue", r"\bthe\s+([a-z][\w-]*)\s+queue\b", Weight.LIKELY),
    *ID_SHAPES,
)


def build(settings: Settings) -> Tool | None:
    queues = settings.queues
    if not queues:
        return None
    spec = Spec(
        name="queue",
        description="Job queues. overview: depth, oldest job, failures, live workers. find: the "
        f"state and next retry of the jobs for an id. Names: {', '.join(queues)}.",
        summary=f"job queues and the jobs in them ({series(list(queues), 5)})",
        args=QueueArgs,
        intents=INTENTS,
        names=tuple(Name("queue", key, (q.name,) if q.name else ()) for key, q in queues.items()),
        shapes=SHAPES,
    )
    return Tool(spec, partial(run, queues))


def run(queues: dict[str, Queue], args: QueueArgs, context: Context) -> Observation:
    chosen = {key: q for key, q in queues.items() if args.name in {None, key, q.name}}
    if not chosen:
        valid = f"The configured queues are {series(list(queues))}."
        return failure("error", "settings", f"the {args.name} queue", "not configured", valid)
    checks = {
        f"the {key} queue": partial(_read, key, queue, args.id, context)
        for key, queue in chosen.items()
    }
    parts = in_parallel(checks, context)
    if args.id and any(part.status == "ok" for part in parts):
        parts = [part for part in parts if part.status != "not_found"]
    return combine(parts)


def _read(key: str, settings: Queue, wanted: str | None, context: Context) -> Observation:
    from redis import exceptions

    from tools.queue.rq import COMMANDS, RQ
    from tools.redis_reader import RedisReader

    name = settings.name or key
    source = f"{RQ.label} queue {name}"
    what = f"the {key} queue"
    try:
        with closing(RedisReader(settings.url, COMMANDS, context)) as broker:
            queue = RQ(broker, name, settings.prefix)
            if wanted is None:
                return findings.of_overview(key, source, queue.overview(), context)
            search = queue.find(Wanted(wanted), context)
            return findings.of_search(key, source, wanted, search, context)
    except NoSuchQueue:
        return Observation(
            status="not_found",
            source=source,
            finding=f"That Redis has no {RQ.label} queue named {name}: either it was never used, "
            f"or the name or database in [queues.{key}] is wrong.",
        )
    except (exceptions.AuthenticationError, exceptions.NoPermissionError) as error:
        remedy = f"Check the user and password in queues.{key}.url."
        return failure("denied", source, what, cause(error), remedy)
    except exceptions.RedisError as error:
        slow = isinstance(error, exceptions.TimeoutError)
        remedy = f"Check queues.{key}.url, and that its Redis is running."
        return failure("timeout" if slow else "error", source, what, cause(error), remedy)
