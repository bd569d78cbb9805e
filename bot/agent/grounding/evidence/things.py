"""The things that results are about, and what else each is called."""

import re
from collections.abc import Iterable, Iterator

from bot.agent.grounding.language.clauses import Thing
from bot.agent.grounding.language.tokens import without_quotes
from bot.agent.mentions import mentions
from bot.trace import Call, Step
from config.settings import REGION

_Called = tuple[str, Thing]
"""A name, and the thing that it means."""

_NAME = r"(\w[\w.@-]*\w)"
_IN_FINDINGS = {
    "path": re.compile(
        r"(?<![\w/%):])(/(?:[\w.*@+~/-]*[\w*])?)(?= is | holds | \(| at |,|\.| and)"
    ),
    "region": re.compile(rf"\b({REGION})\b"),
    "queue": re.compile(rf"\b[Tt]he {_NAME} queue"),
    "service": re.compile(
        rf"\bUnit {_NAME}|(?<!\bis )\b{_NAME} \((?:pid |[\w.]+:\d)|\b{_NAME}\.service\b"
    ),
    "document": re.compile(r"(\w[\w.-]*\.(?:md|txt|rst))\b"),
}
_HOST = re.compile(rf"\b(?:[Oo]n|From) (?=[A-Za-z]){_NAME}(?=[,:.]| is | has | since | from |$)")
_ON_MOUNT = re.compile(r"(/\S+) is on (/\S*)\. ")
# What a tool's subjects are, where that is not the tool's own name.
_KINDS = {"disk": "host", "lookup": "id", "docs": "document", "cloud": "resource"}


def things_in(steps: Iterable[Step]) -> dict[str, Thing]:
    """Where a name comes twice, the first holds."""
    things: dict[str, Thing] = {}
    for step in steps:
        for called, thing in _of(step):
            if re.fullmatch(r"[\w./*@+~-]+", called):
                things.setdefault(called.lower(), Thing(thing.kind, thing.name.lower()))
    for called, thing in list(things.items()):
        if thing.kind == "service":
            things.setdefault(f"{called}.service", thing)
    if root := things.get("/"):
        things.setdefault("root", root)
    return things


def _of(step: Step) -> Iterator[_Called]:
    """The surest signs of a name's kind come first."""
    tool, finding = step.call.tool, without_quotes(step.observation.finding)
    if tool == "calculate":
        return
    yield from ((path, Thing("path", mount)) for path, mount in _ON_MOUNT.findall(finding))
    if tool in {"disk", "service"}:
        yield from (_called("host", host) for host in _HOST.findall(finding))
    yield from _in_facts(step)
    yield from _in_finding(tool, finding)
    for region in _IN_FINDINGS["region"].findall(step.observation.source):
        yield _called("region", region)
    yield from _in_arguments(step.call, finding)


def _in_facts(step: Step) -> Iterator[_Called]:
    tool, facts = step.call.tool, step.observation.facts
    summaries = {fact.subject for fact in facts if fact.name in {"total", "asked", "writes"}}
    for fact in facts:
        if fact.subject in summaries:
            continue
        if tool == "cloud":
            kind = "alarm" if step.call.args.get("check") == "alarms" else "resource"
            yield _called(kind, fact.subject)
            if fact.name in {"name", "address"}:
                yield str(fact.value), Thing(kind, fact.subject)
        elif tool == "disk" and "/" in fact.subject:  # "web-1:/data"
            yield _called("path", fact.subject[fact.subject.index("/") :])
        else:
            yield _called(_KINDS.get(tool, tool), fact.subject)


def _in_finding(tool: str, finding: str) -> Iterator[_Called]:
    if tool == "cloud":
        for resource, label in re.findall(rf"{_NAME} \({_NAME}\)", finding):
            yield label, Thing("resource", resource)
        for name in re.findall(rf"Utilization of {_NAME}", finding):
            yield _called("resource", name)
    for kind, pattern in _IN_FINDINGS.items():
        if kind != "service" or tool == "service":
            for match in pattern.finditer(finding):
                yield _called(kind, match[match.lastindex or 0])


def _in_arguments(call: Call, finding: str) -> Iterator[_Called]:
    """Only those that the finding repeats. A lookup's name and a port's number are no things."""
    kinds = {"id": _KINDS.get(call.tool, "id"), "name": call.tool, "host": "host", "path": "path"}
    for key, kind in kinds.items():
        value = str(call.args.get(key, ""))
        is_a_thing = kind != "lookup" and not (key == "name" and value.isdigit())
        if is_a_thing and mentions(finding, value):
            yield _called(kind, value)


def _called(kind: str, name: str) -> _Called:
    return name, Thing(kind, name.removesuffix(".service"))
