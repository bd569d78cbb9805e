"""`lookup`: one record, through a query that the operator wrote."""

import re
from functools import partial

from config.lookups import Lookup
from config.settings import Settings
from tools.base import Arg, Args, Context, Spec, Tool
from tools.cues import ID_SHAPES, Intent, Name, id_after, words
from tools.lookup.records import LookupFailed, Records
from tools.observation import Caveat, Fact, Lead, Observation, failure
from tools.phrases import clip, series

FIELDS = 12


class LookupArgs(Args):
    name: Arg
    id: Arg


INTENTS = (
    Intent(
        {},
        "Look the record up first.",
        hints=words("""
            where find look_up lookup show missing exist appear visible record happen gone lost
            delete disappear status state stuck details see arrive
        """),
        slots={"name": "lookup", "id": "id"},
        needs=("name", "id"),
    ),
)


def build(settings: Settings) -> Tool | None:
    lookups = settings.lookups
    if not lookups:
        return None
    listed = "; ".join(f"{name}: {item.description or 'by id'}" for name, item in lookups.items())
    nouns = [re.sub(r"(?:\\?[_-])", "[ _-]", re.escape(name.removesuffix("s"))) for name in lookups]
    spec = Spec(
        name="lookup",
        description=f"Reads one record by id, or says that there is none. Names: {listed}.",
        summary=f"a record by its id ({series(list(lookups), 5)})",
        args=LookupArgs,
        intents=INTENTS,
        names=tuple(Name("lookup", name) for name in lookups),
        shapes=(*map(id_after, nouns), *ID_SHAPES),
    )
    return Tool(spec, partial(run, lookups))


def run(lookups: dict[str, Lookup], args: LookupArgs, context: Context) -> Observation:
    from tools.lookup import sql

    lookup = lookups.get(args.name)
    if lookup is None:
        valid = f"The lookups are {series(list(lookups))}."
        return failure("error", "settings", f"lookup {args.name}", "no such lookup", valid)
    source = f"lookup {args.name} ({sql.location(lookup)})"
    try:
        records = sql.fetch(lookup, args.id, context)
    except LookupFailed as error:
        return failure(
            error.status,
            source,
            f"the {args.name} lookup for {args.id}",
            str(error),
            error.remedy or f"Check [lookups.{args.name}] and that its database is reachable.",
            *_to_queue(lookup, args, "The lookup failed, but the queue may still know of it."),
        )
    if records:
        return _found(args, records, source)
    return Observation(
        status="not_found",
        source=source,
        finding=f"The {args.name} lookup has no record of {args.id}.",
        facts=(Fact(subject=args.id, name="found", value=False),),
        leads=_to_queue(lookup, args, f"A missing {args.name} may still be waiting in its queue."),
        caveat=Caveat(text="Nothing shows that it was deleted.", unless=r"delet|purg|remov"),
    )


def _found(args: LookupArgs, records: Records, source: str) -> Observation:
    record = records[0]
    fields = list(record.items())[:FIELDS]
    shown = ", ".join(f"{k}: {'empty' if v is None else clip(str(v), 200)}" for k, v in fields)
    finding = f"The {args.name} lookup found {args.id}: {shown}."
    if len(record) > FIELDS:
        finding += f" {FIELDS} of {len(record)} fields shown."
    if len(records) > 1:
        finding += " More than one record matched; this is the first."
    known = [
        Fact(subject=args.id, name=k, value=clip(v, 200) if isinstance(v, str) else v)
        for k, v in fields
    ]
    return Observation(status="ok", source=source, finding=finding, facts=tuple(known))


def _to_queue(lookup: Lookup, args: LookupArgs, reason: str) -> tuple[Lead, ...]:
    if lookup.queue is None:
        return ()
    return (
        Lead(
            tool="queue",
            args={"check": "find", "name": lookup.queue, "id": args.id},
            reason=reason,
            about=f"whether {args.id} is waiting in the {lookup.queue} queue",
        ),
    )
